//! Demand above a layout's rate borrows from later ticks, up to a limit.

use segseq_tests::{Cluster, Conn, Db, FakeClock, assert_distinct};

use crate::support::*;

const TICK_MS: i64 = 10;
const IDS_PER_SECOND: i64 = 400;
const EPOCH_MS: i64 = 1_704_067_200_000;

/// A database with the sequence `narrow`, whose rate any machine exceeds.
fn narrow_database(cluster: &Cluster) -> Db {
    let db = cluster.database();
    create_with_layout(&mut db.connect(), "narrow", "time:40, counter:2", TICK_MS);
    db
}

fn narrow_ms(id: i64) -> i64 {
    (id >> 2) * TICK_MS + EPOCH_MS
}

/// Draws, and returns how far ahead of the clock any ID was.
fn greatest_lead_ms(conn: &mut Conn, count: i64) -> i64 {
    let query = format!("SELECT seg_nextval('narrow'), {NOW_MS} FROM generate_series(1, {count})");
    let rows = conn.query(&query, &[]).unwrap();
    assert_rising(&rows.iter().map(|row| row.get(0)).collect::<Vec<_>>());
    let leads = rows
        .iter()
        .map(|row| narrow_ms(row.get(0)) - row.get::<_, i64>(1));
    leads.max().unwrap()
}

#[test]
fn a_full_counter_borrows_from_the_next_ticks() {
    let mut conn = narrow_database(Cluster::shared()).connect();
    conn.run("SET segseq.max_clock_lead = '10min'");
    let lead = greatest_lead_ms(&mut conn, 100 * IDS_PER_SECOND);
    assert!((2000..=100_000).contains(&lead), "the lead is {lead} ms");
}

#[test]
fn a_burst_runs_at_most_a_second_ahead() {
    let mut conn = narrow_database(Cluster::shared()).connect();
    let lead = greatest_lead_ms(&mut conn, 2 * IDS_PER_SECOND);
    assert!(lead <= 1002, "the lead is {lead} ms");
}

#[test]
fn the_greatest_lead_is_a_setting() {
    for limit in [0, 100] {
        let mut conn = narrow_database(Cluster::shared()).connect();
        conn.run(&format!("SET segseq.max_clock_lead = {limit}"));
        let lead = greatest_lead_ms(&mut conn, IDS_PER_SECOND / 2);
        assert!(
            lead <= limit + 2,
            "the lead is {lead} ms, and the limit {limit}"
        );
    }
}

#[test]
fn a_change_of_settings_during_a_burst_does_not_add_to_the_lead() {
    let mut conn = narrow_database(Cluster::shared()).connect();
    for cache in [10, 20, 30] {
        conn.run(&format!("UPDATE increment_config SET cache = {cache}"));
        let lead = greatest_lead_ms(&mut conn, IDS_PER_SECOND);
        assert!(lead <= 1002, "the lead is {lead} ms");
    }
}

#[test]
fn connections_that_burst_together_share_the_rate() {
    let db = narrow_database(Cluster::shared());
    let drawn = std::thread::scope(|scope| {
        let drawers =
            [(); 4].map(|()| scope.spawn(|| draw(&mut db.connect(), "narrow", IDS_PER_SECOND / 2)));
        drawers.map(|drawer| drawer.join().unwrap())
    });
    let now = db.connect().int(&format!("SELECT {NOW_MS}"));
    for ids in &drawn {
        assert_rising(ids);
        assert!(narrow_ms(ids[ids.len() - 1]) <= now + 1002);
    }
    assert_distinct(drawn.concat());
}

#[test]
fn slow_statements_side_by_side_do_not_burn_the_counter() {
    let db = narrow_database(Cluster::shared());
    create_with_layout(&mut db.connect(), "roomy", "time:40, counter:20", TICK_MS);
    let mut conns = [db.connect(), db.connect()];
    let query = "SELECT seg_nextval('roomy'), CASE WHEN n > 9000 THEN pg_sleep(0.02) END::text
                 FROM generate_series(1, 9040) n";
    let drawn = std::thread::scope(|scope| {
        let drawers = conns
            .each_mut()
            .map(|conn| scope.spawn(|| conn.query(query, &[]).unwrap()));
        drawers.map(|drawer| drawer.join().unwrap())
    });
    let counter = |id: i64| id & ((1 << 20) - 1);
    let ids = drawn.iter().flatten().map(|row| row.get::<_, i64>(0));
    let (first, last) = (ids.clone().min().unwrap(), ids.max().unwrap());
    let used = counter(last - first);
    assert!(
        used <= 2 * 9040 * 5 / 4,
        "{used} counter values went to 18080 IDs"
    );
}

#[test]
fn a_burst_behind_the_clock_goes_on_at_the_rate_of_the_layout() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let cluster = clock.drive(Cluster::builder()).start();
    let mut conn = narrow_database(&cluster).connect();
    conn.run("SET statement_timeout = '60s'; SET segseq.max_clock_lead = 100");
    let started = std::time::Instant::now();
    let mut ids = draw(&mut conn, "narrow", 1);
    clock.step(-HOUR_MS);
    ids.extend(draw(&mut conn, "narrow", IDS_PER_SECOND));
    assert_rising(&ids);
    let span = narrow_ms(ids[ids.len() - 1]) - narrow_ms(ids[0]);
    assert!(span <= started.elapsed().as_millis() as i64 + 100 + 2 * TICK_MS);
}

#[test]
fn a_slowed_burst_can_be_cancelled() {
    let mut conn = narrow_database(Cluster::shared()).connect();
    conn.run("SET segseq.max_clock_lead = 0");
    conn.fails(
        "SET statement_timeout = 200; SELECT seg_nextval('narrow') FROM generate_series(1, 100000)",
        "57014",
    );
    assert_rising(&draw(&mut conn, "narrow", 2));
}
