//! Ticket servers: what distance costs, what losing one costs, and how much one carries.

mod many;
mod proxy;

use std::time::Duration;

use segseq_bench::{Bench, Target, pgbench};
use segseq_tests::{Cluster, Db, wait_until};

use proxy::DelayingProxy;

const ROUND_TRIP: Duration = Duration::from_millis(20);

type Measure = fn(&Bench, &str);

pub fn run(bench: &Bench) {
    let lines: [(&str, Measure); 4] = [
        ("single-row inserts, servers 20 ms away", |bench, line| {
            distant_inserts(bench, line, 1)
        }),
        ("1000-row inserts, servers 20 ms away", |bench, line| {
            distant_inserts(bench, line, 1000)
        }),
        ("losing one server of two", losing_a_server),
        ("refills of one ticket server", refills),
    ];
    for (line, measure) in lines {
        if bench.wants(line) {
            measure(bench, line);
        }
    }
    if bench.wants(many::SLOW) || bench.wants(many::HUNG) {
        many::run(bench);
    }
}

fn ticket_server(bench: &Bench, node: u32) -> (Cluster, Db) {
    let cluster = bench.cluster().set("segseq.node_id", node).start();
    let db = cluster.database();
    db.run("SELECT seg_create('remote', node_total => 2)");
    (cluster, db)
}

/// A shard server with the tables `local` and `remote`, whose sequences have default settings.
struct Site {
    shard: Db,
    _cluster: Cluster,
    _proxies: [DelayingProxy; 2],
    tickets: [(Cluster, Db); 2],
}

impl Site {
    fn start(bench: &Bench) -> Site {
        let tickets = [1, 2].map(|node| ticket_server(bench, node));
        let cluster = bench.cluster().start();
        let shard = cluster.database();
        let proxies = [0, 1].map(|n| {
            let ticket = &tickets[n].1;
            let proxy = DelayingProxy::start(ticket.port(), ROUND_TRIP);
            shard.link_port(&format!("t{n}"), ticket.name(), proxy.port());
            proxy
        });
        shard.run(
            "SELECT seg_create('local'), seg_create('remote', servers => '{t0,t1}');
             CREATE TABLE local (id bigint PRIMARY KEY DEFAULT seg_nextval('local'));
             CREATE TABLE remote (id bigint PRIMARY KEY DEFAULT seg_nextval('remote'))",
        );
        Site {
            shard,
            _cluster: cluster,
            _proxies: proxies,
            tickets,
        }
    }
}

fn insert(table: &str, rows: u64) -> String {
    match rows {
        1 => format!("INSERT INTO {table} DEFAULT VALUES"),
        _ => format!("INSERT INTO {table} SELECT FROM generate_series(1, {rows})"),
    }
}

fn distant_inserts(bench: &Bench, line: &str, rows: u64) {
    let site = Site::start(bench);
    let round = |table| {
        site.shard.run("TRUNCATE local, remote; CHECKPOINT");
        pgbench(&site.shard, &[insert(table, rows)], 2, bench.duration()) * rows as f64
    };
    bench
        .compare(line, "rows/s", || round("remote"))
        .against("a local row", Target::AtLeast(0.95), || round("local"))
        .rounds(11)
        .run();
    // Unlike a ratio of rates, this is free of the noise of the disk.
    let waits = "SELECT waits FROM seg_sequences WHERE name = 'remote'";
    let before = site.shard.connect().int(waits);
    round("remote");
    let waited = (site.shard.connect().int(waits) - before) as f64;
    bench.report(
        &format!("{line}, in one more round"),
        waited,
        "waits for a refill",
        Target::AtMost(0.0),
    );
}

fn losing_a_server(bench: &Bench, line: &str) {
    let site = Site::start(bench);
    // A fixed step makes the inserts need many refills after the loss.
    site.shard.run("UPDATE increment_config SET max_offset = 0");
    let (mut conn, statement) = (site.shard.connect(), insert("remote", 1000));
    let mut failures = |statements| {
        (0..statements)
            .filter(|_| conn.try_run(&statement).is_err())
            .count()
    };
    let (victim, statements) = (&site.tickets[0].0, bench.work(500));
    let mut failed = failures(statements);
    victim.kill_all();
    failed += failures(statements);
    victim.start();
    wait_until("the server is used again", || {
        failed += failures(10);
        (site.shard.connect()).bool("SELECT max(id) % 2 = 1 FROM remote")
    });
    victim.freeze();
    failed += failures(statements);
    bench.report(line, failed as f64, "failed inserts", Target::AtMost(0.0));
}

/// Each transaction is the request that a shard server sends, for a default step.
fn refills(bench: &Bench, line: &str) {
    let (_cluster, db) = ticket_server(bench, 1);
    let ask = r#"{"count":10000,"extra":0,"floor":0,"path":[],"patience_ms":2000}"#;
    let script = [format!("SELECT segseq_ticket('remote', '{ask}')")];
    // With a fixed step the server commits for every request, which is its worst case.
    db.run("UPDATE increment_config SET max_offset = 0");
    let round = || pgbench(&db, &script, bench.size(8), bench.duration());
    bench.compare(line, "refills/s", round).rounds(5).run();
}
