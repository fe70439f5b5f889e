//! `failover_skip`: when a sequence skips, how far, and when it does not.

use std::fs;

use segseq_tests::{Cluster, Conn, Db, Replication, Stop, TempDir, assert_distinct};

use crate::app;
use crate::page::{Shell, recipe};

/// The servers are node 2. Every mark is 1, and `bare` is the control.
const SEQUENCES: &str = "
    SELECT seg_create('plain', step => 5, max_offset => 5),
           seg_create('routable', step => 5, max_offset => 5, shards => 4, routable => true),
           seg_create('striped', step => 5, max_offset => 5, node_total => 3);
    UPDATE increment_config SET failover_skip = 1000;
    SELECT seg_create('bare', step => 5, max_offset => 5)";
const DRAW: &str = "SELECT unnest(ARRAY[seg_nextval('plain'), seg_nextval('routable', 0), seg_nextval('striped'), seg_nextval('bare')])";
const UNSKIPPED: [i64; 4] = [1, 4, 2, 1];
const SKIPPED_ONCE: [i64; 4] = [1001, 4004, 3002, 1];
const SKIPPED_TWICE: [i64; 4] = [2001, 8004, 6002, 1];

fn with_sequences(cluster: &Cluster) -> Db {
    let db = cluster.database();
    db.run(SEQUENCES);
    db
}

/// Draws a hundred values of each sequence, and returns the first ones.
fn draw(cluster: &Cluster, db: &Db) -> Vec<i64> {
    let values = cluster
        .db(db.name())
        .connect()
        .ints(&format!("{DRAW} FROM generate_series(1, 100)"));
    values[..4].to_vec()
}

/// A standby that has all that `primary` has now, and is stopped before it gets more.
fn lagging_standby(primary: &Cluster) -> Cluster {
    let standby = primary.standby(Replication::Async);
    standby.catch_up(primary);
    standby.stop(Stop::Fast);
    standby
}

fn fail_over(primary: &Cluster, standby: &Cluster) {
    primary.stop(Stop::Immediate);
    standby.start();
    standby.promote();
}

/// Starts a new timeline, by way of a standby that has no primary.
fn promote_in_place(cluster: &Cluster) {
    cluster.stop(Stop::Fast);
    cluster.append("standby.signal", "");
    cluster.start();
    cluster.promote();
}

fn skips_due(conn: &mut Conn) -> Vec<String> {
    conn.texts("SELECT severity, name FROM seg_check() WHERE code = 'skip_due'")
}

#[test]
fn a_promotion_skips_once_and_a_restart_or_crash_skips_nothing() {
    let primary = app::builder().start();
    let db = with_sequences(&primary);
    let standby = lagging_standby(&primary);
    assert_eq!(draw(&primary, &db), UNSKIPPED);
    fail_over(&primary, &standby);
    // The skip is still due after this.
    standby.crash();
    assert_eq!(draw(&standby, &db), SKIPPED_ONCE);

    for interrupt in [
        |server: &Cluster| server.restart(Stop::Fast),
        Cluster::crash,
    ] {
        let connect = || standby.db(db.name()).connect();
        let before = connect().int("SELECT seg_nextval('plain')");
        interrupt(&standby);
        let gap = connect().int("SELECT seg_nextval('plain')") - before;
        assert!((1..=10).contains(&gap), "the gap is {gap}");
    }
}

#[test]
fn a_second_promotion_lands_above_a_skip_that_it_never_saw() {
    let first = app::builder().start();
    let db = with_sequences(&first);
    let second = lagging_standby(&first);
    draw(&first, &db);
    fail_over(&first, &second);
    let third = lagging_standby(&second);
    assert_eq!(draw(&second, &db), SKIPPED_ONCE);
    fail_over(&second, &third);
    assert_eq!(draw(&third, &db), SKIPPED_TWICE);
}

