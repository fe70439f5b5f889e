//! Each database has its own pools, and the worker gets out of the way of commands on it.

use segseq_tests::{Cluster, CommandExt, Stop};

use crate::support::*;

#[test]
fn a_copy_of_a_database_goes_on_from_its_own_mark_and_pool() {
    let cluster = Cluster::shared();
    let original = sequence("");
    assert_eq!(original.connect().int(NEXT), 1);
    let copy = cluster.empty_database(&format!("TEMPLATE {}", original.name()));
    assert_eq!(copy.connect().int(NEXT), 10_001);
    assert_eq!(
        original.connect().int("SELECT seg_setval('s', 50000)"),
        50_001
    );
    cluster
        .admin()
        .run(&format!("DROP DATABASE {}", original.name()));
    assert_eq!(copy.connect().int(NEXT), 10_002);
    assert_eq!(
        copy.connect()
            .int("SELECT count(*) FROM segseq_internal.pools()"),
        1
    );
}

#[test]
fn a_database_can_be_renamed_just_after_drawing() {
    let db = sequence(STEP_10);
    let before = db.connect().draw(6);
    Cluster::shared()
        .admin()
        .run(&format!("ALTER DATABASE {} RENAME TO renamed", db.name()));
    assert_rising(&[before, Cluster::shared().db("renamed").connect().draw(50)].concat());
}

#[test]
fn no_old_range_survives_recreating_the_database() {
    let cluster = Cluster::shared();
    let template = sequence("");
    // With the same OID and the same template, only the mark tells the new database from the old.
    let oid = if cluster.major() >= 15 {
        "OID 4000000000"
    } else {
        ""
    };
    let mut admin = cluster.connect();
    for force in ["", "(FORCE)", ""] {
        admin.run(&format!(
            "CREATE DATABASE again TEMPLATE {} {oid}",
            template.name()
        ));
        let mut conn = cluster.db("again").connect();
        assert_eq!(conn.draw(3), [1, 2, 3]);
        assert!(conn.mark() > 3);
        let _still_connected = (!force.is_empty()).then_some(conn);
        admin.run(&format!("DROP DATABASE again {force}"));
    }
}

#[test]
fn single_user_mode_draws_without_a_worker() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, STEP_10);
    db.run("INSERT INTO t (n) VALUES (0)");
    cluster.stop(Stop::Fast);
    let script = cluster.dir().join("single.sql");
    let statements = [
        "INSERT INTO t (n) SELECT generate_series(1, 25)",
        "INSERT INTO t (n) VALUES (26)",
        "SELECT seg_setval('s', 1000), seg_prewarm()",
        "INSERT INTO t SELECT last_value, 27 FROM seg_reserve('s', 50)\n",
    ];
    std::fs::write(&script, statements.join("\n")).unwrap();
    let mut postgres = cluster.install().command("postgres");
    postgres
        .args(["--single", "-c", "exit_on_error=on", "-D"])
        .arg(cluster.data_dir())
        .arg(db.name());
    postgres
        .stdin(std::fs::File::open(script).unwrap())
        .as_server_user()
        .run();
    cluster.start();
    let ids = db
        .connect()
        .ints("INSERT INTO t (n) VALUES (28); SELECT id FROM t ORDER BY n");
    assert_rising(&ids);
    assert!(ids.len() == 29 && ids[27] > 1000);
}

#[test]
fn a_preloaded_library_prewarms_every_database_at_start() {
    let cluster = Cluster::builder()
        .set("shared_preload_libraries", "segseq")
        .start();
    let databases: Vec<_> = (0..6).map(|_| sequence_on(&cluster, "")).collect();
    let restarts: [&dyn Fn(); 2] = [&|| cluster.restart(Stop::Fast), &|| cluster.crash()];
    for restart in restarts {
        let marks: Vec<_> = databases.iter().map(|db| db.connect().mark()).collect();
        restart();
        for (db, mark) in databases.iter().zip(marks) {
            // New connections, because up to PostgreSQL 15 an idle postmaster can be late with a worker.
            let is_warm =
                "SELECT EXISTS (SELECT FROM segseq_internal.pools() WHERE values_in_memory > 0)";
            segseq_tests::wait_until("the pool is filled", || db.connect().bool(is_warm));
            let mut conn = db.connect();
            assert!(conn.int(NEXT) >= mark);
            assert_eq!(conn.int("SELECT waits FROM segseq_internal.pools()"), 0);
        }
    }
    assert!(!cluster.log().contains("ERROR"), "{}", cluster.log());
}

/// Up to PostgreSQL 15, a postmaster that is busy when a worker exits then sleeps for a minute.
#[test]
fn a_worker_returns_although_the_postmaster_was_busy_when_it_left() {
    let cluster = Cluster::builder().set("segseq.max_workers", 1).start();
    let databases = [(); 2].map(|()| sequence_on(&cluster, ""));
    let mut conns = databases.each_ref().map(|db| db.connect());
    for round in 1..=150 {
        let value = round * 1_000_000;
        let conn = &mut conns[round as usize % 2];
        std::thread::scope(|scope| {
            // Its fork keeps the postmaster busy. It stays open, as its end would wake the postmaster.
            let visitor = scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_micros(round as u64 * 10));
                cluster.admin().connect()
            });
            assert_eq!(
                conn.int(&format!("SELECT seg_setval('s', {value})")),
                value + 1
            );
            drop(visitor.join());
        });
    }
}

#[test]
fn the_library_can_be_preloaded_into_sessions_and_parallel_workers() {
    let db = sequence("");
    db.run(&format!(
        "ALTER DATABASE {} SET session_preload_libraries = segseq",
        db.name()
    ));
    let mut conn = db.connect();
    let setting = if Cluster::shared().major() >= 16 {
        "debug_parallel_query"
    } else {
        "force_parallel_mode"
    };
    conn.run(&format!(
        "SET {setting} = on; INSERT INTO t (n) SELECT generate_series(1, 100)"
    ));
    assert_eq!(conn.int("SELECT max(id) FROM t"), 100);

    // A function that is wrongly labelled safe gets an error there, as with nextval.
    conn.run(
        "CREATE FUNCTION mislabelled() RETURNS bigint PARALLEL SAFE LANGUAGE plpgsql
              AS $$ BEGIN RETURN seg_nextval('s'); END $$",
    );
    conn.fails("SELECT mislabelled()", "25000");
}

#[test]
fn an_owner_who_is_no_superuser_can_force_a_drop_just_after_drawing() {
    let cluster = Cluster::shared();
    let db = sequence("");
    let owner = role(&db, "SELECT");
    db.run(&format!("ALTER DATABASE {} OWNER TO {owner}", db.name()));
    let mut conn = db.as_user(&owner).connect();
    conn.int(NEXT);
    cluster
        .admin()
        .as_user(&owner)
        .run(&format!("DROP DATABASE {} (FORCE)", db.name()));
}
