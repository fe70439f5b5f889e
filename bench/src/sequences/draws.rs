//! Drawing values without storing them.

use std::thread;

use segseq_bench::Target::{self, AtLeast};
use segseq_bench::{Bench, bulk_query, create_ceilings, on_one_core, pgbench_times, rate};
use segseq_tests::{Db, Stop};

use super::{NATIVE, OURS, database};

const BULK: u64 = 2_000_000;

pub fn in_bulk(bench: &Bench, line: &str) {
    let cluster = bench.cluster().start();
    let db = database(&cluster);
    db.run("CREATE SEQUENCE cached CACHE 1000");
    create_ceilings(&cluster, &db);
    let count = bench.work(BULK);
    let timed = |query: String, count| {
        let mut conn = db.connect();
        move || rate(count, || conn.run(&query))
    };
    let draws = |call| timed(bulk_query(call, count), count);
    // There is no max(uuid).
    let uuids = bulk_query("gen_random_uuid()", count / 10).replace("max(", "count(");
    bench
        .compare(line, "values/s", draws(OURS))
        .against("nextval", AtLeast(5.0), draws(NATIVE))
        .against(
            "nextval, CACHE 1000",
            AtLeast(2.0),
            draws("nextval('cached')"),
        )
        .against(
            "C function that adds one",
            AtLeast(0.95),
            draws("add_one('msg_', 7)"),
        )
        .against("gen_random_uuid()", Target::None, timed(uuids, count / 10))
        .rounds(15)
        .headline()
        .run();
    report_waits(bench, line, &db);
}

pub fn from_two_connections(bench: &Bench, line: &str) {
    let cluster = bench.cluster().start();
    let db = database(&cluster);
    let count = bench.work(BULK);
    let draws = |call| {
        let (mut one, mut other) = (db.connect(), db.connect());
        let query = bulk_query(call, count);
        move || {
            rate(2 * count, || {
                thread::scope(|scope| {
                    scope.spawn(|| one.run(&query));
                    other.run(&query);
                })
            })
        }
    };
    bench
        .compare(line, "values/s", draws(OURS))
        .against("nextval", AtLeast(7.0), draws(NATIVE))
        .rounds(11)
        .headline()
        .run();
}

pub fn singly_on_one_core(bench: &Bench, line: &str) {
    on_one_core(|| singly(bench, line, true));
}

pub fn singly_on_any_core(bench: &Bench, line: &str) {
    singly(bench, line, false);
}

fn singly(bench: &Bench, line: &str, is_on_one_core: bool) {
    let cluster = bench.cluster().start();
    let db = &database(&cluster);
    db.run(
        "CREATE TABLE counters (name text PRIMARY KEY, value bigint NOT NULL);
         INSERT INTO counters VALUES ('msg_', 0);
         CREATE FUNCTION counter_next(counter text) RETURNS bigint LANGUAGE plpgsql AS $$
         DECLARE result bigint;
         BEGIN
             UPDATE counters SET value = value + 1 WHERE name = counter RETURNING value INTO result;
             RETURN result;
         END $$",
    );
    let selects =
        |call, count| move || pgbench_times(db, &format!("SELECT {call}"), 1, bench.work(count));
    let (count, rounds, to_nextval, to_constant) = if is_on_one_core {
        (20_000, 7, AtLeast(1.3), Target::None)
    } else {
        (4000, 15, Target::None, AtLeast(0.98))
    };
    let comparison = bench
        .compare(line, "values/s", selects(OURS, count))
        .against("nextval", to_nextval, selects(NATIVE, count))
        .against("SELECT 1", to_constant, selects("1", count))
        .rounds(rounds);
    if !is_on_one_core {
        return comparison.run();
    }
    let counter = selects("counter_next('msg_')", count / 10);
    comparison
        .against("PL/pgSQL counter table", Target::None, counter)
        .headline()
        .run();
    report_waits(bench, line, db);
}

/// The first draw loads the library, makes the shared memory, starts a worker and waits for it.
pub fn on_a_cold_server(bench: &Bench, line: &str) {
    let cluster = bench.cluster().start();
    let db = database(&cluster);
    let first = |call: &str| {
        cluster.restart(Stop::Fast);
        let mut conn = db.connect();
        rate(1, || conn.run(&format!("SELECT {call}")))
    };
    bench
        .compare(line, "1/s", || first(OURS))
        .against("first nextval", AtLeast(0.2), || first(NATIVE))
        .rounds(11)
        .run();
}

fn report_waits(bench: &Bench, line: &str, db: &Db) {
    let share = db
        .connect()
        .float("SELECT 1e6 * waits / draws FROM segseq_internal.pools() WHERE name = 'msg_'");
    let line = format!("{line}: draws that waited for a refill");
    bench.report(&line, share, "in a million", Target::None);
}
