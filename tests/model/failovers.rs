//! A row that is read or changed after failovers lands above all that they can have lost.

use proptest::prelude::*;

use crate::model::failover::skip_with_change;
use crate::model::grant::{Demand, Grant, Values};
use crate::model::row::Row;
use crate::model::rules::HIGHEST_VALUE;
use crate::model::timeline::Timeline;
use crate::support::*;

fn timeline(number: i64) -> Timeline {
    Timeline { system: 7, number }
}

fn with_skip(mut row: Row, skip: Option<i64>) -> Row {
    row.settings.failover_skip = skip;
    row
}

/// The first of `count` values that a row grants, and its mark afterwards.
fn take(row: &Row, node: i64, count: i64) -> (i64, i64) {
    let demand = Demand {
        step: count,
        ..Demand::default()
    };
    let grant = Grant::counted(row, &demand, Some(node)).unwrap();
    let Values::Counted(range) = grant.values else {
        panic!("{grant:?}")
    };
    (range.first, grant.mark)
}

proptest! {
    #![proptest_config(seeded())]

    /// The standby gets none of the writes, on any of the timelines.
    #[test]
    fn no_timeline_grants_what_an_earlier_one_has(
        stripe in stripe(),
        mark in 0..1_000_000i64,
        skip in 1..1000i64,
        losses in prop::collection::vec(1..1000i64, 2..6),
    ) {
        let stored = with_skip(striped_row(stripe, mark, HIGHEST_VALUE), Some(skip)).written_on(timeline(1));
        let mut granted_below = mark;
        for (number, lost) in (1..).zip(losses) {
            let row = stored.clone().after_skip(timeline(number));
            prop_assert_eq!(row.clone().after_skip(timeline(number)).mark, row.mark);
            let (first, end) = take(&row, stripe.node, lost.min(skip));
            prop_assert!(first >= granted_below);
            granted_below = end;
        }
    }

    #[test]
    fn a_change_makes_the_skip_or_leaves_it_due(
        stripe in stripe(),
        (mark, max_value) in (value(), value()),
        (skip, new_skip) in (value(), prop::option::of(value())),
        number in 1..4i64,
    ) {
        let now = timeline(number);
        let stored = with_skip(striped_row(stripe, mark, max_value), Some(skip)).written_on(timeline(1));
        let changed = with_skip(stored.clone(), new_skip);
        let least = [&stored, &changed].map(|row| row.clone().after_skip(now).mark);
        let next = skip_with_change(&stored, changed, now).after_skip(now).mark;
        prop_assert!(next >= least[1]);
        prop_assert!(next >= least[0] || least[0] > max_value);
    }
}
