//! Many connections and sequences, and more sequences than there are pools.

use std::collections::HashMap;

use segseq_tests::{Cluster, Conn, Db, Stop, assert_distinct};

use crate::support::*;

fn create_many(db: &Db, count: i64, step: i64) {
    db.run(&format!(
        "INSERT INTO increment_config (table_name, offset_value, max_offset)
         SELECT 'many' || n, {step}, 0 FROM generate_series(0, {count} - 1) n"
    ));
}

/// Draws `run` values from each of `count` sequences in turn, for `rounds` rounds.
fn draw_round_robin(conn: &mut Conn, count: i64, run: i64, rounds: i64) -> Vec<(String, i64)> {
    let rows = conn.rows(&format!(
        "SELECT n / {run} % {count}, seg_nextval('many' || n / {run} % {count})
         FROM generate_series(0, {count} * {run} * {rounds} - 1) n"
    ));
    rows.into_iter()
        .map(|row| (row[0].clone(), row[1].parse().unwrap()))
        .collect()
}

fn few_pools() -> (Cluster, Db) {
    let cluster = Cluster::builder().set("segseq.max_pools", 16).start();
    let db = sequence_on(&cluster, STEP_10);
    create_many(&db, 50, 100);
    (cluster, db)
}

#[test]
fn two_hundred_connections_draw_at_once() {
    let cluster = Cluster::builder().set("max_connections", 210).start();
    let db = sequence_on(&cluster, "");
    let drawn = db.in_parallel(200, |conn| [conn.draw(1), conn.draw(300)].concat());
    drawn.iter().for_each(|values| assert_rising(values));
    assert_distinct(drawn.concat());
}

#[test]
fn ten_thousand_sequences_stay_in_memory() {
    let cluster = Cluster::started();
    let db = cluster.database();
    create_many(&db, 10_000, 100);
    let mut conn = db.connect();
    assert_eq!(conn.int("SELECT seg_prewarm()"), 10_000);
    let drawn = draw_round_robin(&mut conn, 10_000, 1, 2);
    assert!(
        drawn
            .iter()
            .enumerate()
            .all(|(n, (_, value))| *value == n as i64 / 10_000 + 1)
    );
}

#[test]
fn one_statement_does_not_take_every_segment() {
    let cluster = Cluster::started();
    let db = cluster.database();
    create_many(&db, 400, 100);
    // The outer query runs when the draws are done, and their statement is not.
    let held = db.connect().int(
        "SELECT (SELECT count(*) FROM seg_backends WHERE drawn.highest = 40)
         FROM (SELECT max(seg_nextval('many' || n / 40)) highest FROM generate_series(0, 15999) n) drawn",
    );
    assert_eq!(held, 256);
}

#[test]
fn eviction_costs_gaps_and_nothing_else() {
    let (_cluster, db) = few_pools();
    let clients = db.in_parallel(4, |conn| draw_round_robin(conn, 50, 40, 3));
    for drawn in &clients {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        drawn
            .iter()
            .for_each(|(name, value)| by_name.entry(name).or_default().push(*value));
        by_name.values().for_each(|values| assert_rising(values));
    }
    assert_distinct(clients.concat());
}

#[test]
fn an_evicted_sequence_keeps_its_setval_and_its_currval() {
    let (_cluster, db) = few_pools();
    let mut conn = db.connect();
    conn.run("SELECT seg_nextval('s'), seg_setval('s', 4)");
    draw_round_robin(&mut db.connect(), 50, 1, 2);
    assert_eq!(
        conn.int("SELECT refills FROM seg_sequences WHERE name = 's'"),
        0
    );
    assert_eq!(conn.int("SELECT seg_currval('s')"), 1);
    assert!((5..=25).contains(&conn.int(NEXT)));
    conn.int("SELECT seg_prewarm()");
}

