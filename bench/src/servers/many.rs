//! Many databases of one server, all drawing at once from servers that are slow or hung.

use std::process::Command;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use segseq_bench::{Bench, Target, seconds};
use segseq_tests::{Cluster, CommandExt, Db, Stop};

pub const SLOW: &str = "many databases, a central row that answers in 1.5 s";
pub const HUNG: &str = "many databases, one of two ticket servers hung";

/// What came of one draw in each database.
struct Rush {
    failed: usize,
    slowest: f64,
    /// The longest that a sequence without servers took meanwhile.
    slowest_local: f64,
}

pub fn run(bench: &Bench) {
    let tickets = [1, 2].map(|node| super::ticket_server(bench, node));
    let central = tickets[1].0.database();
    central.run("SELECT seg_create('central')");

    let count = bench.work(bench.size(200));
    let cluster = bench.cluster().set("max_connections", count + 20);
    // Only while the databases are copied.
    let cluster = cluster.set("fsync", "off").start();
    let template = cluster.database();
    template.link("central", &central);
    template.link("t0", &tickets[0].1);
    template.link("t1", &tickets[1].1);
    template.run(
        "SELECT seg_create('central', servers => '{central}'), seg_create('remote', servers => '{t0,t1}'),
                seg_create('local', step => 10, max_offset => 0)",
    );
    let databases = copies(&cluster, &template, count);
    cluster.set("fsync", "on");
    cluster.restart(Stop::Fast);
    Command::new("sync").arg("-f").arg(cluster.dir()).run();

    let report = |line, part, value, unit, target| {
        bench.report(&format!("{line} ({count}): {part}"), value, unit, target);
    };
    if bench.wants(SLOW) {
        central.run(
            "ALTER FUNCTION segseq_ticket RENAME TO prompt_ticket;
             CREATE FUNCTION segseq_ticket(name text, ask text) RETURNS text LANGUAGE sql
                 AS 'SELECT pg_sleep(1.5); SELECT prompt_ticket(name, ask)'",
        );
        let rush = rush(&databases, "central", &template);
        report(
            SLOW,
            "failures",
            rush.failed as f64,
            "draws",
            Target::AtMost(0.0),
        );
        report(SLOW, "the slowest", rush.slowest, "s", Target::None);
    }
    if bench.wants(HUNG) {
        tickets[0].0.freeze();
        let rush = rush(&databases, "remote", &template);
        report(
            HUNG,
            "failures",
            rush.failed as f64,
            "draws",
            Target::AtMost(0.0),
        );
        report(HUNG, "the slowest", rush.slowest, "s", Target::AtMost(5.0));
        let local_ms = rush.slowest_local * 1000.0;
        report(
            HUNG,
            "a local sequence's longest wait",
            local_ms,
            "ms",
            Target::AtMost(100.0),
        );
    }
}

fn copies(cluster: &Cluster, template: &Db, count: u64) -> Vec<Db> {
    let strategy = if cluster.major() >= 15 {
        "STRATEGY file_copy"
    } else {
        ""
    };
    let options = format!("TEMPLATE {} {strategy}", template.name());
    (0..count)
        .map(|_| cluster.empty_database(&options))
        .collect()
}

/// Meanwhile `bystander` draws from its local sequence, so many values that each statement needs a refill.
fn rush(databases: &[Db], sequence: &str, bystander: &Db) -> Rush {
    let (start, draw) = (
        Barrier::new(databases.len() + 1),
        format!("SELECT seg_nextval('{sequence}')"),
    );
    let mut local = bystander.connect();
    let mut draw_locally = || seconds(|| local.run("SELECT seg_reserve('local', 20)"));
    draw_locally();
    thread::scope(|scope| {
        let client = |db: &Db| {
            // An application's connections have loaded the library and their catalogs long before.
            let (mut conn, start, draw) = (db.connect(), &start, &draw);
            conn.run("SELECT count(*) FROM segseq_internal.pools()");
            scope.spawn(move || {
                start.wait();
                let mut failed = false;
                (
                    seconds(|| failed = conn.try_run(draw).is_err()),
                    failed,
                    conn,
                )
            })
        };
        let clients: Vec<_> = databases.iter().map(client).collect();
        start.wait();
        let mut slowest_local = 0.0_f64;
        while !clients.iter().all(|client| client.is_finished()) {
            thread::sleep(Duration::from_millis(20));
            slowest_local = slowest_local.max(draw_locally());
        }
        let outcomes: Vec<_> = clients
            .into_iter()
            .map(|client| client.join().unwrap())
            .collect();
        Rush {
            failed: outcomes.iter().filter(|outcome| outcome.1).count(),
            slowest: outcomes.iter().map(|outcome| outcome.0).fold(0.0, f64::max),
            slowest_local,
        }
    })
}
