//! Lending while others work.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;

use rand::{Rng, SeedableRng, rngs::StdRng};
use segseq_tests::{Conn, assert_distinct};

use crate::edition::{BLOCK, Edition, create_tables, lend_at};

const TABLES: usize = 12;
const LAST_BLOCK: i64 = 3;

/// Inserts into two tables a transaction, in any order, until it meets the last block.
fn write(conn: &mut Conn, seed: u32) -> Vec<(usize, i64)> {
    let mut random = StdRng::seed_from_u64(seed.into());
    let mut given = Vec::new();
    while given.last().is_none_or(|(_, id)| id / BLOCK < LAST_BLOCK) {
        conn.run("BEGIN");
        for table in [0; 2].map(|_| random.random_range(1..=TABLES)) {
            let insert = format!("INSERT INTO t{table} DEFAULT VALUES RETURNING id");
            given.push((table, conn.int(&insert)));
        }
        conn.run("COMMIT");
    }
    given
}

fn lend_or_stop_the_writers(conn: &mut Conn, first_value: i64) {
    if let Err(error) = conn.try_run(&lend_at(first_value)) {
        conn.run("DROP TABLE t1");
        panic!("{error}");
    }
}

#[test]
fn no_writer_fails_or_goes_on_with_cached_values_of_the_old_block() {
    let db = Edition::Plain.database();
    create_tables(&db, TABLES);
    db.run("ALTER SEQUENCE t1_id_seq CACHE 1000000");
    let seeds = AtomicU32::new(0);
    let given = thread::scope(|scope| {
        scope.spawn(|| {
            let mut conn = db.connect();
            for block in 0..LAST_BLOCK {
                conn.wait_until(&format!("SELECT max(id) / {BLOCK} = {block} FROM t1"));
                lend_or_stop_the_writers(&mut conn, (block + 1) * BLOCK);
            }
        });
        db.in_parallel(3, |conn| write(conn, seeds.fetch_add(1, Relaxed)))
    });
    for ids in &given {
        assert!(ids.is_sorted_by_key(|(_, id)| id / BLOCK));
    }
    assert_distinct(given.concat());
}

#[test]
fn it_gets_through_when_every_transaction_ends_with_the_first_table() {
    let db = Edition::Plain.database();
    create_tables(&db, 50);
    let writers = AtomicU32::new(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut conn = db.connect();
            conn.wait_until("SELECT count(*) > 10 FROM t1");
            lend_or_stop_the_writers(&mut conn, BLOCK);
        });
        db.in_parallel(4, |conn| {
            let inserts = format!(
                "WITH own AS (INSERT INTO t{} DEFAULT VALUES RETURNING pg_sleep(0.01))
                 INSERT INTO t1 SELECT FROM own RETURNING id",
                50 - writers.fetch_add(1, Relaxed) % 2
            );
            while conn.int(&inserts) < BLOCK {}
        });
    });
}

#[test]
fn a_long_transaction_makes_it_give_up_without_a_change() {
    let db = Edition::Plain.database();
    create_tables(&db, 2);
    let (mut writer, mut conn) = (db.connect(), db.connect());
    writer.run("BEGIN; INSERT INTO t2 DEFAULT VALUES");
    conn.run("SET lock_timeout = '100ms'");
    conn.fails(&lend_at(BLOCK), "55P03")
        .message_has("t2_id_seq");
    assert_eq!(conn.int("SELECT nextval('t1_id_seq')"), 1);
    conn.fails("SELECT segseq.seg_lend('public')", "55000");
}

#[test]
fn a_second_call_waits_for_the_first_and_sees_its_block() {
    let db = Edition::Plain.database();
    let (mut first, mut second) = (db.connect(), db.connect());
    first.run(&format!("BEGIN; {}", lend_at(BLOCK)));
    thread::scope(|scope| {
        scope.spawn(|| second.fails(&lend_at(BLOCK), "22023"));
        first.wait_until(
            "SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted)",
        );
        first.run("COMMIT");
    });
}
