//! A server that is slow or hung holds up nothing that does not depend on it.

use std::net::TcpListener;
use std::thread;

use segseq_tests::{
    Cluster, Conn, Db, Signal, TempDir, assert_distinct, signal, wait_for, wait_until,
};

use crate::fixture::*;

const LARGE: &str = "step => 1000, max_offset => 0";

/// Has every request leave a row in `requests`, and wait while `close` holds its lock.
fn add_gate(central: &Db) {
    central.run(
        "CREATE TABLE requests (pid integer, count bigint);
         ALTER FUNCTION segseq_ticket RENAME TO open_ticket;
         CREATE FUNCTION segseq_ticket(name text, ask text) RETURNS text LANGUAGE sql AS $$
             SELECT pg_advisory_xact_lock_shared(1);
             INSERT INTO requests VALUES (pg_backend_pid(), (ask::json ->> 'count')::bigint);
             SELECT open_ticket(name, ask)
         $$",
    );
}

fn close(central: &Db) -> Conn {
    let mut gate = central.connect();
    gate.run("SELECT pg_advisory_lock(1)");
    gate
}

fn await_requests(gate: &mut Conn, count: usize) {
    gate.wait_until(&format!(
        "SELECT count(*) = {count} FROM pg_locks WHERE locktype = 'advisory' AND NOT granted
         AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    ));
}

/// Its draws wait for as long as a test likes.
fn patient() -> segseq_tests::Builder {
    (Cluster::builder().set("segseq.server_timeout", "10min")).set("segseq.refill_timeout", "10min")
}

/// It accepts connections, and never answers.
fn hung_host() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn draw_locally(db: &Db) {
    db.run(&format!("SELECT seg_create('local', {SMALL})"));
    let last = "SELECT max(seg_nextval('local')) FROM generate_series(1, 50)";
    assert_eq!(db.connect().int(last), 50);
}

#[test]
fn more_databases_than_workers_wait_for_a_server_at_once_and_lose_no_range() {
    let central = central(Cluster::shared(), LARGE);
    let near = patient().set("segseq.max_workers", 1).start();
    let shards = [(); 6].map(|()| shard(&near, &[&central], LARGE));
    add_gate(&central);
    let mut gate = close(&central);
    thread::scope(|scope| {
        let draws = (shards.each_ref()).map(|db| scope.spawn(|| db.connect().int(DRAW)));
        await_requests(&mut gate, shards.len());
        draw_locally(&shards[0]);
        draw_locally(&near.database());
        gate.run("SELECT pg_advisory_unlock(1)");
        let mut values = draws.map(|draw| draw.join().unwrap());
        values.sort();
        assert_eq!(values, [1, 1001, 2001, 3001, 4001, 5001]);
    });
    assert_eq!(gate.int("SELECT count(*) FROM requests"), 6);
}

#[test]
fn a_range_that_meets_a_locked_row_is_kept_until_the_lock_ends() {
    let central = central(Cluster::shared(), LARGE);
    let db = shard(Cluster::shared(), &[&central], LARGE);
    let (mut locker, mut conn) = (db.connect(), db.connect());
    locker.run("BEGIN; SELECT FROM increment_config FOR UPDATE");
    conn.run("SET lock_timeout = '20ms'");
    for _ in 0..3 {
        conn.fails(DRAW, "55P03");
    }
    locker.run("COMMIT");
    assert_eq!(conn.int(DRAW), 1);
}

#[test]
fn a_request_is_posted_again_if_the_fetcher_is_terminated() {
    let central = central(Cluster::shared(), LARGE);
    let near = patient().start();
    let db = shard(&near, &[&central], LARGE);
    add_gate(&central);
    let mut gate = close(&central);
    thread::scope(|scope| {
        let draw = scope.spawn(|| db.connect().int(DRAW));
        await_requests(&mut gate, 1);
        let is_worker = |pid: &i32| {
            let title = std::fs::read_to_string(format!("/proc/{pid}/cmdline"));
            title.is_ok_and(|title| title.contains("segseq refill worker"))
        };
        let fetcher = wait_for("the fetcher runs", || {
            near.processes().into_iter().find(is_worker)
        });
        signal(fetcher, Signal::Term);
        await_requests(&mut gate, 2);
        gate.run("SELECT pg_advisory_unlock(1)");
        assert!([1, 1001].contains(&draw.join().unwrap()));
    });
}

#[test]
fn one_background_worker_slot_serves_both_the_database_and_its_server() {
    let central = central(Cluster::shared(), SMALL);
    let near = patient().set("max_worker_processes", 1);
    let near = near.set("max_logical_replication_workers", 0).start();
    let db = shard(&near, &[&central], SMALL);
    assert_eq!(draw(&mut db.connect(), 50), Vec::from_iter(1..=50));
    draw_locally(&db);
}

