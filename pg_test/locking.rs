//! Locks on tables and rows.

use super::{int, oid, run};
use crate::pg::locks::{self, Running};
use crate::pg::table::Table;
use crate::pg::{Oid, session};
use pgrx::pg_test;

fn locks_on(table: Oid) -> i64 {
    int(&format!(
        "SELECT count(*) FROM pg_locks WHERE relation = {} AND pid = pg_backend_pid()",
        table.to_u32()
    ))
}

#[pg_test]
fn a_writers_lock_is_told_from_one_that_bars_writers() {
    let table = oid("'increment_config'::regclass");
    assert!(locks::try_lock_for_writing(table) && !locks::bars_writers(table));
    run("LOCK increment_config IN SHARE MODE");
    assert!(locks::bars_writers(table));
}

#[pg_test]
fn reading_and_waiting_keep_no_lock() {
    let table = oid("'increment_config'::regclass");
    let open = Table::open(table).unwrap();
    assert_eq!(locks_on(table), 1);
    drop(open);
    locks::wait_for_table(table);
    assert_eq!(locks_on(table), 0);
}

#[pg_test]
fn a_row_lock_counts_only_if_it_bars_an_update() {
    run("CREATE TABLE t AS SELECT 1 AS id");
    let table = oid("'t'::regclass");
    let lockers = || {
        Table::open(table)
            .unwrap()
            .all(|row| row.lockers())
            .remove(0)
    };
    assert!(lockers().is_empty());
    run("SELECT FROM t FOR KEY SHARE");
    assert!(lockers().is_empty());
    // A second locker, here a subtransaction, turns the row's lock into a multixact.
    run("DO $$BEGIN PERFORM FROM t FOR SHARE; EXCEPTION WHEN OTHERS THEN RAISE; END$$");
    let [locker] = lockers()[..] else {
        panic!("the lockers are {:?}", lockers())
    };
    let running = Running::new(locker).unwrap();
    assert!(running.is_own());
    assert_eq!(running.pid(), Some(session::pid()));
}
