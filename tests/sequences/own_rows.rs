//! A transaction that has created or changed the row draws by itself, and safely.

use segseq_tests::{Cluster, Conn, Db, assert_distinct};

use crate::support::*;

/// A connection in the transaction that has created `s`.
fn creating(arguments: &str) -> (Db, Conn) {
    let db = Cluster::shared().database();
    let mut conn = db.connect();
    conn.run(&format!("BEGIN; {}", create(arguments)));
    (db, conn)
}

#[test]
fn a_savepoint_does_not_take_back_draws_from_a_row_created_before_it() {
    for draws_afterwards in [5, 0] {
        let (db, mut conn) = creating("step => 2");
        conn.run("SAVEPOINT p");
        let mut drawn = conn.draw(5);
        conn.run("ROLLBACK TO p");
        drawn.extend(conn.draw(draws_afterwards));
        conn.run("COMMIT");
        assert_rising(&[drawn, db.connect().draw(5), conn.draw(5)].concat());
    }
}

#[test]
fn draws_in_a_lost_savepoint_are_covered_by_a_prepared_transaction() {
    let (db, mut conn) = creating("step => 2");
    conn.run("SAVEPOINT p");
    let drawn = conn.draw(50);
    conn.run("ROLLBACK TO p; PREPARE TRANSACTION 'created'");
    conn.fails(NEXT, "42704");
    db.run("COMMIT PREPARED 'created'");
    assert_rising(&[drawn, conn.draw(5), db.connect().draw(5)].concat());
}

#[test]
fn draws_in_a_lost_savepoint_are_covered_after_a_further_change() {
    for change in ["cache = 5", "table_name = 'renamed'", "flag = 1"] {
        let (db, mut conn) = creating("step => 2");
        conn.run("SAVEPOINT p");
        let last = conn.draw(50).pop().unwrap();
        conn.run("ROLLBACK TO p");
        conn.change(change);
        conn.run("COMMIT");
        assert!(
            db.connect().int("SELECT start_value FROM increment_config") > last,
            "after {change}"
        );
    }
}

#[test]
fn a_reservation_avoids_draws_in_a_lost_savepoint() {
    let (_db, mut conn) = creating(STEP_10);
    conn.run("SAVEPOINT p");
    let drawn = conn.draw(50);
    conn.run("ROLLBACK TO p");
    let reserved =
        conn.ints("SELECT generate_series(first_value, last_value) FROM seg_reserve('s', 5)");
    assert_rising(&[drawn, reserved].concat());
}

#[test]
fn a_rolled_back_change_leaves_no_private_values() {
    let db = sequence(STEP_10);
    let (mut a, mut b) = (db.connect(), db.connect());
    a.run("BEGIN; SAVEPOINT p");
    a.change("offset_value = 1000");
    a.draw(3);
    a.run("ROLLBACK TO p");
    let drawn = [a.draw(40), b.draw(40), a.draw(40), b.draw(40)].concat();
    a.run("COMMIT");
    assert_rising(&[drawn, a.draw(40), b.draw(40)].concat());
}

#[test]
fn a_rolled_back_second_change_keeps_the_draws_of_the_first() {
    let db = sequence(STEP_10);
    let mut conn = db.connect();
    conn.run("BEGIN");
    conn.change("cache = 100");
    let mut drawn = conn.draw(15);
    conn.run("SAVEPOINT p");
    drawn.extend(conn.draw(35));
    conn.change("cache = 200");
    conn.draw(15);
    conn.run("ROLLBACK TO p");
    drawn.extend(conn.draw(15));
    conn.run("COMMIT");
    assert_rising(&[drawn, db.connect().draw(15)].concat());
}

#[test]
fn a_rolled_back_force_or_drop_keeps_earlier_draws_covered() {
    for undone in [
        "SELECT seg_setval('s', 0, force => true)",
        "SELECT seg_drop('s'), seg_create('s')",
    ] {
        let (db, mut conn) = creating(STEP_10);
        conn.run("SAVEPOINT p");
        let drawn = conn.draw(50);
        conn.run(undone);
        assert_eq!(conn.int(NEXT), 1);
        conn.run("ROLLBACK TO p; COMMIT");
        assert_rising(&[drawn, db.connect().draw(5)].concat());
    }
}

#[test]
fn force_and_recreation_restart_a_row_that_the_transaction_has_drawn_from() {
    for restart in [
        "SELECT seg_setval('s', 0, force => true)",
        "SELECT seg_drop('s'), seg_create('s')",
    ] {
        let (db, mut conn) = creating(STEP_10);
        conn.draw(50);
        conn.run(&format!("{restart}; COMMIT"));
        assert_eq!(db.connect().int(NEXT), 1, "after {restart}");
    }
}

