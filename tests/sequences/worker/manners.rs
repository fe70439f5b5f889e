//! The worker is a good neighbour: it keeps nobody waiting, and neither forks nor logs without end.

use std::fs;
use std::path::Path;
use std::time::Instant;

use segseq_tests::{Cluster, Db, Install, Stop, TempDir, is_alive, wait_until};

use crate::support::*;

fn without_standby() -> segseq_tests::Builder {
    (Cluster::builder().set("synchronous_commit", "local"))
        .set("synchronous_standby_names", "absent")
}

fn terminate_worker(db: &Db) {
    let mut conn = db.connect();
    let worker = conn.worker();
    conn.run(&format!("SELECT pg_terminate_backend({worker})"));
    wait_until("the worker is gone", || !is_alive(worker));
}

/// Changing a row waits for the standby, unless a superuser says otherwise.
fn create_without_standby(cluster: &Cluster, create: impl FnOnce()) {
    cluster.set("segseq.wait_for_standby", "off");
    cluster.reload();
    create();
    cluster.set("segseq.wait_for_standby", "on");
    cluster.reload();
}

#[test]
fn a_refill_that_waits_for_a_standby_does_not_stop_drop_database() {
    let cluster = without_standby().start();
    let [db, shard, other] = [(); 3].map(|()| cluster.database());
    create_without_standby(&cluster, || {
        db.run(&create(""));
        shard.link("central", &db);
        shard.run(&create("servers => '{central}'"));
    });
    let draws = [&db, &shard].map(|db| Pending::start(db.connect(), NEXT));
    let mut admin = cluster.connect();
    admin.wait_until(&format!(
        "SELECT count(*) = 2 FROM pg_stat_activity WHERE {WORKER} AND wait_event = 'SyncRep'"
    ));
    admin.run("SET statement_timeout = '1min'");
    admin.run(&format!("DROP DATABASE {}", other.name()));
    admin.run(&format!("DROP DATABASE {} (FORCE)", shard.name()));

    cluster.set("segseq.wait_for_standby", "off");
    cluster.reload();
    let [draw, dropped] = draws;
    assert_eq!(draw.outcome().unwrap().len(), 1);
    assert!(dropped.outcome().is_err());
}

#[test]
fn prewarming_just_after_a_start_waits_for_the_standby() {
    let cluster = without_standby()
        .set("shared_preload_libraries", "segseq")
        .start();
    let db = cluster.database();
    create_without_standby(&cluster, || db.run(&create("")));
    cluster.restart(Stop::Fast);
    let mut conn = db.connect();
    conn.wait_until("SELECT start_value > 1 FROM increment_config");
    conn.fails(
        &format!("SET segseq.refill_timeout = '200ms'; {NEXT}"),
        "08006",
    );
}

#[test]
fn an_overflow_of_the_lock_table_does_not_stop_a_preloaded_library() {
    let overflow = "SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 1000000) n";
    let cluster = Cluster::builder().set("max_connections", 103);
    let cluster = cluster.set("shared_buffers", "16MB").start();
    let db = sequence_on(&cluster, "");
    let draw_after_overflow = || {
        cluster.restart(Stop::Fast);
        cluster.connect().fails(overflow, "53200");
        db.connect().try_int(NEXT)
    };
    // Whether the few bytes that are left will do depends on the build of PostgreSQL.
    if let Err(error) = draw_after_overflow() {
        error
            .assert_code("53200")
            .hint_has("shared_preload_libraries");
    }
    // No worker runs that could get there first.
    cluster.set("shared_preload_libraries", "segseq");
    cluster.set("max_worker_processes", 0);
    cluster.restart(Stop::Fast);
    let anchors = "SELECT count(*) FROM pg_shmem_allocations WHERE name = 'segseq'";
    assert_eq!(cluster.connect().int(anchors), 1);
    cluster.set("max_worker_processes", 8);
    draw_after_overflow().unwrap();
}

#[test]
fn a_worker_that_cannot_start_is_tried_once_a_second() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, "");
    db.run(NEXT);
    let segments = fs::read_dir(cluster.data_dir().join("pg_dynshmem")).unwrap();
    let ours = segments
        .flatten()
        .max_by_key(|file| file.metadata().unwrap().len());
    fs::remove_file(ours.unwrap().path()).unwrap();

    let since = Instant::now();
    terminate_worker(&db);
    let failures = || {
        cluster
            .log()
            .matches("could not open shared memory")
            .count()
    };
    wait_until("it has failed twice", || failures() >= 2);
    assert!(failures() as u64 <= since.elapsed().as_secs() + 1);
}

