//! pg_upgrade.

use segseq_tests::{Builder, Cluster, Install, Stop, skip};

use crate::app::{self, App};
use crate::page::{Shell, recipe};

/// Asserts that the application moves, and returns what the servers logged under pg_upgrade.
fn upgrade(old: Builder, new: Builder, command: &str) -> String {
    let (old, new) = (app::start(old), new.create());
    let app = App::on(&old);
    app.ledger.write_during(&app.db, || old.stop(Stop::Fast));
    let log = run(&old, &new, command);
    new.start();
    app.assert_moved_to(&new.db(app.db.name()));
    log
}

/// Runs the manual's command on two stopped clusters, and returns its logs.
pub fn run(old: &Cluster, new: &Cluster, command: &str) -> String {
    Shell::new(new.install())
        .set("PGUSER", "postgres")
        .set("OLD_BIN", old.install().bindir().display())
        .set("NEW_BIN", new.install().bindir().display())
        .set("OLD_DATA", old.data_dir().display())
        .set("NEW_DATA", new.data_dir().display())
        .run(&format!(
            r#"trap 'find . "$NEW_DATA" -name "pg_upgrade_*.log" -exec cat {{}} +' EXIT
               {} --retain"#,
            command.trim()
        ))
}

#[test]
fn everything_survives_an_upgrade_to_a_later_major() {
    let Some((old, new)) = Install::upgrade_pair() else {
        return skip("PostgreSQL 14 or a later major is missing");
    };
    let copying = recipe("pg_upgrade").replace(" --link", "");
    upgrade(
        app::builder().install(old),
        app::builder().install(new),
        &copying,
    );
}

/// pg_upgrade starts both servers several times, and a refill in between would corrupt its row.
#[test]
fn a_preloaded_library_stays_out_of_an_upgrade() {
    let preloaded = app::builder()
        .set("shared_preload_libraries", "segseq")
        .set("log_min_messages", "debug1");
    let log = upgrade(preloaded.clone(), preloaded, &recipe("pg_upgrade"));
    assert!(log.contains("ready to accept connections"), "{log}");
    let started =
        |line: &&str| line.contains("starting background worker") && line.contains("segseq");
    assert_eq!(log.lines().find(started), None);
}
