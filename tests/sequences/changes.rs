//! A committed change to a row holds on every connection, values in memory included.

use segseq_tests::assert_distinct;

use crate::support::*;

#[test]
fn a_raised_mark_binds_every_later_transaction() {
    let db = sequence("");
    let (mut drawer, mut changer) = (db.connect(), db.connect());
    let prepared = drawer.prepare(NEXT).unwrap();
    for mark in (1..=30).map(|n| n * 1_000_000) {
        drawer.draw(100);
        changer.change(&format!("start_value = {mark}"));
        assert_eq!(
            drawer.query_one(&prepared, &[]).unwrap().get::<_, i64>(0),
            mark
        );
    }
}

#[test]
fn voiding_deleting_or_truncating_stops_values_in_memory() {
    for (change, code) in [
        ("UPDATE increment_config SET flag = 1", "55000"),
        ("DELETE FROM increment_config", "42704"),
        ("TRUNCATE increment_config", "42704"),
    ] {
        let db = sequence("");
        let mut holder = db.connect();
        holder.run("DROP TABLE t");
        holder.draw(100);
        db.run(change);
        holder.fails(NEXT, code);
        db.connect().fails(NEXT, code);
    }
}

#[test]
fn no_old_range_survives_recreating_the_sequence_or_the_extension() {
    let db = sequence("");
    let mut holder = db.connect();
    holder.run("DROP TABLE t");
    for removal in [
        "SELECT seg_drop('s')",
        "TRUNCATE increment_config RESTART IDENTITY",
        "DROP EXTENSION segseq; CREATE EXTENSION segseq",
    ] {
        for start in [1, 1, 50_000, 5] {
            holder.draw(100);
            db.run(&format!(
                "{removal}; {}",
                create(&format!("start => {start}"))
            ));
            assert_eq!(holder.int(NEXT), start, "after {removal}");
            assert!(holder.mark() > start);
        }
    }
}

#[test]
fn changing_the_step_under_load_causes_no_overlap() {
    let db = sequence(STEP_10);
    let mut changer = db.connect();
    assert_distinct(Load::steady(&db, |load| {
        for step in [1000, 3, 70, 1, 500].repeat(8) {
            changer.change(&format!("offset_value = {step}"));
            load.progress();
        }
    }));
}

#[test]
fn changes_that_draw_and_then_commit_or_not_cause_no_overlap() {
    let db = sequence(STEP_10);
    let mut changer = db.connect();
    let mut kept = Vec::new();
    let drawn = Load::steady(&db, |load| {
        for ending in ["COMMIT", "ROLLBACK"].repeat(15) {
            changer.run("BEGIN");
            kept.extend(changer.draw(20));
            changer.change("cache = cache + 1");
            let own = changer.draw(35);
            changer.run(ending);
            if ending == "COMMIT" {
                kept.extend(own);
            }
            load.progress();
        }
    });
    assert_rising(&kept);
    assert_distinct([drawn, kept].concat());
}

#[test]
fn setval_under_load_binds_every_later_draw() {
    let db = sequence("step => 1000, max_offset => 0");
    let (mut setter, mut checker) = (db.connect(), db.connect());
    assert_distinct(Load::steady(&db, |_| {
        for ahead in [1, 30, 400, 5000].repeat(10) {
            let value = checker.int(NEXT) + ahead;
            let lowest = setter.int(&format!("SELECT seg_setval('s', {value})"));
            assert!(lowest > value && checker.int(NEXT) >= lowest);
        }
    }));
}

#[test]
fn a_prepared_change_holds_from_its_commit_and_not_before() {
    let db = sequence("");
    let (mut drawer, mut changer) = (db.connect(), db.connect());
    assert_eq!(drawer.int(NEXT), 1);
    for (ending, expected) in [("ROLLBACK", [2, 3]), ("COMMIT", [4, 1_000_000])] {
        changer.run(
            "BEGIN; UPDATE increment_config SET start_value = 1000000; PREPARE TRANSACTION 'raise'",
        );
        let before = drawer.int(NEXT);
        db.run(&format!("{ending} PREPARED 'raise'"));
        assert_eq!([before, drawer.int(NEXT)], expected);
    }
}

