//! Every draw is also checked to be new, rising, its own row's, and below a committed mark.
//! There is room for one pool.

use std::sync::atomic::Ordering::{AcqRel, Acquire};

use crate::backend::Backend;
use crate::pg::machine::machine;
use crate::server::{explore, server};

fn cold() {}

/// The first row's pool holds one step.
fn warm() {
    let pool = Backend::new().sequence(false).unwrap().pool();
    pool.with(|state| state.ask_for_values(0));
    pool.flag();
    server().serve();
}

fn draw_twice(mut backend: Backend) {
    backend.draw(1);
    backend.draw(1);
}

/// Two draws that keep whatever was promised before each began. Returns the last.
fn statement(backend: &mut Backend) -> i64 {
    let [_, last] = [(); 2].map(|()| {
        let promised = server().promised.load(Acquire);
        let value = backend.draw(3);
        assert!(value >= promised, "{value} is below {promised}");
        value
    });
    backend.end_statement();
    last
}

fn one_statement(mut backend: Backend) {
    statement(&mut backend);
}

/// Nobody wakes those who wait on a pool that is emptied under them: their sleep runs out.
fn draw_and_go(backend: Backend) {
    one_statement(backend);
    machine().pass_a_second();
}

fn promise(floor: i64) {
    server().promised.fetch_max(floor, AcqRel);
}

#[test]
fn no_waiter_misses_its_wake_up() {
    explore(1, 1, cold, &[draw_twice, draw_twice]);
}

#[test]
fn segments_share_no_value_and_no_place() {
    explore(2, 20, warm, &[one_statement, one_statement]);
}

#[test]
fn segments_that_straddle_a_refill_share_no_value() {
    explore(2, 4, warm, &[one_statement, one_statement]);
}

#[test]
fn a_statement_draws_above_all_that_finished_before_it() {
    fn ordered(mut backend: Backend) {
        for _ in 0..2 {
            let promised = server().promised.load(Acquire);
            let value = backend.draw(3);
            assert!(value >= promised, "{value} is below {promised}");
            backend.end_statement();
            promise(value + 1);
        }
    }
    explore(2, 40, warm, &[ordered, ordered]);
}

fn advance_to<const FLOOR: i64>(mut backend: Backend) {
    backend.advance(FLOOR);
    promise(FLOOR);
    assert!(backend.draw(1) >= FLOOR);
}

#[test]
fn an_advance_voids_the_segments_below_it() {
    explore(2, 20, warm, &[one_statement, advance_to::<2>]);
}

#[test]
fn an_advance_past_the_mark_holds_against_a_refill_under_way() {
    explore(2, 4, warm, &[one_statement, advance_to::<6>]);
}

#[test]
fn a_skip_holds_against_a_refill_under_way() {
    fn skip(backend: Backend) {
        backend.skip_to(6);
        promise(6);
    }
    explore(2, 4, warm, &[one_statement, skip]);
}

#[test]
fn a_move_by_the_rows_holder_holds_against_a_refill_under_way() {
    fn hold_and_move(backend: Backend) {
        let (server, pool) = (server(), backend.sequence(false).unwrap().pool());
        let mut row = server.rows[0].lock().unwrap();
        pool.shared().raise_floor(pool.origin.key, 6);
        promise(6);
        (row.mark, row.version) = (row.mark.max(6), Some(1));
        server.commit_mark(&row);
        drop(row);
        machine().pass_a_second();
    }
    fn two_statements(mut backend: Backend) {
        statement(&mut backend);
        draw_and_go(backend);
    }
    explore(2, 4, warm, &[two_statements, hold_and_move]);
}

#[test]
fn a_reused_slot_takes_nothing_meant_for_its_last_pool() {
    fn evict(mut backend: Backend) {
        backend.id = 1;
        machine().pass_a_second();
        draw_and_go(backend);
    }
    explore(2, 4, warm, &[draw_and_go, evict]);
}

#[test]
fn a_range_taken_by_hand_is_never_drawn() {
    fn take_by_hand(mut backend: Backend) {
        let server = server();
        let mut row = server.rows[0].lock().unwrap();
        let taken = row.mark;
        (row.mark, row.version) = (taken + 1, Some(1));
        server.commit_mark(&row);
        drop(row);
        server.hand_out(0, taken);
        assert!(backend.draw(1) > taken);
        machine().pass_a_second();
    }
    explore(2, 4, warm, &[draw_and_go, take_by_hand]);
}

#[test]
fn a_worker_that_dies_after_its_commit_leaves_only_a_gap() {
    fn draw_once(mut backend: Backend) {
        assert!(backend.draw(1) >= 4);
    }
    explore(
        2,
        4,
        || server().worker_dies.set(true),
        &[draw_once, draw_once],
    );
}
