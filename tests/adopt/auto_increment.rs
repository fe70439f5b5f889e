//! Explicit IDs in an `auto_increment` column.

use std::thread;

use segseq_tests::{Cluster, Db, assert_distinct};

fn create_table(cluster: &Cluster) -> Db {
    let db = cluster.database();
    db.run(
        "CREATE TABLE t (id bigint PRIMARY KEY);
         SELECT seg_create('t'); SELECT seg_attach('t', auto_increment => true)",
    );
    db
}

#[test]
fn a_bulk_load_of_explicit_ids_commits_few_refills() {
    // Its own cluster, where every transaction ID but the load's is a refill's.
    let cluster = Cluster::builder().set("autovacuum", "off").start();
    let mut conn = create_table(&cluster).connect();
    let mut last = 0;
    for spacing in [1, 1000, 1_000_000_000] {
        let before = conn.int("SELECT txid_current()");
        conn.run(&format!(
            "INSERT INTO t SELECT {last} + n * {spacing}::bigint FROM generate_series(1, 20000) n"
        ));
        let commits = conn.int("SELECT txid_current()") - before;
        assert!(commits < 100, "{commits} commits for IDs {spacing} apart");
        let next = conn.int("INSERT INTO t DEFAULT VALUES RETURNING id");
        assert_eq!(next, last + 20_000 * spacing + 1);
        last = next;
    }
}

#[test]
fn a_load_that_commits_each_explicit_id_commits_few_refills() {
    let cluster = Cluster::builder().set("autovacuum", "off").start();
    let mut conn = create_table(&cluster).connect();
    conn.run("SET synchronous_commit = off");
    let before = conn.int("SELECT txid_current()");
    for id in 1..=500 {
        conn.run(&format!("INSERT INTO t VALUES ({id})"));
    }
    let others = conn.int("SELECT txid_current()") - before - 500;
    assert!(others < 20, "{others} commits beside those of the load");
    assert_eq!(conn.int("INSERT INTO t DEFAULT VALUES RETURNING id"), 501);
}

#[test]
fn a_committed_explicit_id_is_not_generated_after_a_crash() {
    let cluster = Cluster::started();
    let db = create_table(&cluster);
    let mut highest = 0;
    for load in [
        "INSERT INTO t VALUES (ID)",
        "BEGIN; SAVEPOINT s; INSERT INTO t VALUES (ID); ROLLBACK TO s; INSERT INTO t VALUES (ID); COMMIT",
        "BEGIN; INSERT INTO t VALUES (ID); PREPARE TRANSACTION 'load'",
        "BEGIN; UPDATE increment_config SET cache = 7; INSERT INTO t VALUES (ID); COMMIT",
    ] {
        highest += 1_000_000_000;
        db.run(&load.replace("ID", &highest.to_string()));
        cluster.crash();
        let next = db
            .connect()
            .int("INSERT INTO t DEFAULT VALUES RETURNING id");
        assert!(next > highest, "{next} came after {load}");
    }
}

#[test]
fn an_explicit_id_does_not_commit_before_the_mark_has_passed_it() {
    let db = create_table(Cluster::shared());
    let (mut blocker, mut loader) = (db.connect(), db.connect());
    blocker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    loader.run("SET segseq.refill_timeout = '1 s'");
    loader.fails("INSERT INTO t VALUES (5000000)", "55P03");
    assert_eq!(loader.int("SELECT count(*) FROM t"), 0);

    blocker.run("COMMIT");
    loader.run("RESET segseq.refill_timeout; INSERT INTO t VALUES (6000000)");
    assert!(loader.int("SELECT start_value FROM increment_config") > 6_000_000);
}

#[test]
fn values_generated_beside_explicit_ones_never_repeat() {
    let db = create_table(Cluster::shared());
    let generated = thread::scope(|scope| {
        let writers = [1, 2, 3].map(|writer| {
            let mut conn = db.connect();
            scope.spawn(move || {
                let mut ids = Vec::new();
                for round in 1..=30 {
                    let explicit = (round * 3 + writer) * 1_000_000;
                    conn.run(&format!("INSERT INTO t VALUES ({explicit})"));
                    let batch = conn.ints(
                        "INSERT INTO t SELECT NULL FROM generate_series(1, 100) RETURNING id",
                    );
                    assert!(batch[0] > explicit && batch.is_sorted());
                    assert_eq!(conn.int("SELECT seg_last_insert_id()"), batch[0]);
                    ids.extend(batch);
                }
                ids
            })
        });
        writers.map(|writer| writer.join().unwrap())
    });
    assert_distinct(generated.concat());
}

#[test]
fn the_last_insert_id_follows_prepared_statements() {
    let mut conn = create_table(Cluster::shared()).connect();
    let insert = conn
        .prepare("INSERT INTO t VALUES ($1), ($1::bigint * 2)")
        .unwrap();
    conn.run("BEGIN");
    for (id, expected) in [(None, 1), (Some(0), 3), (Some(50), 3), (None::<i64>, 101)] {
        conn.execute(&insert, &[&id]).unwrap();
        let last = conn.query_one("SELECT seg_last_insert_id()", &[]).unwrap();
        assert_eq!(last.get::<_, i64>(0), expected);
    }
}

#[test]
fn an_explicit_id_is_not_generated_after_the_sequence_was_void() {
    const VOID: &str = "UPDATE increment_config SET flag = 1";
    const GENERATE: &str =
        "UPDATE increment_config SET flag = 0; INSERT INTO t DEFAULT VALUES RETURNING id";
    let db = create_table(Cluster::shared());
    let mut conn = db.connect();
    conn.run(&format!("BEGIN; INSERT INTO t VALUES (50); {VOID}; COMMIT"));
    assert_eq!(conn.int(GENERATE), 51);

    conn.run("BEGIN; INSERT INTO t VALUES (5000000)");
    db.run(VOID);
    conn.fails("COMMIT", "55000");
    assert_eq!(conn.int("SELECT max(id) FROM t"), 51);
}
