//! What the extension's event triggers cost statements that have nothing to do with it.

use segseq_bench::Target::AtLeast;
use segseq_bench::{Bench, rate};
use segseq_tests::Db;

const TABLES: u64 = 50;

/// Each round is one transaction that is rolled back, so no wait for the disk hides the cost.
pub fn unrelated(bench: &Bench, line: &str) {
    let cluster = bench.cluster().set("autovacuum", "off").start();
    let script: String = (0..TABLES)
        .map(|n| {
            format!(
                "CREATE TABLE t{n} (id integer); ALTER TABLE t{n} ADD n integer; GRANT SELECT ON t{n} TO PUBLIC;"
            )
        })
        .collect();
    let statements = |db: Db| {
        let (mut conn, script) = (db.connect(), &script);
        move || {
            conn.run("BEGIN");
            let rate = rate(3 * TABLES, || conn.run(script));
            conn.run("ROLLBACK");
            rate
        }
    };
    let without = statements(cluster.empty_database(""));
    bench
        .compare(line, "statements/s", statements(cluster.database()))
        .against("a database without segseq", AtLeast(0.95), without)
        .rounds(41)
        .run();
}
