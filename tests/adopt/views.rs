//! What an operator sees while sequences are in use.

use std::thread;

use segseq_tests::Cluster;

use crate::fixtures::{assert_healthy, only_fix};

#[test]
fn seg_sequences_follows_the_pool() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_create('s', 4, start => 250000, step => 100, max_offset => 100, max_value => 999999)");
    let state = "SELECT name, shards, step, next_value, values_in_memory, percent_used, draws, refills,
                        rate > 0, time_to_exhaustion > '1 min', last_refill <= now(), last_error, blocking_pid, mark
                 FROM seg_sequences";
    assert_eq!(
        conn.text(state),
        "s|4|100|250000|0|25.00|0|0|f|NULL|NULL|NULL|NULL|250000"
    );
    conn.run("SELECT seg_nextval('s') FROM generate_series(1, 10)");
    assert_eq!(
        conn.text(state),
        "s|4|100|250010|90|25.00|10|1|t|t|t|NULL|NULL|250100"
    );
}

#[test]
fn a_time_based_sequence_is_used_up_by_the_clock() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_create('s', layout => 'js53')");
    // 2^41 ms after the start of 2024.
    assert!(conn.bool(
        "SELECT now() + time_to_exhaustion BETWEEN '2093-09-05' AND '2093-09-08' AND percent_used BETWEEN 1 AND 100
         FROM seg_sequences"
    ));
}

#[test]
fn seg_backends_shows_the_segment_of_a_running_statement() {
    let db = Cluster::shared().database();
    let (mut operator, mut loader) = (db.connect(), db.connect());
    let pid = loader.pid();
    operator.run("SELECT seg_create('s'); SELECT pg_advisory_lock(1)");
    thread::scope(|scope| {
        scope.spawn(|| {
            loader.run(
                "SELECT CASE WHEN seg_nextval('s') = 1000 THEN pg_advisory_lock(1) END FROM generate_series(1, 1001)",
            );
        });
        operator.wait_until(&format!(
            "SELECT wait_event = 'advisory' FROM pg_stat_activity WHERE pid = {pid}"
        ));
        let segments = operator
            .texts("SELECT pid, name, next_value, end_value > next_value FROM seg_backends");
        operator.run("SELECT pg_advisory_unlock(1)");
        assert_eq!(segments, [format!("{pid}|s|1001|t")]);
    });
    assert_eq!(operator.int("SELECT count(*) FROM seg_backends"), 0);
}

#[test]
fn a_blocked_refill_shows_its_blocker_and_the_fix_frees_it() {
    let db = Cluster::shared().database();
    let (mut operator, mut blocker, mut app) = (db.connect(), db.connect(), db.connect());
    operator.run("SELECT seg_create('s')");
    blocker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    let (blocker_pid, app_pid) = (blocker.pid(), app.pid());
    thread::scope(|scope| {
        let draw =
            scope.spawn(|| app.int("SET segseq.refill_timeout = '2 min'; SELECT seg_nextval('s')"));
        operator.wait_until(&format!(
            "SELECT blocking_pid = {blocker_pid} AND wait_event_type = 'Lock'
             FROM seg_sequences, pg_stat_activity WHERE pid = {app_pid}"
        ));
        let fix = only_fix(&mut operator, "warning refill_blocked");
        operator.run(&fix);
        assert_eq!(draw.join().unwrap(), 1);
    });
    assert_healthy(&mut operator);
}

#[test]
fn a_backend_that_waits_for_the_worker_shows_a_wait_event() {
    let cluster = Cluster::started();
    let db = cluster.database();
    let (mut operator, mut app) = (db.connect(), db.connect());
    operator.run("SELECT seg_create('s')");
    let pid = app.pid();
    // The worker cannot commit until this is undone.
    cluster.set("synchronous_standby_names", "absent");
    cluster.reload();
    // The checkpointer is the one to announce the setting.
    operator.run("CHECKPOINT");
    thread::scope(|scope| {
        let draw =
            scope.spawn(|| app.int("SET segseq.refill_timeout = '2 min'; SELECT seg_nextval('s')"));
        operator.wait_until(&format!(
            "SELECT wait_event_type = 'Extension' AND EXISTS (
                 SELECT FROM pg_stat_activity WHERE backend_type = 'segseq refill worker' AND wait_event = 'SyncRep')
             FROM pg_stat_activity WHERE pid = {pid}"
        ));
        cluster.set("synchronous_standby_names", "");
        cluster.reload();
        assert_eq!(draw.join().unwrap(), 1);
    });
}
