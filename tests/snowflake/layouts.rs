//! A user's own layout keeps its meaning.

use std::fs;

use segseq_tests::{Cluster, CommandExt, Db, TempDir};

use crate::support::*;

const CREATE_MINE: &str =
    "SELECT seg_create_layout('mine', '2024-01-01 UTC', 'time:40, shard:3, counter:9', '2 ms')";
const ALL_LAYOUTS: &str = "SELECT * FROM seg_layouts ORDER BY name";

/// A database with a sequence on the layout `mine`, and what it has drawn.
fn source() -> (Db, Vec<i64>) {
    let db = Cluster::shared().database();
    let mut conn = db.connect();
    conn.run(&format!(
        "{CREATE_MINE}; SELECT seg_create('event', layout => 'mine')"
    ));
    // Far ahead of the clock, so that only the restored mark can keep later IDs above these.
    conn.run("SELECT seg_setval('event', seg_id_at(now() + interval '1 day', 'mine'))");
    (db, draw(&mut conn, "event", 1000))
}

fn restore(target: &Db, dump: &str) {
    let directory = TempDir::create();
    let file = directory.join("dump.sql");
    fs::write(&file, dump).unwrap();
    target
        .tool("psql")
        .args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"])
        .arg(file)
        .run();
}

fn assert_goes_on(source: &Db, drawn: &[i64], target: &Db) {
    let mut conn = target.connect();
    assert_eq!(conn.texts(ALL_LAYOUTS), source.connect().texts(ALL_LAYOUTS));
    assert_rising(&[drawn, &draw(&mut conn, "event", 1000)].concat());
    conn.fails("SELECT seg_drop_layout('mine')", "55000");
}

/// The dump's COPY of one table.
fn copy_of<'a>(dump: &'a str, table: &str) -> &'a str {
    let rest = &dump[dump.find(&format!("COPY public.{table} ")).unwrap()..];
    &rest[..rest.find("\n\\.\n").unwrap() + 4]
}

#[test]
fn a_layout_survives_dump_and_restore() {
    let (db, drawn) = source();
    let target = Cluster::shared().empty_database("");
    restore(&target, &db.tool("pg_dump").run());
    assert_goes_on(&db, &drawn, &target);
}

#[test]
fn a_layout_and_its_sequence_load_in_either_order() {
    let (db, drawn) = source();
    let dump = db.tool("pg_dump").arg("--data-only").run();
    for tables in [
        ["seg_layouts", "increment_config"],
        ["increment_config", "seg_layouts"],
    ] {
        let target = Cluster::shared().database();
        restore(&target, &tables.map(|table| copy_of(&dump, table)).concat());
        assert_goes_on(&db, &drawn, &target);
    }
}

#[test]
fn a_restored_layout_merges_with_the_one_that_a_migration_made() {
    let (db, drawn) = source();
    let target = Cluster::shared().database();
    target.run(&format!(
        "{CREATE_MINE}; SELECT seg_create('event', layout => 'mine')"
    ));
    restore(&target, &db.tool("pg_dump").arg("--data-only").run());
    assert_goes_on(&db, &drawn, &target);
}

#[test]
fn a_sequence_restored_without_its_layout_draws_and_the_check_restores_the_layout() {
    let (db, drawn) = source();
    let target = Cluster::shared().database();
    restore(
        &target,
        copy_of(&db.tool("pg_dump").run(), "increment_config"),
    );
    let mut conn = target.connect();
    assert_rising(&[&drawn, &draw(&mut conn, "event", 1)[..]].concat());
    conn.fails(
        "SELECT seg_create_layout('mine', '2024-01-01', 'time:41, counter:9')",
        "55000",
    )
    .detail_has("different layout");
    let fix = conn.text("SELECT fix FROM seg_check() WHERE code = 'layout_missing'");
    conn.run(&fix);
    assert_goes_on(&db, &drawn, &target);
}

#[test]
fn a_layout_cannot_be_dropped_under_a_sequence_that_is_being_created() {
    let db = Cluster::shared().database();
    db.run(CREATE_MINE);
    let (mut creator, mut dropper) = (db.connect(), db.connect());
    creator.run("BEGIN; SELECT seg_create('event', layout => 'mine')");
    let is_blocked = format!("SELECT pg_blocking_pids({}) <> '{{}}'", dropper.pid());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            dropper
                .fails("SELECT seg_drop_layout('mine')", "55000")
                .detail_has("event")
                .clone()
        });
        creator.wait_until(&is_blocked);
        creator.run("COMMIT");
    });
}

