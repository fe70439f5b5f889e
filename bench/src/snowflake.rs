//! Snowflake IDs.

use segseq_bench::{Bench, Target, bulk_query, rate};
use segseq_tests::Db;

/// 4,096 a millisecond.
const TWITTER_CEILING: f64 = 4_096_000.0;

const SETUP: &str = "
    SELECT seg_create('twitter', layout => 'twitter');
    SELECT seg_create_layout('wide', '2024-01-01 UTC', 'time:41, node:2, counter:20');
    SELECT seg_create('wide', layout => 'wide');
    CREATE SEQUENCE native;
    CREATE FUNCTION plpgsql_snowflake(OUT id bigint) LANGUAGE plpgsql AS $$
    DECLARE
        epoch_ms constant bigint := 1288834974657;
        node constant bigint := 1;
        counter bigint;
        now_ms bigint;
    BEGIN
        SELECT nextval('native') % 4096 INTO counter;
        SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO now_ms;
        id := ((now_ms - epoch_ms) << 22) | (node << 12) | counter;
    END $$;
    CREATE FUNCTION plpgsql_expression() RETURNS bigint LANGUAGE plpgsql AS $$
    BEGIN
        RETURN ((floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - 1288834974657) << 22)
            | (1 << 12) | (nextval('native') % 4096);
    END $$";

pub fn run(bench: &Bench) {
    let cluster = bench.cluster().set("segseq.node_id", 1).start();
    let db = cluster.database();
    db.run(SETUP);
    if bench.wants("sustained draws, twitter") {
        ceiling(bench, &db);
    }
    if bench.wants("bulk draws, 20-bit counter") {
        let count = bench.work(2_000_000);
        bench
            .compare(
                "bulk draws, 20-bit counter",
                "values/s",
                bulk(&db, "seg_nextval('wide')", count),
            )
            .against(
                "nextval",
                Target::AtLeast(3.0),
                bulk(&db, "nextval('native')", count),
            )
            .run();
    }
    if bench.wants("a burst of draws, twitter") {
        let count = bench.work(2_000_000);
        // A burst: it stays within the second that it may borrow.
        let expression = bulk(&db, "plpgsql_expression()", count / 10);
        let function = bulk(&db, "plpgsql_snowflake()", count / 10);
        bench
            .compare(
                "a burst of draws, twitter",
                "values/s",
                bulk(&db, "seg_nextval('twitter')", count),
            )
            .against(
                "PL/pgSQL Snowflake function",
                Target::AtLeast(10.0),
                function,
            )
            .against("the same as one expression", Target::None, expression)
            .run();
    }
    if bench.wants("inserts with a primary key") {
        inserts(bench, &db, cluster.major());
    }
}

fn bulk(db: &Db, call: &str, count: u64) -> impl FnMut() -> f64 + use<> {
    let mut conn = db.connect();
    let query = bulk_query(call, count);
    move || rate(count, || conn.run(&query))
}

/// The sustained rate. Each round first uses up its lead over the clock, which would flatter it.
fn ceiling(bench: &Bench, db: &Db) {
    let lead_ms = 100;
    let mut conn = db.connect();
    conn.run(&format!("SET segseq.max_clock_lead = {lead_ms}"));
    let count = bench.work(4_000_000);
    let draws = |count| bulk_query("seg_nextval('twitter')", count);
    let sustained = || {
        conn.run(&draws(4 * lead_ms * 4096));
        rate(count, || conn.run(&draws(count)))
    };
    bench
        .compare("sustained draws, twitter", "values/s", sustained)
        .against("the layout's ceiling", Target::AtLeast(0.95), || {
            TWITTER_CEILING
        })
        .rounds(3)
        .run();
}

/// Every table grows by the same rows in each round, so their indexes can be compared at the end.
fn inserts(bench: &Bench, db: &Db, major: u32) {
    let count = bench.work(bench.size(200_000));
    let insert = |table: &str, column: &str| {
        let mut conn = db.connect();
        conn.run(&format!(
            "CREATE TABLE {table} (id {column} PRIMARY KEY, n integer)"
        ));
        let statement = format!("INSERT INTO {table} (n) SELECT generate_series(1, {count})");
        move || rate(count, || conn.run(&statement))
    };
    let rivals: &[_] = if major >= 18 {
        &["gen_random_uuid", "uuidv7"]
    } else {
        &["gen_random_uuid"]
    };

    let ours = insert("segseq", "bigint DEFAULT seg_nextval('twitter')");
    let mut comparison = bench
        .compare("inserts with a primary key", "rows/s", ours)
        .rounds(5);
    for rival in rivals {
        let theirs = insert(rival, &format!("uuid DEFAULT {rival}()"));
        comparison = comparison.against(&format!("{rival}()"), Target::AtLeast(1.0), theirs);
    }
    comparison.run();

    for table in ["segseq"].iter().chain(rivals) {
        let query = format!("SELECT pg_indexes_size('{table}')::float8 / count(*) FROM {table}");
        let size = db.connect().float(&query);
        bench.report(
            &format!("index after those inserts: {table}"),
            size,
            "bytes/row",
            Target::None,
        );
    }
}