#[test]
fn each_recovery_to_a_point_in_time_skips_further() {
    let archive = TempDir::create();
    let original = app::builder()
        .set("archive_mode", "on")
        .set("archive_command", format!("cp %p {}/%f", archive.display()))
        .set("restore_command", format!("cp {}/%f %p", archive.display()))
        .start();
    let db = with_sequences(&original);
    let backups = [original.base_backup(), original.base_backup()];
    db.run("SELECT pg_create_restore_point('before')");
    assert_eq!(draw(&original, &db), UNSKIPPED);
    // A clean stop archives the rest of the log.
    original.stop(Stop::Fast);

    for (backup, expected) in backups.iter().zip([SKIPPED_ONCE, SKIPPED_TWICE]) {
        backup.set("recovery_target_name", "before");
        backup.set("recovery_target_timeline", "current");
        backup.set("recovery_target_action", "promote");
        backup.append("recovery.signal", "");
        backup.start();
        backup
            .connect()
            .wait_until("SELECT NOT pg_is_in_recovery()");
        assert_eq!(draw(backup, &db), expected);
        backup.stop(Stop::Fast);
    }
    assert!(fs::exists(archive.join("00000003.history")).unwrap());
}

#[test]
fn a_range_that_the_standby_never_saw_is_not_granted_to_a_second_shard() {
    let central = app::builder().start();
    let db = with_sequences(&central);
    let standby = lagging_standby(&central);
    // `striped` stands for one of three ticket servers, and the others for central rows.
    let shard = |server: &Cluster| {
        let shard = app::shared().database();
        shard.link("central", &server.db(db.name()));
        let mut conn = shard.connect();
        conn.run(
            "SELECT seg_create(name, step => 5, max_offset => 5, servers => '{central}',
                               shards => 4 * (name = 'routable')::int, routable => name = 'routable')
             FROM unnest('{plain,routable,striped,bare}'::text[]) name",
        );
        conn
    };
    let mut first = shard(&central);
    assert_eq!(first.ints(DRAW), UNSKIPPED);
    fail_over(&central, &standby);
    assert_eq!(shard(&standby).ints(DRAW), SKIPPED_ONCE);
}

#[test]
fn a_promoted_shard_takes_its_next_range_from_above_its_skip() {
    let (central, cluster) = (app::shared().database(), app::builder().start());
    let shard = cluster.database();
    central.run("SELECT seg_create('s')");
    shard.link("central", &central);
    shard.run("SELECT seg_create('s', servers => '{central}'); UPDATE increment_config SET failover_skip = 1000");
    promote_in_place(&cluster);
    assert_eq!(shard.connect().int("SELECT seg_nextval('s')"), 1001);
    assert!(central.connect().int("SELECT seg_nextval('s')") > 1001);
}

#[test]
fn whatever_touches_a_sequence_first_makes_the_skip() {
    let cluster = app::builder().start();
    let db = cluster.database();
    let set = |change| format!("UPDATE increment_config SET {change} WHERE table_name = $name");
    // What comes first, and the value that is drawn after it.
    let cases = [
        ("SELECT seg_reserve($name, 10)".to_owned(), 1011),
        ("SELECT seg_setval($name, 0)".into(), 1001),
        ("SELECT seg_setval($name, 500)".into(), 1001),
        ("SELECT seg_setval($name, 1500)".into(), 1501),
        ("SELECT seg_setval($name, 500, force => true)".into(), 501),
        ("SELECT seg_restripe($name, 2, 1500)".into(), 1500),
        ("SELECT seg_skip(0, $name)".into(), 1001),
        ("SELECT seg_skip(7, $name)".into(), 1008),
        (set("cache = 1"), 1001),
        (set("failover_skip = NULL"), 1001),
        (set("failover_skip = 10"), 1001),
        (set("failover_skip = 5000"), 5001),
        (set("timeline = 2"), 1001),
        (
            format!(
                "BEGIN; {}; PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'",
                set("cache = 1")
            ),
            1001,
        ),
        (
            format!(
                "BEGIN; {}; ROLLBACK; SELECT seg_skip(0, $name)",
                set("cache = 1")
            ),
            1001,
        ),
    ];
    db.run(&format!(
        "SELECT seg_create(n::text) FROM generate_series(0, {} - 1) n;
         UPDATE increment_config SET failover_skip = 1000",
        cases.len()
    ));
    promote_in_place(&cluster);

    let mut conn = db.connect();
    conn.fails(
        "UPDATE increment_config SET start_value = start_value + 5000",
        "55000",
    )
    .hint_has("seg_skip(0");
    conn.fails("SELECT seg_restripe('0', 2, 500)", "55000");
    assert_eq!(skips_due(&mut conn).len(), cases.len());
    for (name, (statements, _)) in cases.iter().enumerate() {
        for statement in statements.replace("$name", &format!("'{name}'")).split(';') {
            conn.run(statement);
        }
    }
    assert_eq!(skips_due(&mut conn), [""; 0]);
    for (name, (statements, next)) in cases.iter().enumerate() {
        assert_eq!(
            conn.int(&format!("SELECT seg_nextval('{name}')")),
            *next,
            "{statements}"
        );
    }
}