#[test]
fn what_one_database_learns_of_a_hung_address_spares_the_others() {
    let (_listener, port) = hung_host();
    let [odd, even] = ticket_pair(LARGE);
    let near = patient().start();
    let shards = [(); 3].map(|()| shard(&near, &[&odd, &even], LARGE));
    for db in &shards {
        let name = db.name();
        db.run(&format!(
            "ALTER SERVER t1 OPTIONS (SET port '{port}', SET dbname '{name}')"
        ));
    }
    let set_timeout = |timeout| {
        near.set("segseq.server_timeout", timeout);
        near.reload();
    };
    set_timeout("100ms");
    wait_until("only the hung server is found down", || {
        findings(&shards[0]) == ["warning|server_down"]
    });
    set_timeout("10min");
    assert_distinct(shards.iter().map(|db| {
        let mut conn = db.connect();
        assert_eq!(health(&mut conn, "t1"), "down");
        conn.int(DRAW)
    }));
}

#[test]
fn a_slow_resolver_holds_up_only_its_own_sequence_and_that_can_be_cancelled() {
    let directory = TempDir::create();
    let library = directory.compile_library("resolver.so", include_str!("resolver.c"));
    let resolved = directory.join("resolved");
    let near = Cluster::builder().env("LD_PRELOAD", library.display());
    let near = near.env("RESOLVED", resolved.display()).start();
    let db = shard(&near, &[&central(Cluster::shared(), SMALL)], SMALL);
    db.run("ALTER SERVER t1 OPTIONS (SET host 'slow.test')");

    let own_row = format!("UPDATE increment_config SET cache = 5; {DRAW}");
    for sql in [
        DRAW,
        &own_row,
        "SELECT seg_setval('s', 5)",
        "SELECT seg_check()",
    ] {
        (db.connect()).fails(&format!("SET statement_timeout = '100ms'; {sql}"), "57014");
    }
    draw_locally(&db);
    thread::scope(|scope| {
        let draw = scope.spawn(|| db.connect().int(DRAW));
        assert!(finding(&db, "server_down").contains("not resolved"));
        std::fs::write(&resolved, "").unwrap();
        assert_eq!(draw.join().unwrap(), 1);
    });
}

#[test]
fn the_first_draw_gets_past_a_first_host_that_hangs() {
    let central = central(Cluster::shared(), SMALL);
    let directory = TempDir::create();
    let services = directory.join("services");
    let near = patient().env("PGSERVICEFILE", services.display()).start();
    let mut values = Vec::new();
    for by_service in [false, true] {
        let (_listener, hung) = hung_host();
        let (hosts, ports) = ("127.0.0.1,localhost", format!("{hung},{}", central.port()));
        std::fs::write(&services, format!("[ids]\nhost={hosts}\nport={ports}\n")).unwrap();
        let db = shard(&near, &[&central], SMALL);
        db.run(&match by_service {
            true => "ALTER SERVER t1 OPTIONS (DROP host, DROP port, ADD service 'ids')".into(),
            false => format!("ALTER SERVER t1 OPTIONS (SET host '{hosts}', SET port '{ports}')"),
        });
        values.extend(draw(&mut db.connect(), 30));
    }
    assert_distinct(values);
}

#[test]
fn connect_timeout_ends_the_wait_for_a_host() {
    let (_listener, port) = hung_host();
    let near = patient().start();
    let db = shard(&near, &[&central(Cluster::shared(), SMALL)], SMALL);
    db.run(&format!(
        "ALTER SERVER t1 OPTIONS (SET port '{port}', ADD connect_timeout '1')"
    ));
    (db.connect().fails(DRAW, "08006")).detail_has("connect_timeout");
}

#[test]
fn a_check_makes_one_connection_to_each_server() {
    let create_many = "SELECT seg_create('s' || n SERVERS) FROM generate_series(1, 20) n";
    let central = central(Cluster::shared(), SMALL);
    central.run(&create_many.replace(" SERVERS", ""));
    let db = shard(Cluster::shared(), &[&central], SMALL);
    db.run(&create_many.replace(" SERVERS", ", servers => '{t1}'"));
    central.run("SELECT seg_drop('s7')");
    add_gate(&central);
    assert_eq!(findings(&db), ["error|server_down"]);
    let asked = "SELECT count(*), count(DISTINCT pid) FROM requests";
    assert_eq!(central.connect().text(asked), "20|1");

    let (listener, port) = hung_host();
    db.run(&format!("ALTER SERVER t1 OPTIONS (SET port '{port}')"));
    assert_eq!(findings(&db), ["error|server_down"; 21]);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.incoming().map_while(Result::ok).count(), 1);
}
