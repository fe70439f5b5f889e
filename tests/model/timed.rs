//! The pool of a time-based sequence, under good clocks and bad.

use proptest::prelude::*;

use crate::machine::{Action, Machine, actions};
use crate::model::Clock;
use crate::model::layout::{Kind, Layout};
use crate::model::rules::HIGHEST_VALUE;
use crate::model::timed::Upkeep;
use crate::support::{NOW_MS, layout, plain_row, seeded, spec, twitter_spec};

fn twitter() -> (Layout, Machine) {
    let layout = Layout::new(&twitter_spec()).unwrap();
    (layout, Machine::new(plain_row(), Some(layout), 5))
}

/// How far an ID's time is ahead of the wall clock.
fn lead_ms(layout: &Layout, id: i64, machine: &Machine) -> i64 {
    layout.time_of(layout.time.of(id)) - machine.clock.wall_ms()
}

#[test]
fn draws_two_seconds_apart_find_the_fence_ahead_and_its_upkeep_ends_with_them() {
    let (_, mut machine) = twitter();
    let idle = |machine: &mut Machine, ms: i64| {
        let before = machine.pool.stats.refills;
        for _ in 0..ms / 100 {
            machine.clock.pass(100);
            if machine.pool.keep_fence(&machine.clock) == Upkeep::Due {
                machine.refill();
            }
        }
        machine.pool.stats.refills - before
    };
    machine.draw(0, 1).unwrap();
    assert_eq!(idle(&mut machine, 2000), 0);
    machine.draw(0, 1).unwrap();
    for _ in 0..10 {
        assert!((4..=6).contains(&idle(&mut machine, 2000)));
        let refills = machine.pool.stats.refills;
        machine.draw(0, 1).unwrap();
        assert_eq!(machine.pool.stats.refills, refills);
    }
    idle(&mut machine, 5000);
    assert_eq!(idle(&mut machine, 60_000), 0);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_clock_and_no_order_of_events_repeats_or_lowers_an_id(
        layout in layout(), node in 0..8i64, actions in actions(),
        max_value in prop_oneof![Just(HIGHEST_VALUE), 0..1i64 << 24],
    ) {
        let mut row = plain_row();
        row.settings.max_value = max_value;
        let mut machine = Machine::new(row, Some(layout), node & layout.node.max());
        actions.iter().for_each(|action| machine.act(action));
        machine.refill();
        if machine.draw(0, 1).is_none() {
            let now = layout.tick_at(machine.clock.wall_ms());
            let next_tick = layout.tick_from(machine.row.mark).max(now);
            prop_assert!(next_tick >= layout.tick_limit(max_value));
        }
    }

    #[test]
    fn ids_follow_a_healthy_clock_across_idling_and_restarts(
        turns in prop::collection::vec((0..3000i64, prop::bool::weighted(0.1)), 1..60),
    ) {
        let (layout, mut machine) = twitter();
        for (pause, restart) in turns {
            machine.clock.pass(pause);
            if restart {
                machine.reset();
            }
            let id = machine.draw(0, 1).unwrap();
            prop_assert!((0..=2).contains(&lead_ms(&layout, id, &machine)));
        }
    }

    #[test]
    fn a_clock_set_back_stalls_no_draw_for_long(back in 1..7_200_000i64, restart: bool) {
        let (_, mut machine) = twitter();
        machine.draw(0, 1).unwrap();
        machine.clock.jump(-back);
        if restart {
            machine.reset();
        }
        for _ in 0..20 {
            machine.draw(0, 1).unwrap();
        }
        prop_assert!(machine.clock.steady_ms() <= 1002);
    }
}

#[test]
fn a_burst_borrows_a_second_and_then_slows_to_the_layouts_rate() {
    let fields = [(Kind::Time, 41), (Kind::Counter, 2)];
    let layout = Layout::new(&spec(0, 1, &fields)).unwrap();
    let mut machine = Machine::new(plain_row(), Some(layout), 0);
    for _ in 0..4 * 3000 {
        let id = machine.draw(0, 3).unwrap();
        assert!(lead_ms(&layout, id, &machine) <= 1000);
    }
    assert!((1990..=2010).contains(&machine.clock.steady_ms()));
}

#[test]
fn slow_draws_spread_the_low_bits_evenly() {
    let (_, mut machine) = twitter();
    let mut counts = [0; 4];
    for _ in 0..400 {
        machine.clock.pass(4);
        counts[(machine.draw(0, 1).unwrap() % 4) as usize] += 1;
    }
    assert_eq!(counts, [100; 4]);
}

#[test]
fn a_cursor_at_the_top_of_bigint_does_not_wrap() {
    let fields = [(Kind::Time, 60), (Kind::Counter, 4)];
    let layout = Layout::new(&spec(NOW_MS, 1, &fields)).unwrap();
    let mut machine = Machine::new(plain_row(), Some(layout), 0);
    machine.draw(0, 1).unwrap();
    machine.advance(i64::MAX);
    machine.act(&Action::Reserve(16));
    assert_eq!(machine.draw(0, 1), None);
}
