//! What `seg_check` says about layouts, and that its fixes work.

use segseq_tests::{Cluster, FakeClock};

use crate::support::*;

const NOTHING: [&str; 0] = [];

#[test]
fn the_check_warns_years_before_the_time_bits_run_out() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (_cluster, db) = event_server(&clock);
    let mut conn = db.connect();
    let end = twitter_ms(i64::MAX);
    let warning = ["warning|layout_ending"];
    let error = ["error|layout_ending"];
    for (left, expected) in [
        (11 * YEAR_MS, &NOTHING[..]),
        (9 * YEAR_MS, &warning),
        (HOUR_MS, &error),
    ] {
        clock.step(end - left - clock.now_ms());
        draw_on_time(&mut conn);
        assert_eq!(
            findings(&mut conn, "event"),
            expected,
            "with {left} ms left"
        );
    }
    clock.step(2 * HOUR_MS);
    conn.fails("SELECT seg_nextval('event')", "2200H")
        .detail_has("2080-07-10");
    assert_eq!(findings(&mut conn, "event"), error);
    assert!(
        conn.text("SELECT problem FROM seg_check() WHERE name = 'event'")
            .contains("2080-07-10")
    );
}

#[test]
fn the_check_warns_while_the_clock_is_far_behind_the_mark() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let (_cluster, db) = event_server(&clock);
    let mut conn = db.connect();
    draw_on_time(&mut conn);
    assert_eq!(findings(&mut conn, "event"), NOTHING);
    clock.step(-HOUR_MS);
    assert_eq!(findings(&mut conn, "event"), ["warning|clock_behind"]);
    clock.step(HOUR_MS);
    assert_eq!(findings(&mut conn, "event"), NOTHING);
}

#[test]
fn the_check_finds_a_node_id_that_is_missing_or_does_not_fit() {
    let db = Cluster::shared().database();
    db.run("SELECT seg_create('event', layout => 'twitter'), seg_create('web', layout => 'js53')");
    assert_eq!(
        findings(&mut db.connect(), "event"),
        ["error|layout_node_id"]
    );
    set_node(&db, 1024);
    let mut conn = db.connect();
    assert_eq!(findings(&mut conn, "event"), ["error|layout_node_id"]);
    assert_eq!(findings(&mut conn, "web"), NOTHING);
    set_node(&db, 1023);
    assert_eq!(findings(&mut db.connect(), "event"), NOTHING);
}

#[test]
fn the_check_finds_a_max_value_that_the_clock_has_passed() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_create('event', max_value => 2147483647, layout => 'js53')");
    conn.fails("SELECT seg_nextval('event')", "2200H");
    assert_eq!(findings(&mut conn, "event"), ["error|layout_ending"]);
    let fix = conn.text("SELECT fix FROM seg_check() WHERE code = 'layout_ending'");
    conn.run(&fix);
    assert_eq!(findings(&mut conn, "event"), NOTHING);
    assert_rising(&draw(&mut conn, "event", 2));
}
