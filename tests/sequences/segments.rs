//! A backend's segment lasts one statement, and cursors, errors and exits all let go of it.

use segseq_tests::{Conn, Db, assert_distinct};

use crate::support::*;

const HELD: &str = "SELECT count(*) FROM segseq_internal.segments() WHERE next_value < end_value";

/// Starts 2000 draws that stop half way, with a segment in hand, until `gate` unlocks.
fn paused_draws(db: &Db, gate: &mut Conn, conn: Conn) -> Pending {
    gate.run("SELECT pg_advisory_lock(1)");
    let sql = format!(
        "{NEXT} FROM generate_series(1, 2000) n
         WHERE CASE WHEN n = 1001 THEN pg_advisory_xact_lock(1) IS NOT NULL ELSE true END"
    );
    Pending::start(conn, &sql).waiting(db, "Lock")
}

#[test]
fn an_idle_connection_holds_no_values() {
    let db = sequence("");
    let (mut conn, mut observer) = (db.connect(), db.connect());
    conn.run("CREATE TABLE wide AS SELECT generate_series(1, 1000); BEGIN");
    for statement in [
        &draws(1000),
        "ALTER TABLE wide ADD COLUMN id bigint DEFAULT seg_nextval('s')",
        "DO $$ BEGIN FOR n IN 1..1000 LOOP PERFORM seg_nextval('s'); END LOOP; END $$",
        "DO $$ DECLARE id bigint; BEGIN FOR n IN 1..1000 LOOP id := seg_nextval('s'); END LOOP; END $$",
        "COPY t (n) FROM PROGRAM 'seq 1000'",
    ] {
        conn.run(statement);
        assert_eq!(observer.int(HELD), 0, "after {statement}");
        assert_eq!(observer.int(NEXT), conn.int("SELECT seg_currval('s')") + 1);
    }
}

#[test]
fn a_running_statement_shows_its_segment() {
    let db = sequence("");
    let mut gate = db.connect();
    let pending = paused_draws(&db, &mut gate, db.connect());
    let segment = gate.text("SELECT pid, name, next_value FROM segseq_internal.segments()");
    assert_eq!(segment, format!("{}|s|1001", pending.pid));
    let between = gate.draw(5);
    gate.run("SELECT pg_advisory_unlock(1)");
    assert_distinct([between, pending.outcome().unwrap()].concat());
}

#[test]
fn a_cache_of_one_is_strictly_in_order_across_the_server() {
    let db = sequence("cache => 1");
    let mut gate = db.connect();
    let pending = paused_draws(&db, &mut gate, db.connect());
    assert_eq!(gate.int(NEXT), 1001);
    gate.run("SELECT pg_advisory_unlock(1)");
    assert_eq!(pending.outcome().unwrap()[999..1001], [1000, 1002]);
}

#[test]
fn setval_voids_the_segment_of_a_running_statement() {
    let db = sequence("");
    let mut gate = db.connect();
    let pending = paused_draws(&db, &mut gate, db.connect());
    let lowest = gate.int("SELECT seg_setval('s', 1002)");
    assert_eq!(gate.take_notices().len(), 0, "1001 was still to come");
    gate.run("SELECT pg_advisory_unlock(1)");
    assert!(lowest > 1002 && pending.outcome().unwrap()[1000] >= lowest);
}

#[test]
fn a_backend_that_ends_in_mid_statement_leaves_nothing_held() {
    let db = sequence("");
    let mut gate = db.connect();
    for end in ["cancel", "terminate"] {
        let before = gate.int(NEXT);
        let pending = paused_draws(&db, &mut gate, db.connect());
        gate.run(&format!("SELECT pg_{end}_backend({})", pending.pid));
        let (_still_open, outcome) = pending.finish();
        outcome.unwrap_err();
        gate.wait_until(&format!("SELECT ({HELD}) = 0"));
        let next = gate.int(NEXT);
        assert!(next > before + 1000);
        assert_eq!(gate.int("SELECT seg_setval('s', 0)"), next + 1);
    }
}

#[test]
fn a_segment_is_not_handed_back_to_a_pool_that_has_been_renewed() {
    let db = sequence("");
    let mut gate = db.connect();
    let pending = paused_draws(&db, &mut gate, db.connect());
    gate.change("cache = 1000");
    let mut drawn = gate.draw(50);
    gate.run("SELECT pg_advisory_unlock(1)");
    drawn.extend(pending.outcome().unwrap());
    assert_distinct([drawn, gate.draw(25_000)].concat());
}

