//! Pushing, tailing and notifications.

use std::thread;

use segseq_tests::postgres::fallible_iterator::FallibleIterator;
use segseq_tests::{Conn, assert_distinct, wait_until};

use crate::support::*;

const PUSH: &str = "SELECT seg_queue_push('q', '0')";

#[test]
fn a_reader_sees_each_committed_entry_once_and_in_order() {
    let db = queue("retain => '1 day'", 0);
    let (producers, rounds) = (4, 90);
    let total = producers * rounds * 2 / 3;
    let (mut pushed, read) = thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let (mut conn, mut read) = (db.connect(), Vec::new());
            wait_until("the reader has seen everything", || {
                let after = read.last().map_or(-1, |&(seq, _)| seq);
                for row in conn.rows(&format!(
                    "SELECT seq, payload FROM seg_queue_tail('q', {after})"
                )) {
                    read.push((row[0].parse::<i64>().unwrap(), row[1].clone()));
                }
                // Consumers take nothing away from a reader.
                conn.run(
                    "SELECT seg_queue_ack('q', seq, token) FROM seg_queue_claim('q', '1 hour', 50)",
                );
                read.len() >= total
            });
            read
        });
        let pushed = db
            .in_parallel(producers, |conn| {
                let (pid, mut pushed) = (conn.pid(), Vec::new());
                for round in 0..rounds {
                    let payload = format!("[{pid}, {round}]");
                    let seq = conn.int(&format!("BEGIN; SELECT seg_queue_push('q', '{payload}')"));
                    if round % 3 == 0 {
                        conn.run("ROLLBACK");
                    } else {
                        conn.run("COMMIT");
                        pushed.push((seq, payload));
                    }
                }
                pushed
            })
            .concat();
        (pushed, reader.join().unwrap())
    });
    pushed.sort();
    assert!(pushed.iter().map(|&(seq, _)| seq).eq(0..total as i64));
    assert_eq!(read, pushed);
}

#[test]
fn a_gapless_producer_waits_for_the_one_before_and_consumers_do_not() {
    let db = queue("", 1);
    let (mut first, mut second) = (db.connect(), db.connect());
    assert_eq!(first.int(&format!("BEGIN; {PUSH}")), 1);
    let seq = after_waiting(&db, &mut second, PUSH, || {
        assert_eq!(claim(&mut db.connect(), 5), [0]);
        first.run("ROLLBACK");
    });
    assert_eq!(seq.unwrap(), ["1"]);
}

#[test]
fn without_gapless_no_producer_waits_and_a_late_commit_keeps_its_place() {
    let db = queue("gapless => false", 0);
    let (mut slow, mut quick) = (db.connect(), db.connect());
    assert_eq!(slow.int(&format!("BEGIN; {PUSH}")), 0);
    assert_eq!(quick.ints(&push(3)), [1, 2, 3]);
    assert_eq!(claim(&mut quick, 1), [1]);
    assert_eq!(claim(&mut quick, 1), [2]);
    slow.run("COMMIT");
    assert_eq!(claim(&mut quick, 1), [0]);
    assert_distinct(db.in_parallel(4, |conn| conn.ints(&push(500))).concat());
}

#[test]
fn listeners_hear_of_free_entries_only_if_asked_and_only_at_commit() {
    let db = queue("max_attempts => 2", 0);
    let (mut listener, mut conn) = (db.connect(), db.connect());
    listener.run("LISTEN q; LISTEN fence");
    // Notifications arrive in the order of their commits, so the fence comes after any other.
    let mut heard = |conn: &mut Conn, sql: &str| {
        conn.run(sql);
        conn.run("NOTIFY fence");
        let mut notifications = listener.notifications();
        notifications
            .blocking_iter()
            .take_while(|note| Ok(note.channel() == "q"))
            .count()
            .unwrap()
    };
    assert_eq!(heard(&mut conn, PUSH), 0);
    conn.run("SELECT seg_queue_alter('q', notify => true)");
    assert_eq!(heard(&mut conn, &push(3)), 1);
    assert_eq!(heard(&mut conn, &format!("BEGIN; {PUSH}; ROLLBACK")), 0);
    assert_eq!(
        heard(&mut conn, "SELECT seg_queue_push('q', '0', '1 hour')"),
        0
    );
    // The second release is that of the last attempt.
    for expected in [1, 0] {
        let release = claim_one(&mut conn, HOUR).release();
        assert_eq!(heard(&mut conn, &release), expected);
    }
    assert_eq!(heard(&mut conn, "SELECT seg_queue_requeue('q')"), 1);
}
