//! Which layouts are valid, and where their fields and ticks lie.

use proptest::prelude::*;

use crate::model::layout::Kind::{Counter, Node, Shard, Time};
use crate::model::layout::{BadLayout, Layout};
use crate::support::{layout, seeded, spec, twitter_spec, value};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_fields_of_a_valid_layout_tile_its_bits(
        time in -1..66, rest in prop::collection::vec((0..4usize, -1..34), 0..4),
    ) {
        let mut fields = vec![(Time, time)];
        fields.extend(rest.iter().map(|&(kind, bits)| ([Counter, Node, Shard, Time][kind], bits)));
        if let Ok(layout) = Layout::new(&spec(0, 1, &fields)) {
            let mut covered = 0u128;
            for field in [layout.time, layout.node, layout.shard, layout.counter] {
                let mask = u128::try_from(field.max()).unwrap() << field.shift;
                prop_assert_eq!(covered & mask, 0);
                covered |= mask;
            }
            let width: i32 = fields.iter().map(|(_, bits)| bits).sum();
            prop_assert!(width <= 64 && covered == (1 << width) - 1);
        }
    }

    #[test]
    fn an_instant_lies_within_its_tick(layout in layout(), unix_ms in -1i64 << 50..1 << 50) {
        let tick = layout.tick_at(unix_ms);
        prop_assert!((layout.time_of(tick)..layout.time_of(tick + 1)).contains(&unix_ms));
    }

    #[test]
    fn usable_ticks_lie_wholly_within_the_floor_and_the_limit(layout in layout(), id in value()) {
        let from = layout.tick_from(id);
        prop_assert!(layout.lowest_id(from) >= id.max(1) && layout.lowest_id(from - 1) < id.max(1));
        let limit = layout.tick_limit(id);
        prop_assert!(layout.lowest_id(limit) - 1 <= id && limit - 1 <= layout.time.max());
    }
}

#[test]
fn a_stored_layout_reads_a_published_id() {
    let layout = Layout::parse(&serde_json::to_vec(&twitter_spec()).unwrap()).unwrap();
    let id = 1_541_815_603_606_036_480;
    assert_eq!(layout.time_of(layout.time.of(id)), 1_656_432_460_105);
    assert_eq!(
        (
            layout.node.of(id),
            layout.shard.of(id),
            layout.counter.of(id)
        ),
        (378, 0, 0)
    );
}

#[test]
fn a_bad_layout_is_refused_with_its_reason() {
    let good = [(Time, 41), (Counter, 12)];
    for (spec, reason) in [
        (spec(0, 0, &good), BadLayout::Tick(0)),
        (spec(0, 1001, &good), BadLayout::Tick(1001)),
        (spec(-1, 1, &good), BadLayout::Epoch),
        (spec(i64::MAX, 1, &good), BadLayout::Epoch),
        (spec(0, 1, &[]), BadLayout::TimeNotFirst),
        (
            spec(0, 1, &[(Counter, 12), (Time, 41)]),
            BadLayout::TimeNotFirst,
        ),
        (spec(0, 1, &[(Time, 41), (Node, 10)]), BadLayout::NoCounter),
        (
            spec(0, 1, &[(Time, 41), (Counter, 4), (Counter, 4)]),
            BadLayout::RepeatedField,
        ),
        (
            spec(0, 1, &[(Time, 41), (Counter, 0)]),
            BadLayout::FieldWidth(0),
        ),
        (
            spec(0, 1, &[(Time, 41), (Counter, 24)]),
            BadLayout::TooWide(65),
        ),
    ] {
        assert_eq!(Layout::new(&spec), Err(reason));
    }
    assert!(matches!(Layout::parse(b"{"), Err(BadLayout::Unreadable(_))));
}
