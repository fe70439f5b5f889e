//! `seg_check()` on a database with many sequences.

use segseq_bench::{Bench, Target, seconds};

pub fn run(bench: &Bench) {
    let count = bench.size(bench.work(10_000));
    let line = format!("seg_check over {count} sequences with a table each");
    if !bench.wants(&line) {
        return;
    }
    let cluster = bench.cluster().start();
    let checker = |count: u64| {
        let mut conn = cluster.database().connect();
        // In batches, because each new table takes room in the lock table.
        for first in (0..count).step_by(100) {
            let create = (first..count.min(first + 100)).map(|n| {
                format!(
                    "SELECT seg_create('t{n}x');
                     CREATE TABLE t{n}x (id bigint DEFAULT seg_nextval('t{n}x') PRIMARY KEY);
                     INSERT INTO t{n}x VALUES (0);"
                )
            });
            conn.run(&create.collect::<String>());
        }
        move || seconds(|| assert_eq!(conn.int("SELECT count(*) FROM seg_check()"), 0))
    };
    let (mut all, mut slowest) = (checker(count), 0.0_f64);
    let measure = || {
        let elapsed = all();
        slowest = slowest.max(elapsed);
        elapsed
    };
    bench
        .compare(&line, "s", measure)
        .against("a tenth as many", Target::AtMost(12.0), checker(count / 10))
        .rounds(3)
        .run();
    let limit = Target::AtMost(count as f64 / 1000.0);
    bench.report(&format!("{line}: the slowest round"), slowest, "s", limit);
}
