//! Splitting a table: the audit, the cost of a hold, and the pause of a cutover.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use segseq_bench::{Bench, Target, on_one_core, pgbench, rate, seconds};
use segseq_tests::{Conn, Db, literal};

const SEQUENCE: &str = "SELECT seg_create('msg_', shards => 1024, routable => true";

pub fn run(bench: &Bench) {
    type Line = fn(&Bench, &str);
    let lines: [(&str, Line); 4] = [
        ("seg_audit", audit),
        ("seg_hold single rows", single_rows),
        ("seg_hold bulk", bulk),
        ("cutover pause", cutover),
    ];
    for (line, measure) in lines {
        if bench.wants(line) {
            measure(bench, line);
        }
    }
}

fn create_table(db: &Db, table: &str, shards: &str) {
    db.run(&format!(
        "CREATE TABLE {table} (id bigint NOT NULL, room_id bigint NOT NULL, body text);
         SELECT seg_attach('msg_', '{table}', shard_from => 'room_id');
         SELECT seg_hold('msg_', '{table}', {shards})"
    ));
}

/// Four tables after a split. Half of their IDs are from before it.
fn audit(bench: &Bench, line: &str) {
    // Only the loading is spared the WAL. The queries write none.
    let builder = bench.cluster().set("wal_level", "minimal");
    let cluster = builder.set("max_wal_senders", 0).start();
    let (db, each) = (cluster.database(), bench.work(10_000_000) / 4);
    let old = each * 2;
    db.run(&format!("{SEQUENCE}, start => {old})"));
    db.run("SELECT seg_nextval('msg_', 0)");
    for n in 0..4 {
        let (first, room) = (n * 256, format!("g % 256 + {n} * 256"));
        db.run(&format!(
            "CREATE TABLE part{n} AS SELECT
                 CASE WHEN g * 4 < {old} THEN g * 4 + {n} ELSE (g * 4 + {n}) * 1024 + {room} END AS id,
                 {room} AS room_id, 'hello' AS body
             FROM (SELECT generate_series(0::bigint, {each} - 1)) s (g);
             ALTER TABLE part{n} ADD PRIMARY KEY (id)"
        ));
        db.run(&format!(
            "SELECT seg_attach('msg_', 'part{n}', shard_from => 'room_id');
             SELECT seg_hold('msg_', 'part{n}', int4range({first}, {first} + 256))"
        ));
    }
    db.run("VACUUM ANALYZE");
    let all = [0, 1, 2, 3].map(|n| format!("SELECT id FROM part{n}"));
    let all = all.join(" UNION ALL ");
    let by_hand = format!("SELECT id FROM ({all}) ids GROUP BY id HAVING count(*) > 1");
    let time = |settings: &str, query: &str| {
        let (mut conn, query) = (db.connect(), query.to_owned());
        conn.run(settings);
        move || seconds(|| assert_eq!(conn.texts(&query), [""; 0]))
    };
    let merging = "SET enable_hashagg = off; SET enable_sort = off; SET jit = off";
    bench
        .compare(line, "s", time("", "SELECT * FROM seg_audit('msg_')"))
        .against("GROUP BY", Target::AtMost(1.0), time("", &by_hand))
        .against(
            "GROUP BY, forced onto indexes",
            Target::None,
            time(merging, &by_hand),
        )
        .rounds(1)
        .run();
}

/// Two tables that differ only in the hold.
fn create_pair(db: &Db) {
    db.run(&format!("{SEQUENCE})"));
    for (table, shards) in [("held", "'[0,512)'"), ("free", "NULL")] {
        create_table(db, table, shards);
        db.run(&format!("ALTER TABLE {table} ADD PRIMARY KEY (id)"));
    }
}

/// No commit waits for the disk, which would hide the cost.
fn single_rows(bench: &Bench, line: &str) {
    let cluster = bench.cluster().set("synchronous_commit", "off").start();
    let db = &cluster.database();
    create_pair(db);
    let insert = |table| {
        let script = format!("INSERT INTO {table} (room_id, body) VALUES (7, 'hello')");
        move || pgbench(db, &[&script], 1, bench.duration())
    };
    on_one_core(|| {
        bench
            .compare(line, "rows/s", insert("held"))
            .against("no hold", Target::AtLeast(0.95), insert("free"))
            .rounds(5)
            .run()
    });
}

