//! Counters and queues are data: they survive dumps, replication and crashes.

use segseq_tests::{Cluster, CommandExt, Db, Replication, TempDir};

use crate::support::*;

/// What a migration would create.
const SCHEMA: &str = "
    SELECT seg_queue_create('q', max_attempts => 2, retain => '1 day'), seg_queue_create('loose', gapless => false),
           seg_gapless_create('c', 100);
    SELECT seg_queue_grant('q', 'pg_monitor', 'produce'), seg_gapless_grant('c', 'pg_monitor')";

/// Leaves entry 0 finished, 1 dead, 2 leased, 3 ready and 4 delayed; 5 is purged. Returns the lease.
fn fill(db: &Db) -> Lease {
    let mut conn = db.connect();
    conn.run(&push(4));
    let first = claim_one(&mut conn, HOUR);
    conn.run(&first.ack());
    claim_one(&mut conn, INSTANT);
    claim_one(&mut conn, INSTANT);
    conn.run("SELECT seg_queue_push_batch('q', '{4, 5}', '1 day'); DELETE FROM seg_queue.q WHERE seq = 5");
    conn.run(
        "SELECT seg_queue_push_batch('loose', '{0, 1, 2}'); SELECT seg_gapless_next('c', 'k', 3)",
    );
    conn.run("SELECT seg_queue_purge('loose')");
    claim_one(&mut conn, HOUR)
}

fn filled(cluster: &Cluster) -> (Db, Lease) {
    let db = cluster.database();
    db.run(SCHEMA);
    let lease = fill(&db);
    (db, lease)
}

fn assert_continues(db: &Db, lease: Lease) {
    let mut conn = db.connect();
    assert_eq!(
        conn.texts("SELECT state FROM seg_queue_entries('q')"),
        ["finished", "dead", "leased", "ready", "delayed"]
    );
    assert_eq!(
        conn.text("SELECT max_attempts, retain, gapless FROM seg_queues WHERE queue = 'q'"),
        "2|1 day|t"
    );
    assert_eq!(claim(&mut conn, 9), [3]);
    assert!(conn.bool(&lease.ack()));
    assert!(conn.int("SELECT seg_queue_push('loose', '0')") >= 3);
    conn.run("SET ROLE pg_monitor");
    assert_eq!(conn.int("SELECT seg_queue_push('q', '0')"), 6);
    assert_eq!(
        conn.text("SELECT seg_gapless_next('c', 'k'), seg_gapless_next('c', 'new')"),
        "103|100"
    );
    conn.fails("SELECT seg_queue_push('loose', '0')", "42501");
}

fn copy(from: &Db, to: &Db, options: &[&str]) {
    let directory = TempDir::create();
    let file = directory.join("dump");
    from.tool("pg_dump")
        .args(["--format=custom", "--no-sync", "--file"])
        .arg(&file)
        .run();
    to.tool("pg_restore")
        .args(["--exit-on-error", "--dbname", to.name()])
        .args(options)
        .arg(&file)
        .run();
}

#[test]
fn a_restore_brings_back_entries_settings_and_grants() {
    let cluster = Cluster::shared();
    let (db, lease) = filled(cluster);

    let empty = cluster.empty_database("");
    copy(&db, &empty, &["--jobs=2"]);
    assert_continues(&empty, lease);

    copy(&db, &empty, &["--clean"]);
    assert_continues(&empty, lease);

    let migrated = cluster.database();
    migrated.run(SCHEMA);
    copy(&db, &migrated, &["--data-only"]);
    assert_continues(&migrated, lease);
}

#[test]
fn a_dump_of_the_schema_alone_gives_empty_queues_and_counters() {
    let (db, _) = filled(Cluster::shared());
    let empty = Cluster::shared().empty_database("");
    copy(&db, &empty, &["--schema-only"]);
    assert_continues(&empty, fill(&empty));
}

#[test]
fn entries_restored_without_their_counter_are_not_numbered_again() {
    let (db, other) = (queue("", 3), queue("", 0));
    copy(&db, &other, &["--data-only", "--table=q"]);
    assert_eq!(other.connect().ints(&push(1)), [3]);
}

#[test]
fn a_subscriber_takes_over_with_no_manual_step() {
    let publisher = Cluster::builder().set("wal_level", "logical").start();
    let (source, target) = (publisher.database(), Cluster::shared().database());
    source.run(SCHEMA);
    target.run(SCHEMA);
    target.run("ALTER TABLE seg_queue.loose DISABLE TRIGGER ALL; ALTER TABLE seg_queue.loose ENABLE TRIGGER ALL");
    source.run("CREATE TABLE fence (); CREATE PUBLICATION everything FOR ALL TABLES");
    let mut conn = target.connect();
    conn.run("CREATE TABLE fence ()");
    conn.run(&format!(
        "CREATE SUBSCRIPTION s CONNECTION '{}' PUBLICATION everything WITH (copy_data = false)",
        source.conninfo()
    ));
    let lease = fill(&source);
    source.run("INSERT INTO fence DEFAULT VALUES");
    conn.wait_until("SELECT true FROM fence");
    conn.run("DROP SUBSCRIPTION s");
    assert_continues(&target, lease);
}

