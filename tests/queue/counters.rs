//! Gapless counters.

use segseq_tests::{Cluster, Db};

use crate::support::{after_waiting, buffers};

const NEXT: &str = "SELECT seg_gapless_next('c', 'k')";
const NOWAIT: &str = "SELECT seg_gapless_next('c', 'k', nowait => true)";

fn counter() -> Db {
    let db = Cluster::shared().database();
    db.run("SELECT seg_gapless_create('c')");
    db
}

#[test]
fn two_first_users_of_a_key_get_one_and_two() {
    let db = counter();
    let (mut first, mut second) = (db.connect(), db.connect());
    assert_eq!(first.int(&format!("BEGIN; {NEXT}")), 1);
    assert_eq!(
        after_waiting(&db, &mut second, NEXT, || first.run("COMMIT")).unwrap(),
        ["2"]
    );
}

#[test]
fn a_waiter_gets_the_number_that_was_rolled_back() {
    let db = counter();
    let (mut first, mut second) = (db.connect(), db.connect());
    // The key is new in the first round, and exists in the second.
    for number in ["1", "2"] {
        assert_eq!(first.text(&format!("BEGIN; {NEXT}")), number);
        assert_eq!(
            after_waiting(&db, &mut second, NEXT, || first.run("ROLLBACK")).unwrap(),
            [number]
        );
    }
}

#[test]
fn a_busy_key_refuses_nowait_and_holds_up_no_other() {
    let db = counter();
    let (mut holder, mut other) = (db.connect(), db.connect());
    for number in 1..=2 {
        holder.run(&format!("BEGIN; {NEXT}"));
        other.fails(NOWAIT, "55P03").message_has("counter \"c\"");
        other.fails(
            &format!("SET LOCAL statement_timeout = 20; {NEXT}"),
            "57014",
        );
        assert_eq!(
            other.int("SELECT seg_gapless_next('c', 'other', nowait => true)"),
            number
        );
        holder.run("COMMIT");
    }
    assert_eq!(other.int(NOWAIT), 3);
}

#[test]
fn nowait_does_not_wait_for_a_key_that_a_savepoint_has_given_up() {
    let db = counter();
    let (mut holder, mut other) = (db.connect(), db.connect());
    other.run(&format!("BEGIN; SAVEPOINT p; {NEXT}; ROLLBACK TO p"));
    holder.run(&format!("BEGIN; {NEXT}"));
    other.run("SET LOCAL statement_timeout = '20s'");
    other.fails(NOWAIT, "55P03");
}

#[test]
fn a_kept_snapshot_fails_rather_than_repeat_a_number() {
    for level in ["REPEATABLE READ", "SERIALIZABLE"] {
        let db = counter();
        let (mut late, mut other) = (db.connect(), db.connect());
        for number in 1..=2 {
            late.run(&format!("BEGIN ISOLATION LEVEL {level}; SELECT 1"));
            assert_eq!(other.int(NEXT), number);
            late.fails(NEXT, "40001");
            late.run("ROLLBACK");
        }
        assert_eq!(
            late.ints(&format!(
                "BEGIN ISOLATION LEVEL {level}; {NEXT}; {NEXT}; COMMIT"
            )),
            [3, 4]
        );
    }
}

#[test]
fn racing_for_new_keys_with_rollbacks_leaves_no_gap_and_no_repeat() {
    let db = counter();
    let mut drawn = db
        .in_parallel(6, |conn| {
            let mut drawn = Vec::new();
            for key in 0..100 {
                let next = format!("SELECT seg_gapless_next('c', '{key}')");
                conn.run(&format!("BEGIN; {next}; ROLLBACK"));
                drawn.push((key, conn.int(&next)));
            }
            drawn
        })
        .concat();
    drawn.sort();
    let expected: Vec<_> = (0..100)
        .flat_map(|key| (1..=6).map(move |number| (key, number)))
        .collect();
    assert_eq!(drawn, expected);
}

#[test]
fn counters_taken_in_opposite_orders_deadlock_and_lose_no_number() {
    let db = counter();
    let (mut first, mut second) = (db.connect(), db.connect());
    let other = "SELECT seg_gapless_next('c', 'other')";
    first.run(&format!("SET deadlock_timeout = '10 ms'; BEGIN; {NEXT}"));
    second.run(&format!("SET deadlock_timeout = '1 h'; BEGIN; {other}"));
    let survivor = after_waiting(&db, &mut second, NEXT, || drop(first.fails(other, "40P01")));
    assert_eq!(survivor.unwrap(), ["1"]);
}

#[test]
fn draws_late_in_a_transaction_do_not_revisit_the_earlier_ones() {
    let mut conn = counter().connect();
    let many = |count| format!("{NEXT} FROM generate_series(1, {count})");
    conn.run(&format!("BEGIN; {NEXT}"));
    let early = buffers(&mut conn, &many(1000));
    conn.run(&many(10_000));
    let late = buffers(&mut conn, &many(1000));
    assert!(late < 2 * early, "{early} pages, then {late}");
}

#[test]
fn hosts_that_start_together_can_all_create_it() {
    let db = Cluster::shared().database();
    let (mut first, mut second) = (db.connect(), db.connect());
    for kind in ["gapless", "queue"] {
        let create = format!("SELECT seg_{kind}_create('c', if_not_exists => true)");
        first.run(&format!("BEGIN; {create}"));
        after_waiting(&db, &mut second, &create, || first.run("COMMIT")).unwrap();
        second.take_notices()[0].message_has("already exists");
    }
}
