//! Many sequences, shards and connections. `SCALE` multiplies each number.

use segseq_bench::Target::{self, AtLeast};
use segseq_bench::{Bench, pgbench, rate};
use segseq_tests::{Cluster, Db, Stop};

use super::inserts::create_shard_tables;
use super::memory::private_bytes;
use super::{NATIVE, OURS, database};

/// The default of `segseq.max_pools`.
const POOLS: u64 = 16_384;

/// What release 0.1.0 drew in a second from twice as many sequences as pools, on the machine of
/// docs/benchmarks.md.
const RATE_OF_0_1_0: f64 = 1600.0;

/// A database with the sequences `s1`, `s2` and so on, and the function that draws from them.
struct Many {
    db: Db,
    count: u64,
    function: &'static str,
}

impl Many {
    fn ours(cluster: &Cluster, count: u64) -> Many {
        let db = cluster.database();
        db.run(&format!(
            "SELECT count(seg_create('s' || n)) FROM generate_series(1, {count}) n"
        ));
        db.run("VACUUM ANALYZE increment_config");
        let function = "seg_nextval";
        Many {
            db,
            count,
            function,
        }
    }

    fn native(cluster: &Cluster, count: u64) -> Many {
        let db = cluster.empty_database("");
        db.run(&format!(
            "DO $$BEGIN FOR n IN 1..{count} LOOP EXECUTE 'CREATE SEQUENCE s' || n; END LOOP; END$$"
        ));
        let function = "nextval";
        Many {
            db,
            count,
            function,
        }
    }

    /// One statement that takes the sequences in turn, and aggregates the values.
    fn query(&self, aggregate: &str, draws: u64) -> String {
        let Many {
            count, function, ..
        } = self;
        format!(
            "SELECT {aggregate}({function}('s' || n % {count} + 1)) FROM (SELECT generate_series(1, {draws}) n) g"
        )
    }

    /// Draws a second, on one new connection.
    fn in_turn(&self, draws: u64) -> impl FnMut() -> f64 + use<> {
        let (mut conn, query) = (self.db.connect(), self.query("max", draws));
        move || rate(draws, || conn.run(&query))
    }
}

pub fn sequences(bench: &Bench, line: &str) {
    let count = bench.work(bench.size(10_000));
    let line = format!("{line} ({count})");
    let cluster = bench
        .cluster()
        .set("segseq.max_pools", bench.size(POOLS))
        // `nextval` locks each sequence until the transaction ends.
        .set("max_locks_per_transaction", bench.size(128))
        .start();
    let all = Many::ours(&cluster, count);
    let tenth = Many::ours(&cluster, count / 10);
    let native = Many::native(&cluster, count);

    let after_restart = |many: &Many| {
        cluster.restart(Stop::Fast);
        many.in_turn(many.count)()
    };
    bench
        .compare(&format!("{line}: first draws"), "values/s", || {
            after_restart(&all)
        })
        .against("nextval", AtLeast(0.3), || after_restart(&native))
        .against("a tenth as many", AtLeast(0.5), || after_restart(&tenth))
        .rounds(3)
        .run();

    let draws = bench.work(100_000).max(count);
    bench
        .compare(
            &format!("{line}: draws in turn"),
            "values/s",
            all.in_turn(draws),
        )
        .against("nextval", AtLeast(4.3), native.in_turn(draws))
        .against("a tenth as many", AtLeast(0.5), tenth.in_turn(draws))
        .run();

    let mut conn = all.db.connect();
    let before = private_bytes(conn.pid());
    conn.run(&all.query("max", count));
    bench.report(
        &format!("{line}: a backend's memory"),
        (private_bytes(conn.pid()) - before) / count as f64,
        "bytes a sequence",
        Target::None,
    );
}

/// Taken in turn, the sequences keep evicting each other's pools.
pub fn beyond_capacity(bench: &Bench, line: &str) {
    let pools = bench.size(256);
    let cluster = bench.cluster().set("segseq.max_pools", pools).start();
    let many = Many::ours(&cluster, 2 * pools);
    let line = format!("{line} ({} on {pools})", many.count);
    let (turns, rounds) = (4, 3);
    let sum_of_a_turn = || many.db.connect().float(&many.query("sum", many.count));
    let before = sum_of_a_turn();
    bench
        .compare(&line, "values/s", many.in_turn(turns * many.count))
        .against("release 0.1.0", AtLeast(10.0), || RATE_OF_0_1_0)
        .rounds(rounds as usize)
        .run();
    let draws = (turns * (rounds + 1) + 1) * many.count;
    bench.report(
        &format!("{line}: waste"),
        (sum_of_a_turn() - before) / draws as f64 - 1.0,
        "values skipped for each draw",
        // A hundredth of the default step.
        Target::AtMost(100.0),
    );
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
