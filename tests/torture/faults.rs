//! The faults that come from outside. Each returns with every server up again.

use std::time::Duration;

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use segseq_tests::{Cluster, Signal, Stop};

use crate::campaign::Campaign;
use crate::crowd::{hang_server_under_crowd, slow_servers_under_crowd};
use crate::losses::{black_out, cut_power, fail_over_asynchronously};
use crate::sequences::{FILLERS, POOLS, Site};
use crate::server::Server;

const CLIENTS: &str = "application_name = 'client'";
const WORKERS: &str = "backend_type = 'segseq refill worker'";

pub struct Fault {
    pub name: &'static str,
    /// How often it comes in a round of a long campaign.
    pub weight: usize,
    /// Returns false if this machine cannot cause it.
    pub inject: fn(&mut Campaign) -> bool,
}

macro_rules! faults {
    ($($weight:literal * $name:ident),* $(,)?) => {
        &[$(Fault { name: stringify!($name), weight: $weight, inject: $name }),*]
    };
}

pub const FAULTS: &[Fault] = faults![
    3 * cancel_statements,
    3 * terminate_backends,
    3 * terminate_workers,
    2 * terminate_fetchers,
    16 * kill_backend,
    16 * kill_worker,
    8 * kill_postmaster,
    16 * kill_every_process,
    13 * cut_power,
    1 * restart,
    2 * void_a_sequence,
    3 * evict_pools,
    1 * lose_standby,
    1 * fail_over,
    1 * fail_over_to_lost_standby,
    4 * fail_over_asynchronously,
    2 * kill_ticket_servers,
    1 * freeze_ticket_server,
    1 * hang_server_under_crowd,
    1 * slow_servers_under_crowd,
    3 * step_clock,
    2 * fill_disk,
];

/// Calls `function` on about `share` of some processes, and says how many that were.
fn signal(server: &Server, function: &str, processes: &str, share: f64) -> usize {
    let sql = format!(
        "SELECT {function}(pid) FROM pg_stat_activity WHERE {processes} AND random() < {share}"
    );
    server.cluster.connect().rows(&sql).len()
}

fn pester(campaign: &mut Campaign, function: &str, processes: &str) -> bool {
    for _ in 0..3 {
        let server = campaign.any_server();
        campaign.wait_until("there is a process to signal", || {
            signal(server, function, processes, 0.5) > 0
        });
        pause(campaign, 30);
    }
    true
}

/// How long a fault lasts is part of the fault, and no check depends on it.
fn pause(campaign: &mut Campaign, most_ms: u64) {
    std::thread::sleep(Duration::from_millis(
        campaign.rng.random_range(most_ms / 2..=most_ms),
    ));
}

fn cancel_statements(campaign: &mut Campaign) -> bool {
    pester(
        campaign,
        "pg_cancel_backend",
        &format!("({CLIENTS} OR {WORKERS})"),
    )
}

fn terminate_backends(campaign: &mut Campaign) -> bool {
    pester(
        campaign,
        "pg_terminate_backend",
        "backend_type = 'client backend' AND pid <> pg_backend_pid()",
    )
}

fn terminate_workers(campaign: &mut Campaign) -> bool {
    pester(campaign, "pg_terminate_backend", WORKERS)
}

/// The worker that talks to ticket servers is not in `pg_stat_activity`, so this goes by the titles
/// of a server's processes, which the other workers share.
fn terminate_fetchers(campaign: &mut Campaign) -> bool {
    let is_worker = |pid: &i32| {
        let title = std::fs::read_to_string(format!("/proc/{pid}/cmdline"));
        title.is_ok_and(|title| title.contains("segseq refill worker"))
    };
    let server = campaign.any_server();
    campaign.wait_until("there is a worker to terminate", || {
        let workers = server.cluster.processes().into_iter().filter(is_worker);
        workers
            .filter(|&pid| segseq_tests::signal(pid, Signal::Term))
            .count()
            > 0
    });
    true
}

fn kill_one_of(campaign: &mut Campaign, processes: &str) -> bool {
    let server = campaign.any_server();
    let sql =
        format!("SELECT pid FROM pg_stat_activity WHERE {processes} ORDER BY random() LIMIT 1");
    campaign.wait_until("a process is killed", || {
        let Some(&pid) = server.cluster.connect().ints(&sql).first() else {
            return false;
        };
        server.set_open(false);
        let killed = server.cluster.kill_backend(pid as i32);
        server.set_open(true);
        killed
    });
    campaign.counts.crashes += 1;
    true
}

fn kill_backend(campaign: &mut Campaign) -> bool {
    kill_one_of(campaign, CLIENTS)
}

fn kill_worker(campaign: &mut Campaign) -> bool {
    kill_one_of(campaign, WORKERS)
}

pub fn crash(campaign: &mut Campaign, server: &Server, kill: fn(&Cluster)) {
    server.set_open(false);
    kill(&server.cluster);
    campaign.counts.crashes += 1;
}

pub fn revive(server: &Server) -> bool {
    server.cluster.start();
    server.set_open(true);
    true
}

fn kill_postmaster(campaign: &mut Campaign) -> bool {
    let server = campaign.any_server();
    crash(campaign, server, Cluster::kill_postmaster);
    revive(server)
}