#[test]
fn layouts_work_in_any_schema_and_encoding() {
    let db = Cluster::shared().empty_database("ENCODING LATIN1 TEMPLATE template0");
    let mut conn = db.connect();
    conn.run(
        r#"CREATE SCHEMA "Other Place"; CREATE EXTENSION segseq SCHEMA "Other Place"; SET search_path = '';
           SELECT "Other Place".seg_create_layout('größe"; --', '2024-01-01 UTC', 'time:41, counter:12');
           SELECT "Other Place".seg_create('event', layout => 'größe"; --')"#,
    );
    assert!(conn.bool(
        r#"SELECT "Other Place".seg_id_at(created_at, 'größe"; --') + counter = id
           FROM "Other Place".seg_nextval('event') id, "Other Place".seg_decode(id, 'größe"; --')"#
    ));
    conn.fails(r#"SELECT "Other Place".seg_id_at(now(), 'süß')"#, "42704")
        .message_has("\"süß\"");
    conn.fails(
        r#"SELECT "Other Place".seg_create_layout('süß', '2024-01-01', 'time:41')"#,
        "22023",
    )
    .message_has("\"süß\"");
    assert_eq!(
        conn.int(r#"SELECT count(*) FROM "Other Place".seg_check() WHERE severity <> 'notice'"#),
        0
    );
}

#[test]
fn tables_whose_checks_read_ids_are_restored_whole() {
    let (db, _) = source();
    // pg_dump loads tables in the order of their names, so these come before ours.
    db.run(
        "SELECT seg_create('account_', shards => 4, routable => true);
         CREATE TABLE account_1 (id bigint CHECK (seg_shard_of('account_', id) = 1));
         INSERT INTO account_1 SELECT seg_nextval('account_', 1) FROM generate_series(1, 10);
         CREATE TABLE events (id bigint CHECK ((seg_decode(id, 'mine')).shard = 0)
                                        CHECK (id > seg_id_at('2025-01-01 UTC', 'mine')));
         INSERT INTO events SELECT seg_nextval('event') FROM generate_series(1, 10)",
    );
    for options in [&[][..], &["--inserts"]] {
        let target = Cluster::shared().empty_database("");
        restore(&target, &db.tool("pg_dump").args(options).run());
        let mut conn = target.connect();
        assert_eq!(conn.int("SELECT count(*) FROM account_1, events"), 100);
        conn.fails(
            "INSERT INTO account_1 VALUES (seg_nextval('account_', 2))",
            "23514",
        );
        conn.fails("SELECT seg_shard_of('misspelt', 1)", "42704");
    }
}

#[test]
fn a_layout_of_ones_own_may_be_named_sonyflake2() {
    for definition in [
        "'2024-01-01 UTC', 'time:40, counter:9'",
        "'2025-01-01 UTC', 'time:39, counter:8, node:16', '10 ms'",
    ] {
        let db = Cluster::shared().database();
        db.run(&format!(
            "SELECT seg_create_layout('sonyflake2', {definition}); SELECT seg_create('event', layout => 'sonyflake2')"
        ));
        let target = Cluster::shared().empty_database("");
        restore(&target, &db.tool("pg_dump").run());
        let specs = "SELECT spec FROM seg_layouts WHERE name = 'sonyflake2' UNION SELECT layout_spec FROM increment_config";
        assert_eq!(target.connect().text(specs), db.connect().text(specs));
    }
}

#[test]
fn the_built_in_sonyflake2_counts_from_2025_and_stays_while_it_is_used() {
    let db = Cluster::shared().database();
    let mut conn = db.connect();
    assert!(conn.bool(
        "SELECT (created_at, counter, node) = (timestamptz '2025-01-01 00:00:01 UTC', 2, 3)
         FROM seg_decode(100 * 16777216::bigint + 2 * 65536 + 3, 'sonyflake2')"
    ));
    conn.run("SELECT seg_create('event', layout => 'sonyflake2')");
    conn.fails(
        "SELECT seg_create_layout('sonyflake2', '2024-01-01 UTC', 'time:40, counter:9')",
        "55000",
    );
}
