//! A sequence is usable in the transaction that creates it.

use super::{int, ints, run};
use crate::catalog::Config;
use crate::refill::private;
use crate::shmem::Shared;
use pgrx::pg_test;

#[pg_test]
fn a_new_sequence_counts_through_many_refills() {
    run("SELECT seg_create('s', start => 100, step => 2, max_offset => 2)");
    let values = ints("SELECT seg_nextval('s') FROM generate_series(1, 50)");
    assert_eq!(values, Vec::from_iter(100..150));
    assert_eq!(int("SELECT seg_currval('s')"), 149);
    assert!(int("SELECT start_value FROM increment_config") > 149);
}

#[pg_test]
fn uncommitted_ranges_stay_out_of_shared_memory() {
    run("SELECT seg_create('s')");
    assert_eq!(int("SELECT seg_nextval('s')"), 1);
    let config = Config::get().unwrap();
    let key = config.key(&config.rows()[0]);
    assert!(private::find(key).is_some());
    assert!(Shared::get().unwrap().find_pool(key).is_none());
}

#[pg_test]
fn a_rolled_back_subtransaction_leaves_its_values_used() {
    run("SELECT seg_create('s', step => 2, max_offset => 2)");
    run("DO $$BEGIN
             PERFORM seg_nextval('s') FROM generate_series(1, 5);
             RAISE division_by_zero;
         EXCEPTION WHEN division_by_zero THEN
         END$$");
    assert!(int("SELECT seg_nextval('s')") > 5);
}

#[pg_test]
fn a_mark_raised_by_hand_holds_for_the_next_draw() {
    run("SELECT seg_create('s')");
    assert_eq!(int("SELECT seg_nextval('s')"), 1);
    run("UPDATE increment_config SET start_value = 1000000");
    assert_eq!(int("SELECT seg_nextval('s')"), 1_000_000);
}

#[pg_test]
fn routable_values_carry_their_shard() {
    run("SELECT seg_create('s', shards => 23, routable => true, step => 3)");
    let values = ints("SELECT seg_nextval('s', n % 23) FROM generate_series(0, 99) n");
    assert!(
        values
            .iter()
            .map(|value| value % 23)
            .eq((0..100).map(|n| n % 23))
    );
    assert!(values.is_sorted_by(|earlier, later| earlier < later));
}

#[pg_test]
fn one_call_follows_a_name_that_changes() {
    run("SELECT seg_create('a', start => 10), seg_create('b', start => 500)");
    let values = ints("SELECT seg_nextval(name) FROM unnest('{a,b,b,a}'::text[]) name");
    assert_eq!(values, [10, 500, 501, 11]);
}
