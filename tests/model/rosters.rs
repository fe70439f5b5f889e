//! Workers and the databases that wait for them.

use std::collections::{HashSet, VecDeque};

use proptest::prelude::*;

use crate::model::roster::{MOST_WORKERS, Roster, Waiting};
use crate::support::seeded;

fn call(database: u32) -> Waiting {
    Waiting {
        database,
        ..Waiting::default()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn databases_are_served_in_order_each_by_one_worker_within_the_limit(
        max_workers in 1..5usize,
        events in prop::collection::vec((0..3, 1..9u32), 1..100),
    ) {
        let mut roster = Roster::default();
        let (mut line, mut running, mut starting) = (VecDeque::new(), VecDeque::new(), 0);
        for (event, database) in events {
            if event == 0 && roster.serving(database).is_none() {
                prop_assert!(roster.enqueue(call(database)));
                if !line.contains(&database) {
                    line.push_back(database);
                }
                starting += usize::from(roster.plan_start(max_workers));
                prop_assert!(roster.size() > 0);
            } else if event == 1 && starting > 0 {
                starting -= 1;
                let index = roster.arrive(1).unwrap();
                running.push_back(index);
                prop_assert_eq!(roster.take_database(index), line.pop_front().map(call));
            } else if event == 2 && let Some(index) = running.pop_front() {
                starting += usize::from(roster.leave(index, max_workers));
                prop_assert!(roster.size() > 0);
            }
            prop_assert_eq!(roster.size(), running.len() + starting);
            prop_assert!(roster.size() <= max_workers);
            let mut served = HashSet::new();
            prop_assert!(roster.running().all(|one| one.database == 0 || served.insert(one.database)));
        }
    }
}

#[test]
fn a_full_line_or_a_full_roster_refuses_and_does_not_overflow() {
    let mut roster = Roster::default();
    assert!((1..5000).any(|database| !roster.enqueue(call(database))));
    assert!(roster.enqueue(call(1)));
    let planned = (0..1000).filter(|_| roster.plan_start(usize::MAX));
    assert_eq!(planned.count(), MOST_WORKERS);
    let arrived = (0..1000).filter_map(|_| roster.arrive(1));
    assert_eq!(arrived.count(), MOST_WORKERS + 1);
}

#[test]
fn the_last_worker_is_never_spared_and_the_fetcher_does_not_count() {
    let mut roster = Roster::default();
    let refiller = roster.arrive(1).unwrap();
    assert!(!roster.can_spare(refiller));
    roster.enqueue(call(1));
    roster.take_database(refiller);

    roster.ask_for_fetcher();
    assert!(roster.plan_start(1) && !roster.take_fetching(refiller));
    let fetcher = roster.arrive(2).unwrap();
    assert!(roster.take_fetching(fetcher));
    assert!(roster.can_spare(fetcher) && !roster.can_spare(refiller));
    roster.enqueue(call(2));
    assert!(!roster.plan_start(1) && roster.take_database(fetcher).is_none());
}

#[test]
fn local_calls_pass_the_line_and_starve_nobody() {
    let mut roster = Roster::default();
    for database in 1..=6 {
        let is_local = database > 3;
        roster.enqueue(Waiting {
            is_local,
            ..call(database)
        });
    }
    let next = || {
        let index = roster.arrive(1)?;
        roster.take_database(index).map(|call| call.database)
    };
    assert_eq!(Vec::from_iter(std::iter::from_fn(next)), [4, 1, 5, 2, 6, 3]);
}
