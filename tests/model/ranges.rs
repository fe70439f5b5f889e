//! Ranges, stripes and the counted supply, each beside a plain list of values.

use proptest::prelude::*;

use crate::model::counted::Counted;
use crate::model::range::{Range, Stripe};
use crate::model::rules::HIGHEST_VALUE;
use crate::support::{range, seeded, stripe, value, values};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn splitting_loses_nothing_and_joining_undoes_it(whole in range(), count in 1..50i64) {
        let mut rest = whole;
        let mut front = rest.split_off_front(count);
        prop_assert_eq!(front.count, count.min(whole.count));
        prop_assert_eq!([values(front), values(rest)].concat(), values(whole));
        prop_assert!(front.join(rest));
        prop_assert_eq!(front, whole);
    }

    #[test]
    fn joining_invents_no_value(low in range(), gap in 0..3i64, increment in 1..50i64) {
        let high = Range { first: low.end().saturating_add(gap), increment, count: 2 };
        if high.end() > HIGHEST_VALUE {
            return Ok(());
        }
        let mut joined = low;
        if joined.join(high) {
            prop_assert_eq!(values(joined), [values(low), values(high)].concat());
        } else {
            prop_assert_eq!(joined, low);
        }
    }

    #[test]
    fn skipping_keeps_exactly_the_values_from_the_floor(whole in range(), ahead in -5..2000i64) {
        let floor = whole.first.saturating_add(ahead);
        let mut rest = whole;
        rest.skip_to(floor);
        let mut expected = values(whole);
        expected.retain(|&value| value >= floor);
        prop_assert_eq!(values(rest), expected);
    }

    #[test]
    fn a_stripe_has_every_slot_of_its_node_that_fits(
        stripe in stripe(), floor in value(), room in -3..200i64,
    ) {
        let max_value = floor.saturating_add(room).clamp(0, HIGHEST_VALUE);
        let Stripe { width, node, nodes } = stripe;
        let expected: Vec<_> = (floor..=max_value)
            .filter(|first| first % width == 0 && first / width % nodes == node % nodes)
            .filter(|first| max_value - first >= width - 1)
            .collect();
        prop_assert_eq!(values(stripe.slots(floor, max_value)), expected);
    }

    #[test]
    fn a_counted_supply_hands_out_only_what_it_was_given_and_in_order(
        rounds in prop::collection::vec((0..3i64, 1..3i64, 0..9i64, 1..5i64, 0..6i64), 1..30),
    ) {
        let (mut supply, mut given, mut end) = (Counted::default(), Vec::new(), 0);
        for (gap, increment, count, least, more) in rounds {
            let range = Range { first: end + gap, increment, count };
            end = range.end();
            given.extend(values(range));
            supply.add(range);
            prop_assert!(supply.held() >= count);
            let Some(taken) = supply.take(least, least + more) else {
                prop_assert!(supply.tail() < least);
                continue;
            };
            prop_assert!((least..=least + more).contains(&taken.count));
            prop_assert!(values(taken).iter().all(|value| given.contains(value)));
            given.retain(|&value| value > taken.last());
        }
    }
}

#[test]
fn two_nodes_draw_odd_and_even_values() {
    let first_three = |node| {
        values(
            Stripe {
                width: 1,
                node,
                nodes: 2,
            }
            .slots(1, 6),
        )
    };
    assert_eq!(first_three(1), [1, 3, 5]);
    assert_eq!(first_three(2), [2, 4, 6]);
}

#[test]
fn the_whole_of_bigint_is_one_range() {
    let all = Stripe {
        width: 1,
        node: 1,
        nodes: 1,
    }
    .slots(0, HIGHEST_VALUE);
    assert_eq!(
        (all.count, all.last(), all.end()),
        (i64::MAX, HIGHEST_VALUE, i64::MAX)
    );
}
