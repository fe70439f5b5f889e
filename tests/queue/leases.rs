//! Tokens, timeouts and attempts.

use segseq_tests::{Cluster, assert_distinct, wait_for};

use crate::support::*;

#[test]
fn a_replaced_lease_can_do_nothing() {
    let db = queue("", 1);
    let (mut a, mut b) = (db.connect(), db.connect());
    let lost = claim_one(&mut a, INSTANT);
    let held = claim_one(&mut b, HOUR);
    assert_eq!(held.seq, lost.seq);
    let before = b.text("SELECT * FROM seg_queue.q");
    for sql in [lost.ack(), lost.extend("1 day"), lost.release()] {
        assert!(!a.bool(&sql), "{sql}");
    }
    assert!(
        a.ints(&format!(
            "SELECT seg_queue_ack_batch('q', '{{0}}', '{{{}}}')",
            lost.token
        ))
        .is_empty()
    );
    assert_eq!(b.text("SELECT * FROM seg_queue.q"), before);
    assert!(b.bool(&held.ack()));
}

#[test]
fn a_lease_that_ran_out_holds_until_it_is_replaced() {
    for arguments in ["", "max_attempts => 1"] {
        let mut conn = queue(arguments, 2).connect();
        let leases = try_claim(&mut conn, INSTANT, 2).unwrap();
        assert_eq!(conn.int("SELECT leased FROM seg_queues"), 0);
        assert!(conn.bool(&leases[0].ack()));
        assert!(conn.bool(&leases[1].extend(HOUR)));
        assert_eq!(
            conn.text("SELECT ready, leased, dead FROM seg_queues"),
            "0|1|0"
        );
    }
}

#[test]
fn an_ack_that_meets_an_open_claim_follows_its_outcome() {
    let db = queue("", 2);
    let (mut slow, mut rival) = (db.connect(), db.connect());
    for (end, acked) in [("COMMIT", "f"), ("ROLLBACK", "t")] {
        let lease = claim_one(&mut slow, INSTANT);
        rival.run("BEGIN");
        assert_eq!(claim(&mut rival, 1), [lease.seq]);
        assert_eq!(
            after_waiting(&db, &mut slow, &lease.ack(), || rival.run(end)).unwrap(),
            [acked]
        );
    }
}

#[test]
fn a_kept_snapshot_cannot_ack_a_replaced_lease() {
    let db = queue("", 1);
    let mut slow = db.connect();
    let lease = claim_one(&mut slow, INSTANT);
    slow.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    claim_one(&mut db.connect(), HOUR);
    slow.fails(&lease.ack(), "40001");
}

#[test]
fn an_entry_whose_ack_is_open_is_not_claimed() {
    let db = queue("", 1);
    let (mut holder, mut other) = (db.connect(), db.connect());
    let lease = claim_one(&mut holder, INSTANT);
    assert!(holder.bool(&format!("BEGIN; {}", lease.ack())));
    assert!(claim(&mut other, 1).is_empty());
    holder.run("ROLLBACK");
    assert_eq!(claim(&mut other, 1), [0]);
}

#[test]
fn tokens_do_not_repeat_after_a_rollback_or_in_a_new_queue_of_the_same_name() {
    let db = queue("", 3000);
    let mut conn = db.connect();
    let mut tokens = Vec::new();
    for end in [
        "ROLLBACK",
        "COMMIT",
        "ROLLBACK",
        "COMMIT; SELECT seg_queue_drop('q')",
    ] {
        conn.run("BEGIN");
        tokens.extend(try_claim(&mut conn, INSTANT, 3000).unwrap());
        conn.run(end);
    }
    create(&db, "", 1);
    tokens.push(claim_one(&mut conn, HOUR));
    assert_eq!(tokens.len(), 12_001);
    assert_distinct(tokens.iter().map(|lease| lease.token));
}

#[test]
fn tokens_rise_on_a_server_whose_clock_is_behind() {
    let mut conn = queue("", 1).connect();
    claim_one(&mut conn, INSTANT);
    let ahead = conn.int("UPDATE seg_queue.q SET token = token * 2 RETURNING token");
    assert!(claim_one(&mut conn, HOUR).token > ahead);
}

#[test]
fn a_lease_counts_from_the_wall_clock() {
    let mut conn = queue("", 1).connect();
    let late = conn.text("BEGIN; SELECT clock_timestamp() FROM pg_sleep(0.05)");
    let from_claim =
        format!("SELECT timeout - '1 hour'::interval BETWEEN '{late}' AND clock_timestamp()");
    assert!(conn.bool(&format!("{from_claim} FROM seg_queue_claim('q', '1 hour')")));
    // And a delay that ends within the transaction ends for it too.
    conn.run("SELECT seg_queue_push('q', '0', '20 ms')");
    assert_eq!(wait_for("the delay ends", || claim(&mut conn, 1).pop()), 1);
}

#[test]
fn an_entry_that_kills_its_consumers_dies_and_the_rest_flow() {
    let db = queue("max_attempts => 3", 4);
    let mut admin = Cluster::shared().connect();
    for _ in 0..3 {
        let mut victim = db.connect();
        assert_eq!(claim_one(&mut victim, INSTANT).seq, 0);
        assert!(admin.bool(&format!("SELECT pg_terminate_backend({})", victim.pid())));
    }
    let mut conn = db.connect();
    assert_eq!(
        conn.text("SELECT ready, leased, dead FROM seg_queues"),
        "3|0|1"
    );
    assert_eq!(claim(&mut conn, 10), [1, 2, 3]);
    assert_eq!(
        conn.text("SELECT seq, attempts FROM seg_queue_entries('q', 'dead')"),
        "0|3"
    );
}

#[test]
fn requeueing_voids_the_last_token() {
    let mut conn = queue("max_attempts => 1", 1).connect();
    let last = claim_one(&mut conn, INSTANT);
    assert_eq!(conn.ints("SELECT seg_queue_requeue('q')"), [0]);
    assert!(!conn.bool(&last.ack()));
    assert_eq!(
        conn.int("SELECT attempts FROM seg_queue_claim('q', '1 hour')"),
        1
    );
}

#[test]
fn a_batch_ack_checks_each_entry_against_its_own_token() {
    for options in ["", "retain => '1 day'"] {
        let mut conn = queue(options, 8).connect();
        conn.run("CREATE TABLE held AS SELECT seq, token FROM seg_queue_claim('q', '1 hour', 8)");
        // Consecutive seqs, then seqs with gaps. Entries 2 and 5 come with a wrong token.
        for (seqs, finished) in [("1, 2, 3", [1, 3]), ("0, 5, 7", [0, 7])] {
            let ack = format!(
                "SELECT seg_queue_ack_batch('q', array_agg(seq ORDER BY seq), array_agg(token + (seq IN (2, 5))::int ORDER BY seq))
                 FROM held WHERE seq IN ({seqs})"
            );
            assert_eq!(conn.ints(&ack), finished);
        }
        let extremes = "SELECT seg_queue_ack_batch('q', '{-9223372036854775808, 9223372036854775807}', '{1, 1}')";
        assert!(conn.ints(extremes).is_empty());
        let leased = conn.ints("SELECT seq FROM seg_queue_entries('q', 'leased')");
        assert_eq!(leased, [2, 4, 5, 6]);
    }
}
