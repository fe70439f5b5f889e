//! Dump and restore, in every format and into every kind of target.

use segseq_tests::{Cluster, Db, assert_distinct};

use crate::app::{self, App, SEQUENCES};
use crate::ledger::Ledger;
use crate::page::{Shell, block, recipe};

const SCHEMA_ONLY: &str = r#"pg_dump --schema-only "$OLD" | psql --set=ON_ERROR_STOP=1 "$NEW""#;
const DISABLING_TRIGGERS: &str =
    r#"pg_dump --data-only --disable-triggers "$OLD" | psql --set=ON_ERROR_STOP=1 "$NEW""#;

fn empty() -> Db {
    app::shared().empty_database("")
}

fn migrated() -> Db {
    let db = empty();
    app::migrate(&db);
    db
}

/// What the clients draw after the dump's snapshot is not the copy's concern, so it stays out of
/// the application's ledger.
fn copy_under_load(app: &App, target: &Db, script: &str) {
    Ledger::default().write_during(&app.db, || {
        Shell::between(&app.db, target).run(script);
    });
    app.assert_moved_to(target);
}

fn assert_restores(target: &Db, script: &str) {
    copy_under_load(&App::on(app::shared()), target, script);
}

#[test]
fn a_plain_dump_restores_in_one_transaction() {
    assert_restores(&empty(), &recipe("--single-transaction"));
}

#[test]
fn a_custom_dump_restores_in_parallel() {
    assert_restores(&empty(), &recipe("--format=custom"));
}

#[test]
fn a_parallel_directory_dump_restores() {
    assert_restores(
        &empty(),
        r#"pg_dump --format=directory --jobs=3 --no-sync --file=dump "$OLD"
           pg_restore --jobs=3 --exit-on-error --dbname="$NEW" dump"#,
    );
}

#[test]
fn a_tar_dump_of_inserts_restores() {
    assert_restores(
        &empty(),
        r#"pg_dump --format=tar --column-inserts --rows-per-insert=50 "$OLD" |
           pg_restore --exit-on-error --dbname="$NEW""#,
    );
}

#[test]
fn a_clean_restore_replaces_a_database_in_use() {
    // The target's ranges in memory are below the dump's rows.
    let target = migrated();
    target.run("INSERT INTO msg_0 DEFAULT VALUES; INSERT INTO account VALUES (0); SELECT seg_queue_push('jobs', '1')");
    assert_restores(&target, &recipe("--clean"));
}

#[test]
fn a_clean_parallel_restore_replaces_a_database_in_use() {
    let target = migrated();
    target.run("INSERT INTO msg_0 DEFAULT VALUES");
    let script = recipe("--format=custom").replace("pg_restore", "pg_restore --clean");
    assert_restores(&target, &script);
}

#[test]
fn data_restores_with_triggers_firing() {
    let app = App::on(app::shared()).without_id_zero();
    let script =
        r#"pg_dump --data-only "$OLD" | psql --set=ON_ERROR_STOP=1 --single-transaction "$NEW""#;
    copy_under_load(&app, &migrated(), script);
}

#[test]
fn data_restores_in_parallel_into_a_dumped_schema() {
    let app = App::on(app::shared()).without_id_zero();
    let data = recipe("--format=custom").replace("pg_dump", "pg_dump --data-only");
    copy_under_load(&app, &empty(), &format!("{SCHEMA_ONLY}\n{data}"));
}

#[test]
fn data_restores_with_triggers_disabled_into_migrated_tables() {
    let target = migrated();
    target.run("SELECT seg_nextval('msg_')");
    assert_restores(&target, DISABLING_TRIGGERS);
}

#[test]
fn data_merges_with_the_rows_that_migrations_made() {
    let target = empty();
    // Shifts the ids, so that each of the dump's belongs to another row here.
    target.run("CREATE EXTENSION segseq; SELECT seg_create('local')");
    app::migrate(&target);
    target.run("SELECT seg_nextval('msg_'), seg_nextval('account'), seg_nextval('visit')");
    assert_restores(&target, &recipe("session_replication_role"));
}

