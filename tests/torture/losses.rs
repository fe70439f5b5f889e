//! The faults that lose written transactions. Each has a control: something that makes no promise,
//! and must repeat a value. If it never does, the fault proves nothing.

use rand::seq::IndexedRandom;
use segseq_tests::Cluster;

use crate::campaign::Campaign;
use crate::checker::nothing_twice;
use crate::faults::{crash, revive, swap_servers};
use crate::journal::{Promise, Receipt, Run};
use crate::sequences::Site;
use crate::server::Server;

pub const SETUP: &str =
    "CREATE SEQUENCE control; SELECT seg_create('unskipped', step => 10, max_offset => 10)";

/// More values than `nextval` logs ahead, so that each statement writes to the log.
const NEXTVAL: &str = "SELECT nextval('control') FROM generate_series(1, 100)";
/// More values than its pool holds, so that each statement moves the mark.
const UNSKIPPED: &str = "SELECT seg_nextval('unskipped') FROM generate_series(1, 50)";
/// Far more than the clients can draw while the standby is away.
const SKIP: &str = "10000000000";
/// A cut may fall just after a sync, and lose nothing.
const MOST_CUTS_FOR_A_FIRST_REPEAT: usize = 30;

fn has_repeat(values: impl IntoIterator<Item = i64>) -> bool {
    let receipt = |run| Receipt {
        series: "control",
        run,
        promise: Promise::Owned,
        client: 0,
        task: "control",
        faults: 0,
    };
    let receipts: Vec<_> = Run::pack(values).into_iter().map(receipt).collect();
    nothing_twice(&receipts).is_err()
}

pub fn cut_power(campaign: &mut Campaign) -> bool {
    for _ in 0..MOST_CUTS_FOR_A_FIRST_REPEAT {
        let server = *campaign.world.writable().choose(&mut campaign.rng).unwrap();
        let before = cut_under_nextval(campaign, server);
        revive(server);
        let after = server.cluster.connect().ints(NEXTVAL);
        if has_repeat(before.into_iter().chain(after)) {
            campaign.counts.nextval_repeats += 1;
        }
        if campaign.counts.nextval_repeats > 0 {
            break;
        }
        campaign.let_clients_work(false);
    }
    true
}

/// Returns what `nextval` gave until the lights went out.
fn cut_under_nextval(campaign: &mut Campaign, server: &Server) -> Vec<i64> {
    let mut conn = server.cluster.connect();
    // As for half of the clients.
    conn.run("SET synchronous_commit = off");
    let mut values = conn.ints(NEXTVAL);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while let Ok(more) = conn.try_ints(NEXTVAL) {
                values.extend(more);
            }
        });
        black_out(campaign, server);
    });
    values
}

pub fn black_out(campaign: &mut Campaign, server: &Server) {
    server.set_open(false);
    let lost_a_write = server.power.cut(&server.cluster);
    campaign.counts.power_cuts += 1;
    campaign.counts.cuts_before_a_sync += usize::from(lost_a_write);
}

pub fn fail_over_asynchronously(campaign: &mut Campaign) -> bool {
    let world = campaign.world;
    // Only for now: at other times a skip would hide a refill that failed to wait for the standby.
    set_failover_skip(campaign, SKIP);
    world.set_lossy(true);
    campaign.wait_until("the clients that need every commit rest", || {
        let mut clients = campaign.cast().iter();
        clients.all(|client| !client.role.needs_every_commit() || client.is_resting())
    });
    let (primary, standby) = (world.primary(), world.standby());
    standby.cluster.catch_up(&primary.cluster);
    primary.cluster.set("synchronous_standby_names", "");
    primary.cluster.reload();
    crash(campaign, standby, Cluster::kill_all);

    campaign.let_clients_work(false);
    let before = primary.cluster.connect().ints(UNSKIPPED);
    swap_servers(campaign);
    world.set_lossy(false);
    let after = world.primary().cluster.connect().ints(UNSKIPPED);
    campaign.counts.async_failovers += 1;
    campaign.counts.unskipped_repeats += usize::from(has_repeat(before.into_iter().chain(after)));

    campaign.let_clients_work(false);
    set_failover_skip(campaign, "NULL");
    true
}

/// A sequence with servers must be safe without it.
fn set_failover_skip(campaign: &mut Campaign, skip: &str) {
    let sql = format!(
        "UPDATE increment_config SET failover_skip = {skip}
         WHERE servers IS NULL AND table_name <> 'unskipped'"
    );
    for site in [Site::Main, Site::Branch] {
        campaign.inspect(site, "failover_skip is set", |session| {
            session.conn.try_run(&sql)
        });
    }
}
