//! Refills need a background worker slot, and get one however few there are.

use segseq_tests::{Cluster, Conn, Db, Stop, is_alive, wait_until};

use crate::support::*;

/// Starts a parallel query that takes every free slot, and keeps them until it is cancelled.
fn take_free_slots(db: &Db) -> Pending {
    let mut conn = db.connect();
    conn.run(
        "CREATE TABLE IF NOT EXISTS big WITH (parallel_workers = 16) AS SELECT generate_series(1, 20000) n;
         SET parallel_setup_cost = 0;
         SET parallel_tuple_cost = 0;
         SET max_parallel_workers = 16;
         SET max_parallel_workers_per_gather = 16",
    );
    let query = Pending::start(
        conn,
        "SELECT count(*) FROM big WHERE pg_sleep(3600 + n) IS NULL",
    );
    query.waiting(db, "Timeout")
}

fn cancel(conn: &mut Conn, query: Pending) {
    conn.run(&format!("SELECT pg_cancel_backend({})", query.pid));
    query.outcome().unwrap_err().assert_code("57014");
}

#[test]
fn parallel_queries_cannot_take_the_slot_that_refills_need() {
    let cluster = Cluster::builder().set("max_worker_processes", 4).start();
    let (first, second) = (
        sequence_on(&cluster, STEP_10),
        sequence_on(&cluster, STEP_10),
    );
    let mut conn = first.connect();
    let mut drawn = conn.draw(1);
    let mut queries = vec![take_free_slots(&first)];
    conn.wait_until("SELECT NOT free_slot FROM segseq_internal.workers()");
    drawn.extend(conn.draw(100));

    // The slot stays ours when the worker changes its database, and when it is terminated.
    assert_eq!(second.connect().draw(100), Vec::from_iter(1..=100));
    drawn.extend(conn.draw(100));
    let worker = conn.worker();
    conn.run(&format!("SELECT pg_terminate_backend({worker})"));
    wait_until("the worker is gone", || !is_alive(worker));
    queries.push(take_free_slots(&first));
    drawn.extend(conn.draw(100));
    assert_rising(&drawn);
    queries
        .into_iter()
        .for_each(|query| cancel(&mut conn, query));
}

#[test]
fn a_first_draw_waits_for_a_slot_to_come_free() {
    let cluster = Cluster::builder().set("max_worker_processes", 3).start();
    let db = sequence_on(&cluster, "");
    let mut conn = db.connect();
    let query = take_free_slots(&db);
    conn.wait_until("SELECT NOT free_slot FROM segseq_internal.workers()");
    let draw = Pending::start(db.connect(), NEXT).waiting(&db, "Extension");
    cancel(&mut conn, query);
    assert_eq!(draw.outcome().unwrap(), [1]);
}

#[test]
fn more_databases_than_slots_all_get_their_turn() {
    let cluster = Cluster::builder().set("max_worker_processes", 8).start();
    let template = sequence_on(&cluster, STEP_10);
    let copy = || cluster.empty_database(&format!("TEMPLATE {}", template.name()));
    let databases: Vec<_> = (0..20).map(|_| copy()).collect();
    for max_workers in [4, 1] {
        cluster.set("segseq.max_workers", max_workers);
        cluster.restart(Stop::Fast);
        // A database that never stops asking must make way too.
        Load::steady(&template, |_| {
            let clients: Vec<_> = databases
                .iter()
                .map(|db| Pending::start(db.connect(), &draws(50)))
                .collect();
            clients
                .into_iter()
                .for_each(|client| assert_rising(&client.outcome().unwrap()));
        });
        // A worker starts its successor just before it exits.
        cluster.connect().wait_until(&format!(
            "SELECT count(*) <= {max_workers} FROM pg_stat_activity WHERE {WORKER}"
        ));
    }
}

#[test]
fn a_server_without_slots_says_which_setting_to_raise() {
    let cluster = Cluster::builder().set("max_worker_processes", 0).start();
    let mut conn = sequence_on(&cluster, "").connect();
    conn.run("SET segseq.refill_timeout = '200ms'");
    conn.fails(NEXT, "53400").hint_has("max_worker_processes");
    conn.run("BEGIN; SELECT seg_create('own')");
    assert_eq!(conn.int("SELECT seg_nextval('own')"), 1);
}
