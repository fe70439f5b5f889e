//! Claims and reads that wait.

use std::thread;

use segseq_tests::{Conn, Db, SqlError};

use crate::support::*;

const CLAIM: &str = "SELECT seq FROM seg_queue_claim_wait('q', '1 hour', '1 min')";
const PUSH: &str = "SELECT seg_queue_push('q', '0')";

/// Runs each statement on a connection of its own, and calls `then` once all of them sleep.
fn while_waiting(
    db: &Db,
    statements: &[&str],
    then: impl FnOnce(&mut Conn),
) -> Vec<Result<Vec<i64>, SqlError>> {
    thread::scope(|scope| {
        let wait = |sql| scope.spawn(move || db.connect().try_ints(sql));
        let waiters: Vec<_> = statements.iter().copied().map(wait).collect();
        let mut conn = db.connect();
        conn.wait_until(&format!(
            "SELECT count(*) = {} {SLEEPERS}",
            statements.len()
        ));
        then(&mut conn);
        waiters
            .into_iter()
            .map(|waiter| waiter.join().unwrap())
            .collect()
    })
}

const SLEEPERS: &str = "FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND wait_event_type = 'Extension'";

#[test]
fn a_claim_waits_for_whatever_frees_an_entry() {
    let db = queue("", 0);
    let mut holder = db.connect();
    let claimed =
        |then: &mut dyn FnMut(&mut Conn)| while_waiting(&db, &[CLAIM], then).remove(0).unwrap();
    assert_eq!(claimed(&mut |conn| conn.run(PUSH)), [0]);
    assert_eq!(
        claimed(&mut |conn| conn.run("SELECT seg_queue_push_at_commit('q', '0', '30 ms')")),
        [1]
    );
    assert_eq!(
        claimed(&mut |conn| conn.run("SELECT seg_queue_release('q', 0, token) FROM seg_queue.q")),
        [0]
    );
    assert_eq!(
        claimed(&mut |conn| conn
            .run("SELECT seg_queue_extend('q', 1, token, '30 ms') FROM seg_queue.q")),
        [1]
    );
    holder.run(PUSH);
    holder.run("BEGIN; SELECT seg_queue_claim('q', '1 hour')");
    assert_eq!(claimed(&mut |_| holder.run("ROLLBACK")), [2]);
}

#[test]
fn each_waiter_gets_an_entry_of_its_own_also_after_others_were_cancelled() {
    let db = queue("", 0);
    let results = while_waiting(&db, &[CLAIM; 8], |conn| {
        conn.run(&format!("SELECT pg_cancel_backend(pid) FROM (SELECT pid {SLEEPERS} ORDER BY pid LIMIT 3) some_of_them"));
        conn.wait_until("SELECT count(*) = 6 FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND backend_type = 'client backend'");
        conn.run(&push(2));
        conn.run("SELECT seg_queue_push_batch('q', '{2, 3, 4}', '20 ms')");
    });
    let mut claimed: Vec<_> = results.iter().flatten().flatten().copied().collect();
    claimed.sort();
    assert_eq!(claimed, [0, 1, 2, 3, 4]);
    assert!(
        results
            .iter()
            .filter_map(|it| it.as_ref().err())
            .all(|error| error.code == "57014")
    );
}

#[test]
fn a_waiter_holds_up_neither_a_change_nor_a_drop() {
    let db = queue("", 0);
    let mut results = while_waiting(&db, &[CLAIM], |conn| {
        conn.run("SET lock_timeout = '20 s'; SELECT seg_queue_alter('q', max_attempts => 3)");
        conn.run("SELECT seg_queue_drop('q')");
    });
    assert_eq!(results.remove(0).unwrap_err().code, "42704");
}

#[test]
fn one_push_reaches_every_waiting_reader() {
    let db = queue("retain => '1 day'", 0);
    db.run("SELECT seg_queue_subscribe('q', 'a'), seg_queue_subscribe('q', 'b')");
    let read = ["a", "b"]
        .map(|name| format!("SELECT seq FROM seg_queue_read('q', '{name}', wait => '1 min')"));
    for result in while_waiting(&db, &[&read[0], &read[1]], |conn| conn.run(PUSH)) {
        assert_eq!(result.unwrap(), [0]);
    }
}