fn bulk(bench: &Bench, line: &str) {
    let cluster = bench.cluster().start();
    let (db, rows) = (cluster.database(), bench.work(50_000));
    create_pair(&db);
    let load = |table| {
        let mut conn = db.connect();
        let insert = format!(
            "INSERT INTO {table} (room_id, body) SELECT g % 512, 'hello' FROM generate_series(1, {rows}) g"
        );
        move || {
            conn.run(&format!("TRUNCATE {table}"));
            rate(rows, || conn.run(&insert))
        }
    };
    bench
        .compare(line, "rows/s", load("held"))
        .against("no hold", Target::AtLeast(0.95), load("free"))
        .rounds(21)
        .run();
}

/// The steps of docs/sharding.md, under one writer that stays and one that moves.
fn cutover(bench: &Bench, line: &str) {
    let clusters = [(); 2].map(|()| bench.cluster().set("wal_level", "logical").start());
    let [source, target] = clusters.each_ref().map(|cluster| cluster.database());
    source.run(&format!("{SEQUENCE})"));
    target.link("central", &source);
    target.run(&format!("{SEQUENCE}, servers => '{{central}}')"));
    for (db, shards) in [(&source, "'[0,1024)'"), (&target, "'empty'")] {
        create_table(db, "msg", shards);
        db.run("ALTER TABLE msg ADD PRIMARY KEY (id, room_id)");
    }
    let filter = ["", "WHERE (room_id & 1023 >= 512)"][usize::from(clusters[0].major() >= 15)];
    source.run(&format!("CREATE PUBLICATION move FOR TABLE msg {filter}"));
    target.run(&format!(
        "CREATE SUBSCRIPTION move CONNECTION {} PUBLICATION move WITH (synchronous_commit = local)",
        literal(&source.conninfo())
    ));
    let (mut from, mut to) = (source.connect(), target.connect());
    to.wait_until("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");

    let is_over = AtomicBool::new(false);
    let write = |room| longest_write([source.connect(), target.connect()], room, &is_over);
    let [staying, moving] = thread::scope(|scope| {
        let writers = [7, 700].map(|room| scope.spawn(move || write(room)));
        thread::sleep(bench.duration());
        from.run("SELECT seg_hold('msg_', 'msg', '[0,512)')");
        let fence = from.text("SELECT pg_current_wal_lsn()");
        from.wait_until(&format!(
            "SELECT confirmed_flush_lsn >= '{fence}' FROM pg_replication_slots WHERE slot_name = 'move'"
        ));
        to.run("SELECT seg_sync('msg_')");
        to.run("SELECT seg_hold('msg_', 'msg', '[512,1024)')");
        to.wait_until("SELECT count(*) > 0 FROM msg WHERE body = 'at 1'");
        is_over.store(true, Relaxed);
        writers.map(|writer| writer.join().unwrap() * 1000.0)
    });
    bench.report(
        &format!("{line}, moving shard"),
        moving,
        "ms",
        Target::AtMost(1000.0),
    );
    bench.report(&format!("{line}, other shard"), staying, "ms", Target::None);
}

/// Inserts about 500 rows a second, each into the database that takes it.
fn longest_write(mut conns: [Conn; 2], room: i64, is_over: &AtomicBool) -> f64 {
    let (mut longest, mut at) = (0.0_f64, 0);
    while !is_over.load(Relaxed) {
        let insert = |at| format!("INSERT INTO msg (room_id, body) VALUES ({room}, 'at {at}')");
        longest = longest.max(seconds(|| {
            while let Err(error) = conns[at].try_run(&insert(at)) {
                error.assert_code("23514");
                at = 1 - at;
                thread::sleep(Duration::from_millis(2));
            }
        }));
        thread::sleep(Duration::from_millis(2));
    }
    longest
}