#[test]
fn a_merge_keeps_a_target_mark_that_is_greater() {
    let (app, target) = (App::on(app::shared()), migrated());
    target.run("SELECT seg_setval('msg_', 5000000)");
    copy_under_load(&app, &target, &recipe("session_replication_role"));
    assert!(app.ledger.values("msg").pop().unwrap() > 5_000_000);
}

#[test]
fn data_restores_with_triggers_disabled_into_a_dumped_schema() {
    assert_restores(&empty(), &format!("{SCHEMA_ONLY}\n{DISABLING_TRIGGERS}"));
}

#[test]
fn the_extension_restores_in_a_schema_of_its_own() {
    let (source, target) = (empty(), empty());
    for db in [&source, &target] {
        db.run(&format!(
            r#"ALTER DATABASE {} SET search_path = public, "Our IDs""#,
            db.name()
        ));
    }
    source.run(
        r#"CREATE SCHEMA "Our IDs"; GRANT USAGE ON SCHEMA "Our IDs" TO app;
           CREATE EXTENSION segseq SCHEMA "Our IDs""#,
    );
    copy_under_load(
        &App::in_database(source),
        &target,
        &recipe("--format=custom"),
    );
}

#[test]
fn a_dump_of_the_cluster_brings_each_database_its_node_id() {
    let (old, new) = (app::start(Cluster::builder()), Cluster::started());
    let db = old.empty_database("");
    db.run(&format!(
        "ALTER DATABASE {} SET segseq.node_id = 2",
        db.name()
    ));
    let app = App::in_database(db);
    Shell::between(&old.admin(), &new.admin()).run(
        r#"pg_dumpall --dbname="$OLD" | grep -vx 'CREATE ROLE postgres;' | psql --set=ON_ERROR_STOP=1 "$NEW""#,
    );
    app.assert_moved_to(&new.db(app.db.name()));
}

#[test]
fn a_schema_and_its_ddl_make_a_database_that_can_draw() {
    let (app, target) = (App::on(app::shared()), empty());
    Shell::between(&app.db, &target).run(&recipe("seg_ddl"));
    let ledger = Ledger::default();
    ledger.write(&target);
    for kind in SEQUENCES {
        assert_distinct(ledger.values(kind));
    }
    let settings = "SELECT table_name, table_total, offset_value, routable, node_total, layout_spec, usage_role, flag
                    FROM increment_config ORDER BY 1";
    assert_eq!(
        target.connect().texts(settings),
        app.db.connect().texts(settings)
    );
}

#[test]
fn sync_moves_past_the_rows_of_a_partial_restore() {
    let (app, target) = (App::on(app::shared()), migrated());
    Shell::between(&app.db, &target).run(&recipe("--table="));
    let highest = app.db.connect().int("SELECT max(id) FROM msg_1");
    assert_eq!(
        target
            .connect()
            .int("INSERT INTO msg_0 DEFAULT VALUES RETURNING id"),
        highest + 1
    );
}

#[test]
fn skipping_ahead_passes_what_was_drawn_after_a_backup() {
    let (app, target) = (App::on(app::shared()), empty());
    let shell = Shell::between(&app.db, &target);
    shell.run(&recipe("--single-transaction"));
    app.ledger.write(&app.db);
    shell.run(&block("failover.md", "seg_skip(10000000)"));
    app.ledger.assert_continued_by(&target, &SEQUENCES);
}

#[test]
fn a_copy_with_servers_draws_beside_its_original() {
    let (central, original, copy) = (app::shared().database(), app::shared().database(), empty());
    central.run("SELECT seg_create('msg', step => 5, max_offset => 5)");
    original.link("central", &central);
    original.run("SELECT seg_create('msg', step => 5, max_offset => 5, servers => '{central}')");
    let draw = |db: &Db| {
        db.connect()
            .ints("SELECT seg_nextval('msg') FROM generate_series(1, 12)")
    };
    let before = draw(&original);
    Shell::between(&original, &copy).run(&recipe("--format=custom"));
    assert_distinct([before, draw(&copy), draw(&original), draw(&copy)].concat());
}
