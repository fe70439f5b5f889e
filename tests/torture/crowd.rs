//! A server with many more databases than refill workers, and the faults that make its ticket
//! servers hang or crawl. Every database must get its values while the fault lasts.

use std::thread::JoinHandle;
use std::time::Duration;

use rand::seq::IndexedRandom;
use segseq_tests::{Cluster, Db, SqlError};

use crate::campaign::Campaign;
use crate::client::Outcome;
use crate::journal::{Promise, Receipt, Run};
use crate::server::Server;

const DATABASES: usize = 12;
const SERIES: &str = "ticketed";
/// More values than a pool holds, so that each database needs its worker and a ticket server.
const DRAWS: &str =
    "SELECT seg_nextval('ticketed') FROM generate_series(1, 50) WHERE seg_nextval('local') > 0";

pub struct Crowd {
    pub server: Server,
    databases: Vec<Db>,
}

impl Crowd {
    pub fn start(tickets: &[Server; 2]) -> Crowd {
        let server = Server::create(0, None);
        let cluster = &server.cluster;
        cluster.set("segseq.max_workers", 2);
        cluster.start();
        let template = cluster.empty_database("");
        template.run("CREATE EXTENSION segseq");
        template.link("a", &tickets[0].cluster.admin());
        template.link("b", &tickets[1].cluster.admin());
        let copy = |_| cluster.empty_database(&format!("TEMPLATE {}", template.name()));
        let databases = (0..DATABASES).map(copy).collect();
        Crowd { server, databases }
    }

    /// The ticket servers must have their sequence by now.
    pub fn furnish(&self) {
        for db in &self.databases {
            db.run(
                "SELECT seg_create('ticketed', step => 20, max_offset => 20, servers => '{a,b}'),
                        seg_create('local', step => 20, max_offset => 20)",
            );
        }
    }

    fn wait_for_answers(&self, limit: &str) {
        self.server.cluster.set("segseq.server_timeout", limit);
        self.server.cluster.reload();
    }
}

/// On a busy machine even a healthy server may answer too late, so a database asks again.
fn draw(db: &Db) -> Outcome<Vec<i64>> {
    let mut conn = db.try_connect()?;
    loop {
        match conn.try_ints(DRAWS) {
            Err(SqlError { code, .. }) if code == "08006" => continue,
            outcome => return outcome,
        }
    }
}

/// Has every database draw at once, and calls `meanwhile` until they all have.
fn rush(campaign: &Campaign, mut meanwhile: impl FnMut()) {
    let databases = campaign.world.crowd.databases.iter().cloned();
    let threads: Vec<_> = databases
        .map(|db| std::thread::spawn(move || draw(&db)))
        .collect();
    campaign.wait_until("every database of the crowd has drawn", || {
        meanwhile();
        threads.iter().all(JoinHandle::is_finished)
    });
    let inspector = campaign.clients.last().unwrap();
    for thread in threads {
        let runs = Run::pack(thread.join().unwrap().unwrap());
        let receipts = runs.into_iter().map(|run| Receipt {
            series: SERIES,
            run,
            promise: Promise::Owned,
            client: inspector.id,
            task: "draw in the crowd",
            faults: campaign.history.len(),
        });
        inspector.record.lock().unwrap().receipts.extend(receipts);
    }
}

pub fn hang_server_under_crowd(campaign: &mut Campaign) -> bool {
    let server = campaign.world.tickets.choose(&mut campaign.rng).unwrap();
    campaign.world.crowd.wait_for_answers("500ms");
    server.cluster.freeze();
    rush(campaign, || ());
    server.cluster.thaw();
    true
}

/// Both servers stand still again and again, but always answer in the end.
pub fn slow_servers_under_crowd(campaign: &mut Campaign) -> bool {
    campaign.world.crowd.wait_for_answers("1min");
    let servers = campaign
        .world
        .tickets
        .each_ref()
        .map(|server| &server.cluster);
    rush(campaign, || {
        servers.into_iter().for_each(Cluster::freeze);
        std::thread::sleep(Duration::from_millis(100));
        servers.into_iter().for_each(Cluster::thaw);
    });
    true
}
