//! A row that arrives, by restore or replication, under a name that exists.

use segseq_tests::{Cluster, Db, Stop};

use crate::page::Shell;

const DRAW: &str = "SELECT seg_nextval('s')";
const MARK: &str = "SELECT start_value FROM increment_config WHERE table_name = 's'";

/// Creates the sequence, and draws its first value.
fn drawn(db: Db, start: i64, step: i64) -> Db {
    db.run(&format!(
        "SELECT seg_create('s', start => {start}, step => {step}, max_offset => 0); COMMIT; {DRAW}"
    ));
    db
}

fn restore(from: &Db, to: &Db, options: &str) {
    Shell::between(from, to).run(&format!(
        r#"pg_dump --data-only {options} "$OLD" | psql --set=ON_ERROR_STOP=1 "$NEW""#
    ));
}

const WAYS: [&str; 3] = ["", "--column-inserts", "--disable-triggers"];

#[test]
fn a_greater_mark_ends_the_ranges_in_memory() {
    let source = drawn(Cluster::shared().database(), 1, 500);
    for options in WAYS {
        let target = drawn(Cluster::shared().database(), 1, 100);
        let mut open = target.connect();
        assert_eq!(open.int(DRAW), 2);
        restore(&source, &target, options);
        assert_eq!(open.int(DRAW), 501, "with {options:?}");
        assert_eq!(open.int("SELECT offset_value FROM increment_config"), 500);
    }
}

#[test]
fn a_lower_mark_changes_only_the_settings() {
    let source = drawn(Cluster::shared().database(), 1, 500);
    for options in WAYS {
        let target = drawn(Cluster::shared().database(), 9001, 100);
        restore(&source, &target, options);
        let mut conn = target.connect();
        assert_eq!(conn.int(DRAW), 9101, "with {options:?}");
        assert_eq!(conn.int(MARK), 9601);
        conn.fails("UPDATE increment_config SET start_value = 1", "55000");
    }
}

#[test]
fn a_row_written_by_hand_never_merges() {
    let db = drawn(Cluster::shared().database(), 1, 100);
    db.connect().fails(
        "INSERT INTO increment_config (table_name, start_value) VALUES ('s', 500)",
        "23505",
    );
}

#[test]
fn ids_never_collide_after_a_restore() {
    let create = |prefix: &str, count: i64| {
        format!("SELECT seg_create('{prefix}' || n) FROM generate_series(1, {count}) n")
    };
    let source = Cluster::shared().database();
    source.run(&create("theirs", 20));
    for options in WAYS {
        let target = Cluster::shared().database();
        target.run(&create("ours", 5));
        restore(&source, &target, options);
        target.run(&create("new", 30));
        let ids = "SELECT count(DISTINCT id) FROM increment_config";
        assert_eq!(target.connect().int(ids), 55, "with {options:?}");
    }
}

#[test]
fn a_subscriber_keeps_the_greater_mark_at_every_change() {
    let old = Cluster::builder().set("wal_level", "logical").start();
    let source = drawn(old.database(), 1, 100);
    let new = Cluster::started();
    let target = new.database();
    target.run("SELECT seg_create('shifts the id')");
    let target = drawn(target, 9001, 500);
    source.run("CREATE PUBLICATION marks FOR TABLE increment_config");
    // By itself, this would stop the triggers from firing for replicated rows.
    target.run("ALTER TABLE increment_config ENABLE TRIGGER ALL");
    target.run(&format!(
        "CREATE SUBSCRIPTION marks CONNECTION '{}' PUBLICATION marks",
        source.conninfo()
    ));
    let mut conn = target.connect();
    let step_is =
        |step| format!("SELECT offset_value = {step} FROM increment_config WHERE table_name = 's'");
    conn.wait_until(&step_is(100));
    assert_eq!(conn.int(MARK), 9501);

    source.run("UPDATE increment_config SET offset_value = 200, start_value = 300");
    conn.wait_until(&step_is(200));
    assert_eq!(conn.int(DRAW), 9501);

    source.run("SELECT seg_setval('s', 9600)");
    source.run("SELECT seg_reserve('s', 1000)");
    let mark = source.connect().int(MARK);
    conn.wait_until(&format!("SELECT ({MARK}) = {mark}"));
    assert_eq!(conn.int(DRAW), mark);
}

#[test]
fn a_subscriber_does_not_keep_a_range_that_it_loaded_before_the_publisher_took_it() {
    for arguments in ["node_total => 1", "node_total => 2"] {
        let node = || Cluster::builder().set("segseq.node_id", 1);
        let old = node().set("wal_level", "logical").start();
        let new = node().set("shared_preload_libraries", "segseq").start();
        let (source, target) = (old.database(), new.database());
        source.run(&format!("SELECT seg_create('s', {arguments})"));
        source.run("CREATE PUBLICATION marks FOR TABLE increment_config");
        target.run(&format!(
            "CREATE SUBSCRIPTION marks CONNECTION '{}' PUBLICATION marks",
            source.conninfo()
        ));
        target
            .connect()
            .wait_until("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
        new.restart(Stop::Fast);
        let mut conn = target.connect();
        conn.wait_until("SELECT values_in_memory > 0 FROM seg_sequences");

        let drawn = source.connect().int(DRAW);
        source.run("SELECT seg_create('arrives last')");
        conn.wait_until("SELECT count(*) = 2 FROM increment_config");
        assert!(conn.int(DRAW) > drawn, "with {arguments}");
    }
}
