//! Which entries a claim takes, and at what cost.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::*;

#[test]
fn a_claim_of_one_takes_one_under_any_plan() {
    let mut conn = queue("", 0).connect();
    // Statistics that say the table is empty invite the worst plans.
    conn.run("ANALYZE seg_queue.q");
    conn.run(&push(200));
    let switches = [
        "indexscan",
        "seqscan",
        "hashjoin",
        "mergejoin",
        "material",
        "hashagg",
    ];
    for plan in 0..1 << switches.len() {
        for (bit, switch) in switches.iter().enumerate() {
            conn.run(&format!("SET enable_{switch} = {}", plan >> bit & 1));
        }
        let joined =
            "SELECT seq FROM seg_queue.q JOIN seg_queue_claim('q', '1 hour', 1) c USING (seq)";
        assert_eq!(conn.ints(joined), [plan]);
    }
    assert_eq!(conn.int("SELECT leased FROM seg_queues"), 64);
}

#[test]
fn each_entry_goes_to_one_of_many_consumers() {
    for (delay, count) in [("0", 1), ("0", 37), ("1 microsecond", 300)] {
        let db = queue("", 0);
        db.run(&format!(
            "SELECT seg_queue_push_batch('q', array_fill('0'::jsonb, '{{2000}}'), '{delay}')"
        ));
        let mut claimed = db
            .in_parallel(6, |conn| {
                let batches = std::iter::repeat_with(|| claim(conn, count));
                batches
                    .take_while(|batch| !batch.is_empty())
                    .inspect(|batch| assert!(batch.is_sorted()))
                    .flatten()
                    .collect::<Vec<_>>()
            })
            .concat();
        claimed.sort();
        assert!(claimed.into_iter().eq(0..2000));
    }
}

#[test]
fn what_an_open_claim_holds_is_skipped_and_comes_first_after_its_rollback() {
    let db = queue("", 20);
    let (mut holder, mut other) = (db.connect(), db.connect());
    holder.run("BEGIN");
    assert_eq!(claim(&mut holder, 2), [0, 1]);
    holder.run("SELECT FROM seg_queue.q WHERE seq = 2 FOR UPDATE");
    assert_eq!(claim(&mut other, 1), [3]);
    assert_eq!(claim(&mut other, 1), [4]);
    holder.run("ROLLBACK");
    assert_eq!(claim(&mut other, 4), [0, 1, 2, 5]);
}

#[test]
fn a_kept_snapshot_claims_only_what_it_sees_and_is_still_free() {
    let db = queue("", 3);
    let (mut kept, mut other) = (db.connect(), db.connect());
    kept.run("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1");
    assert_eq!(claim(&mut other, 1), [0]);
    other.run(&push(1));
    assert_eq!(claim(&mut kept, 10), [1, 2]);
    kept.run("COMMIT");
    assert_eq!(claim(&mut kept, 10), [3]);
}

/// Random work in nested transactions, beside a model of which entries are free.
#[test]
fn claims_take_the_lowest_free_entries_whatever_was_rolled_back() {
    let mut conn = queue("", 0).connect();
    let mut random = StdRng::seed_from_u64(1);
    // For each seq, its lease while it is held.
    let mut entries = BTreeMap::<i64, Option<Lease>>::new();
    let mut savepoints = Vec::new();
    for _ in 0..4000 {
        let held: Vec<Lease> = entries.values().flatten().copied().collect();
        let lease = held.get(random.random_range(0..=held.len())).copied();
        match (random.random_range(0..12), lease) {
            (0 | 1, _) if entries.len() < 150 => {
                entries.extend(conn.ints(&push(4)).into_iter().map(|seq| (seq, None)))
            }
            (2..=4, _) => {
                let (count, keeps) = (random.random_range(1..4), random.random_bool(0.7));
                let free = entries
                    .iter()
                    .filter(|(_, lease)| lease.is_none())
                    .map(|(&seq, _)| seq);
                let expected: Vec<_> = free.take(count as usize).collect();
                let leases =
                    try_claim(&mut conn, if keeps { HOUR } else { INSTANT }, count).unwrap();
                assert_eq!(
                    leases.iter().map(|lease| lease.seq).collect::<Vec<_>>(),
                    expected
                );
                entries.extend(
                    leases
                        .into_iter()
                        .map(|lease| (lease.seq, keeps.then_some(lease))),
                );
            }
            (5 | 6, Some(lease)) => {
                assert!(conn.bool(&lease.ack()));
                entries.remove(&lease.seq);
            }
            (7, Some(lease)) => {
                assert!(conn.bool(&lease.release()));
                entries.insert(lease.seq, None);
            }
            (8 | 9, _) => {
                conn.run(if savepoints.is_empty() {
                    "BEGIN"
                } else {
                    "SAVEPOINT s"
                });
                savepoints.push(entries.clone());
            }
            (choice @ (10 | 11), _) if !savepoints.is_empty() => {
                let before = savepoints.pop().unwrap();
                let ends = if savepoints.is_empty() {
                    ["COMMIT", "ROLLBACK"]
                } else {
                    ["RELEASE s", "ROLLBACK TO s; RELEASE s"]
                };
                conn.run(ends[choice - 10]);
                if choice == 11 {
                    entries = before;
                }
            }
            _ => {}
        }
    }
}

