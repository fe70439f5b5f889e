//! Every wait can be cancelled, obeys the timeouts, and says what it waited for.

use segseq_tests::{Cluster, Conn, Db, Signal, SqlError, signal, wait_for, wait_until};

use crate::support::*;

const CALLS: [&str; 4] = [
    "SELECT max(seg_nextval('s')) FROM generate_series(1, 100)",
    "SELECT seg_setval('s', 1000000)",
    "SELECT first_value FROM seg_reserve('s', 5000)",
    "SELECT first_value FROM seg_reserve('s', 1, above => 2000000)",
];

/// The error of a call whose short `segseq.refill_timeout` runs out. On a busy machine that may
/// happen before the worker has even looked at the row, and then the call is repeated.
fn timed_out(conn: &mut Conn, call: &str, code: &str) -> SqlError {
    let sql = format!("SET LOCAL segseq.refill_timeout = '100ms'; {call}");
    let error = wait_for("the worker looks at the row in time", || {
        Some(conn.try_run(&sql).unwrap_err())
            .filter(|error| error.code == code || error.code != "53400")
    });
    error.assert_code(code);
    error
}

/// While refills are stuck, ends each kind of call in each way.
fn assert_waits_end(db: &Db, wait_event_type: &str, timeout_code: &str) {
    let mut conn = db.connect();
    for call in CALLS {
        conn.fails(
            &format!("SET LOCAL statement_timeout = '50ms'; {call}"),
            "57014",
        );
        timed_out(&mut conn, call, timeout_code).message_has("\"s\"");
        for (end, codes) in [("cancel", &["57014"][..]), ("terminate", &["57P01", ""])] {
            let pending = Pending::start(db.connect(), call).waiting(db, wait_event_type);
            conn.run(&format!("SELECT pg_{end}_backend({})", pending.pid));
            let error = pending.outcome().unwrap_err();
            assert!(codes.contains(&error.code.as_str()), "{error}");
        }
    }
}

#[test]
fn a_wait_for_a_locked_row_or_table_ends() {
    for lock in [
        "SELECT FROM increment_config FOR UPDATE",
        "LOCK increment_config",
    ] {
        let db = sequence(STEP_10);
        let (mut locker, mut conn) = (db.connect(), db.connect());
        locker.run(&format!("BEGIN; {lock}"));
        assert_waits_end(&db, "Lock", "55P03");
        conn.fails(&format!("SET LOCAL lock_timeout = '50ms'; {NEXT}"), "55P03");
        locker.run("COMMIT");
        assert_rising(&conn.draw(50));
    }
}

#[test]
fn the_timeout_names_the_process_that_holds_the_row() {
    let db = sequence("");
    let (mut locker, mut conn) = (db.connect(), db.connect());
    locker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    let pid = locker.pid().to_string();
    wait_until("the error names the locker", || {
        timed_out(&mut conn, NEXT, "55P03").detail.contains(&pid)
    });
}

#[test]
fn a_wait_for_a_stuck_worker_ends() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, STEP_10);
    let mut conn = db.connect();
    let before = conn.draw(1);
    let worker = conn.worker();
    conn.wait_until(&format!(
        "SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = {worker}"
    ));
    signal(worker, Signal::Stop);
    assert_waits_end(&db, "Extension", "53400");
    signal(worker, Signal::Cont);
    assert_rising(&[before, conn.draw(50)].concat());
}

#[test]
fn a_wait_leaves_the_callers_own_timeouts_as_they_were() {
    let db = sequence("");
    let (mut locker, mut conn) = (db.connect(), db.connect());
    locker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    conn.run("SET lock_timeout = '1h'; BEGIN");
    let pending = Pending::start(conn, NEXT).waiting(&db, "Lock");
    locker.run("COMMIT");
    let (mut conn, outcome) = pending.finish();
    assert_eq!(outcome.unwrap(), [1]);
    assert_eq!(conn.text("SHOW lock_timeout"), "1h");
}

#[test]
fn a_wait_for_an_index_ends_and_so_does_one_for_all_rows() {
    let db = sequence("");
    let (mut locker, mut conn) = (db.connect(), db.connect());
    conn.run("SET segseq.refill_timeout = '100ms'; SET statement_timeout = '60s'");
    locker.run("BEGIN; REINDEX TABLE increment_config");
    conn.fails(NEXT, "55P03");
    locker.run("LOCK increment_config");
    conn.fails("SELECT seg_prewarm()", "55P03");
}
