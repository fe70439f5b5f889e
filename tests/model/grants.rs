//! What a refill takes from a row, up to the top of bigint.

use proptest::prelude::*;

use crate::model::grant::{Demand, Grant, Unfit, Values};
use crate::model::layout::Layout;
use crate::model::row::Row;
use crate::model::rules::HIGHEST_VALUE;
use crate::support::*;

const ONE_STEP: Demand = Demand {
    floor: 0,
    step: 10_000,
    extra: 0,
    tick: None,
};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_range_lies_on_the_stripe_between_the_old_mark_and_the_new(
        stripe in stripe(), mark in value(), floor in value(), max_value in value(),
        step in 1..=i64::from(i32::MAX), extra in prop_oneof![Just(0), value()],
    ) {
        let row = striped_row(stripe, mark, max_value);
        let demand = Demand { floor, step, extra, tick: None };
        let grant = Grant::counted(&row, &demand, Some(stripe.node)).unwrap();
        let slots = stripe.slots(mark.max(floor), max_value);
        let Values::Counted(range) = grant.values else {
            prop_assert!(slots.is_empty());
            prop_assert_eq!(grant, Grant { mark: mark.max(floor), values: Values::Exhausted });
            return Ok(());
        };
        prop_assert_eq!((range.first, range.increment), (slots.first, slots.increment));
        prop_assert!(range.count > extra.min(slots.count - 1) && range.count - step <= extra);
        prop_assert_eq!(grant.mark, range.last() + stripe.width);
        prop_assert!(grant.mark - 1 <= max_value);
    }

    #[test]
    fn a_servers_range_is_trimmed_to_the_local_mark_and_limit(
        range in range(), mark_ahead in -9..300i64, limit_ahead in -9..2000i64,
    ) {
        let near = |ahead| range.first.saturating_add(ahead).clamp(0, HIGHEST_VALUE);
        let mut row = Row { mark: near(mark_ahead), ..plain_row() };
        row.settings.max_value = near(limit_ahead);
        let mut expected = values(range);
        expected.retain(|value| (row.mark..=row.settings.max_value).contains(value));
        let grant = Grant::of_range(&row, &ONE_STEP, range);
        prop_assert_eq!(grant.mark, expected.last().map_or(row.mark, |last| last + 1));
        match grant.values {
            Values::Counted(granted) => prop_assert_eq!(values(granted), expected),
            _ => prop_assert!(expected.is_empty()),
        }
    }
}

#[test]
fn the_last_values_are_all_granted_and_then_none() {
    for max_value in [i32::MAX.into(), HIGHEST_VALUE] {
        let mut row = Row {
            mark: max_value - 5,
            ..plain_row()
        };
        row.settings.max_value = max_value;
        let mut granted = Vec::new();
        for _ in 0..10 {
            let grant = Grant::counted(&row, &ONE_STEP, None).unwrap();
            row.mark = grant.mark;
            if let Values::Counted(range) = grant.values {
                granted.extend(values(range));
            }
        }
        assert_eq!(granted, Vec::from_iter(max_value - 5..=max_value));
        assert_eq!(row.mark, max_value + 1);
    }
}

#[test]
fn moving_the_mark_grants_nothing_and_never_lowers_it() {
    let row = Row {
        mark: 50,
        ..plain_row()
    };
    let to = |floor| {
        Grant::mark_only(
            &row,
            &Demand {
                floor,
                ..Demand::default()
            },
        )
    };
    assert_eq!(
        to(80),
        Grant {
            mark: 80,
            values: Values::Unwanted
        }
    );
    assert_eq!(to(20).mark, 50);
}

#[test]
fn a_striped_row_needs_a_node_id_within_its_total() {
    let mut row = plain_row();
    row.settings.node_total = 3;
    let on = |node| Grant::counted(&row, &ONE_STEP, node).err();
    assert_eq!(on(None), Some(Unfit::NodeUnset));
    for node in [0, 4] {
        assert_eq!(
            on(Some(node)),
            Some(Unfit::NodeOutOfRange {
                node,
                least: 1,
                most: 3
            })
        );
    }
    assert_eq!(on(Some(3)), None);
}

#[test]
fn a_layout_needs_a_node_id_that_fits_and_an_epoch_that_has_begun() {
    let layout = Layout::new(&twitter_spec()).unwrap();
    let on = |node, wall_ms| Grant::timed(&plain_row(), layout, &ONE_STEP, node, wall_ms).err();
    assert_eq!(on(None, NOW_MS), Some(Unfit::NodeUnset));
    let too_large = Unfit::NodeOutOfRange {
        node: 1024,
        least: 0,
        most: 1023,
    };
    assert_eq!(on(Some(1024), NOW_MS), Some(too_large));
    assert_eq!(
        on(Some(1023), layout.epoch_ms - 1),
        Some(Unfit::FutureEpoch)
    );
    assert_eq!(on(Some(1023), NOW_MS), None);
}
