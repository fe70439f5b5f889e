//! The refill worker ignores what it inherits, and may die at any instant.

mod manners;
mod rights;

use segseq_tests::{Cluster, Stop, assert_distinct, is_alive, wait_until};

use crate::support::*;

#[test]
fn inherited_settings_do_not_stop_refills() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, STEP_10);
    let (mut conn, mut changer) = (db.connect(), db.connect());
    let mut hostile = vec![
        "default_transaction_read_only = on",
        "default_transaction_isolation = serializable",
        "default_transaction_deferrable = on",
        "statement_timeout = 1",
        "lock_timeout = 1",
        "idle_in_transaction_session_timeout = 1",
        "idle_session_timeout = 1",
        "search_path = ''",
        "role = pg_monitor",
        "exit_on_error = on",
        "client_encoding = LATIN1",
        "standard_conforming_strings = off",
    ];
    if cluster.major() >= 17 {
        hostile.push("transaction_timeout = 1");
    }
    for setting in hostile {
        conn.run(&format!("ALTER DATABASE {} SET {setting}", db.name()));
    }
    let mut drawn = conn.draw(100);
    changer.run("SET default_transaction_isolation = 'read committed'");
    for _ in 0..10 {
        changer.change("cache = cache + 1");
        drawn.extend(conn.draw(50));
    }
    assert_rising(&drawn);
    assert!(!cluster.log().contains("ERROR"), "{}", cluster.log());
}

#[test]
fn a_database_that_accepts_no_connections_still_gets_refills() {
    let db = sequence(STEP_10);
    let mut conn = db.connect();
    let close = format!(
        "ALTER DATABASE {} ALLOW_CONNECTIONS false CONNECTION LIMIT 0",
        db.name()
    );
    Cluster::shared().admin().run(&close);
    assert_eq!(conn.draw(50), Vec::from_iter(1..=50));
}

#[test]
fn draws_go_on_while_workers_are_cancelled_and_terminated() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, STEP_10);
    let mut conn = db.connect();
    assert_distinct(Load::steady(&db, |load| {
        for end in ["cancel", "terminate"].repeat(10) {
            let worker = conn.worker();
            conn.run(&format!("SELECT pg_{end}_backend({worker})"));
            if end == "terminate" {
                wait_until("the worker is gone", || !is_alive(worker));
            }
            load.progress();
        }
    }));
}

#[test]
fn a_refill_that_fails_tells_the_waiter_why_and_recovers() {
    let db = sequence(STEP_10);
    let mut conn = db.connect();
    conn.run("ALTER TABLE increment_config ADD CONSTRAINT low_mark CHECK (start_value < 30)");
    let error = conn.try_ints(&draws(50)).unwrap_err();
    assert!(error.to_string().contains("low_mark"), "{error}");
    assert!(
        conn.text("SELECT last_error FROM segseq_internal.pools()")
            .contains("low_mark")
    );
    conn.run("ALTER TABLE increment_config DROP CONSTRAINT low_mark");
    assert_eq!(conn.draw(50), Vec::from_iter(21..=70));
}

#[test]
fn the_next_range_is_fetched_before_it_is_needed() {
    let mut conn = sequence("step => 100, max_offset => 0").connect();
    for round in 1..=5 {
        conn.draw(if round == 1 { 60 } else { 100 });
        conn.wait_until(&format!(
            "SELECT refills = {round} + 1 FROM segseq_internal.pools()"
        ));
    }
    assert_eq!(
        conn.text("SELECT draws, waits, values_in_memory FROM segseq_internal.pools()"),
        "460|1|140"
    );
}

#[test]
fn an_idle_worker_does_not_hold_up_a_shutdown_or_vacuum() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, "");
    for mode in [Stop::Smart, Stop::Fast] {
        let mut conn = db.connect();
        conn.int(NEXT);
        conn.wait_until(&format!(
            "SELECT backend_xmin IS NULL AND backend_xid IS NULL FROM pg_stat_activity WHERE {WORKER}"
        ));
        drop(conn);
        cluster.restart(mode);
    }
    assert!(!cluster.log().contains("not properly shut down"));
}
