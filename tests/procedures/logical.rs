//! A cutover by logical replication.

use segseq_tests::Db;

use crate::app::{self, App};
use crate::page::{Shell, recipe};

/// `prepare` gets the old and the new database, and creates the schema in the new one.
fn assert_cuts_over(prepare: impl FnOnce(&Db, &Db)) {
    let old = app::start(app::builder().set("wal_level", "logical"));
    let new = app::start(app::builder().set("wal_receiver_status_interval", "1s"));
    let (app, target) = (App::on(&old), new.empty_database(""));
    // Its only entry is gone before the first copy.
    const DRAINED: &str =
        "SELECT seg_queue_create('drained', gapless => false, if_not_exists => true)";
    const PUSH: &str = "SELECT seg_queue_push('drained', '1')";
    app.db.run(&format!(
        "{DRAINED}; {PUSH}; SELECT seg_queue_purge('drained')"
    ));
    prepare(&app.db, &target);
    target.run(DRAINED);

    let shell = Shell::between(&app.db, &target);
    app.ledger.write_during(&app.db, || {
        shell.run(&recipe("CREATE SUBSCRIPTION"));
        target
            .connect()
            .wait_until("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
    });
    // The first copy is over, so these marks and rows can arrive only as changes.
    app.ledger.write(&app.db);
    app.db
        .run("SELECT seg_create('local late', start => 700), seg_create('local gone')");
    app.db
        .run("SELECT seg_nextval('local late'), seg_drop('local gone')");
    shell.run(&recipe("DROP SUBSCRIPTION"));
    shell.run(&recipe("SET flag = 1"));

    app.db
        .connect()
        .fails("INSERT INTO msg_0 DEFAULT VALUES", "55000");
    assert!(target.connect().int("SELECT seg_nextval('local late')") > 700);
    target
        .connect()
        .fails("SELECT seg_nextval('local gone')", "42704");
    assert_eq!(target.connect().int(PUSH), 1);
    for db in [&app.db, &target] {
        db.run("SELECT seg_queue_drop('drained')");
    }
    app.assert_moved_to(&target);
}

#[test]
fn a_subscriber_made_from_the_schema_takes_over_with_no_manual_step() {
    assert_cuts_over(|old, new| {
        Shell::between(old, new)
            .run(r#"pg_dump --schema-only "$OLD" | psql --set=ON_ERROR_STOP=1 "$NEW""#);
    });
}

#[test]
fn a_subscriber_that_had_the_rows_under_other_ids_takes_over() {
    assert_cuts_over(|_, new| {
        new.run("CREATE EXTENSION segseq; SELECT seg_create('local')");
        app::migrate(new);
        // As after a restore with --disable-triggers.
        new.run("ALTER TABLE seg_queue.mail ENABLE TRIGGER ALL");
        // Leaves ranges in its memory that the publisher has handed out too.
        new.run("SELECT seg_nextval('msg_'), seg_nextval('account'), seg_nextval('post_', 0), seg_nextval('visit')");
    });
}

/// The table of 0.1.0 ends at `version`.
#[test]
fn rows_replicate_from_and_to_a_table_without_failover_skip() {
    let cluster = app::builder().set("wal_level", "logical").start();
    let (old, new) = (cluster.database(), cluster.database());
    old.run(
        "ALTER TABLE increment_config DROP failover_skip, DROP system_identifier, DROP timeline",
    );
    let replicate = |from: &Db, to: &Db, name: &str, table: &str| {
        let mut publisher = from.connect();
        publisher.run(&format!(
            "SELECT seg_create('{name}'); CREATE PUBLICATION cutover FOR TABLE {table}"
        ));
        publisher.run(&format!(
            "SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')"
        ));
        let mut subscriber = to.connect();
        subscriber.run(&format!(
            "CREATE SUBSCRIPTION {name} CONNECTION '{}' PUBLICATION cutover WITH (create_slot = false)",
            from.conninfo()
        ));
        subscriber.wait_until("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
        publisher.run(&format!("SELECT seg_setval('{name}', 5000)"));
        subscriber.wait_until(&format!(
            "SELECT start_value > 5000 FROM increment_config WHERE table_name = '{name}'"
        ));
        subscriber.run(&format!("DROP SUBSCRIPTION {name}"));
        assert_eq!(
            subscriber.int(&format!("SELECT seg_nextval('{name}')")),
            5001
        );
    };
    replicate(&old, &new, "forward", "increment_config");
    // PostgreSQL 14 has no column lists.
    if cluster.major() > 14 {
        new.run("UPDATE increment_config SET failover_skip = 1000");
        let columns = old.connect().text(
            "SELECT string_agg(column_name, ', ') FROM information_schema.columns WHERE table_name = 'increment_config'",
        );
        replicate(&new, &old, "back", &format!("increment_config ({columns})"));
    }
}
