//! A value leaves only after the synchronous standby has a mark above it.

use segseq_tests::{Cluster, Conn, Db, Replication, Stop, is_alive, wait_until};

use crate::support::*;

fn pair() -> (Cluster, Cluster, Db) {
    let primary = Cluster::started();
    let db = sequence_on(&primary, STEP_10);
    db.run(&format!(
        "ALTER DATABASE {} SET synchronous_commit = local",
        db.name()
    ));
    let standby = primary.standby(Replication::Sync);
    (primary, standby, db)
}

fn worker_waiting_for_the_standby(conn: &mut Conn) -> i32 {
    conn.wait_until(&format!(
        "SELECT true FROM pg_stat_activity WHERE {WORKER} AND wait_event = 'SyncRep'"
    ));
    conn.worker()
}

/// Asserts that a new connection gets no value.
fn assert_starved(db: &Db) {
    db.connect().fails(
        &format!("SET segseq.refill_timeout = '300ms'; {NEXT}"),
        "08006",
    );
}

#[test]
fn without_the_standby_no_value_leaves_and_the_server_still_stops() {
    let (primary, standby, db) = pair();
    standby.stop(Stop::Fast);
    let mut conn = db.connect();
    let pending = Pending::start(db.connect(), NEXT);
    let worker = worker_waiting_for_the_standby(&mut conn);
    assert_starved(&db);

    conn.run(&format!("SELECT pg_cancel_backend({worker})"));
    assert_starved(&db);
    conn.run(&format!("SELECT pg_terminate_backend({worker})"));
    wait_until("the worker is gone", || !is_alive(worker));
    worker_waiting_for_the_standby(&mut conn);
    assert_starved(&db);

    primary.stop(Stop::Fast);
    pending.outcome().unwrap_err();
}

#[test]
fn a_mark_that_only_the_primary_has_does_not_satisfy_setval() {
    let (_primary, standby, db) = pair();
    standby.stop(Stop::Fast);
    let setval = "SET segseq.refill_timeout = '300ms'; SELECT seg_setval('s', 5000)";
    let mut conn = db.connect();
    let _pending = Pending::start(db.connect(), "SELECT seg_setval('s', 5000)");
    let worker = worker_waiting_for_the_standby(&mut conn);
    conn.fails(setval, "08006");
    conn.run(&format!("SELECT pg_terminate_backend({worker})"));
    wait_until("the worker is gone", || !is_alive(worker));
    worker_waiting_for_the_standby(&mut conn);
    conn.fails(setval, "08006");
}

#[test]
fn draws_go_on_when_the_standby_is_back_and_it_takes_over_safely() {
    let (primary, standby, db) = pair();
    let mut conn = db.connect();
    standby.freeze();
    let pending = Pending::start(db.connect(), &draws(100));
    worker_waiting_for_the_standby(&mut conn);
    standby.thaw();
    let mut drawn = pending.outcome().unwrap();

    // Whatever the primary still hands out on its own, the standby already knows of.
    standby.stop(Stop::Fast);
    conn.run("SET segseq.refill_timeout = '300ms'");
    drawn.extend(std::iter::from_fn(|| conn.try_int(NEXT).ok()).take(100));
    primary.kill_all();
    standby.start();
    let mut on_standby = standby.db(db.name()).connect();
    for call in [
        NEXT,
        "SELECT seg_setval('s', 9999)",
        "SELECT seg_reserve('s', 1)",
        "SELECT seg_create('x')",
    ] {
        on_standby.fails(call, "25006");
    }
    assert_eq!(
        on_standby.int("SELECT count(*) FROM segseq_internal.pools()"),
        0
    );
    standby.promote();
    assert_rising(&[drawn, on_standby.draw(100)].concat());
}

#[test]
fn a_range_taken_by_hand_waits_for_the_standby() {
    let (_primary, standby, db) = pair();
    standby.freeze();
    let take = "UPDATE increment_config SET start_value = start_value + 10 RETURNING start_value";
    let pending = Pending::start(db.connect(), take).waiting(&db, "IPC");
    standby.thaw();
    assert_eq!(pending.outcome().unwrap(), [11]);
}

#[test]
fn a_superuser_can_opt_out_of_waiting_for_the_standby() {
    let (primary, standby, db) = pair();
    let before = db.connect().draw(1);
    standby.stop(Stop::Fast);
    primary.set("segseq.wait_for_standby", "off");
    primary.reload();
    assert_rising(&[before, db.connect().draw(100)].concat());
}