#[test]
fn an_old_snapshot_finds_a_new_sequence_and_never_an_old_mark() {
    let db = sequence(STEP_10);
    let (mut old, mut other) = (db.connect(), db.connect());
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    let mut drawn = other.draw(100);
    other.change("cache = 7");
    other.run("SELECT seg_create('new')");
    drawn.extend([old.draw(100), other.draw(100)].concat());
    assert_rising(&drawn);
    assert_eq!(old.int("SELECT seg_nextval('new')"), 1);
}

#[test]
fn a_transaction_that_has_not_heard_of_a_change_repeats_nothing() {
    let db = sequence(STEP_10);
    let (mut stale, mut other) = (db.connect(), db.connect());
    stale.run("BEGIN");
    let (mut early, mut late) = (stale.draw(1), Vec::new());
    for _ in 0..5 {
        other.change("cache = cache + 1");
        late.extend(other.draw(15));
        early.extend(stale.draw(15));
    }
    assert_rising(&early);
    assert_distinct([early, late].concat());
}

#[test]
fn two_sequences_can_trade_names() {
    let db = sequence("");
    let mut conn = db.connect();
    conn.run("DROP TABLE t; SELECT seg_create('high', start => 500000)");
    conn.run("SELECT seg_nextval('s'), seg_nextval('high')");
    db.run(
        "UPDATE increment_config SET table_name = 'low' WHERE table_name = 's';
         UPDATE increment_config SET table_name = 's' WHERE table_name = 'high'",
    );
    assert!(conn.int(NEXT) > 500_000);
    assert!((2..500_000).contains(&conn.int("SELECT seg_nextval('low')")));
}

#[test]
fn rewriting_the_table_repeats_nothing() {
    let db = sequence(STEP_10);
    let mut conn = db.connect();
    assert_distinct(Load::steady(&db, |load| {
        for command in [
            "VACUUM FULL increment_config",
            "REINDEX TABLE increment_config",
            "REINDEX TABLE CONCURRENTLY increment_config",
            "CLUSTER increment_config USING increment_config_pkey",
            "ALTER TABLE increment_config ADD COLUMN note text DEFAULT random()",
            "ALTER TABLE increment_config DROP COLUMN note",
            "VACUUM FREEZE increment_config",
        ] {
            conn.run(command);
            load.progress();
        }
    }));
}

#[test]
fn concurrent_creation_of_one_name_makes_one_sequence() {
    let db = sequence("");
    let drawn = db.in_parallel(6, |conn| {
        Vec::from_iter((0..10).map(|n| {
            conn.run(&format!(
                "SELECT seg_create('race{n}', if_not_exists => true)"
            ));
            (n, conn.int(&format!("SELECT seg_nextval('race{n}')")))
        }))
    });
    assert_distinct(drawn.concat());
}

#[test]
fn a_lower_mark_and_the_loss_of_a_row_in_use_are_refused_and_cost_nothing() {
    let db = sequence("");
    let (mut drawer, mut changer) = (db.connect(), db.connect());
    assert_eq!(drawer.int(NEXT), 1);
    changer
        .fails("UPDATE increment_config SET start_value = 1", "55000")
        .hint_has("seg_setval");
    changer.fails("DELETE FROM increment_config", "55000");
    changer.fails("TRUNCATE increment_config", "55000");
    assert_eq!(drawer.int(NEXT), 2);
}

#[test]
fn setval_moves_within_the_values_in_memory_and_outlasts_a_rollback() {
    let db = sequence("");
    let (mut drawer, mut setter) = (db.connect(), db.connect());
    assert_eq!(drawer.int(NEXT), 1);
    assert_eq!(setter.int("BEGIN; SELECT seg_setval('s', 500)"), 501);
    assert_eq!(drawer.int(NEXT), 501);
    setter.run("ROLLBACK");
    assert_eq!(drawer.int(NEXT), 502);
}

#[test]
fn the_id_column_of_the_table_may_change_its_type() {
    for kind in ["bigint", "smallint"] {
        let db = sequence(STEP_10);
        let mut conn = db.connect();
        let mut drawn = conn.draw(5);
        conn.run(&format!(
            "BEGIN; ALTER TABLE increment_config ALTER id TYPE {kind}"
        ));
        drawn.extend(conn.draw(25));
        conn.run("COMMIT");
        assert_rising(&[drawn, db.connect().draw(25)].concat());
    }
}
