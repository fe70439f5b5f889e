//! IDs rise whatever the wall clock does.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use segseq_tests::{Cluster, Db, FakeClock, Replication, Stop, assert_distinct, wait_until};

use crate::support::*;

/// Draws in bulk and singly on a new connection, and fails rather than wait out a step.
fn draw_promptly(db: &Db) -> Vec<i64> {
    let mut conn = db.connect();
    conn.run("SET statement_timeout = '60s'");
    [
        draw(&mut conn, "event", 9000),
        draw_singly(&mut conn, "event", 20),
    ]
    .concat()
}

/// Steps the clock back by 5 ms and then by an hour, with `interrupt` around each step.
fn assert_rising_over_steps_back(interrupt: impl Fn(&Cluster, &dyn Fn())) {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (cluster, db) = event_server(&clock);
    let mut ids = draw_promptly(&db);
    for step in [5, HOUR_MS] {
        interrupt(&cluster, &|| clock.step(-step));
        ids.extend(draw_promptly(&db));
    }
    assert_rising(&ids);
    let lead = twitter_ms(ids[ids.len() - 1]) - db.connect().int(&format!("SELECT {NOW_MS}"));
    assert!(lead > HOUR_MS / 2, "the server's clock did not step back");
}

#[test]
fn ids_rise_when_the_clock_steps_back() {
    assert_rising_over_steps_back(|_, step| step());
}

#[test]
fn ids_rise_when_the_clock_steps_back_during_a_crash() {
    assert_rising_over_steps_back(|cluster, step| {
        cluster.kill_all();
        step();
        cluster.start();
    });
}

#[test]
fn ids_rise_when_the_clock_is_set_back_on_a_stopped_server() {
    assert_rising_over_steps_back(|cluster, step| {
        cluster.stop(Stop::Fast);
        step();
        cluster.start();
    });
}

#[test]
fn ids_rise_when_the_settings_change_behind_the_clock() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (_cluster, db) = event_server(&clock);
    let mut ids = draw_promptly(&db);
    clock.step(-HOUR_MS);
    db.run("UPDATE increment_config SET cache = 7");
    ids.extend(draw_promptly(&db));

    let mut conn = db.connect();
    conn.run("BEGIN; UPDATE increment_config SET cache = 100");
    ids.extend(draw(&mut conn, "event", 9000));
    conn.run("COMMIT");
    ids.extend(draw_promptly(&db));
    assert_rising(&ids);
}

#[test]
fn ids_follow_a_leap_forward_and_stay_there_when_it_is_undone() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (cluster, db) = event_server(&clock);
    let mut ids = draw_promptly(&db);
    clock.step(YEAR_MS);
    ids.push(draw_on_time(&mut db.connect()));
    clock.step(-YEAR_MS);
    ids.extend(draw_promptly(&db));
    cluster.crash();
    ids.extend(draw_promptly(&db));
    assert_rising(&ids);
}

#[test]
fn ids_bear_the_time_again_once_the_clock_is_put_right() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (_cluster, db) = event_server(&clock);
    let mut conn = db.connect();
    let first = draw_on_time(&mut conn);
    clock.step(-HOUR_MS);
    let behind = draw(&mut conn, "event", 1)[0];
    clock.step(HOUR_MS);
    assert_rising(&[first, behind, draw_on_time(&mut conn)]);
}

#[test]
fn a_leap_beyond_the_time_bits_fails_only_while_it_lasts() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (_cluster, db) = event_server(&clock);
    let mut conn = db.connect();
    let first = draw_on_time(&mut conn);
    clock.step(70 * YEAR_MS);
    conn.fails("SELECT seg_nextval('event')", "2200H")
        .message_has("event");
    clock.step(-70 * YEAR_MS);
    assert_rising(&[first, draw_on_time(&mut conn)]);
}

#[test]
fn a_clock_before_the_epoch_stops_only_a_sequence_never_drawn_from() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (cluster, db) = event_server(&clock);
    db.run("SELECT seg_create('unused', layout => 'twitter')");
    let mut ids = draw_promptly(&db);
    clock.step(twitter_ms(0) - HOUR_MS - clock.now_ms());
    cluster.crash();
    ids.extend(draw_promptly(&db));
    assert_rising(&ids);

    let mut conn = db.connect();
    conn.fails("SELECT seg_nextval('unused')", "55000")
        .detail_has("epoch");
    assert_eq!(findings(&mut conn, "unused"), ["error|layout_epoch_ahead"]);
}

#[test]
fn ids_rise_after_failover_to_a_standby_whose_clock_is_behind() {
    let Some(slow_clock) = FakeClock::or_skip() else {
        return;
    };
    slow_clock.step(-HOUR_MS);
    let primary = Cluster::started();
    let db = event_database(&primary);
    let standby = primary.base_backup();
    standby.follow(&primary);
    slow_clock.start(&standby);
    primary.wait_for_standby(&standby, Replication::Sync);

    let mut ids = draw_promptly(&db);
    primary.kill_all();
    standby.promote();
    ids.extend(draw_promptly(&standby.db(db.name())));
    assert_rising(&ids);
    assert_eq!(
        findings(&mut standby.db(db.name()).connect(), "event"),
        ["warning|clock_behind"]
    );
}

#[test]
fn concurrent_draws_stay_distinct_while_the_clock_jumps_about() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (_cluster, db) = event_server(&clock);
    let (statements, done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let drawn = thread::scope(|scope| {
        let drawers = [1, 30, 2000].map(|count| {
            let (db, statements, done) = (&db, &statements, &done);
            scope.spawn(move || {
                let (mut conn, mut ids) = (db.connect(), Vec::new());
                while !done.load(SeqCst) || ids.len() < 2 {
                    ids.extend(draw(&mut conn, "event", count));
                    statements.fetch_add(1, SeqCst);
                }
                ids
            })
        });
        for step in [-5, 3, -900, 2000, -1, -HOUR_MS, 1500, HOUR_MS].repeat(3) {
            let goal = statements.load(SeqCst) + 20;
            wait_until("more is drawn", || {
                statements.load(SeqCst) >= goal || drawers.iter().any(|drawer| drawer.is_finished())
            });
            clock.step(step);
        }
        done.store(true, SeqCst);
        drawers.map(|drawer| drawer.join().unwrap())
    });
    drawn.iter().for_each(|ids| assert_rising(ids));
    assert_distinct(drawn.concat());
}