#[test]
fn a_worker_whose_library_is_removed_leaves_for_good() {
    let (directory, current) = (TempDir::create(), Install::current());
    let copy = current.copy_without_extension(&directory.join("root"));
    let path = |install: &Install, option, file| Path::new(&install.pg_config(option)).join(file);
    let [from, to] = [&current, &copy].map(|one| path(one, "--sharedir", "extension"));
    for file in fs::read_dir(from).unwrap().flatten() {
        // The other files are hard links, and copying one onto itself would empty it.
        if !to.join(file.file_name()).exists() {
            fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
    let [original, library] = [&current, &copy].map(|one| path(one, "--pkglibdir", "segseq.so"));
    fs::copy(original, &library).unwrap();

    let cluster = Cluster::builder().install(copy).start();
    let mut conn = sequence_on(&cluster, "").connect();
    conn.int(NEXT);
    let worker = conn.worker();
    conn.run("DROP EXTENSION segseq CASCADE");
    fs::remove_file(library).unwrap();
    wait_until("the worker is gone", || !is_alive(worker));
    assert!(cluster.kill_backend(conn.pid()));
    cluster.stop(Stop::Fast);
    assert!(
        !cluster.log().contains("could not access file"),
        "{}",
        cluster.log()
    );
}

#[test]
fn workers_that_go_from_database_to_database_log_nothing() {
    let cluster = Cluster::builder().set("segseq.max_workers", 2).start();
    let mut conns = [(); 4].map(|()| sequence_on(&cluster, STEP_10).connect());
    for _ in 0..5 {
        conns.iter_mut().for_each(|conn| _ = conn.draw(10));
    }
    assert!(!cluster.log().contains("worker"), "{}", cluster.log());
}

#[test]
fn a_lock_on_an_index_or_a_catalog_holds_up_no_other_database() {
    let cluster = Cluster::builder().set("segseq.max_workers", 1).start();
    let [db, other] = [(); 2].map(|()| sequence_on(&cluster, STEP_10));
    let (mut conn, mut locker, mut bystander) = (db.connect(), db.connect(), other.connect());
    let mut drawn = conn.draw(1);
    for lock in [
        "ALTER INDEX increment_config_pkey SET TABLESPACE pg_default",
        "ALTER INDEX increment_config_table_name_key SET TABLESPACE pg_default",
        "LOCK pg_trigger",
    ] {
        locker.run(&format!("BEGIN; {lock}"));
        let pending = Pending::start(conn, &draws(40));
        assert_rising(&bystander.draw(40));
        locker.run("COMMIT");
        let outcome;
        (conn, outcome) = pending.finish();
        drawn.extend(outcome.unwrap());
    }
    assert_rising(&drawn);
}

#[test]
fn a_new_owner_can_force_a_drop_at_once() {
    let db = sequence("");
    let owner = role(&db, "SELECT");
    let (mut admin, name) = (Cluster::shared().connect(), db.name());
    let mut as_owner = Cluster::shared().admin().as_user(&owner).connect();
    db.as_user(&owner).run(NEXT);
    admin.wait_until(&format!(
        "SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = '{name}' AND NOT {WORKER}"
    ));
    admin.run(&format!("ALTER DATABASE {name} OWNER TO {owner}"));
    as_owner.run(&format!("DROP DATABASE {name} (FORCE)"));
}

#[test]
fn shards_can_be_added_while_a_writer_waits_for_the_row() {
    let db = Cluster::shared().database();
    db.run(
        "CREATE TABLE template (id bigint PRIMARY KEY);
         SELECT seg_create('m_', shards => 2, step => 10, max_offset => 10);
         SELECT seg_create_shards('m_', 'template')",
    );
    let mut admin = db.connect();
    admin.run("BEGIN; UPDATE increment_config SET table_total = 4");
    let insert = "INSERT INTO m_0 SELECT FROM generate_series(1, 50) RETURNING id";
    let writer = Pending::start(db.connect(), insert).waiting(&db, "Lock");
    admin.run("SELECT seg_create_shards('m_', 'template'); COMMIT");
    assert_rising(
        &[
            writer.outcome().unwrap(),
            admin.ints(&insert.replace("m_0", "m_3")),
        ]
        .concat(),
    );
}

#[test]
fn a_prepared_transaction_that_stops_refills_is_found() {
    let mut conn = sequence("").connect();
    let found =
        "SELECT name, fix ~ 'PREPARED ''stuck''' FROM seg_check() WHERE code = 'refill_blocked'";
    for (lock, expected) in [
        ("UPDATE increment_config SET cache = 5", vec!["s|t"]),
        (
            "SAVEPOINT a; SELECT FROM increment_config FOR SHARE",
            vec!["s|t"],
        ),
        ("LOCK increment_config IN SHARE MODE", vec!["NULL|t"]),
        ("SELECT FROM increment_config FOR KEY SHARE", vec![]),
    ] {
        conn.run(&format!("BEGIN; {lock}; PREPARE TRANSACTION 'stuck'"));
        let findings = conn.texts(found);
        conn.run("ROLLBACK PREPARED 'stuck'");
        assert_eq!(findings, expected, "{lock}");
    }
}