#[test]
fn cursors_keep_a_connections_values_rising() {
    let db = sequence("");
    let (mut conn, mut other) = (db.connect(), db.connect());
    conn.run(&format!(
        "BEGIN; DECLARE a CURSOR FOR {0}; DECLARE b CURSOR WITH HOLD FOR {0}",
        draws(3000)
    ));
    let mut drawn = Vec::new();
    for _ in 0..4 {
        drawn.extend(
            [
                conn.ints("FETCH 300 a"),
                other.draw(1),
                conn.ints("FETCH 300 b"),
                conn.draw(1),
            ]
            .concat(),
        );
    }
    conn.run("SAVEPOINT fetching");
    drawn.extend(conn.ints("FETCH 300 a"));
    conn.run("ROLLBACK TO fetching");
    drawn.extend(conn.ints("FETCH 300 a"));
    conn.run("COMMIT");
    drawn.extend([conn.ints("FETCH ALL b"), other.draw(1)].concat());
    assert_rising(&drawn);
}

#[test]
fn a_suspended_portal_does_not_make_later_statements_draw_old_values() {
    let db = sequence("");
    let (mut conn, mut other) = (db.connect(), db.connect());
    let mut transaction = conn.transaction().unwrap();
    let portal = transaction.bind(&draws(3000), &[]).unwrap();
    let mut drawn: Vec<i64> = Vec::new();
    for _ in 0..4 {
        drawn.extend(
            transaction
                .query_portal(&portal, 500)
                .unwrap()
                .iter()
                .map(|row| row.get::<_, i64>(0)),
        );
        drawn.push(other.int(NEXT));
        drawn.push(transaction.query_one(NEXT, &[]).unwrap().get(0));
    }
    assert_rising(&drawn);
}

#[test]
fn an_open_cursor_survives_the_loss_of_its_sequence() {
    let db = sequence("");
    let mut conn = db.connect();
    conn.run(&format!(
        "DROP TABLE t; BEGIN; DECLARE c CURSOR FOR {}; MOVE 500 c",
        draws(3000)
    ));
    conn.run("SELECT seg_drop('s'); SELECT seg_create('s', start => 70000)");
    assert_eq!(conn.int("FETCH c"), 70_000);
    conn.run("SELECT seg_drop('s')");
    conn.fails("FETCH c", "42704");
}

#[test]
fn a_procedure_that_commits_and_catches_errors_draws_rising_values() {
    let mut conn = sequence(STEP_10).connect();
    conn.run(
        "DO $$ DECLARE last bigint := 0; id bigint; BEGIN
             FOR turn IN 1..600 LOOP
                 BEGIN
                     id := seg_nextval('s');
                     IF turn % 7 = 0 THEN RAISE division_by_zero; END IF;
                 EXCEPTION WHEN division_by_zero THEN END;
                 ASSERT id > last;
                 last := id;
                 IF turn % 100 = 0 THEN COMMIT; ELSIF turn % 150 = 0 THEN ROLLBACK; END IF;
             END LOOP;
         END $$",
    );
    assert!(conn.int(NEXT) > 600);
}

#[test]
fn a_deferred_trigger_draws_at_commit_and_holds_nothing_afterwards() {
    let db = sequence("");
    let mut conn = db.connect();
    conn.run(
        "CREATE TABLE source (n int);
         CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN INSERT INTO t (n) VALUES (NEW.n); RETURN NULL; END $$;
         CREATE CONSTRAINT TRIGGER audit AFTER INSERT ON source INITIALLY DEFERRED
             FOR EACH ROW EXECUTE FUNCTION audit()",
    );
    conn.run("INSERT INTO source SELECT generate_series(1, 1000)");
    assert_eq!(db.connect().int(NEXT), 1001);
    conn.run(
        "BEGIN; INSERT INTO source SELECT generate_series(1, 1000); PREPARE TRANSACTION 'audited'",
    );
    assert_eq!(db.connect().int(NEXT), 2002);
    conn.run("COMMIT PREPARED 'audited'");
    assert_eq!(conn.int(NEXT), 2003);
}

#[test]
fn a_call_that_names_many_sequences_sizes_the_segment_of_each_by_itself() {
    let mut conn = sequence("").connect();
    conn.run("SELECT seg_create('rare')");
    let held = conn.ints(
        "SELECT (SELECT count(*) FROM segseq_internal.segments() WHERE name = 'rare' AND id > 0)
         FROM (SELECT n, seg_nextval(CASE WHEN n < 5000 THEN 's' ELSE 'rare' END) AS id
               FROM generate_series(1, 5000) n OFFSET 0) AS drawn
         WHERE n = 5000",
    );
    assert_eq!(held, [0]);
}

#[test]
fn a_loop_over_cursors_that_draw_does_not_grow() {
    let mut conn = sequence("").connect();
    conn.run(
        "DO $$ DECLARE id bigint; used bigint[]; BEGIN
             FOR turn IN 1..2000 LOOP
                 FOR id IN SELECT seg_nextval('s') FROM generate_series(1, 100) LOOP END LOOP;
                 PERFORM seg_nextval('s') FROM generate_series(1, 30);
                 IF turn % 1000 = 0 THEN
                     used := used || (SELECT sum(used_bytes)::bigint FROM pg_backend_memory_contexts
                                      WHERE name = 'PortalContext');
                 END IF;
             END LOOP;
             ASSERT used[2] - used[1] < 1000, used::text;
         END $$",
    );
}
