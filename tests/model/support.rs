//! The seed, a clock to set by hand, and generators that favour edges.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::model::Clock;
use crate::model::layout::{FieldSpec, Kind, Layout, Spec};
use crate::model::range::{Range, Stripe};
use crate::model::row::{Row, Settings};
use crate::model::rules::HIGHEST_VALUE;
use crate::model::text::Text;

/// An instant in 2024.
pub const NOW_MS: i64 = 1_720_000_000_000;

pub fn seeded() -> ProptestConfig {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().expect("SEED is a number"));
    let mut config = ProptestConfig {
        rng_seed: RngSeed::Fixed(seed),
        ..Default::default()
    };
    config.failure_persistence = None;
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 1000;
    }
    config
}

pub struct SetClock {
    wall: Cell<i64>,
    steady: Cell<i64>,
}

impl Default for SetClock {
    fn default() -> Self {
        Self {
            wall: Cell::new(NOW_MS),
            steady: Cell::new(0),
        }
    }
}

impl SetClock {
    pub fn pass(&self, ms: i64) {
        self.jump(ms);
        self.steady.set(self.steady.get() + ms);
    }

    /// Sets the wall clock, as an administrator or NTP would.
    pub fn jump(&self, ms: i64) {
        self.wall.set(self.wall.get() + ms);
    }
}

impl Clock for SetClock {
    fn wall_ms(&self) -> i64 {
        self.wall.get()
    }

    fn steady_ms(&self) -> i64 {
        self.steady.get()
    }
}

pub fn text(text: &str) -> Text {
    Text::from(text.as_bytes())
}

/// A row with the table's defaults.
pub fn plain_row() -> Row {
    let settings = Settings {
        name: text("s"),
        column_name: text("id"),
        offset_value: 10_000,
        max_value: HIGHEST_VALUE,
        max_offset: 1_000_000,
        cache: 1024,
        node_total: 1,
        ..Settings::default()
    };
    Row {
        id: Some(1),
        mark: 1,
        settings,
        ..Row::default()
    }
}

pub fn striped_row(stripe: Stripe, mark: i64, max_value: i64) -> Row {
    let mut row = Row {
        mark,
        ..plain_row()
    };
    row.settings.routable = stripe.width > 1;
    row.settings.table_total = stripe.width;
    row.settings.node_total = stripe.nodes;
    row.settings.max_value = max_value;
    row
}

pub fn values(range: Range) -> Vec<i64> {
    (0..range.count)
        .map(|i| range.first + i * range.increment)
        .collect()
}

/// Near 0, near the top of integer, near the top of bigint, or anywhere.
pub fn value() -> impl Strategy<Value = i64> {
    let near = |top: i64| top - 300..=top;
    prop_oneof![
        0..300i64,
        near(i32::MAX.into()),
        near(HIGHEST_VALUE),
        0..=HIGHEST_VALUE
    ]
}

pub fn stripe() -> impl Strategy<Value = Stripe> {
    let size = || prop_oneof![4 => Just(1i64), 4 => 2..8i64, 1 => Just(65_536)];
    (size(), size(), 0..65_536i64).prop_map(|(width, nodes, node)| Stripe {
        width,
        node: node % nodes + 1,
        nodes,
    })
}

/// A short range, which may end at the top of bigint.
pub fn range() -> impl Strategy<Value = Range> {
    (value(), 1..50i64, 1..40i64).prop_map(|(first, increment, count)| {
        let room = (HIGHEST_VALUE - first) / increment + 1;
        Range {
            first,
            increment,
            count: count.min(room),
        }
    })
}

pub fn spec(epoch_ms: i64, tick_ms: i64, fields: &[(Kind, i32)]) -> Spec {
    let fields = fields
        .iter()
        .map(|&(kind, bits)| FieldSpec { kind, bits })
        .collect();
    Spec {
        epoch_ms,
        tick_ms,
        fields,
    }
}

pub fn twitter_spec() -> Spec {
    spec(
        1_288_834_974_657,
        1,
        &[(Kind::Time, 41), (Kind::Node, 10), (Kind::Counter, 12)],
    )
}

/// A valid layout with a small counter. Its time bits may be about to run out, or reach the sign.
pub fn layout() -> impl Strategy<Value = Layout> {
    let low = (1..7, 0..4, 0..4).prop_map(|(counter, node, shard)| {
        vec![
            (Kind::Counter, counter),
            (Kind::Node, node),
            (Kind::Shard, shard),
        ]
    });
    let time_bits = prop_oneof![Just(13), Just(41), Just(62)];
    let tick_ms = prop_oneof![Just(1i64), Just(10), 1..=1000i64];
    (low.prop_shuffle(), time_bits, tick_ms, 0..8000i64).prop_map(
        |(mut fields, time, tick, age)| {
            fields.retain(|&(_, bits)| bits > 0);
            let room = 64 - fields.iter().map(|(_, bits)| bits).sum::<i32>();
            fields.insert(0, (Kind::Time, room.min(time)));
            Layout::new(&spec(NOW_MS - age * tick, tick, &fields)).unwrap()
        },
    )
}
