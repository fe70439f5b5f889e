//! The checks can fail: each is shown what it must catch, and what it must let pass.

use std::collections::HashSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::checker::{Violation, each_client_rising, no_gap, nothing_lost, nothing_twice};
use crate::journal::{Promise, Receipt, Run};
use crate::logs::Audit;

const DRAWN: Promise = Promise::Drawn { shard: 0 };

fn received(
    client: usize,
    promise: Promise,
    values: impl IntoIterator<Item = i64>,
) -> Vec<Receipt> {
    let receipt = |run| Receipt {
        series: "s",
        run,
        promise,
        client,
        task: "test",
        faults: 0,
    };
    Run::pack(values).into_iter().map(receipt).collect()
}

fn repeated(journals: &[Vec<Receipt>]) -> Option<i64> {
    match nothing_twice(&journals.concat()) {
        Err(Violation::Twice { value, .. }) => Some(value),
        _ => None,
    }
}

fn falls(journals: &[Vec<Receipt>]) -> bool {
    each_client_rising(&journals.concat()).is_err()
}

#[test]
fn a_range_granted_again_is_caught() {
    let before_crash = received(0, DRAWN, 1..=10_003);
    assert_eq!(
        repeated(&[before_crash, received(1, DRAWN, 10_001..20_000)]),
        Some(10_001)
    );
}

#[test]
fn a_repeat_within_one_statement_is_caught() {
    assert_eq!(repeated(&[received(0, DRAWN, [1, 2, 3, 3, 4])]), Some(3));
}

#[test]
fn one_value_inside_a_reservation_is_caught() {
    let reserved = received(0, Promise::Owned, (0..1000).map(|slot| slot * 7));
    let others = received(1, DRAWN, [1, 2, 8, 699, 700]);
    assert_eq!(repeated(&[reserved, others]), Some(700));
}

#[test]
fn stripes_and_other_series_are_no_repeats() {
    let odd = received(0, DRAWN, (1..1000).step_by(2));
    let even = received(1, DRAWN, (2..1000).step_by(2));
    let elsewhere = odd
        .iter()
        .map(|&receipt| Receipt {
            series: "t",
            ..receipt
        })
        .collect();
    assert_eq!(repeated(&[odd, even, elsewhere]), None);
}

#[test]
fn a_commit_in_doubt_may_have_been_taken_back() {
    assert_eq!(
        repeated(&[
            received(0, Promise::InDoubt, 1..9),
            received(1, DRAWN, 1..9)
        ]),
        None
    );
}

#[test]
fn a_fall_is_caught_within_a_client_and_shard() {
    let high = received(0, DRAWN, [5, 6]);
    assert!(falls(&[received(0, DRAWN, [5, 6, 4])]));
    assert!(falls(&[high.clone(), received(0, DRAWN, [4])]));
    assert!(!falls(&[high.clone(), received(1, DRAWN, [4])]));
    assert!(!falls(&[
        high.clone(),
        received(0, Promise::Drawn { shard: 1 }, [4])
    ]));
    assert!(!falls(&[high, received(0, Promise::Owned, [4])]));
}

#[test]
fn a_draw_at_or_below_a_passed_value_is_caught() {
    let passed = received(0, Promise::Passed, [500, 20]);
    assert!(falls(&[
        passed.clone(),
        received(0, Promise::Drawn { shard: 3 }, [500])
    ]));
    assert!(!falls(&[passed, received(0, DRAWN, [501])]));
}

#[test]
fn a_lost_mark_excuses_only_the_earlier_draws_of_its_client() {
    let lost = |client| received(client, Promise::MarkLost, [0]);
    let (high, low) = (received(0, DRAWN, [6]), received(0, DRAWN, [4]));
    assert!(!falls(&[high.clone(), lost(0), low.clone()]));
    assert!(falls(&[high.clone(), lost(1), low.clone()]));
    assert!(falls(&[lost(0), high, low.clone()]));
    assert!(falls(&[received(0, Promise::Passed, [6]), lost(0), low]));
}

#[test]
fn a_gap_is_caught_unless_a_commit_in_doubt_covers_it() {
    let mut receipts = received(0, Promise::Owned, [1, 2, 4]);
    assert_eq!(
        no_gap(&receipts, "s", 1, 4),
        Err(Violation::Gap {
            series: "s",
            value: 3
        })
    );
    receipts.extend(received(1, Promise::InDoubt, [3]));
    assert_eq!(no_gap(&receipts, "s", 1, 4), Ok(()));
    assert_eq!(
        no_gap(&receipts, "s", 1, 5),
        Err(Violation::Gap {
            series: "s",
            value: 5
        })
    );
}

#[test]
fn an_entry_that_nobody_acked_is_caught() {
    let lost = |push, acks: &[i64]| {
        let mut receipts = received(1, Promise::Owned, acks.iter().copied());
        receipts.iter_mut().for_each(|ack| ack.series = "acks");
        receipts.extend(received(0, push, [1, 5, 6]));
        match nothing_lost(&receipts, "s", "acks") {
            Err(Violation::Lost { seq, .. }) => Some(seq),
            _ => None,
        }
    };
    assert_eq!(lost(Promise::Owned, &[6, 1]), Some(5));
    assert_eq!(lost(Promise::Owned, &[6, 1, 5]), None);
    assert_eq!(lost(Promise::InDoubt, &[]), None);
}

#[test]
fn only_injected_crashes_pass_the_audit() {
    let audit = |lines: &[&str]| {
        let mut audit = Audit::default();
        lines.iter().all(|line| audit.accepts(line))
    };
    let full = "[7] PANIC:  could not write to log file 01: No space left on device";
    let abort = "[1] LOG:  server process (PID 7) was terminated by signal 6: Aborted";
    assert!(audit(&[
        "[1] LOG:  server process (PID 7) was terminated by signal 9: Killed"
    ]));
    assert!(audit(&[
        "[1] LOG:  background worker \"w\" (PID 7) exited with exit code 1"
    ]));
    assert!(audit(&[full, abort]));
    assert!(!audit(&[abort]));
    assert!(!audit(&[
        "[1] LOG:  server process (PID 7) was terminated by signal 11: Segmentation fault"
    ]));
    assert!(!audit(&[
        "[1] LOG:  server process (PID 7) exited with exit code 101"
    ]));
    assert!(!audit(&["[7] PANIC:  stuck spinlock detected"]));
    assert!(!audit(&[
        "[7] WARNING:  relcache reference leak: relation \"t\" not closed"
    ]));
}

fn runs() -> impl Strategy<Value = Vec<Run>> {
    let run = |(first, increment, count)| Run {
        first,
        increment,
        count,
    };
    vec((0..300i64, 1..13i64, 1..12i64).prop_map(run), 1..8)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn packing_loses_nothing(runs in runs()) {
        let values: Vec<_> = runs.into_iter().flat_map(Run::values).collect();
        let unpacked: Vec<_> = Run::pack(values.clone()).into_iter().flat_map(Run::values).collect();
        prop_assert_eq!(unpacked, values);
    }

    #[test]
    fn the_checker_agrees_with_comparing_every_value(runs in runs()) {
        let values: Vec<_> = runs.into_iter().flat_map(Run::values).collect();
        let distinct = values.iter().collect::<HashSet<_>>().len() == values.len();
        prop_assert_eq!(repeated(&[received(0, Promise::Owned, values)]).is_none(), distinct);
    }
}
