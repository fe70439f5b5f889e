//! With a healthy clock, an ID bears the time of its draw.

use segseq_tests::{Cluster, Conn, Stop};

use crate::support::*;

/// A segment expires with the kernel's timer tick, which is 10 ms at most, and may come late.
const SEGMENT_LIFE_MS: i64 = 20;

/// Checks rows of the clock before a draw, the ID, and the clock after it.
fn assert_rows_on_time(conn: &mut Conn, query: &str) {
    let rows = conn.query(query, &[]).unwrap();
    assert!(!rows.is_empty());
    for row in rows {
        assert_made_between(
            row.get(1),
            row.get::<_, i64>(0) - SEGMENT_LIFE_MS,
            row.get(2),
        );
    }
}

#[test]
fn the_first_id_and_the_first_after_idling_are_on_time() {
    let mut conn = event_database(Cluster::shared()).connect();
    let first = draw_on_time(&mut conn);
    wait_past_fence(&mut conn);
    assert_rising(&[first, draw_on_time(&mut conn)]);
}

#[test]
fn the_fence_is_renewed_unasked_for_draws_that_come_further_apart_than_it_lasts() {
    let cluster = Cluster::started();
    let mut conn = event_database(&cluster).connect();
    draw_on_time(&mut conn);
    wait_past_fence(&mut conn);
    draw_on_time(&mut conn);
    conn.wait_until("SELECT refills >= 5 FROM seg_sequences WHERE name = 'event'");
    draw_on_time(&mut conn);
}

#[test]
fn a_failed_refill_after_idling_gives_an_error_and_no_old_id() {
    let db = event_database(Cluster::shared());
    let (mut conn, mut locker) = (db.connect(), db.connect());
    draw_on_time(&mut conn);
    locker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    wait_past_fence(&mut conn);
    let draw = "SET segseq.refill_timeout = 1000; SELECT seg_nextval('event')";
    conn.fails(draw, "55P03");
    locker.run("COMMIT");
    draw_on_time(&mut conn);
}

#[test]
fn ids_are_on_time_late_in_a_long_transaction() {
    let mut conn = event_database(Cluster::shared()).connect();
    conn.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    for _ in 0..4 {
        draw(&mut conn, "event", 500);
        conn.run("SELECT pg_sleep(0.4)");
        draw_on_time(&mut conn);
    }
}

#[test]
fn ids_are_on_time_in_a_bulk_statement_that_pauses() {
    let mut conn = event_database(Cluster::shared()).connect();
    let query = format!(
        "SELECT {NOW_MS}, seg_nextval('event'), {NOW_MS},
                CASE WHEN n % 701 = 0 THEN pg_sleep(0.05) END::text
         FROM generate_series(1, 5000) n"
    );
    assert_rows_on_time(&mut conn, &query);
}

#[test]
fn ids_are_on_time_in_the_transaction_that_creates_the_sequence() {
    let db = Cluster::shared().database();
    set_node(&db, NODE);
    let mut conn = db.connect();
    conn.run("BEGIN; SELECT seg_create('event', layout => 'twitter')");
    let mut ids = Vec::new();
    for _ in 0..20 {
        conn.run("SELECT pg_sleep(0.02)");
        ids.push(draw_on_time(&mut conn));
    }
    conn.run("COMMIT");
    ids.push(draw_on_time(&mut conn));
    assert_rising(&ids);
}

#[test]
fn restarts_and_changes_do_not_push_ids_ahead_of_the_clock() {
    let cluster = Cluster::started();
    let db = event_database(&cluster);
    let mut ids = vec![draw_on_time(&mut db.connect())];
    cluster.restart(Stop::Immediate);
    let mut conn = db.connect();
    ids.push(draw_on_time(&mut conn));
    for cache in [10, 20] {
        conn.run(&format!("UPDATE increment_config SET cache = {cache}"));
        ids.push(draw_on_time(&mut conn));
    }
    assert_rising(&ids);
}

#[test]
fn statements_of_different_connections_get_rising_ids() {
    let db = event_database(Cluster::shared());
    let mut conns = [db.connect(), db.connect()];
    conns[0].run("BEGIN");
    let turns =
        (0..200).flat_map(|turn| draw(&mut conns[turn % 2], "event", [1, 1, 300][turn % 3]));
    assert_rising(&turns.collect::<Vec<_>>());
}
