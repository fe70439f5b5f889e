//! Attached tables.

mod row_trigger;
mod schema;

use segseq_bench::{Bench, Target, seconds};
use segseq_tests::Db;

type Line = fn(&Bench, &Db, &str);

pub fn run(bench: &Bench) {
    row_trigger::run(bench);
    schema::run(bench);
    let lines: [(&str, Line); 1] = [("attach", attach)];
    let cluster = bench.cluster().start();
    for (line, measure) in lines {
        if bench.wants(line) {
            let db = cluster.database();
            measure(bench, &db, line);
        }
    }
}

/// Attaching reads the end of an index, so the size of the table must not matter.
fn attach(bench: &Bench, db: &Db, line: &str) {
    let attach = |table, rows: u64| {
        let mut conn = db.connect();
        conn.run(&format!(
            "CREATE TABLE {table} (id bigserial PRIMARY KEY); SELECT seg_create('{table}');
             INSERT INTO {table} SELECT FROM generate_series(1, {rows})"
        ));
        move || {
            conn.run("BEGIN");
            let elapsed = seconds(|| conn.run(&format!("SELECT seg_attach('{table}')")));
            conn.run("ROLLBACK");
            elapsed * 1000.0
        }
    };
    bench
        .compare(
            line,
            "ms",
            attach("large", bench.size(bench.work(1_000_000))),
        )
        .against(
            "a table of 100 rows",
            Target::AtMost(2.0),
            attach("small", 100),
        )
        .rounds(21)
        .run();
}
