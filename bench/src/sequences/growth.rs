//! Many sequences, shards and connections. `SCALE` multiplies each number.

use segseq_bench::Target::{self, AtLeast};
use segseq_bench::{Bench, pgbench, rate};
use segseq_tests::{Cluster, Conn};

use super::inserts::create_shard_tables;
use super::memory::private_bytes;
use super::{NATIVE, OURS, database};

/// The default of `segseq.max_pools`.
const POOLS: u64 = 16_384;

/// A database with many sequences, on one connection.
struct Many {
    conn: Conn,
    count: u64,
}

impl Many {
    fn create(cluster: &Cluster, count: u64) -> Many {
        let mut conn = cluster.database().connect();
        conn.run(&format!(
            "SELECT count(seg_create('s' || n)) FROM generate_series(1, {count}) n"
        ));
        conn.run("VACUUM ANALYZE increment_config");
        Many { conn, count }
    }

    /// Draws a second, taking the sequences in turn.
    fn draw(&mut self, draws: u64) -> f64 {
        let query = format!(
            "SELECT max(seg_nextval('s' || n % {} + 1)) FROM (SELECT generate_series(1, {draws}) n) g",
            self.count
        );
        rate(draws, || self.conn.run(&query))
    }
}

pub fn sequences(bench: &Bench, line: &str) {
    let count = bench.work(bench.size(10_000));
    let line = format!("{line} ({count})");
    let start = || {
        bench
            .cluster()
            .set("segseq.max_pools", bench.size(POOLS))
            .start()
    };
    let clusters = [start(), start()];
    let mut all = Many::create(&clusters[0], count);
    let mut tenth = Many::create(&clusters[1], count / 10);

    let pid = all.conn.pid();
    let before = private_bytes(pid);
    let first_draws = all.draw(count);
    let bytes = (private_bytes(pid) - before) / count as f64;
    let report =
        |part, value, unit, target| bench.report(&format!("{line}: {part}"), value, unit, target);
    report("first draws", first_draws, "a second", Target::None);
    let ratio = first_draws / tenth.draw(count / 10);
    report(
        "first draws, beside a tenth as many",
        ratio,
        "×",
        AtLeast(0.5),
    );
    report(
        "a backend's memory",
        bytes,
        "bytes a sequence",
        Target::None,
    );

    let draws = bench.work(200_000).max(count);
    bench
        .compare(&format!("{line}: draws in turn"), "values/s", || {
            all.draw(draws)
        })
        .against("a tenth as many", AtLeast(0.5), || tenth.draw(draws))
        .rounds(5)
        .run();
}

/// Taken in turn, nearly every draw evicts a pool and waits for a refill.
pub fn beyond_capacity(bench: &Bench, line: &str) {
    let pools = bench.size(256);
    let cluster = bench.cluster().set("segseq.max_pools", pools).start();
    let mut many = Many::create(&cluster, 2 * pools);
    let line = format!("{line} ({} on {pools})", 2 * pools);
    bench
        .compare(&line, "values/s", || many.draw(2 * pools))
        .rounds(3)
        .run();
}

/// One transaction a round, so that commits do not hide the cost of the draws.
pub fn shards(bench: &Bench, line: &str) {
    let shards = bench.size(230);
    let cluster = bench
        .cluster()
        .set("max_locks_per_transaction", bench.size(64))
        .start();
    let db = cluster.database();
    db.run(&format!("SELECT seg_create('wide_', shards => {shards})"));
    let rows = bench.work(10_000).max(shards);
    let [ours, identity] = create_shard_tables(&db, "wide_", shards).map(|inserts| {
        let mut conn = db.connect();
        for (shard, insert) in inserts.iter().enumerate() {
            conn.run(&format!("PREPARE insert_{shard} AS {insert}"));
        }
        let script: String = (0..rows)
            .map(|row| format!("EXECUTE insert_{};", row % shards))
            .collect();
        move || rate(rows, || conn.run(&script))
    });
    bench
        .compare(&format!("{line} ({shards})"), "rows/s", ours)
        .against("identity columns", Target::None, identity)
        .run();
}

pub fn connections(bench: &Bench, line: &str) {
    let clients = bench.size(200);
    let cluster = bench.cluster().set("max_connections", clients + 10).start();
    let db = &database(&cluster);
    let duration = bench.duration() * bench.scale.min(5) as u32;
    let selects = |call| move || pgbench(db, &[format!("SELECT {call}")], clients, duration);
    bench
        .compare(&format!("{line} ({clients})"), "values/s", selects(OURS))
        .against("nextval", Target::None, selects(NATIVE))
        .rounds(3)
        .run();
}
