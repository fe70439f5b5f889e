//! Hosts that start together all run the same set-up and upkeep.

use segseq_tests::Cluster;

const STEPS: &[&str] = &[
    "seg_gapless_create('c', if_not_exists => true)",
    "seg_gapless_grant('c', 'pg_monitor')",
    "seg_gapless_revoke('c', 'pg_monitor')",
    "seg_gapless_setval('c', 100)",
    "seg_gapless_detach('c', 't')",
    "seg_gapless_drop('c', if_exists => true)",
    "seg_queue_create_log('log', '1 day', if_not_exists => true)",
    "seg_queue_create('q', retain => '1 day', if_not_exists => true)",
    "seg_queue_grant('q', 'pg_monitor', 'consume')",
    "seg_queue_revoke('q', 'pg_monitor', 'consume')",
    "seg_queue_alter('q', max_attempts => 1, retain => '1 microsecond')",
    "seg_queue_subscribe('q', 'r')",
    "seg_queue_seek('q', 'r', -1)",
    "seg_queue_push_batch('q', '{1, 2}'), seg_queue_claim('q', '1 microsecond')",
    "seg_queue_requeue('q')",
    "seg_queue_unsubscribe('q', 'r')",
    "seg_queue_trim('q')",
    "seg_queue_purge('q')",
    "seg_queue_drop('q', if_exists => true)",
];

#[test]
fn the_second_host_succeeds_or_is_told_to_retry() {
    for level in ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"] {
        let db = Cluster::shared().database();
        let (mut first, mut second, mut observer) = (db.connect(), db.connect(), db.connect());
        first.run("CREATE TABLE t (n bigint)");
        let blocked = format!("SELECT pg_blocking_pids({}) <> '{{}}'", second.pid());
        for step in STEPS {
            if step.contains("detach") {
                first.run("SELECT seg_gapless_attach('c', 't', 'n')");
            }
            let sql = format!("BEGIN ISOLATION LEVEL {level}; SELECT {step}");
            first.run(&sql);
            let outcome = std::thread::scope(|scope| {
                let late = scope.spawn(|| second.try_run(&format!("{sql}; COMMIT")));
                segseq_tests::wait_until("it waits or ends", || {
                    late.is_finished() || observer.bool(&blocked)
                });
                first.run("COMMIT");
                late.join().unwrap()
            });
            if let Err(error) = outcome {
                assert!(
                    error.code == "40001" && level != "READ COMMITTED",
                    "{sql}: {error}"
                );
                second.run(&format!("ROLLBACK; {sql}; COMMIT"));
            }
        }
        assert_eq!(first.texts("SELECT queue FROM seg_queues"), ["log"]);
    }
}

#[test]
fn a_lowered_max_attempts_binds_entries_newer_than_the_snapshot() {
    let db = crate::support::queue("", 0);
    let (mut admin, mut conn) = (db.connect(), db.connect());
    admin.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    conn.run("SELECT seg_queue_push('q', '0'); SELECT seg_queue_claim('q', '1 microsecond')");
    admin.run("SELECT seg_queue_alter('q', max_attempts => 1); COMMIT");
    assert_eq!(conn.text("SELECT ready, dead FROM seg_queues"), "0|1");
}
