//! A cutover by logical replication.

use segseq_tests::Db;

use crate::app::{self, App};
use crate::page::{Shell, recipe};

/// `prepare` gets the old and the new database, and creates the schema in the new one.
fn assert_cuts_over(prepare: impl FnOnce(&Db, &Db)) {
    let old = app::start(app::builder().set("wal_level", "logical"));
    let new = app::start(app::builder().set("wal_receiver_status_interval", "1s"));
    let (app, target) = (App::on(&old), new.empty_database(""));
    prepare(&app.db, &target);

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
