//! Drawing blocks nobody. Whoever locks the row delays its refills, and only those.

use segseq_tests::{Conn, Db, assert_distinct};

use crate::support::*;

const LOCKS: [&str; 5] = [
    "SELECT FROM increment_config WHERE table_name = 's' FOR UPDATE",
    "SELECT FROM increment_config WHERE table_name = 's' FOR SHARE",
    "UPDATE increment_config SET cache = 5 WHERE table_name = 's'",
    "LOCK increment_config IN SHARE MODE",
    "LOCK increment_config",
];

fn holding(db: &Db, lock: &str) -> Conn {
    let mut conn = db.connect();
    conn.run(&format!("BEGIN; {lock}"));
    conn
}

#[test]
fn an_open_transaction_that_has_drawn_blocks_nobody() {
    let db = sequence(STEP_10);
    let (mut open, mut other) = (db.connect(), db.connect());
    open.run("BEGIN");
    let drawn = open.draw(25);
    assert_eq!(open.text("SELECT pg_current_xact_id_if_assigned()"), "NULL");
    assert_rising(&[drawn, other.draw(100)].concat());
    other.run("SET lock_timeout = '20s'; BEGIN; LOCK increment_config; COMMIT");
    other.change("cache = 5");
}

#[test]
fn drawing_causes_no_serialization_failure() {
    let db = sequence(STEP_10);
    let mut conns = [db.connect(), db.connect()];
    for level in ["REPEATABLE READ", "SERIALIZABLE"] {
        for conn in &mut conns {
            conn.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1"));
        }
        db.connect().change("cache = cache + 1");
        for turn in 0..6 {
            conns[turn % 2].run("INSERT INTO t (n) SELECT generate_series(1, 25)");
        }
        let predicate_locks = "SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
        assert_eq!(db.connect().int(predicate_locks), 0);
        conns.iter_mut().for_each(|conn| conn.run("COMMIT"));
    }
    assert_eq!(conns[0].int("SELECT count(*) FROM t"), 300);
}

#[test]
fn a_draw_waits_for_the_locker_in_the_lock_manager_and_then_goes_on() {
    let db = sequence(STEP_10);
    let mut drawn = Vec::new();
    for (lock, ending) in LOCKS
        .into_iter()
        .flat_map(|lock| [(lock, "COMMIT"), (lock, "ROLLBACK")])
    {
        let mut locker = holding(&db, lock);
        let pending = Pending::start(db.connect(), &draws(50)).waiting(&db, "Lock");
        let blocked = format!(
            "SELECT pg_backend_pid() = ANY (pg_blocking_pids({}))",
            pending.pid
        );
        locker.wait_until(&blocked);
        locker.run(ending);
        drawn.extend(pending.outcome().unwrap());
    }
    assert_rising(&drawn);
}

#[test]
fn a_row_that_several_transactions_share_is_waited_for() {
    let db = sequence("");
    let lockers = [holding(&db, LOCKS[1]), holding(&db, LOCKS[1])];
    let mut pending = Pending::start(db.connect(), NEXT);
    for mut locker in lockers {
        pending = pending.waiting(&db, "Lock");
        locker.run("COMMIT");
    }
    assert_eq!(pending.outcome().unwrap(), [1]);
}

#[test]
fn a_foreign_key_to_the_row_does_not_delay_refills() {
    let db = sequence(STEP_10);
    db.run("CREATE TABLE notes (sequence int REFERENCES increment_config)");
    let mut referrer = holding(&db, "INSERT INTO notes SELECT id FROM increment_config");
    assert_rising(&[db.connect().draw(50), referrer.draw(50)].concat());
}

#[test]
fn a_locked_row_holds_up_no_other_sequence() {
    let db = sequence(STEP_10);
    let mut other = db.connect();
    other.run("SELECT seg_create('free', step => 10, max_offset => 0)");
    let mut locker = holding(&db, LOCKS[0]);
    let pending = Pending::start(db.connect(), NEXT).waiting(&db, "Lock");
    assert_eq!(
        other.int("SELECT max(seg_nextval('free')) FROM generate_series(1, 100)"),
        100
    );
    other.wait_until(&format!(
        "SELECT blocking_pid = {} FROM segseq_internal.pools() WHERE name = 's'",
        locker.pid()
    ));
    locker.run("COMMIT");
    assert_eq!(pending.outcome().unwrap(), [1]);
}

