//! The sizes of ranges and segments.

use proptest::prelude::*;

use crate::model::step::{adapt, cut, segment};
use crate::support::{seeded, value};

const INT_MAX: i64 = i32::MAX as i64;

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_step_stays_within_its_limits(
        least in 1..=INT_MAX, most in 0..=INT_MAX,
        pauses in prop::collection::vec(0..600_000i64, 1..40),
    ) {
        let mut step = least;
        for pause in pauses {
            step = adapt(step, pause, least, most);
            prop_assert!((least..=most.max(least)).contains(&step));
        }
    }

    #[test]
    fn a_step_is_cut_to_a_thousandth_of_what_is_left(step in 1..=INT_MAX, left in value()) {
        let cut = cut(step, left);
        prop_assert!((1..=step).contains(&cut));
        prop_assert!(cut == 1 || cut * 1000 <= left);
        prop_assert!(cut == step || (cut + 1) * 1000 > left);
    }

    #[test]
    fn a_segment_is_small_beside_what_was_drawn(drawn in value(), cache in 1..2000i64) {
        let size = segment(drawn, cache);
        prop_assert!((1..=cache).contains(&size));
        prop_assert!(size == 1 || size <= drawn / 8);
    }
}

#[test]
fn a_step_grows_while_busy_and_shrinks_when_idle() {
    let after = |pause_ms| adapt(400, pause_ms, 100, 1000);
    assert_eq!([after(5), after(60_000), after(3_600_000)], [800, 400, 200]);
}

#[test]
fn a_long_statement_reaches_the_full_cache() {
    assert_eq!([segment(3, 1024), segment(10_000, 1024)], [1, 1024]);
}
