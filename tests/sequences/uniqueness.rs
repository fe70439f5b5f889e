//! No value is handed out twice, whatever transactions and connections do.

use segseq_tests::{Cluster, CommandExt, assert_distinct};

use crate::support::*;

#[test]
fn rollback_never_reissues_a_value() {
    let db = sequence(STEP_10);
    let mut conn = db.connect();
    conn.run("BEGIN");
    let rolled_back = conn.draw(25);
    conn.run("ROLLBACK");
    assert_rising(&[rolled_back, conn.draw(25), db.connect().draw(25)].concat());
}

#[test]
fn a_failed_statement_never_reissues_what_it_showed() {
    let db = sequence("");
    let mut conn = db.connect();
    let error = conn.fails(
        "DO $$ BEGIN RAISE '%', max(seg_nextval('s')) FROM generate_series(1, 5000); END $$",
        "P0001",
    );
    let shown = error.message.parse().unwrap();
    assert_rising(&[shown, db.connect().int(NEXT), conn.int(NEXT)]);
}

#[test]
fn many_connections_share_a_step_of_one() {
    let db = sequence("step => 1, max_offset => 0");
    let drawn = db.in_parallel(32, |conn| Vec::from_iter((0..15).map(|_| conn.int(NEXT))));
    drawn.iter().for_each(|values| assert_rising(values));
    let mut all = drawn.concat();
    all.sort();
    assert_eq!(all, Vec::from_iter(1..=32 * 15));
}

#[test]
fn shards_never_collide_and_routable_ids_carry_theirs() {
    let db = sequence("shards => 23, routable => true, step => 100");
    let drawn = db.in_parallel(4, |conn| {
        conn.ints("SELECT seg_nextval('s', n % 23) FROM generate_series(0, 9999) n")
    });
    for values in &drawn {
        assert_rising(values);
        assert!((0..).zip(values).all(|(n, id)| id % 23 == n % 23));
    }
    assert_distinct(drawn.concat());
}

#[test]
fn prepared_transactions_never_reissue_a_value() {
    let db = sequence(STEP_10);
    let (mut conn, mut other) = (db.connect(), db.connect());
    let mut drawn = Vec::new();
    for ending in ["COMMIT", "ROLLBACK"] {
        conn.run("BEGIN");
        drawn.extend(conn.draw(45));
        conn.run("PREPARE TRANSACTION 'drew'");
        drawn.extend([other.draw(45), conn.draw(45)].concat());
        other.run(&format!("{ending} PREPARED 'drew'"));
        drawn.extend(other.draw(45));
    }
    assert_rising(&drawn);
}

#[test]
fn reservations_and_ranges_taken_by_hand_are_never_drawn() {
    let db = sequence("step => 50, max_offset => 200");
    let mut conn = db.connect();
    let mut taken = Vec::new();
    let drawn = Load::steady(&db, |load| {
        for count in [1, 7, 49, 50, 51, 199, 1000].repeat(3) {
            taken.extend(conn.ints(&format!(
                "SELECT generate_series(first_value, last_value, increment) FROM seg_reserve('s', {count})"
            )));
            conn.run("BEGIN");
            let start = conn.int("SELECT start_value FROM increment_config FOR UPDATE");
            conn.change("start_value = start_value + offset_value");
            conn.run("COMMIT");
            taken.extend(start..start + 50);
            load.progress();
        }
    });
    assert_eq!(taken.len(), 3 * (1357 + 7 * 50));
    assert_distinct([drawn, taken].concat());
}

#[test]
fn the_last_values_go_to_one_caller_each_and_then_none_for_ever() {
    let db = sequence("start => 2147483600, max_value => 2147483647");
    let mut drawn = db
        .in_parallel(8, |conn| {
            let mut values = Vec::new();
            loop {
                match conn.try_int(NEXT) {
                    Ok(value) => values.push(value),
                    Err(error) => {
                        error.assert_code("2200H").message_has("\"s\"");
                        return values;
                    }
                }
            }
        })
        .concat();
    drawn.sort();
    assert_eq!(drawn, Vec::from_iter(2_147_483_600..=2_147_483_647));
    db.connect().fails(NEXT, "2200H");
}

#[test]
fn a_restored_dump_goes_on_above_its_rows() {
    let db = sequence("");
    db.run("INSERT INTO t (n) SELECT generate_series(1, 100)");
    let copy = Cluster::shared().empty_database("");
    let file = Cluster::shared().dir().join(format!("{}.dump", db.name()));
    db.tool("pg_dump").arg("-Fc").arg("-f").arg(&file).run();
    copy.tool("pg_restore")
        .args(["--exit-on-error", "-d", copy.name()])
        .arg(&file)
        .run();
    assert!(
        copy.connect()
            .int("INSERT INTO t DEFAULT VALUES RETURNING id")
            > 100
    );
}

#[test]
fn a_bulk_draw_stops_at_the_top_of_bigint() {
    let first = i64::MAX - 3000;
    let db = sequence(&format!("start => {first}"));
    let mut conn = db.connect();
    let reserved =
        conn.ints("SELECT generate_series(first_value, last_value) FROM seg_reserve('s', 2900)");
    assert_eq!(
        [reserved, conn.draw(100)].concat(),
        Vec::from_iter(first..i64::MAX)
    );
    conn.fails(NEXT, "2200H");
    conn.change("cache = 5");
    db.connect().fails(NEXT, "2200H");
}