#[test]
fn a_sequence_that_takes_over_from_another_starts_above_its_skip() {
    let cluster = app::builder().start();
    let db = cluster.database();
    db.run(
        "CREATE TABLE detached (id bigint); CREATE TABLE moved (id bigint);
         SELECT seg_create('detached'), seg_create('moved');
         SELECT seg_attach('detached'), seg_attach('moved');
         UPDATE increment_config SET failover_skip = 1000",
    );
    promote_in_place(&cluster);
    let mut conn = db.connect();

    let mut copy = cluster.database().connect();
    copy.run(&conn.texts("SELECT seg_ddl()").concat());
    assert_eq!(
        copy.texts("SELECT start_value, failover_skip FROM increment_config"),
        ["1001|1000"; 2]
    );

    conn.run("SELECT seg_detach('detached'), seg_create('other')");
    conn.run("SELECT seg_attach('other', 'moved')");
    for table in ["detached", "moved"] {
        let id = conn.int(&format!("INSERT INTO {table} DEFAULT VALUES RETURNING id"));
        assert!(id > 1000, "{table} went on at {id}");
    }
}

#[test]
fn without_room_to_skip_draws_fail_until_the_skip_fits() {
    let cluster = app::builder().start();
    let db = cluster.database();
    db.run(
        "SELECT seg_create(name, max_value => 900) FROM unnest('{lowered,widened}'::text[]) name;
         SELECT seg_create('roomy'), seg_create('huge', node_total => 3), seg_create('timed', layout => 'twitter');
         UPDATE increment_config SET failover_skip = CASE table_name WHEN 'huge' THEN 9223372036854775807 ELSE 1000 END",
    );
    promote_in_place(&cluster);
    let mut conn = db.connect();
    for name in ["lowered", "widened", "huge"] {
        for call in ["seg_nextval($)", "seg_reserve($, 1)", "seg_setval($, 5)"] {
            conn.fails(
                &format!("SELECT {}", call.replace('$', &format!("'{name}'"))),
                "2200H",
            )
            .hint_has("failover_skip");
        }
    }
    conn.run("SELECT seg_nextval('timed'); UPDATE increment_config SET cache = 1 WHERE table_name = 'lowered'");
    assert_eq!(
        skips_due(&mut conn),
        [
            "error|huge",
            "error|lowered",
            "error|widened",
            "warning|roomy"
        ]
    );
    assert_eq!(
        conn.texts("SELECT name, next_value, problem LIKE '%no room%' FROM seg_skip(0)"),
        [
            "huge|NULL|t",
            "lowered|NULL|t",
            "roomy|1001|NULL",
            "widened|NULL|t"
        ]
    );

    conn.run("UPDATE increment_config SET failover_skip = 100 WHERE table_name = 'lowered'");
    conn.run("UPDATE increment_config SET max_value = DEFAULT WHERE table_name = 'widened'");
    assert_eq!(
        conn.text("SELECT seg_nextval('lowered'), seg_nextval('widened')"),
        "101|1001"
    );
}

