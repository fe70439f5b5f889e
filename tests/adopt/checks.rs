//! The findings of `seg_check` that need more than one session, or a server of their own.

use segseq_tests::{Cluster, Replication, Stop, assert_distinct};

use crate::fixtures::{assert_healthy, create_family, findings, only_fix};

#[test]
fn a_server_without_a_worker_slot_is_told_how_to_get_one() {
    let cluster = Cluster::builder().set("max_worker_processes", 0).start();
    let db = cluster.database();
    let mut conn = db.connect();
    conn.run("SELECT seg_create('s')");
    let fix = only_fix(&mut conn, "error no_worker_slot");
    conn.run(&fix);
    cluster.restart(Stop::Fast);

    let mut conn = db.connect();
    assert_healthy(&mut conn);
    assert_eq!(conn.int("SELECT seg_nextval('s')"), 1);
}

#[test]
fn frequent_waits_are_reported_until_the_step_can_grow() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_create('slow', step => 2, max_offset => 2), seg_create('usual')");
    conn.run("SELECT seg_nextval('slow') FROM generate_series(1, 200)");
    conn.run("SELECT max(seg_nextval('usual')) FROM generate_series(1, 200000)");
    let fix = only_fix(&mut conn, "warning frequent_waits");
    conn.run(&fix);
    assert_healthy(&mut conn);

    let refills = "SELECT refills FROM seg_sequences WHERE name = 'slow'";
    let before = conn.int(refills);
    conn.run("SELECT seg_nextval('slow') FROM generate_series(1, 200)");
    assert!(conn.int(refills) <= before + 1);
}

#[test]
fn the_fix_for_an_asynchronous_standby_skips_what_it_missed() {
    let primary = Cluster::started();
    let db = primary.database();
    let mut conn = db.connect();
    conn.run("SELECT seg_create('s')");
    let standby = primary.standby(Replication::Async);
    conn.wait_until("SELECT replay_lsn IS NOT NULL FROM pg_stat_replication");
    let fix = only_fix(&mut conn, "warning async_standby");
    conn.run(&fix);
    assert_eq!(findings(&mut conn), ["notice async_standby"]);
    standby.catch_up(&primary);
    assert_healthy(&mut standby.db(db.name()).connect());

    standby.promote();
    let lost = conn.ints("SELECT seg_nextval('s') FROM generate_series(1, 50000)");
    let mut promoted = standby.db(db.name()).connect();
    let fix = only_fix(&mut promoted, "warning skip_due");
    promoted.run(&fix);
    assert_healthy(&mut promoted);
    assert_distinct(
        lost.into_iter()
            .chain([promoted.int("SELECT seg_nextval('s')")]),
    );
}

#[test]
fn a_synchronous_standby_is_healthy_unless_refills_ignore_it() {
    let primary = Cluster::started();
    let db = primary.database();
    db.run("SELECT seg_create('s')");
    let _standby = primary.standby(Replication::Sync);
    assert_healthy(&mut db.connect());
    primary.set("segseq.wait_for_standby", "off");
    primary.reload();
    assert_eq!(findings(&mut db.connect()), ["warning async_standby"]);
}

#[test]
fn a_locked_table_does_not_hold_up_the_check() {
    let db = Cluster::shared().database();
    let (mut operator, mut migration) = (db.connect(), db.connect());
    create_family(&mut operator, 2, "bigint");
    operator.run("SELECT seg_attach('msg_', auto_increment => true)");
    migration.run("BEGIN; LOCK msg_1");
    assert_eq!(findings(&mut operator), ["notice ids_not_checked"]);
    migration.run("COMMIT");
    assert_healthy(&mut operator);
}
