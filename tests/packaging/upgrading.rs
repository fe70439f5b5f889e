//! `ALTER EXTENSION segseq UPDATE`.

use std::{env, fs};

use segseq_tests::{Cluster, CommandExt, Db, Stop, repository, skip};

use crate::sandbox::{Sandbox, git, is_git_checkout, version, version_in};
use crate::schema::{differences, dismantle};

/// One value from each kind of sequence in data.sql.
const DRAW: &str = "SELECT unnest(ARRAY[
    seg_nextval('msg_', 1), seg_nextval('order_', 2), seg_nextval('striped'), seg_nextval('event'),
    seg_nextval('own'), seg_nextval('ticketed')])";

/// `SEGSEQ_UPGRADE_FROM`, or else the last commit of the version before this one.
/// The first version has only itself to update from.
fn earlier_commit() -> String {
    if let Ok(commit) = env::var("SEGSEQ_UPGRADE_FROM") {
        return commit;
    }
    let changes = git()
        .args(["log", "--format=%H^", "--", "segseq.control"])
        .run();
    let has_other_version = |commit: &&str| {
        let control = git()
            .arg("show")
            .arg(format!("{commit}:segseq.control"))
            .try_run();
        control.is_ok_and(|control| version_in(&control) != version())
    };
    ["HEAD"]
        .into_iter()
        .chain(changes.lines())
        .find(has_other_version)
        .unwrap_or("HEAD")
        .to_owned()
}

fn filled_database(cluster: &Cluster) -> Db {
    let db = cluster.database();
    db.tool("psql")
        .args(["--quiet", "--set=ON_ERROR_STOP=1", "--file"])
        .arg(repository().join("tests/packaging/data.sql"))
        .run();
    db
}

/// Fills a database, lets `replace_files` install another version, and updates to it.
/// Asserts that the data is kept, and returns how the schema differs from a fresh install's.
fn update(sandbox: &Sandbox, replace_files: impl FnOnce()) -> Vec<String> {
    let cluster = sandbox.start();
    cluster.set("segseq.node_id", 1);
    cluster.reload();
    cluster.admin().run("CREATE DATABASE tickets");
    cluster
        .db("tickets")
        .run("CREATE EXTENSION segseq; SELECT seg_create('ticketed')");
    let db = filled_database(&cluster);
    let before = db.connect().ints(DRAW);

    replace_files();
    cluster.restart(Stop::Fast);
    db.run("ALTER EXTENSION segseq UPDATE");

    let mut conn = db.connect();
    let after = conn.ints(DRAW);
    assert!(
        before.iter().zip(&after).all(|(old, new)| old < new),
        "{before:?}, then {after:?}"
    );
    assert!(conn.int("INSERT INTO users VALUES (0) RETURNING id") > 500);
    assert_eq!(conn.int("SELECT seg_gapless_next('invoice', '2026')"), 4);
    assert_eq!(conn.text("SELECT ready, leased FROM seg_queues"), "1|1");
    assert_eq!(conn.int("SELECT seg_queue_push('jobs', '3')"), 3);
    assert_eq!(
        conn.ints("SELECT seq FROM seg_queue_tail('jobs')"),
        [0, 1, 2, 3]
    );
    differences(&dismantle(&db), &dismantle(&filled_database(&cluster)))
}

#[test]
fn an_earlier_commit_updates_to_what_a_fresh_install_has() {
    if !is_git_checkout() {
        return;
    }
    let sandbox = Sandbox::create();
    let commit = earlier_commit();
    let clone = sandbox.clone_at(&commit);
    let earlier = version_in(&fs::read_to_string(clone.join("segseq.control")).unwrap());
    let is_edited = !git()
        .args(["status", "--porcelain", "sql"])
        .run()
        .is_empty();
    if commit == "HEAD" && earlier == version() && is_edited {
        return skip("there is no earlier version, and sql/ has uncommitted changes");
    }
    sandbox.make(&clone, "install");
    let found = update(&sandbox, || sandbox.make(repository(), "install"));
    assert!(
        found.is_empty(),
        "sql/upgrade is incomplete:\n{}",
        found.join("\n")
    );
}

/// Invents a next version with three changes, whose upgrade script makes only the first.
#[test]
fn an_upgrade_script_that_forgets_a_change_is_caught() {
    let made = "CREATE VIEW seg_remembered AS SELECT 1 AS one;\n";
    let forgotten = "ALTER TABLE increment_config ALTER cache SET DEFAULT 77;
                     ALTER FUNCTION seg_prewarm() COST 77;\n";
    let sandbox = Sandbox::create();
    sandbox.make(repository(), "install");
    let found = update(&sandbox, || {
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
    });
    let mentions = |text| found.iter().filter(|object| object.contains(text)).count();
    let counts = (found.len(), mentions("DEFAULT 77"), mentions("COST 77"));
    assert_eq!(counts, (4, 1, 1), "{found:#?}");
}