#[test]
fn a_standby_can_be_read_and_takes_over_after_a_crash() {
    let primary = Cluster::started();
    let (db, lease) = filled(&primary);
    let standby = primary.standby(Replication::Sync);
    let copy = standby.db(db.name());
    let mut reader = copy.connect();
    assert_eq!(
        reader.ints("SELECT seq FROM seg_queue_tail('q')"),
        [0, 1, 2, 3, 4]
    );
    assert_eq!(
        reader.int("SELECT dead FROM seg_queues WHERE queue = 'q'"),
        1
    );
    reader.fails("SELECT seg_queue_claim('q', '1 hour')", "25006");
    primary.kill_all();
    standby.promote();
    assert_continues(&copy, lease);
}

#[test]
fn a_queue_with_a_new_owner_says_how_its_counter_can_follow() {
    let mut conn = queue("", 2).connect();
    conn.run("ALTER TABLE seg_queue.q OWNER TO pg_monitor");
    let error = conn.fails(&push(1), "55000");
    conn.run(&error.hint);
    conn.run("SET ROLE pg_monitor");
    assert_eq!(conn.ints(&push(1)), [2]);
}

/// Leaves entry 0 with an error, and a reader that has read it.
const FAIL_AND_READ: &str = "
    SELECT seg_queue_fail('q', seq, token, 'why', retry => false) FROM seg_queue_claim('q', '1 hour');
    SELECT seg_queue_subscribe('q', 'r'); SELECT seg_queue_read('q', 'r', 1)";
const ERROR_AND_LAG: &str = "SELECT error, lag FROM seg_queue_errors('q'), seg_queue_readers";

#[test]
fn roles_that_are_no_superusers_dump_and_restore_everything() {
    let cluster = Cluster::shared();
    cluster
        .admin()
        .run("CREATE ROLE keeper LOGIN; CREATE ROLE backup LOGIN");
    let [source, target] = [(); 2].map(|()| {
        let db = cluster.empty_database("OWNER keeper");
        db.run("CREATE EXTENSION segseq");
        db
    });
    let (keeper, heir) = (source.as_user("keeper"), target.as_user("keeper"));
    keeper.run(SCHEMA);
    keeper.run(&push(3));
    keeper.run(FAIL_AND_READ);
    keeper.run(
        "SELECT seg_queue_grant(queue, 'backup', 'read'), seg_queue_push('loose', '0') FROM seg_queues;
         CREATE TABLE invoices (tenant integer, number bigint); GRANT SELECT ON invoices, seg_gapless.c TO backup;
         SELECT seg_gapless_attach('c', 'invoices', 'number', '{tenant}', true); INSERT INTO invoices VALUES (1)",
    );
    source.run("GRANT SELECT ON increment_config TO backup");
    target.run("GRANT INSERT ON increment_config, seg_layouts TO keeper");
    copy(&source.as_user("backup"), &heir, &["--no-comments"]);

    let mut conn = heir.connect();
    assert_eq!(conn.text(ERROR_AND_LAG), "why|2");
    assert_eq!(
        conn.text("SELECT seg_queue_push('q', '0'), seg_queue_push('loose', '0')"),
        "3|2"
    );
    conn.run("INSERT INTO invoices VALUES (1)");
    assert_eq!(
        conn.ints("SELECT number FROM invoices ORDER BY 1"),
        [100, 101]
    );
}

#[test]
fn a_queue_as_the_first_release_made_it_gets_errors_and_readers_from_its_consumers() {
    let db = queue("retain => '1 day'", 3);
    let mut conn = db.connect();
    let beside = "SELECT string_agg(oid::regclass::text, ', ') FROM pg_class WHERE relname ~ '^segseq_.*_(errors|readers)$' AND relnamespace = 'seg_queue'::regnamespace";
    let tables = conn.text(beside);
    conn.run(&format!(
        "DROP TABLE {tables}; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC"
    ));
    conn.run("SELECT seg_queue_grant('q', 'pg_monitor', 'consume'), seg_queue_trim('q'); SET ROLE pg_monitor");
    assert!(
        conn.texts("SELECT FROM seg_queue_errors('q') UNION ALL SELECT FROM seg_queue_readers")
            .is_empty()
    );
    conn.run(FAIL_AND_READ);
    assert_eq!(conn.text(ERROR_AND_LAG), "why|2");
    for table in tables.split(", ") {
        assert_eq!(conn.int(&format!("SELECT count(*) FROM {table}")), 1);
        conn.fails(&format!("DELETE FROM {table}"), "42501");
    }
}
