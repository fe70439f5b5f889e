//! The harness really does to servers what the other tests rely on.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use segseq_tests::{Cluster, FakeClock, Replication, Stop, is_alive, wait_until};

#[test]
fn every_kind_of_crash_goes_through_recovery() {
    let cluster = Cluster::started();
    let db = cluster.database();
    db.run("CREATE UNLOGGED TABLE lost_in_recovery ()");
    let crashes: [&dyn Fn(); 4] = [
        &|| {
            let mut victim = db.connect();
            assert!(cluster.kill_backend(victim.pid()));
        },
        &|| {
            cluster.kill_postmaster();
            cluster.start();
        },
        &|| cluster.crash(),
        &|| cluster.restart(Stop::Immediate),
    ];
    for crash in crashes {
        db.run("INSERT INTO lost_in_recovery DEFAULT VALUES");
        crash();
        assert_eq!(db.connect().int("SELECT count(*) FROM lost_in_recovery"), 0);
    }
}

#[test]
fn a_synchronous_standby_holds_up_commits_and_takes_over() {
    let primary = Cluster::started();
    let db = primary.database();
    let standby = primary.standby(Replication::Sync);
    standby.freeze();
    std::thread::scope(|scope| {
        scope.spawn(|| db.run("CREATE TABLE kept AS SELECT 7 AS n"));
        db.connect()
            .wait_until("SELECT true FROM pg_stat_activity WHERE wait_event = 'SyncRep'");
        standby.thaw();
    });
    primary.kill_all();
    standby.promote();
    let mut conn = standby.db(db.name()).connect();
    assert_eq!(conn.int("UPDATE kept SET n = n + 1 RETURNING n"), 8);
}

#[test]
fn errors_and_notices_reach_the_test() {
    let mut conn = Cluster::shared().database().connect();
    conn.fails(
        "DO $$BEGIN RAISE NOTICE 'first'; RAISE 'then' USING HINT = 'mend'; END$$",
        "P0001",
    )
    .message_has("then")
    .hint_has("mend");
    assert_eq!(conn.take_notices()[0].message, "first");
}

/// Runs itself as a child process, which starts a cluster and waits to be killed.
#[test]
fn a_killed_test_leaves_no_server_and_no_files() {
    if std::env::var_os("SEGSEQ_VICTIM").is_some() {
        let cluster = Cluster::shared();
        cluster.freeze();
        eprintln!("{} {}", cluster.pid(), cluster.dir().display());
        std::io::stdin().read_line(&mut String::new()).unwrap();
        return;
    }
    let mut victim = Command::new(std::env::current_exe().unwrap())
        .args(["a_killed_test_leaves", "--nocapture"])
        .env("SEGSEQ_VICTIM", "1")
        .env("SEGSEQ_BINDIR", Cluster::shared().install().bindir())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(victim.stderr.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    let (pid, directory) = line.trim().split_once(' ').unwrap();
    let pid = pid.parse().unwrap();
    assert!(is_alive(pid));
    victim.kill().unwrap();
    victim.wait().unwrap();
    wait_until("the server and its files are gone", || {
        !is_alive(pid) && !Path::new(directory).exists()
    });
}

#[test]
fn a_moved_clock_can_be_read_in_a_signal_handler() {
    let Some(clock) = FakeClock::or_skip() else {
        return;
    };
    let cluster = clock.drive(Cluster::builder()).start();
    clock.step(-86_400_000);
    let mut conn = cluster.connect();
    // Compiling a pattern calls malloc all the time, and the timer's handler reads the clock.
    for round in 0..300 {
        let error = conn.try_run(&format!(
            "BEGIN; SET LOCAL statement_timeout = 1;
             SELECT count('a' ~ ('(a|b|c{round})*' || generate_series)) FROM generate_series(1, 5000)"
        ));
        assert_eq!(error.unwrap_err().code, "57014");
        wait_until("it is rolled back", || conn.try_run("ROLLBACK").is_ok());
    }
    let before = clock.now_ms();
    let read = conn.int("SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint");
    assert!((before..=clock.now_ms()).contains(&read));
}
