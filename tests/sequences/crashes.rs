//! Nothing that a client has received comes again after a crash.

use segseq_tests::{Cluster, Db, Signal, Stop, assert_distinct, signal};

use crate::support::*;

/// A server that loses asynchronous commits in a crash.
fn careless_server(arguments: &str) -> (Cluster, Db) {
    let builder = Cluster::builder()
        .set("wal_writer_delay", "10s")
        .set("bgwriter_lru_maxpages", 0);
    let cluster = builder.set("autovacuum", "off").start();
    let db = sequence_on(&cluster, arguments);
    db.run(&format!(
        "ALTER DATABASE {} SET synchronous_commit = off",
        db.name()
    ));
    db.run("ALTER ROLE postgres SET synchronous_commit = off");
    db.run("CHECKPOINT");
    (cluster, db)
}

/// Keeps the WAL writer from saving what a commit did not flush itself.
fn suspend_wal_writer(cluster: &Cluster) {
    let mut conn = cluster.connect();
    conn.wait_until("SELECT wait_event = 'WalWriterMain' FROM pg_stat_activity WHERE backend_type = 'walwriter'");
    let pid = conn.int("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'");
    signal(pid as i32, Signal::Stop);
}

#[test]
fn no_kill_under_load_reissues_a_value() {
    let (cluster, db) = careless_server(STEP_10);
    let kills: [&dyn Fn(); 4] = [
        &|| {
            let mut victim = db.connect();
            victim.int(NEXT);
            assert!(cluster.kill_backend(victim.pid()));
        },
        &|| assert!(cluster.kill_backend(db.connect().worker())),
        &|| {
            cluster.kill_postmaster();
            cluster.start();
        },
        &|| cluster.crash(),
    ];
    let mut received = Vec::new();
    for kill in kills.repeat(2) {
        let statements = [
            NEXT,
            &draws(60),
            "INSERT INTO t DEFAULT VALUES RETURNING id",
        ];
        for (values, error) in Load::run(&db, &statements, |_| kill()) {
            assert!(
                error.as_ref().is_none_or(|error| error.code != "23505"),
                "{error:?}"
            );
            received.extend(values);
        }
    }
    assert_distinct([received, db.connect().draw(100)].concat());
}

#[test]
fn whatever_hands_out_values_is_durable_without_synchronous_commit() {
    let (cluster, db) = careless_server("");
    for highest_taken in [
        "SELECT seg_nextval('s')",
        "SELECT last_value FROM seg_reserve('s', 50000)",
        "SELECT seg_setval('s', 1000000) - 1",
        "UPDATE increment_config SET start_value = start_value + offset_value RETURNING start_value - 1",
        "BEGIN; UPDATE increment_config SET start_value = start_value + 10 RETURNING start_value - 1;
         SET LOCAL synchronous_commit = off; COMMIT",
        "BEGIN; UPDATE increment_config SET cache = 5; SELECT seg_nextval('s'); COMMIT",
    ] {
        suspend_wal_writer(&cluster);
        let taken = db.connect().int(highest_taken);
        cluster.crash();
        assert!(db.connect().mark() > taken, "lost: {highest_taken}");
    }
}

#[test]
fn setval_within_the_values_in_memory_survives_a_crash() {
    let (cluster, db) = careless_server("");
    db.run("SELECT seg_nextval('s'), seg_setval('s', 500)");
    cluster.crash();
    assert!(db.connect().int(NEXT) > 500);
}

#[test]
fn a_prepared_transactions_own_draws_survive_a_crash() {
    let (cluster, db) = careless_server(STEP_10);
    let mut conn = db.connect();
    conn.run("BEGIN");
    conn.change("cache = 5");
    let drawn = conn.draw(35);
    conn.run("PREPARE TRANSACTION 'survivor'");
    cluster.crash();
    let pending = Pending::start(db.connect(), &draws(35)).waiting(&db, "Lock");
    db.run("COMMIT PREPARED 'survivor'");
    assert_rising(&[drawn, pending.outcome().unwrap()].concat());
}

#[test]
fn a_restart_costs_two_steps_at_most() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, "step => 100, max_offset => 0");
    for (count, mode) in [(1, Stop::Fast), (51, Stop::Immediate), (149, Stop::Fast)] {
        let last = db.connect().draw(count).pop().unwrap();
        cluster.restart(mode);
        assert!((1..=201).contains(&(db.connect().int(NEXT) - last)));
    }
}
