//! Values rise on each connection, and small inserts are dense, as with AUTO_INCREMENT.

use segseq_tests::assert_distinct;

use crate::support::*;

const INSERT: &str = "INSERT INTO t DEFAULT VALUES RETURNING id";

#[test]
fn single_row_inserts_count_up_across_connections_and_a_long_transaction() {
    let db = sequence("step => 30");
    let mut conns = [db.connect(), db.connect()];
    conns[0].run("BEGIN");
    let ids: Vec<_> = (0..400).map(|turn| conns[turn % 2].int(INSERT)).collect();
    assert_eq!(ids, Vec::from_iter(1..=400));
}

#[test]
fn short_connections_leave_no_gaps() {
    let db = sequence("");
    let ids: Vec<_> = (0..10).map(|_| db.connect().int(INSERT)).collect();
    assert_eq!(ids, Vec::from_iter(1..=10));
}

#[test]
fn prepared_and_pipelined_inserts_count_up_too() {
    let db = sequence("");
    let (mut conn, mut other) = (db.connect(), db.connect());
    conn.run("BEGIN");
    let insert = conn.prepare(INSERT).unwrap();
    for turn in 0..100 {
        assert_eq!(
            conn.query_one(&insert, &[]).unwrap().get::<_, i64>(0),
            2 * turn + 1
        );
        assert_eq!(other.int(INSERT), 2 * turn + 2);
    }
    // Many statements in one message share a statement timestamp.
    let ids = conn.ints(&format!("{INSERT};").repeat(100));
    assert_eq!(ids, Vec::from_iter(201..=300));
    assert_eq!(other.int(INSERT), 301);
}

#[test]
fn a_statement_draws_above_every_statement_that_has_finished() {
    let db = sequence("");
    let mut conns = [db.connect(), db.connect(), db.connect()];
    conns[0].run("BEGIN");
    let sizes = [5000, 1, 17, 300, 1, 1, 12_000, 40, 2, 999];
    let drawn: Vec<_> = (0..30)
        .flat_map(|turn| conns[turn % 3].draw(sizes[turn % 10]))
        .collect();
    assert_rising(&drawn);
}

#[test]
fn a_bulk_insert_that_runs_alone_leaves_no_gap() {
    let db = sequence("");
    let mut conn = db.connect();
    conn.run("BEGIN; INSERT INTO t (n) SELECT generate_series(1, 25000)");
    assert_eq!(db.connect().int(INSERT), 25_001);
}

#[test]
fn a_connections_values_rise_under_concurrent_bulk_draws() {
    let db = sequence("step => 100");
    let drawn = db.in_parallel(4, |conn| {
        Vec::from_iter((0..40).flat_map(|turn| conn.draw(1 + turn * turn * 3)))
    });
    drawn.iter().for_each(|values| assert_rising(values));
    assert_distinct(drawn.concat());
}

#[test]
fn several_calls_in_one_statement_rise_together() {
    let db = sequence("");
    let mut conn = db.connect();
    conn.run("CREATE FUNCTION nested() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN seg_nextval('s'); END $$");
    let drawn = conn.ints(
        "SELECT unnest(ARRAY[seg_nextval('s'), nested(), seg_nextval('s', 0)]) FROM generate_series(1, 2000)",
    );
    assert_eq!(drawn, Vec::from_iter(1..=6000));
    assert_eq!(conn.int("SELECT seg_currval('s')"), 6000);
}

#[test]
fn merge_draws_for_each_row_it_inserts() {
    if segseq_tests::Cluster::shared().major() < 15 {
        return segseq_tests::skip("MERGE needs PostgreSQL 15");
    }
    let mut conn = sequence("").connect();
    conn.run(
        "INSERT INTO t (n) VALUES (1);
         MERGE INTO t USING generate_series(1, 3) AS source ON n = source
         WHEN NOT MATCHED THEN INSERT (n) VALUES (source)",
    );
    assert_eq!(conn.ints("SELECT id FROM t ORDER BY id"), [1, 2, 3]);
}

#[test]
fn a_change_of_the_row_costs_two_steps_at_most() {
    let mut conn = sequence(STEP_10).connect();
    for count in 1..25 {
        let last = conn.draw(count).pop().unwrap();
        conn.change("cache = cache + 1");
        assert!((1..=21).contains(&(conn.int(NEXT) - last)));
    }
}

#[test]
fn a_busy_sequence_grows_its_step_up_to_the_limit() {
    let mut conn = sequence("step => 10, max_offset => 500").connect();
    conn.draw(20_000);
    assert_eq!(conn.int("SELECT step FROM segseq_internal.pools()"), 500);
    assert_eq!(conn.int("SELECT offset_value FROM increment_config"), 10);
}

#[test]
fn a_segment_that_empties_the_pool_comes_back() {
    let db = sequence("step => 1000, max_offset => 0");
    let (mut conn, mut locker) = (db.connect(), db.connect());
    conn.int(NEXT);
    locker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    conn.draw(990);
    assert_eq!(locker.int(NEXT), 992);
}