#[test]
fn a_restore_skips_nothing_and_keeps_a_skip_that_was_made() {
    let cluster = app::builder().start();
    let db = with_sequences(&cluster);
    let migrated = with_sequences(&cluster);
    promote_in_place(&cluster);
    let restored = |target: Db, part| {
        Shell::between(&db, &target).run(&recipe(part));
        assert_eq!(skips_due(&mut target.connect()), [""; 0]);
        draw(&cluster, &target)
    };
    // The dump is of the same cluster, and of an earlier timeline.
    assert_eq!(
        restored(cluster.empty_database(""), "--single-transaction"),
        UNSKIPPED
    );
    assert_eq!(
        restored(migrated, "session_replication_role"),
        SKIPPED_ONCE,
        "its own skip was due"
    );

    let mut conn = db.connect();
    for fix in conn.texts("SELECT fix FROM seg_check() WHERE code = 'skip_due'") {
        conn.run(&fix);
    }
    assert_eq!(
        restored(cluster.empty_database(""), "--single-transaction"),
        SKIPPED_ONCE
    );
}

#[test]
fn an_upgrade_skips_nothing_but_a_failover_after_it_does() {
    let (old, new) = (app::builder().start(), app::builder().initdb(&[]).create());
    let db = old.database();
    promote_in_place(&old);
    db.run(SEQUENCES);
    old.stop(Stop::Fast);
    crate::upgrade::run(&old, &new, &recipe("pg_upgrade"));
    new.start();

    // Its rows still name timeline 2 of the old cluster.
    let standby = lagging_standby(&new);
    assert_eq!(draw(&new, &db), UNSKIPPED);
    fail_over(&new, &standby);
    assert_eq!(draw(&standby, &db), SKIPPED_ONCE);
}

#[test]
fn a_standby_that_a_commit_need_not_wait_for_is_found() {
    let primary = app::builder().start();
    let db = primary.database();
    db.run("SELECT seg_create('s', step => 5, max_offset => 5), seg_create('timed', layout => 'twitter')");
    let standbys = [(); 2].map(|()| primary.standby(Replication::Async));
    let [a, b] = standbys.each_ref().map(Cluster::standby_name);
    let mut sorted = [a.as_str(), b.as_str()];
    sorted.sort_unstable();
    let both = sorted.join(", ");
    let found = "SELECT severity, name, substring(problem FROM 'for standby (.*), so') FROM seg_check() WHERE code = 'async_standby'";
    for (names, states, lossy) in [
        (format!("FIRST 2 ({a}, {b})"), "{sync,sync}", None),
        (format!("ANY 2 ({a}, {b})"), "{quorum,quorum}", None),
        (format!("FIRST 1 ({a}, {b})"), "{potential,sync}", Some(&b)),
        (format!("any 1 ({a}, {b})"), "{quorum,quorum}", Some(&both)),
    ] {
        primary.set("synchronous_standby_names", &names);
        primary.reload();
        let mut conn = db.connect();
        conn.wait_until(&format!(
            "SELECT array_agg(sync_state ORDER BY sync_state) = '{states}' FROM pg_stat_replication WHERE replay_lsn IS NOT NULL"
        ));
        let expected = lossy.map(|standbys| format!("warning|s|{standbys}"));
        assert_eq!(conn.texts(found), Vec::from_iter(expected), "{names}");
    }

    let mut conn = db.connect();
    let fix = "SELECT fix FROM seg_check() WHERE code = 'async_standby'";
    let mut follow_advice = || {
        let fix = conn.text(fix);
        conn.run(&fix);
        assert_eq!(conn.text(found), format!("notice|s|{both}"));
        conn.int("SELECT failover_skip FROM increment_config WHERE table_name = 's'")
    };
    assert_eq!(
        follow_advice(),
        50,
        "ten steps, for a sequence that is idle"
    );
    let mut lost = db
        .connect()
        .ints("SELECT seg_nextval('s') FROM generate_series(1, 30)");
    assert!(follow_advice() > 50, "its rate counts too");

    let [_, stalled] = &standbys;
    stalled.catch_up(&primary);
    stalled.stop(Stop::Fast);
    lost.extend(
        db.connect()
            .ints("SELECT seg_nextval('s') FROM generate_series(1, 30)"),
    );
    fail_over(&primary, stalled);
    lost.extend(
        stalled
            .db(db.name())
            .connect()
            .ints("SELECT seg_nextval('s') FROM generate_series(1, 30)"),
    );
    assert_distinct(lost);
}
