//! What the extension's event triggers cost statements that have nothing to do with it.

use segseq_bench::Target::AtLeast;
use segseq_bench::{Bench, rate};
use segseq_tests::Db;

const TABLES: u64 = 25;

/// Each round is one transaction that is rolled back, so no commit hides the cost.
pub fn unrelated(bench: &Bench, line: &str) {
    let cluster = bench.cluster().set("autovacuum", "off");
    // Otherwise building each index waits for the disk.
    let cluster = cluster.set("fsync", "off").start();
    let script: String = (0..TABLES)
        .map(|n| {
            format!(
                "CREATE TABLE t{n} (id integer PRIMARY KEY);
                 CREATE FUNCTION f{n}() RETURNS integer LANGUAGE sql RETURN 1;
                 ALTER TABLE t{n} ADD n integer;
                 GRANT SELECT ON t{n} TO PUBLIC;"
            )
        })
        .collect();
    let statements = |db: Db| {
        let (mut conn, script) = (db.connect(), &script);
        move || {
            conn.run("BEGIN");
            let rate = rate(4 * TABLES, || conn.run(script));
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
