//! The way from a release to this version: by `ALTER EXTENSION segseq UPDATE`, by a dump, and one
//! server at a time.

use std::fs;

use segseq_tests::{Cluster, CommandExt, Db, Stop, assert_distinct, repository};

use crate::installing::{assert_main_job_works, install_package};
use crate::sandbox::{Sandbox, is_git_checkout, version};
use crate::schema::{differences, dismantle};

/// The commit of 0.1.0.
const RELEASE: &str = "4983709";
const UPDATE: &str = "ALTER EXTENSION segseq UPDATE";

/// One value from each kind of sequence in data.sql.
const DRAW: &str = "SELECT unnest(ARRAY[
    seg_nextval('msg_', 1), seg_nextval('order_', 2), seg_nextval('striped'), seg_nextval('event'),
    seg_nextval('own'), seg_nextval('ticketed'), next_pair()])";

/// What programs are written against: each public function, and each column with its place.
const INTERFACE: &str = r"
    SELECT format('%s(%s) %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
    FROM pg_proc WHERE proname LIKE 'seg\_%'
    UNION ALL
    SELECT format('%s %s %s %s', relname, attnum, attname, format_type(atttypid, atttypmod))
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
    WHERE relkind IN ('r', 'v') AND (relname LIKE 'seg\_%' OR relname = 'increment_config')";

/// An installation of the release, unless this checkout has no history.
fn released() -> Option<Sandbox> {
    is_git_checkout().then(|| {
        let sandbox = Sandbox::create();
        sandbox.install_release(RELEASE);
        sandbox
    })
}

/// A server with a database that data.sql has filled.
fn filled(sandbox: &Sandbox) -> (Cluster, Db) {
    let cluster = sandbox.start();
    cluster.set("segseq.node_id", 1);
    cluster.reload();
    cluster.admin().run("CREATE ROLE app LOGIN");
    cluster.admin().run("CREATE DATABASE tickets");
    let tickets = cluster.db("tickets");
    tickets.run("CREATE EXTENSION segseq; SELECT seg_create('ticketed')");
    let db = cluster.database();
    db.tool("psql")
        .args(["--quiet", "--set=ON_ERROR_STOP=1", "--file"])
        .arg(repository().join("tests/packaging/data.sql"))
        .run();
    assert_eq!(installed_version(&db), "0.1.0");
    (cluster, db)
}

fn installed_version(db: &Db) -> String {
    (db.connect()).text("SELECT extversion FROM pg_extension WHERE extname = 'segseq'")
}

fn replace_files(sandbox: &Sandbox, cluster: &Cluster) {
    sandbox.make(repository(), "install");
    cluster.restart(Stop::Fast);
}

/// Goes on with all that data.sql began. `before` is what `DRAW` last gave.
fn assert_goes_on(db: &Db, before: &[i64]) {
    let (mut conn, mut app) = (db.connect(), db.as_user("app").connect());
    let after = conn.ints(DRAW);
    assert!(
        before.iter().zip(&after).all(|(old, new)| old < new),
        "{before:?}, then {after:?}"
    );
    assert!(app.int("INSERT INTO users VALUES (0) RETURNING id") > 500);
    assert_eq!(app.int("SELECT seg_gapless_next('invoice', '2026')"), 4);
    assert_eq!(app.text("SELECT ready, leased FROM seg_queues"), "1|1");
    assert_eq!(app.int("SELECT seg_queue_push('jobs', '3')"), 3);
    assert!(conn.bool("SELECT seg_queue_ack('jobs', seq, token) FROM lease"));
    let claim = "SELECT seq FROM seg_queue_claim('jobs', '1 hour', 9)";
    assert_eq!(app.ints(claim), [2, 3]);
    let tail = "SELECT seq FROM seg_queue_tail('jobs')";
    assert_eq!(app.ints(tail), [0, 1, 2, 3]);
    app.fails("SELECT FROM seg_backends", "42501");
    app.fails("SELECT seg_prewarm()", "42501");
    assert_eq!(conn.text("SELECT count(*), max(ready) FROM report"), "3|0");
    let errors = "SELECT * FROM seg_check() WHERE severity = 'error'";
    assert_eq!(conn.texts(errors), [""; 0]);

    conn.run("CREATE TABLE late (id serial); INSERT INTO late VALUES (70)");
    conn.run("SELECT seg_create('late'); SELECT seg_attach('late'); SELECT seg_sync()");
    let insert = "INSERT INTO late DEFAULT VALUES RETURNING id";
    assert_eq!(conn.int(insert), 71);
    conn.run("SELECT seg_setval('late', 900); SELECT seg_detach('late'); SELECT seg_drop('late')");
    assert!(conn.int(insert) > 900);
}

fn privileges_in_dump(db: &Db) -> Vec<String> {
    let dump = db.tool("pg_dump").arg("--schema-only").run();
    let is_privilege = |line: &&str| line.starts_with("GRANT") || line.starts_with("REVOKE");
    dump.lines().filter(is_privilege).map(Into::into).collect()
}

#[test]
fn an_updated_database_has_what_a_fresh_one_has() {
    let Some(sandbox) = released() else { return };
    let cluster = sandbox.start();
    let db = cluster.database();
    let promised = db.connect().texts(INTERFACE);
    assert!(promised.len() > 100, "{promised:?}");
    replace_files(&sandbox, &cluster);
    db.run(UPDATE);

    let kept = db.connect().texts(INTERFACE);
    let broken: Vec<_> = promised.iter().filter(|old| !kept.contains(old)).collect();
    assert!(broken.is_empty(), "these have changed: {broken:#?}");
    let found = differences(&dismantle(&db), &dismantle(&cluster.database()));
    assert!(
        found.is_empty(),
        "sql/upgrade is incomplete:\n{}",
        found.join("\n")
    );
}

#[test]
fn the_new_library_serves_a_database_that_is_not_updated() {
    let Some(sandbox) = released() else { return };
    let (cluster, db) = filled(&sandbox);
    let before = db.connect().ints(DRAW);
    replace_files(&sandbox, &cluster);
    // Loads the C symbol of every function.
    db.run("SELECT fmgr_c_validator(oid) FROM pg_proc WHERE probin LIKE '%segseq'");
    assert_goes_on(&db, &before);
    assert_eq!(installed_version(&db), "0.1.0");
}

#[test]
fn a_package_over_the_running_release_updates_with_all_data_and_rights() {
    for deb in [false, true] {
        if deb && segseq_tests::find_program("dpkg-deb").is_none() {
            return segseq_tests::skip("this system has no dpkg");
        }
        let Some(sandbox) = released() else { return };
        let (cluster, db) = filled(&sandbox);
        let before = db.connect().ints(DRAW);
        let granted = privileges_in_dump(&db);
        install_package(&sandbox, deb);
        cluster.restart(Stop::Fast);
        db.run(UPDATE);

        assert_eq!(installed_version(&db), version());
        let kept = privileges_in_dump(&db);
        assert!(granted.iter().all(|line| kept.contains(line)), "{kept:#?}");
        assert_goes_on(&db, &before);
        assert_attached_table_is_known(&db);
        assert_main_job_works(&cluster);
    }
}

/// The release kept no notes of the table that it attached.
fn assert_attached_table_is_known(db: &Db) {
    let mut conn = db.connect();
    conn.run("ALTER TABLE users ALTER id TYPE bigint; SELECT seg_setval('users', 3000000000)");
    conn.run("BEGIN; ALTER TABLE users ALTER id SET DEFAULT nextval('late_id_seq')");
    let errors = "SELECT code FROM seg_check() WHERE severity = 'error'";
    assert_eq!(conn.texts(errors), ["not_attached"]);
    conn.run("ROLLBACK; SELECT seg_detach_all('public')");
    assert!(conn.int("INSERT INTO users DEFAULT VALUES RETURNING id") > 3_000_000_000);
}

#[test]
fn a_dump_of_the_release_restores() {
    let Some(sandbox) = released() else { return };
    let (cluster, db) = filled(&sandbox);
    let before = db.connect().ints(DRAW);
    let dump = sandbox.scratch("dump");
    db.tool("pg_dump").args(["-Fc", "-f"]).arg(&dump).run();
    replace_files(&sandbox, &cluster);

    let restored = cluster.empty_database("");
    (restored.tool("pg_restore"))
        .args(["--exit-on-error", "--dbname", restored.name()])
        .arg(&dump)
        .run();
    assert_eq!(installed_version(&restored), version());
    assert_goes_on(&restored, &before);
}

#[test]
fn shards_and_central_rows_of_both_versions_work_together() {
    let Some(sandbox) = released() else { return };
    let (old, new) = (sandbox.start(), Cluster::started());
    for home in [&old, &new] {
        let create =
            "SELECT seg_create('s', shards => 4, routable => true, step => 10, max_offset => 10";
        let central = home.database();
        central.run(&format!("{create})"));
        let shards = [old.database(), new.database()];
        for shard in &shards {
            shard.link("central", &central);
            shard.run(&format!("{create}, servers => '{{central}}')"));
        }
        let mut ids = Vec::new();
        for (round, db) in shards.iter().chain([&central]).cycle().take(6).enumerate() {
            let mut conn = db.connect();
            let floor = 100_000 * round as i64;
            conn.run(&format!("SELECT seg_setval('s', {floor})"));
            let drawn = conn.ints("SELECT seg_nextval('s', 3) FROM generate_series(1, 100)");
            assert!(drawn.iter().all(|id| *id > floor && id % 4 == 3));
            ids.extend(drawn);
            let findings = "SELECT * FROM seg_check() WHERE code <> 'frequent_waits'";
            assert_eq!(conn.texts(findings), [""; 0]);
        }
        assert_distinct(ids);
    }
}

/// Invents a next version with three changes, whose upgrade script makes only the first.
#[test]
fn an_upgrade_script_that_forgets_a_change_is_caught() {
    let made = "CREATE VIEW seg_remembered AS SELECT 1 AS one;\n";
    let forgotten = "ALTER TABLE increment_config ALTER cache SET DEFAULT 77;
                     ALTER FUNCTION seg_prewarm() COST 77;\n";
    let sandbox = Sandbox::create();
    sandbox.make(repository(), "install");
    let cluster = sandbox.start();
    let db = cluster.database();

    let (directory, version) = (sandbox.extension_dir(), version());
    let read = |file: &str| fs::read_to_string(directory.join(file)).unwrap();
    let write = |file: &str, text: &str| fs::write(directory.join(file), text).unwrap();
    write(
        "segseq--next.sql",
        &(read(&format!("segseq--{version}.sql")) + made + forgotten),
    );
    write(&format!("segseq--{version}--next.sql"), made);
    write(
        "segseq.control",
        &read("segseq.control").replace(&version, "next"),
    );
    db.run(UPDATE);

    let found = differences(&dismantle(&db), &dismantle(&cluster.database()));
    let mentions = |text| found.iter().filter(|object| object.contains(text)).count();
    let counts = (found.len(), mentions("DEFAULT 77"), mentions("COST 77"));
    assert_eq!(counts, (4, 1, 1), "{found:#?}");
}
