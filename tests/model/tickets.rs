//! When to believe a ticket server.

use proptest::prelude::*;

use crate::model::grant::{Demand, Grant, Values};
use crate::model::range::{Range, Stripe};
use crate::model::rules::HIGHEST_VALUE;
use crate::model::ticket::{Answer, Ask, Nonsense, clash};
use crate::support::{seeded, stripe, striped_row, value, values};

fn answer(stripe: Stripe, range: Range) -> Answer {
    Answer {
        first_value: None,
        stripe,
        range: Some(range),
        table_total: 0,
        mark: 0,
        max_value: HIGHEST_VALUE,
    }
}

fn any_number() -> impl Strategy<Value = i64> {
    prop_oneof![6 => -1..9i64, 2 => value(), 1 => Just(i64::MIN), 1 => Just(i64::MAX)]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_honest_answer_is_believed(
        stripe in stripe(), mark in value(), floor in value(), count in 1..99_999i64, extra in 0..99i64,
    ) {
        let row = striped_row(stripe, mark, HIGHEST_VALUE);
        let demand = Demand { floor, step: count, extra, tick: None };
        if let Values::Counted(range) = Grant::counted(&row, &demand, Some(stripe.node)).unwrap().values {
            let ask = Ask { count, extra, floor, ..Ask::default() };
            prop_assert_eq!(answer(stripe, range).check(&ask, row.settings.width()), Ok(()));
        }
    }

    #[test]
    fn whatever_is_believed_lies_on_the_servers_stripe_above_the_floor(
        (node, nodes) in prop_oneof![4 => Just((1, 2)), 1 => (any_number(), any_number())],
        first in any_number(), increment in any_number(), count in any_number(), floor in 0..4i64,
    ) {
        let range = Range { first, increment, count };
        let ask = Ask { count: 6, floor, ..Ask::default() };
        if answer(Stripe { width: 1, node, nodes }, range).check(&ask, 1).is_ok() {
            prop_assert!((1..=6).contains(&count) && increment > 0);
            for value in values(range) {
                prop_assert!((floor..=HIGHEST_VALUE).contains(&value) && value % nodes == node % nodes);
            }
        }
    }
}

#[test]
fn servers_clash_unless_they_split_one_total() {
    let stripes = || {
        (1..5).flat_map(|nodes| {
            (1..=nodes).map(move |node| Stripe {
                width: 3,
                node,
                nodes,
            })
        })
    };
    for (a, b) in stripes().flat_map(|a| stripes().map(move |b| (a, b))) {
        let theirs = values(b.slots(0, 500));
        let overlap = values(a.slots(0, 500))
            .iter()
            .any(|value| theirs.contains(value));
        assert_eq!(
            clash(a, b).is_some(),
            overlap || a.nodes != b.nodes,
            "{a:?} and {b:?}"
        );
    }
}

#[test]
fn a_server_with_other_shards_is_not_believed() {
    let answer = answer(
        Stripe {
            width: 4,
            node: 1,
            nodes: 1,
        },
        Range {
            first: 4,
            increment: 4,
            count: 1,
        },
    );
    let ask = Ask {
        count: 1,
        ..Ask::default()
    };
    assert_eq!(answer.check(&ask, 1), Err(Nonsense::Width));
}
