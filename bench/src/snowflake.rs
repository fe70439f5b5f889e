//! Snowflake IDs.

use std::thread;
use std::time::{Duration, Instant};

use segseq_bench::{Bench, Comparison, Target, bulk_query, rate};
use segseq_tests::{Cluster, Db};

/// pgEdge's snowflake extension is a peer on these lines, if the server has it installed.
const PEER: &str = "pgEdge snowflake";
const PEER_DRAW: &str = "snowflake.nextval('snowflake.id_seq')";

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

fn start(bench: &Bench) -> (Cluster, Db) {
    let builder = bench.cluster().set("segseq.node_id", 1);
    let cluster = builder.set("snowflake.node", 1).start();
    let db = cluster.database();
    db.run(SETUP);
    if has_peer(&db) {
        db.run("CREATE EXTENSION snowflake");
    }
    (cluster, db)
}

fn has_peer(db: &Db) -> bool {
    db.connect()
        .bool("SELECT EXISTS (SELECT FROM pg_available_extensions WHERE name = 'snowflake')")
}

/// Runs a line with the peer as its last baseline.
fn run_with_peer<'a, M: FnMut() -> f64 + 'a>(
    line: Comparison<'a>,
    db: &Db,
    peer: impl FnOnce() -> M,
) {
    match has_peer(db) {
        true => line.against(PEER, Target::None, peer()).run(),
        false => line.run(),
    }
}

pub fn run(bench: &Bench) {
    let (cluster, db) = start(bench);
    if !has_peer(&db) {
        println!("\n{PEER} is not installed, so the Snowflake lines run without it.");
    }
    if bench.wants("sustained draws, twitter") {
        ceiling(bench, &db);
    }
    if bench.wants("bulk draws, 20-bit counter") {
        let count = bench.work(2_000_000);
        let line = bench
            .compare(
                "bulk draws, 20-bit counter",
                "values/s",
                bulk(&db, "seg_nextval('wide')", count),
            )
            .against(
                "nextval",
                Target::AtLeast(3.0),
                bulk(&db, "nextval('native')", count),
            );
        run_with_peer(line, &db, || bulk(&db, PEER_DRAW, count / 4));
    }
    if bench.wants("a burst of draws, twitter") {
        let count = bench.work(2_000_000);
        // A burst: it stays within the second that it may borrow.
        let expression = bulk(&db, "plpgsql_expression()", count / 10);
        let function = bulk(&db, "plpgsql_snowflake()", count / 10);
        let line = bench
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
            .against("the same as one expression", Target::None, expression);
        run_with_peer(line, &db, || bulk(&db, PEER_DRAW, count / 4));
    }
    if bench.wants("inserts with a primary key") {
        inserts(bench, &db, cluster.major());
    }
    if bench.wants("one insert every two seconds") {
        rare_inserts(bench, has_peer(&db));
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
    let line = bench
        .compare("sustained draws, twitter", "values/s", sustained)
        .against("the layout's ceiling", Target::AtLeast(0.95), || {
            TWITTER_CEILING
        })
        .rounds(3);
    run_with_peer(line, db, || bulk(db, PEER_DRAW, count / 4));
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
    run_with_peer(comparison, db, || {
        insert("peer", &format!("bigint DEFAULT {PEER_DRAW}"))
    });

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

/// Each table gets a row every two seconds. Several idle servers take turns within that period,
/// which gives more samples in the same time.
fn rare_inserts(bench: &Bench, has_peer: bool) {
    const PERIOD: Duration = Duration::from_secs(2);
    const SERVERS: usize = 4;
    let peer = format!("DEFAULT {PEER_DRAW}");
    let sources = [
        "DEFAULT seg_nextval('twitter')",
        "GENERATED BY DEFAULT AS IDENTITY",
        &peer,
    ];
    let sources = &sources[..2 + usize::from(has_peer)];
    let servers = [(); SERVERS].map(|()| start(bench));
    let mut tables = Vec::new();
    for (contender, source) in sources.iter().enumerate() {
        for (_, db) in &servers {
            let mut conn = db.connect();
            conn.run(&format!(
                "CREATE TABLE t{contender} (id bigint {source} PRIMARY KEY);
                 PREPARE one AS INSERT INTO t{contender} DEFAULT VALUES; EXECUTE one"
            ));
            tables.push((contender, conn));
        }
    }

    let periods = if bench.quick { 2 } else { 7 };
    let (mut due, pause) = (Instant::now(), PERIOD / tables.len() as u32);
    let mut samples = [(); 3].map(|()| Vec::new());
    for _ in 0..periods {
        for (contender, conn) in &mut tables {
            due += pause;
            thread::sleep(due.saturating_duration_since(Instant::now()));
            samples[*contender].push(rate(1, || conn.run("EXECUTE one")));
        }
    }
    // The first period warms up, and its last sample stands for the comparison's own warm-up.
    let [ours, identity, peer] = samples.map(|samples| {
        let mut samples = samples.into_iter().skip(SERVERS - 1);
        move || samples.next().unwrap()
    });
    let line = bench
        .compare("one insert every two seconds", "1/s", ours)
        .against("identity column", Target::AtLeast(0.9), identity)
        .rounds((periods - 1) * SERVERS);
    run_with_peer(line, &servers[0].1, || peer);
}
