//! An ack in the transaction of the consumer's own writes makes them happen exactly once.

use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::Duration;

use rand::Rng;
use segseq_tests::{Cluster, Db, SqlError, wait_until};

use crate::support::*;

const ENTRIES: i64 = 400;

/// Consumes until the queue is empty, or its connection is lost. Some of its leases are too short.
fn consume(db: &Db, refused: &AtomicU32) -> Result<(), SqlError> {
    let mut conn = db.try_connect()?;
    conn.try_run("SET application_name = consumer")?;
    while conn.try_int("SELECT count(*) FROM seg_queue.q")? > 0 {
        let lease = if rand::rng().random_bool(0.3) {
            INSTANT
        } else {
            "300 ms"
        };
        let leases = try_claim(&mut conn, lease, 3)?;
        thread::sleep(Duration::from_millis(if leases.is_empty() {
            20
        } else {
            1
        }));
        for lease in leases {
            conn.try_run(&format!(
                "BEGIN; INSERT INTO effects VALUES ({})",
                lease.seq
            ))?;
            if conn.try_rows(&lease.ack())? == [["t"]] {
                conn.try_run("COMMIT")?;
            } else {
                refused.fetch_add(1, Ordering::Relaxed);
                conn.try_run("ROLLBACK")?;
            }
        }
    }
    Ok(())
}

#[test]
fn each_effect_happens_once_while_consumers_are_killed_at_random() {
    let cluster = Cluster::started();
    let db = cluster.database();
    create(&db, "", ENTRIES);
    db.run("CREATE TABLE effects (seq bigint)");
    let (refused, lost) = (AtomicU32::new(0), AtomicU32::new(0));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                wait_until("the queue is empty", || {
                    let Err(error) = consume(&db, &refused) else {
                        return true;
                    };
                    assert!(
                        ["", "57P01", "57P02", "57P03"].contains(&error.code.as_str()),
                        "{error}"
                    );
                    lost.fetch_add(1, Ordering::Relaxed);
                    false
                });
            });
        }
        let victim =
            "FROM pg_stat_activity WHERE application_name = 'consumer' ORDER BY random() LIMIT 1";
        let mut killer = db.connect();
        for round in 1..=30 {
            killer.wait_until(&format!("SELECT count(*) >= {} FROM effects", round * 10));
            if round % 15 == 5 {
                killer
                    .ints(&format!("SELECT pid {victim}"))
                    .pop()
                    .map(|pid| cluster.kill_backend(pid as i32));
                killer = db.connect();
            } else {
                killer.run(&format!(
                    "SELECT pg_terminate_backend(pid) FROM (SELECT pid {victim}) victim"
                ));
            }
        }
    });
    assert!(
        db.connect()
            .ints("SELECT seq FROM effects ORDER BY seq")
            .into_iter()
            .eq(0..ENTRIES)
    );
    assert!(
        lost.into_inner() > 0 && refused.into_inner() > 0,
        "nothing was put to the test"
    );
}
