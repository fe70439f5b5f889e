//! A transaction that has changed the row keeps the promises of one that has not.

use segseq_tests::{Cluster, Conn, Db};

use crate::support::*;

const READ_MARK: &str = "SELECT start_value FROM increment_config FOR UPDATE";
const CHANGE: &str = "UPDATE increment_config SET cache = 7";

#[test]
fn a_draw_never_lies_in_a_range_that_its_transaction_is_taking() {
    for savepoint in ["", "SAVEPOINT p"] {
        for before_the_draw in [
            [CHANGE, savepoint, READ_MARK],
            [READ_MARK, savepoint, CHANGE],
            [CHANGE, READ_MARK, "SELECT seg_setval('s', 2)"],
        ] {
            for raise in ["start_value = 11", "start_value = start_value + 10"] {
                let db = sequence(STEP_10);
                let mut conn = db.connect();
                conn.run(&format!("BEGIN; {}", before_the_draw.join(";")));
                match conn.try_int(NEXT) {
                    Err(error) => error.assert_code("55P03"),
                    Ok(_) => conn
                        .fails(&format!("UPDATE increment_config SET {raise}"), "55000")
                        .detail_has("since it read the mark"),
                };
            }
        }
    }
}

#[test]
fn a_range_may_be_taken_before_or_after_the_draws() {
    let db = sequence(STEP_10);
    let mut conn = db.connect();
    conn.run(&format!("BEGIN; {READ_MARK}; {CHANGE}"));
    let mut values = Vec::new();
    for _ in 0..3 {
        values.extend(conn.draw(25));
        let mark = conn.int(READ_MARK);
        conn.change(&format!("start_value = {}", mark + 10));
        values.extend(mark..mark + 10);
    }
    conn.run("SAVEPOINT p");
    values.extend(conn.draw(25));
    conn.run("COMMIT");
    assert_rising(&[values, conn.draw(1)].concat());
}

#[test]
fn a_move_binds_other_transactions_although_the_mover_has_changed_the_row() {
    for moves in [
        "SELECT seg_setval('s', 5000)",
        "SELECT FROM seg_reserve('s', 1, above => 5000)",
        "INSERT INTO auto VALUES (5000)",
    ] {
        let db = auto_increment(Cluster::shared());
        let (mut mover, mut other) = (db.connect(), db.connect());
        other.run(&format!("BEGIN; {NEXT}"));
        mover.run(&format!("BEGIN; {CHANGE}; {moves}"));
        assert!(other.int(NEXT) > 5000, "after {moves}");
    }
}

fn auto_increment(cluster: &Cluster) -> Db {
    let db = cluster.database();
    db.run(
        "SELECT seg_create('s'); CREATE TABLE auto (id bigint PRIMARY KEY);
         SELECT seg_attach('s', 'auto', auto_increment => true)",
    );
    db
}

/// A transaction that has stored the ID 3, which the mark does not cover yet.
fn storing_3(db: &Db) -> Conn {
    let mut conn = db.connect();
    conn.run("BEGIN; INSERT INTO auto VALUES (3)");
    conn
}

#[test]
fn an_explicit_id_is_covered_whatever_its_transaction_does_to_the_sequence() {
    const DROP: &str = "SELECT seg_detach('s'); SELECT seg_drop('s')";
    for afterwards in [
        "SAVEPOINT p; SELECT seg_setval('s', 0, force => true); ROLLBACK TO p",
        "SAVEPOINT p; SAVEPOINT q; SELECT seg_setval('s', 0, force => true); RELEASE q; ROLLBACK TO p",
        &format!("SAVEPOINT p; {DROP}; SELECT seg_create('s'); {NEXT}; ROLLBACK TO p"),
        "DROP TABLE auto; UPDATE increment_config SET table_name = 'renamed'",
    ] {
        let db = auto_increment(Cluster::shared());
        // Otherwise a refill ahead of need would cover the ID by chance.
        let mut holder = db.connect();
        holder.run("UPDATE increment_config SET offset_value = 1, max_offset = 0");
        let mut conn = storing_3(&db);
        conn.run(afterwards);
        conn.run("COMMIT");
        assert!(holder.int(READ_MARK) > 3, "after {afterwards}");
    }
}