#[test]
fn an_exception_block_does_not_take_back_draws() {
    let (db, mut conn) = creating("step => 2");
    conn.run(
        "DO $$ BEGIN
             PERFORM seg_nextval('s') FROM generate_series(1, 50);
             RAISE division_by_zero;
         EXCEPTION WHEN division_by_zero THEN END $$;
         SET TRANSACTION READ ONLY;
         COMMIT",
    );
    assert!(db.connect().int(NEXT) > 50);
}

#[test]
fn a_change_in_a_released_savepoint_is_still_the_callers_own() {
    let db = sequence(STEP_10);
    let mut conn = db.connect();
    conn.run("BEGIN; SAVEPOINT p; UPDATE increment_config SET start_value = 500; RELEASE p");
    let drawn = conn.draw(35);
    conn.run("COMMIT");
    assert_eq!(drawn, Vec::from_iter(500..535));
    assert!(db.connect().int(NEXT) >= 535);
}

#[test]
fn one_statement_can_create_or_change_a_sequence_and_draw() {
    let db = Cluster::shared().database();
    let mut conn = db.connect();
    let mut drawn = conn.ints(&format!(
        "{NEXT} FROM seg_create('s', {STEP_10}), generate_series(1, 35)"
    ));
    drawn.extend(conn.ints(&format!(
        "WITH changed AS (UPDATE increment_config SET cache = 9 RETURNING 1)
         {NEXT} FROM changed, generate_series(1, 35)"
    )));
    assert_rising(&[drawn, db.connect().draw(35)].concat());
}

#[test]
fn a_role_that_may_only_insert_and_select_can_use_its_new_sequence() {
    let db = sequence("");
    let mut conn = db.as_user(&role(&db, "SELECT, INSERT")).connect();
    conn.run("BEGIN; SELECT seg_create('mine', step => 2)");
    assert_eq!(
        conn.int("SELECT max(seg_nextval('mine')) FROM generate_series(1, 9)"),
        9
    );
    conn.run("COMMIT");
    assert!(conn.int("SELECT seg_nextval('mine')") > 9);
}

#[test]
fn others_use_up_the_pool_while_a_changer_draws_above_it() {
    let db = sequence("step => 1000");
    let (mut changer, mut other) = (db.connect(), db.connect());
    let mut drawn = other.draw(1);
    changer.run("BEGIN ISOLATION LEVEL SERIALIZABLE");
    changer.change("offset_value = 10");
    drawn.extend([changer.draw(50), other.draw(50), changer.draw(50)].concat());
    changer.run("COMMIT");
    assert_distinct([drawn, other.draw(2000)].concat());
}

#[test]
fn a_rename_in_the_transaction_carries_on_from_its_draws() {
    let (_db, mut conn) = creating(STEP_10);
    let last = conn.draw(15).pop().unwrap();
    conn.change("table_name = 'renamed'");
    assert!(conn.int("SELECT seg_nextval('renamed')") > last);
    conn.fails(NEXT, "42704");
}

#[test]
fn values_rise_after_a_transaction_that_rewrote_the_table_and_drew() {
    let mut conn = sequence("").connect();
    let mut drawn = conn.draw(1);
    conn.run("BEGIN; ALTER TABLE increment_config ADD COLUMN note text DEFAULT random()");
    drawn.extend(conn.draw(5));
    conn.run("COMMIT");
    assert_rising(&[drawn, conn.draw(5)].concat());
}

#[test]
fn a_force_in_a_released_savepoint_is_undone_with_the_savepoint_around_it() {
    for (ending, next) in [
        ("ROLLBACK TO outside", 51),
        ("SAVEPOINT later; ROLLBACK TO later", 6),
    ] {
        let (db, mut conn) = creating(STEP_10);
        conn.run("SAVEPOINT outside");
        conn.draw(50);
        conn.run("SAVEPOINT inside; SELECT seg_setval('s', 0, force => true); RELEASE inside");
        conn.draw(5);
        conn.run(&format!("{ending}; COMMIT"));
        assert_eq!(db.connect().int(NEXT), next, "after {ending}");
    }
}

#[test]
fn draws_in_a_lost_savepoint_still_freeze_the_shards() {
    let (_db, mut conn) = creating("shards => 4, routable => true");
    let id = conn.int("SAVEPOINT p; SELECT seg_nextval('s', 3); ROLLBACK TO p");
    conn.change("cache = 5");
    conn.run("COMMIT");
    assert_eq!(conn.int(&format!("SELECT seg_shard_of('s', {id})")), 3);
    conn.fails("UPDATE increment_config SET table_total = 8", "55000");
}
