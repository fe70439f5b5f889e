//! Named readers beside other transactions.

use crate::support::*;

const READ: &str = "SELECT seq FROM seg_queue_read('q', 'r', 2)";
const FINISH_ALL: &str =
    "SELECT seg_queue_ack('q', seq, token) FROM seg_queue_claim('q', '1 hour', 99)";

#[test]
fn while_one_transaction_reads_for_a_reader_another_gets_nothing() {
    let db = queue("retain => '1 day'", 4);
    let (mut first, mut second) = (db.connect(), db.connect());
    first.run("SELECT seg_queue_subscribe('q', 'r')");
    assert_eq!(first.ints(&format!("BEGIN; {READ}")), [0, 1]);
    assert!(second.ints(READ).is_empty());
    first.run("ROLLBACK");
    first.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    assert_eq!(second.ints(READ), [0, 1]);
    first.fails(READ, "40001");
}

#[test]
fn nothing_is_trimmed_from_under_a_reader_that_the_trimmer_cannot_see() {
    // The subscription is still open, or has committed after the trimmer's snapshot.
    for end in ["", "COMMIT"] {
        let db = queue("retain => '1 microsecond'", 5);
        let (mut reader, mut trimmer) = (db.connect(), db.connect());
        trimmer.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        reader.run(&format!(
            "BEGIN; SELECT seg_queue_subscribe('q', 'r'); {end}"
        ));
        trimmer.run(FINISH_ALL);
        let purge = "SELECT seg_queue_purge('q'); COMMIT";
        let purged = match end {
            "" => after_waiting(&db, &mut trimmer, purge, || reader.run("COMMIT")).unwrap(),
            _ => trimmer.texts(purge),
        };
        assert_eq!(purged, ["0"]);
        assert_eq!(reader.ints(READ), [0, 1]);
    }
}

#[test]
fn a_new_reader_begins_after_what_an_open_transaction_trims() {
    let db = queue("retain => '1 microsecond'", 5);
    let (mut reader, mut trimmer) = (db.connect(), db.connect());
    trimmer.run(&format!("BEGIN; {FINISH_ALL}"));
    after_waiting(
        &db,
        &mut reader,
        "SELECT seg_queue_subscribe('q', 'r')",
        || trimmer.run("COMMIT"),
    )
    .unwrap();
    let oldest = reader.int("SELECT coalesce(min(seq), 5) FROM seg_queue.q");
    assert!(oldest > 0);
    assert_eq!(
        reader.int("SELECT position FROM seg_queue_readers"),
        oldest - 1
    );
}