#[test]
fn values_in_memory_flow_while_the_row_is_locked() {
    let db = sequence("step => 100");
    let mut conn = db.connect();
    conn.int(NEXT);
    let _locker = holding(&db, LOCKS[2]);
    assert_eq!(
        [conn.draw(49), db.connect().draw(50)].concat(),
        Vec::from_iter(2..=100)
    );
}

#[test]
fn a_caller_that_holds_the_lock_itself_gets_an_error_and_no_hang() {
    let db = sequence("");
    for lock in [LOCKS[0], LOCKS[1], LOCKS[3], LOCKS[4]] {
        let mut conn = holding(&db, lock);
        conn.run("SET segseq.refill_timeout = '1h'; SET statement_timeout = '60s'");
        conn.fails(NEXT, "55P03").message_has("\"s\"");
        conn.run("ROLLBACK");
    }
    assert_eq!(db.connect().int(NEXT), 1);
}

#[test]
fn a_deadlock_through_a_refill_is_detected() {
    let db = sequence("");
    for lock in [LOCKS[0], LOCKS[3]] {
        let mut locker = holding(&db, lock);
        locker.run("SET LOCAL deadlock_timeout = '10ms'");
        let drawer = holding(&db, "SET LOCAL deadlock_timeout = '1h'; LOCK t");
        let pending = Pending::start(
            drawer,
            "SELECT segseq_internal.advance('s', start_value) FROM increment_config",
        );
        let pending = pending.waiting(&db, "Lock");
        locker.fails("LOCK t", "40P01");
        pending.outcome().unwrap();
    }
}

#[test]
fn a_change_queued_behind_a_reader_does_not_deadlock_its_draws() {
    let db = sequence(STEP_10);
    let mut reader = holding(&db, "SELECT FROM increment_config");
    let vacuum = Pending::start(db.connect(), "VACUUM FULL increment_config").waiting(&db, "Lock");
    // The worker's lock would queue behind the VACUUM, which waits for the reader.
    reader.run("SET segseq.refill_timeout = '1h'; SET statement_timeout = '60s'");
    reader
        .fails(NEXT, "55P03")
        .detail_has(&vacuum.pid.to_string());
    reader.run("COMMIT");
    vacuum.outcome().unwrap();
}

#[test]
fn a_prepared_transaction_that_holds_the_row_is_waited_for() {
    let db = sequence(STEP_10);
    let mut conn = holding(&db, LOCKS[2]);
    let own = conn.draw(25);
    conn.run("PREPARE TRANSACTION 'holds the row'");
    let pending = Pending::start(conn, &draws(25)).waiting(&db, "Lock");
    db.run("COMMIT PREPARED 'holds the row'");
    assert_distinct([own, pending.outcome().unwrap()].concat());
}

#[test]
fn a_waiter_learns_that_the_row_is_gone() {
    let db = sequence("");
    db.run("DROP TABLE t");
    let mut dropper = holding(&db, "SELECT seg_drop('s')");
    let pending = Pending::start(db.connect(), NEXT).waiting(&db, "Lock");
    dropper.run("COMMIT");
    pending.outcome().unwrap_err().assert_code("42704");
}

#[test]
fn a_waiter_survives_the_dropping_of_the_extension() {
    let db = sequence("");
    let mut dropper = holding(&db, LOCKS[4]);
    let pending = Pending::start(db.connect(), NEXT).waiting(&db, "Lock");
    dropper.run("DROP EXTENSION segseq CASCADE; COMMIT");
    let (mut conn, outcome) = pending.finish();
    assert!(outcome.unwrap_err().code.starts_with("42"));
    conn.run(&format!(
        "CREATE EXTENSION segseq; {}",
        create("start => 5")
    ));
    assert_eq!(conn.int(NEXT), 5);
}