#[test]
fn a_reservation_avoids_an_explicit_id_of_its_transaction_although_the_row_has_changed() {
    let db = auto_increment(Cluster::shared());
    let first = "SELECT first_value FROM seg_reserve('s', 5)";
    let mut conn = storing_3(&db);
    db.run(CHANGE);
    assert_eq!(conn.int(first), 4);

    conn = storing_3(&auto_increment(Cluster::shared()));
    conn.run(CHANGE);
    assert_eq!(conn.int(first), 4);
}

#[test]
fn a_value_whose_draw_was_taken_back_counts_as_an_explicit_id() {
    let draw = "drawn := seg_nextval('s')";
    for taken_back in [
        format!("BEGIN {CHANGE}; {draw}; RAISE 'undo'; EXCEPTION WHEN raise_exception THEN END"),
        format!(
            "{draw}; DROP TABLE auto; PERFORM seg_drop('s'); PERFORM seg_create('s');
             CREATE TABLE auto (id bigint); PERFORM seg_attach('s', 'auto', auto_increment => true)"
        ),
    ] {
        let mut conn = auto_increment(Cluster::shared()).connect();
        conn.run(&format!(
            "DO $$ DECLARE drawn bigint; BEGIN {taken_back}; INSERT INTO auto VALUES (drawn); END $$"
        ));
        assert_eq!(conn.int(NEXT), 2, "after {taken_back}");
    }
}

#[test]
fn a_rollback_undoes_a_move_beyond_the_limit_that_it_restores() {
    for moves in [
        "SELECT seg_setval('s', 5000000000)",
        "INSERT INTO auto VALUES (5000000000)",
    ] {
        let db = auto_increment(Cluster::shared());
        let (mut mover, mut other) = (db.connect(), db.connect());
        mover.change("max_value = 2147483647");
        assert_eq!(other.int(NEXT), 1);
        mover.run(&format!(
            "BEGIN; UPDATE increment_config SET max_value = DEFAULT; {moves}"
        ));
        // The values in memory are all below the move.
        let draw = Pending::start(other, NEXT).waiting(&db, "Lock");
        mover.run("ROLLBACK");
        assert_eq!(draw.outcome().unwrap(), [10_001], "after {moves}");
    }
}

#[test]
fn a_move_that_is_rolled_back_leaves_the_earlier_explicit_ids_in_force() {
    let db = auto_increment(Cluster::shared());
    let mut conn = storing_3(&db);
    conn.run(&format!(
        "SAVEPOINT p; {CHANGE}; INSERT INTO auto VALUES (4); ROLLBACK TO p"
    ));
    assert!(db.connect().int(NEXT) > 3);
}

#[test]
fn a_restart_that_commits_cancels_an_explicit_id() {
    let db = auto_increment(Cluster::shared());
    let mut conn = storing_3(&db);
    conn.run("SAVEPOINT p; SELECT seg_setval('s', 0, force => true); RELEASE p");
    conn.run("SAVEPOINT q; ROLLBACK TO q; COMMIT");
    assert_eq!(conn.int(NEXT), 1);
}

#[test]
fn statement_timeout_ends_a_commit_that_waits_for_a_locked_row() {
    let db = auto_increment(Cluster::shared());
    let (mut holder, mut conn) = (db.connect(), db.connect());
    holder.run(&format!("BEGIN; {READ_MARK}"));
    conn.run("SET segseq.refill_timeout = '1 hour'");
    conn.run("BEGIN; INSERT INTO auto VALUES (3); SET LOCAL statement_timeout = 200");
    conn.fails("COMMIT", "57014")
        .message_has("statement timeout");
    holder.run("COMMIT");

    conn.run("SET statement_timeout = '1 min'; INSERT INTO auto VALUES (3)");
    assert_eq!(conn.int(NEXT), 4);
}
