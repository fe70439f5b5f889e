//! The pool of a counted sequence.

use proptest::prelude::*;

use crate::machine::{Action, Machine, actions};
use crate::model::pool::Failure;
use crate::model::rules::HIGHEST_VALUE;
use crate::support::{plain_row, seeded, stripe, striped_row, value};

fn with_steps(step: i64, max_step: i64) -> Machine {
    let mut row = plain_row();
    (row.settings.offset_value, row.settings.max_offset) = (step, max_step);
    Machine::new(row, None, 1)
}

fn draw_once(machine: &mut Machine, backend: usize) -> i64 {
    let value = machine.draw(backend, 1).unwrap();
    machine.end_statement(backend);
    value
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_order_of_events_repeats_a_value_or_strands_a_caller(
        stripe in stripe(), mark in value(), room in prop_oneof![0..400i64, Just(i64::MAX)],
        steps in (1..20i64, 0..200i64), actions in actions(),
    ) {
        let mut row = striped_row(stripe, mark, mark.saturating_add(room).min(HIGHEST_VALUE));
        (row.settings.offset_value, row.settings.max_offset) = steps;
        let mut machine = Machine::new(row, None, stripe.node);
        actions.iter().for_each(|action| machine.act(action));
        if machine.draw(0, 1).is_none() {
            let row = &machine.row;
            prop_assert!(stripe.slots(row.mark, row.settings.max_value).is_empty());
        }
    }

    #[test]
    fn single_draws_count_up_without_gaps_and_a_restart_costs_two_steps_at_most(
        steps in (1..20i64, 0..200i64),
        turns in prop::collection::vec((0..3usize, 0..4usize, 0..400_000i64), 1..200),
    ) {
        let mut machine = with_steps(steps.0, steps.1);
        let mut largest_step = steps.0;
        for (expected, &(backend, refiller_steps, pause)) in (1..).zip(&turns) {
            prop_assert_eq!(draw_once(&mut machine, backend), expected);
            (0..refiller_steps).for_each(|_| machine.act(&Action::Refill));
            machine.clock.pass(pause);
            largest_step = largest_step.max(machine.pool.step());
        }
        machine.refill();
        largest_step = largest_step.max(machine.pool.step());
        machine.reset();
        let gap = draw_once(&mut machine, 0) - turns.len() as i64 - 1;
        prop_assert!(gap <= 2 * largest_step);
    }

    #[test]
    fn the_next_value_follows_an_advance_exactly(step in 1..2000i64, floor in 9..5000i64) {
        let mut machine = with_steps(step, 0);
        machine.draw(0, 8);
        machine.advance(floor);
        prop_assert_eq!(machine.pool.lowest(), floor);
        prop_assert_eq!(machine.draw(0, 8), Some(floor));
    }
}

#[test]
fn the_rest_of_a_segment_goes_back_unless_somebody_has_drawn_since() {
    let mut machine = with_steps(100, 0);
    assert_eq!(machine.draw(0, 10), Some(1));
    machine.end_statement(0);
    assert_eq!(machine.draw(0, 10), Some(2));
    assert_eq!(draw_once(&mut machine, 1), 12);
    machine.end_statement(0);
    assert_eq!(draw_once(&mut machine, 0), 13);
    assert_eq!(machine.pool.stats.draws, 4);
}

#[test]
fn a_prompt_refiller_keeps_callers_from_waiting() {
    let mut machine = with_steps(10, 0);
    draw_once(&mut machine, 0);
    for expected in 2..1000 {
        assert_eq!(machine.try_draw(0, 1), Ok(expected));
        machine.refill();
    }
    assert!(machine.pool.stats.refills <= 101);
}

#[test]
fn a_failed_refill_is_tried_again_but_not_at_once() {
    let mut machine = with_steps(100, 0);
    while !machine.pool.needs_fetch(i64::MAX) {
        draw_once(&mut machine, 0);
    }
    let refill = machine.pool.next_refill();
    machine.act(&Action::Refill);
    assert!(!machine.pool.has_finished(refill));
    machine.act(&Action::RefillFails);
    assert!(machine.pool.has_finished(refill));
    assert_eq!(machine.pool.failure, Some(Failure::Locked));
    assert!(!machine.pool.ask_ahead(&machine.clock));
    machine.clock.pass(1000);
    assert!(machine.pool.ask_ahead(&machine.clock));
}