#[test]
fn an_entry_put_back_by_hand_is_claimed_while_others_keep_coming() {
    let mut conn = queue("", 10).connect();
    for seq in 0..5 {
        assert_eq!(claim(&mut conn, 1), [seq]);
    }
    conn.run(
        "UPDATE seg_queue.q SET lane = 'w', timeout = '-infinity', leased = false WHERE seq = 0",
    );
    segseq_tests::wait_until("the entry is claimed", || {
        conn.run(&push(1));
        claim(&mut conn, 1) == [0]
    });
}

#[test]
fn an_entry_put_back_by_hand_is_claimed_at_once_if_there_is_no_other() {
    let mut conn = queue("", 3).connect();
    for seq in 0..3 {
        assert_eq!(claim(&mut conn, 1), [seq]);
    }
    conn.run("UPDATE seg_queue.q SET timeout = '2001-01-01' WHERE seq = 1");
    assert_eq!(claim(&mut conn, 1), [1]);
}

#[test]
fn a_claim_walks_past_nothing_that_is_delayed_leased_dead_or_retained() {
    let mut conn = queue("retain => '1 day'", 0).connect();
    conn.run("ALTER TABLE seg_queue.q SET (autovacuum_enabled = off)");
    let take = "FROM seg_queue_claim('q', '1 hour', 10000)";
    for fill in [
        "SELECT seg_queue_push_batch('q', array_fill('0'::jsonb, '{10000}'), '1 day')".to_owned(),
        format!("{}; SELECT {take}", push(10_000)),
        format!(
            "{}; SELECT seg_queue_ack_batch('q', array_agg(seq), array_agg(token)) {take}",
            push(10_000)
        ),
        format!(
            "{}; SELECT seg_queue_alter('q', 1); SELECT FROM seg_queue_claim('q', '{INSTANT}', 10000)",
            push(10_000)
        ),
    ] {
        conn.run(&fill);
    }
    assert_eq!(
        conn.text("SELECT delayed, leased, finished, dead FROM seg_queues"),
        "10000|10000|10000|10000"
    );
    // Passing 10,000 entries takes at least 40 pages of the index, and 90 of the table. So may
    // the first claims, which meet the rows that those entries left behind.
    let cheapest = (0..20).map(|_| {
        conn.run(&push(1));
        buffers(&mut conn, "SELECT FROM seg_queue_claim('q', '1 hour')")
    });
    let pages = cheapest.min().unwrap();
    assert!(pages < 30, "{pages} pages");
}

#[test]
fn an_old_transaction_does_not_make_claims_walk_past_finished_work() {
    let db = queue("", 10_100);
    let (mut old, mut conn) = (db.connect(), db.connect());
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    conn.run("SELECT seg_queue_ack_batch('q', array_agg(seq), array_agg(token)) FROM seg_queue_claim('q', '1 hour', 10000)");
    let pages = (0..20)
        .map(|_| buffers(&mut conn, "SELECT FROM seg_queue_claim('q', '1 hour')"))
        .min()
        .unwrap();
    assert!(pages < 30, "{pages} pages");
}

#[test]
fn a_claim_finds_the_head_however_far_others_have_moved_it() {
    let db = queue("", 2000);
    let (mut conn, mut other) = (db.connect(), db.connect());
    let mut next = 0;
    for moved in 1..50 {
        assert_eq!(claim(&mut conn, 3), [next, next + 1, next + 2]);
        next += 3 + claim(&mut other, moved).len() as i64;
    }
}