fn kill_every_process(campaign: &mut Campaign) -> bool {
    let server = campaign.any_server();
    crash(campaign, server, Cluster::kill_all);
    revive(server)
}

fn restart(campaign: &mut Campaign) -> bool {
    let server = campaign.any_server();
    server.set_open(false);
    server.cluster.stop(Stop::Fast);
    revive(server)
}

fn void_a_sequence(campaign: &mut Campaign) -> bool {
    let site = *[Site::Main, Site::Branch]
        .choose(&mut campaign.rng)
        .unwrap();
    let name = site.sequences().choose(&mut campaign.rng).unwrap().name;
    let mut conn = campaign.world.db(site).connect();
    for flag in [1, 0] {
        conn.run(&format!(
            "UPDATE increment_config SET flag = {flag} WHERE table_name = '{name}'"
        ));
        pause(campaign, 50);
    }
    true
}

fn evict_pools(campaign: &mut Campaign) -> bool {
    let mut conn = campaign.world.db(Site::Main).connect();
    for filler in 1..=FILLERS {
        conn.run(&format!("SELECT seg_nextval('filler_{filler}')"));
    }
    // An evicted sequence is still listed if its range is parked, but its counters are gone.
    let pools = conn.int("SELECT count(*) FROM segseq_internal.pools() WHERE draws > 0");
    assert!(pools <= POOLS, "no pool was evicted");
    true
}

/// Cuts the standby's power, so that no commit is safe, and keeps clients moving from one sequence to the
/// next: they find any value that is on offer too early.
fn cut_off_standby(campaign: &mut Campaign) {
    let (primary, standby) = (campaign.world.primary(), campaign.world.standby());
    black_out(campaign, standby);
    for round in 0..12 {
        pause(campaign, 30);
        signal(
            primary,
            "pg_cancel_backend",
            &format!("({CLIENTS} OR {WORKERS})"),
            1.0,
        );
        if round % 4 == 3 {
            signal(primary, "pg_terminate_backend", WORKERS, 0.5);
        }
    }
}

fn lose_standby(campaign: &mut Campaign) -> bool {
    cut_off_standby(campaign);
    if campaign.rng.random() {
        let primary = campaign.world.primary();
        crash(campaign, primary, Cluster::kill_all);
        revive(primary);
        pause(campaign, 200);
    }
    campaign.world.standby().cluster.start();
    true
}

fn fail_over(campaign: &mut Campaign) -> bool {
    swap_servers(campaign);
    campaign.counts.sync_failovers += 1;
    true
}

/// Kills the primary, promotes the standby, and gives that a new synchronous standby.
pub fn swap_servers(campaign: &mut Campaign) {
    let world = campaign.world;
    let (old, new) = (world.primary(), world.standby());
    crash(campaign, old, Cluster::kill_all);
    if !new.cluster.is_running() {
        new.cluster.start();
    }
    new.cluster.promote();
    world.swap_roles();
    old.become_standby_of(new);
    new.set_open(true);
}

fn fail_over_to_lost_standby(campaign: &mut Campaign) -> bool {
    cut_off_standby(campaign);
    fail_over(campaign)
}

fn kill_ticket_servers(campaign: &mut Campaign) -> bool {
    let count = campaign.rng.random_range(1..=2);
    let lost: Vec<_> = campaign
        .world
        .tickets
        .choose_multiple(&mut campaign.rng, count)
        .collect();
    for server in &lost {
        crash(campaign, server, Cluster::kill_all);
        pause(campaign, 200);
    }
    lost.into_iter().all(revive)
}

/// For about `segseq.server_timeout`, so that some answers come just too late.
fn freeze_ticket_server(campaign: &mut Campaign) -> bool {
    let server = campaign.world.tickets.choose(&mut campaign.rng).unwrap();
    server.cluster.freeze();
    pause(campaign, 900);
    server.cluster.thaw();
    true
}

fn step_clock(campaign: &mut Campaign) -> bool {
    for server in campaign.world.servers() {
        let Some(clock) = &server.clock else {
            return false;
        };
        campaign.latest_ms = campaign.latest_ms.max(clock.now_ms());
        let size = [5, 1500, 3_600_000].choose(&mut campaign.rng).unwrap();
        clock.step(if campaign.rng.random() { *size } else { -size });
    }
    campaign.let_clients_work(true);
    true
}

fn fill_disk(campaign: &mut Campaign) -> bool {
    let server = campaign.any_server();
    let Some(disk) = &server.disk else {
        return false;
    };
    let crashes = || server.log.lock().unwrap().audit.full_disk_crashes;
    let before = crashes();
    // The current segment may have all its space already.
    server.cluster.connect().run("SELECT pg_switch_wal()");
    campaign.wait_until("a write to the log fails", || {
        disk.fill();
        crashes() > before
    });
    server.set_open(false);
    disk.free();
    campaign.wait_until("the server is back", || {
        // It gives up if its recovery found the disk still full.
        if !server.cluster.is_running() {
            server.cluster.start();
        }
        server.cluster.admin().try_connect().is_ok()
    });
    server.set_open(true);
    campaign.counts.crashes += 1;
    true
}
