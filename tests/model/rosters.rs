//! Workers and the databases that wait for them.

use std::collections::{HashSet, VecDeque};

use proptest::prelude::*;

use crate::model::roster::{MOST_WORKERS, Roster, Turn};
use crate::support::seeded;

fn turn(database: u32) -> Turn {
    Turn {
        database,
        prewarm: false,
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn databases_are_served_in_order_each_by_one_worker_within_the_limit(
        max_workers in 1..5usize,
        events in prop::collection::vec((0..3, 1..9u32, any::<bool>()), 1..100),
    ) {
        let mut roster = Roster::default();
        let (mut line, mut seated, mut coming) = (VecDeque::new(), VecDeque::new(), 0);
        for (event, database, returns) in events {
            if event == 0 && roster.serving(database).is_none() {
                prop_assert!(roster.enqueue(turn(database)));
                if !line.contains(&database) {
                    line.push_back(database);
                }
                coming += usize::from(roster.hire(max_workers));
                prop_assert!(roster.size() > 0);
            } else if event == 1 && coming > 0 {
                coming -= 1;
                let seat = roster.arrive(1).unwrap();
                seated.push_back(seat);
                prop_assert_eq!(roster.take_turn(seat), line.pop_front().map(turn));
            } else if event == 2 && let Some(seat) = seated.pop_front() {
                roster.leave(seat, returns);
                coming += usize::from(returns);
            }
            prop_assert_eq!(roster.size(), seated.len() + coming);
            prop_assert!(roster.size() <= max_workers);
            let mut served = HashSet::new();
            prop_assert!(roster.seats().all(|seat| seat.database == 0 || served.insert(seat.database)));
        }
    }
}

#[test]
fn a_full_line_or_a_full_bench_refuses_and_does_not_overflow() {
    let mut roster = Roster::default();
    assert!((1..5000).any(|database| !roster.enqueue(turn(database))));
    assert!(roster.enqueue(turn(1)));
    assert_eq!(
        (0..1000).filter(|_| roster.hire(usize::MAX)).count(),
        MOST_WORKERS
    );
    assert_eq!(
        (0..1000).filter_map(|_| roster.arrive(1)).count(),
        MOST_WORKERS
    );
}

#[test]
fn the_last_worker_is_never_spared() {
    let mut roster = Roster::default();
    roster.arrive(1);
    assert!(!roster.can_spare_one());
    roster.arrive(2);
    assert!(roster.can_spare_one());
}