#[test]
fn twice_as_many_sequences_as_pools_lose_no_values_and_are_reported() {
    let (cluster, db) = few_pools();
    let mut conn = db.connect();
    let fixes = "SELECT fix FROM seg_check() WHERE code = 'pools_overflow'";
    draw_round_robin(&mut conn, 16, 1, 1);
    assert_eq!(conn.texts(fixes), [""; 0]);
    let drawn = draw_round_robin(&mut conn, 32, 1, 5);
    assert!(drawn.iter().all(|(_, value)| *value <= 6), "{drawn:?}");

    let fix = conn.text(fixes);
    conn.run(&fix);
    cluster.restart(Stop::Fast);
    draw_round_robin(&mut db.connect(), 32, 1, 2);
    assert_eq!(db.connect().texts(fixes), [""; 0]);
}

#[test]
fn the_range_of_an_evicted_pool_obeys_changes_to_its_row() {
    let (_cluster, db) = few_pools();
    let (mut conn, mut changer) = (db.connect(), db.connect());
    let mut draw_and_evict = || {
        let value = conn.int(NEXT);
        draw_round_robin(&mut conn, 32, 1, 2);
        value
    };
    assert_eq!([draw_and_evict(), draw_and_evict()], [1, 2]);
    changer.change("start_value = 100");
    assert_eq!(draw_and_evict(), 100);
    changer.run("SELECT seg_setval('s', 0, force => true); SELECT seg_setval('s', 200)");
    assert_eq!(draw_and_evict(), 201);
    changer.run("BEGIN; UPDATE increment_config SET cache = 5; SELECT seg_setval('s', 300)");
    (db.connect()).fails(&format!("SET lock_timeout = '20ms'; {NEXT}"), "55P03");
}

#[test]
fn a_long_run_of_first_draws_is_read_ahead_and_a_short_one_is_not() {
    let db = Cluster::shared().database();
    create_many(&db, 1000, 100);
    let mut conn = db.connect();
    let loaded = "SELECT count(*) FROM segseq_internal.pools()";
    draw_round_robin(&mut conn, 30, 1, 1);
    assert_eq!(conn.int(loaded), 30);
    let drawn = draw_round_robin(&mut conn, 400, 1, 1);
    assert!(drawn[30..].iter().all(|(_, value)| *value == 1));
    assert!((401..800).contains(&conn.int(loaded)));
}

#[test]
fn more_waiters_than_pools_all_get_their_values() {
    let (_cluster, db) = few_pools();
    let mut locker = db.connect();
    locker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    let start = |n| Pending::start(db.connect(), &format!("SELECT seg_nextval('many{n}')"));
    let waiters: Vec<_> = (0..30).map(start).collect();
    db.connect().wait_until(
        "SELECT count(*) = 30 FROM pg_stat_activity
         WHERE query LIKE 'SELECT seg_nextval%' AND wait_event_type IN ('Lock', 'Extension')",
    );
    locker.run("COMMIT");
    waiters
        .into_iter()
        .for_each(|waiter| assert_eq!(waiter.outcome().unwrap().len(), 1));
}

#[test]
fn changes_to_one_row_do_not_crowd_out_a_live_pool() {
    let (_cluster, db) = few_pools();
    let mut conn = db.connect();
    assert_eq!(conn.int("SELECT seg_nextval('many0')"), 1);
    for _ in 0..40 {
        conn.change("cache = cache + 1");
        conn.int(NEXT);
    }
    assert_eq!(conn.int("SELECT seg_nextval('many0')"), 2);
}

#[test]
fn draws_and_refills_leave_nothing_in_a_backends_memory_contexts() {
    let mut conn = sequence("step => 100, max_offset => 0").connect();
    let mut used_after_a_round = || {
        conn.run("SELECT max(seg_nextval('s' || left('', n))) FROM generate_series(1, 20000) n");
        for _ in 0..50 {
            conn.run("UPDATE increment_config SET cache = 1024; SELECT seg_nextval('s')");
            conn.run("SELECT seg_nextval('s'), seg_reserve('s', 5), seg_currval('s')");
            conn.fails("SELECT seg_nextval('nothing')", "42704");
        }
        conn.int("SELECT sum(used_bytes) FROM pg_backend_memory_contexts")
    };
    used_after_a_round();
    let (warm, later) = (used_after_a_round(), used_after_a_round());
    assert!(
        later - warm < 2000,
        "memory grew from {warm} to {later} bytes"
    );
}
