//! Attaching and detaching beside other connections that change tables too.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use segseq_tests::{Cluster, Conn, Db};

use crate::fixtures::{StopOnDrop, assert_healthy, create_family};

/// Runs `first` in an open transaction, and commits it once `second` waits. Returns the rows of `second`.
fn overlapping(db: &Db, first: &str, second: &str) -> Vec<String> {
    let (mut one, mut other) = (db.connect(), db.connect());
    let pid = other.pid();
    other.run("SET lock_timeout = '2 min'");
    one.run(&format!("BEGIN; {first}"));
    thread::scope(|scope| {
        let rows = scope.spawn(|| other.texts(second));
        db.connect().wait_until(&format!(
            "SELECT EXISTS (SELECT FROM pg_locks WHERE pid = {pid} AND NOT granted)"
        ));
        one.run("COMMIT");
        rows.join().unwrap()
    })
}

fn native_sequences(conn: &mut Conn) -> i64 {
    conn.int("SELECT count(*) FROM pg_sequences WHERE sequencename LIKE 'msg%'")
}

#[test]
fn two_hosts_can_run_the_same_attach_or_detach_at_once() {
    let db = Cluster::shared().database();
    let mut conn = db.connect();
    create_family(&mut conn, 2, "bigserial");
    let twice = |sql| overlapping(&db, sql, sql);

    let attach = "SELECT DISTINCT action FROM seg_attach_all('public')";
    assert_eq!(twice(attach), ["kept"]);
    assert_eq!(
        twice("SELECT count(*) FROM seg_detach_all('public')"),
        ["0"]
    );
    assert_eq!(native_sequences(&mut conn), 2);

    let attach = "SELECT count(replaced) FROM seg_attach('msg_', auto_increment => true)";
    assert_eq!(twice(attach), ["0"]);
    assert_healthy(&mut conn);
    assert_eq!(twice("SELECT seg_detach('msg_')"), ["NULL"]);
    assert_eq!(native_sequences(&mut conn), 1);
}

#[test]
fn two_hosts_can_attach_different_schemas_that_both_need_a_grant() {
    let db = Cluster::shared().database();
    for schema in ["a", "b"] {
        db.run(&format!(
            "CREATE ROLE together_{schema};
             CREATE SCHEMA {schema} CREATE TABLE t (id serial) GRANT INSERT ON t TO together_{schema}"
        ));
    }
    let attach = |schema| format!("SELECT action FROM seg_attach_all('{schema}')");
    assert_eq!(overlapping(&db, &attach("a"), &attach("b")), ["attached"]);
    assert_healthy(&mut db.connect());
}

#[test]
fn the_temporary_copy_of_another_connection_is_no_obstacle() {
    let db = Cluster::shared().database();
    let (mut app, mut admin) = (db.connect(), db.connect());
    create_family(&mut admin, 1, "bigserial");
    app.run("CREATE TEMP TABLE early (LIKE msg_0 INCLUDING ALL)");
    admin.run("SELECT seg_attach('msg_')");
    app.run("CREATE TEMP TABLE late (LIKE msg_0 INCLUDING ALL); INSERT INTO late DEFAULT VALUES");
    assert_healthy(&mut admin);
    admin.run("SELECT seg_sync()");
    // Neither copy may repeat an ID of the table.
    app.fails("INSERT INTO early DEFAULT VALUES", "2200H");
    admin.run("SELECT seg_detach('msg_')");
    app.fails("INSERT INTO late DEFAULT VALUES", "55000");
    admin.run("SELECT seg_drop('msg_')");
}

#[test]
fn copies_that_come_and_go_are_no_obstacle() {
    let db = Cluster::shared().database();
    let (mut app, mut admin) = (db.connect(), db.connect());
    create_family(&mut admin, 1, "bigserial");
    admin.run("SELECT seg_attach('msg_'); SET lock_timeout = '2 min'");
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stopper = StopOnDrop(&stop);
        scope.spawn(|| {
            while !stop.load(Relaxed) {
                app.run("CREATE TABLE copy (LIKE msg_0 INCLUDING ALL)");
                app.run("DROP TABLE copy");
            }
        });
        for _ in 0..10 {
            admin.run(
                "SELECT seg_sync(); SELECT seg_check(); SELECT seg_attach_all('public', true)",
            );
            for call in ["seg_detach('msg_')", "seg_detach_all('public')"] {
                admin.run(&format!("BEGIN; SELECT {call}; ROLLBACK"));
            }
        }
    });
}

#[test]
fn a_hold_reaches_a_child_table_that_it_had_to_wait_for() {
    const ATTACH: &str = "SELECT seg_attach('m', 'm', shard_from => 'room')";
    const HOLD: &str = "SELECT seg_hold('m', 'm', '[0,2)')";
    let db = Cluster::shared().database();
    db.run(&format!(
        "CREATE TABLE m (id bigint, room bigint); SELECT seg_create('m', shards => 4, routable => true); {ATTACH}"
    ));
    let add_child = format!("CREATE TABLE child () INHERITS (m); {ATTACH}");
    overlapping(&db, &add_child, HOLD);
    let mut conn = db.connect();
    conn.fails("INSERT INTO child (room) VALUES (3)", "23514");
    conn.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    conn.fails(HOLD, "55000").message_has("READ COMMITTED");
}

#[test]
fn waiting_for_a_lock_does_not_undo_a_change_of_owner() {
    let db = Cluster::shared().database();
    db.run("CREATE SEQUENCE s");
    let lock = "SELECT segseq_internal.lock_relations('{s}')";
    overlapping(&db, "ALTER SEQUENCE s OWNER TO pg_monitor", lock);
    let owner = "SELECT relowner::regrole FROM pg_class WHERE relname = 's'";
    assert_eq!(db.connect().text(owner), "pg_monitor");
}

#[test]
fn an_event_trigger_that_grants_rights_does_not_stop_an_attach() {
    let mut conn = Cluster::shared().database().connect();
    conn.run(
        "CREATE TABLE t (id serial);
         CREATE FUNCTION grant_all() RETURNS event_trigger LANGUAGE plpgsql
             AS $$ BEGIN GRANT USAGE ON ALL SEQUENCES IN SCHEMA public TO PUBLIC; END $$;
         CREATE EVENT TRIGGER grant_all ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION grant_all()",
    );
    let action = conn.text("SELECT action FROM seg_attach_all('public')");
    assert_eq!(action, "attached");
}
