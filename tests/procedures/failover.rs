//! Streaming replication: promotion, and the way back.

use segseq_tests::{Cluster, Replication, Stop};

use crate::app::{self, App, SEQUENCES};
use crate::page::{Shell, block};

fn recipe(part: &str) -> String {
    block("failover.md", part)
}

fn primary() -> Cluster {
    app::start(
        app::builder()
            .set("wal_log_hints", "on")
            .set("wal_keep_size", "256MB"),
    )
}

fn promote(standby: &Cluster) {
    Shell::new(standby.install())
        .set("NEW", standby.admin().conninfo())
        .run(&recipe("pg_promote"));
}

/// Makes a stopped former primary a standby of its successor.
fn rewind(old: &Cluster, new: &Cluster, replication: Replication) {
    let source = format!(
        "{} application_name={}",
        new.admin().conninfo(),
        old.standby_name()
    );
    Shell::new(old.install())
        .set("OLD_DATA", old.data_dir().display())
        .set("NEW", source)
        .run(&recipe("pg_rewind").replace("pg_rewind", "pg_rewind --no-sync"));
    old.start();
    new.wait_for_standby(old, replication);
}

/// Writes what `standby` never receives, and promotes it.
fn lose_writes(app: &App, primary: &Cluster, standby: &Cluster) {
    standby.catch_up(primary);
    standby.stop(Stop::Fast);
    app.ledger.write(&primary.db(app.db.name()));
    primary.stop(Stop::Immediate);
    standby.start();
    promote(standby);
}

#[test]
fn no_value_comes_again_after_failover_and_failing_back() {
    let first = primary();
    let second = first.standby(Replication::Sync);
    let app = App::on(&first);
    let on_second = second.db(app.db.name());
    second.catch_up(&first);
    on_second
        .connect()
        .fails("SELECT seg_nextval('msg_')", "25006");

    app.ledger
        .write_during(&app.db, || first.stop(Stop::Immediate));
    promote(&second);
    app.assert_moved_to(&on_second);

    rewind(&first, &second, Replication::Sync);
    app.db
        .connect()
        .fails("SELECT seg_nextval('msg_')", "25006");

    app.ledger
        .write_during(&on_second, || second.stop(Stop::Immediate));
    promote(&first);
    app.assert_moved_to(&app.db);
}

#[test]
fn skipping_ahead_passes_what_an_asynchronous_standby_missed() {
    let first = primary();
    let app = App::on(&first);
    let second = first.standby(Replication::Async);
    lose_writes(&app, &first, &second);

    let on_second = second.db(app.db.name());
    let repeated = on_second.connect().int("SELECT seg_nextval('msg_')");
    assert!(
        app.ledger.values("msg").contains(&repeated),
        "the standby missed nothing"
    );
    Shell::between(&app.db, &on_second).run(&recipe("seg_skip(10000000)"));
    app.ledger.assert_continued_by(&on_second, &SEQUENCES);
}

#[test]
fn failover_skip_passes_what_was_lost_in_a_failover_and_in_failing_back() {
    let first = primary();
    let app = App::on(&first);
    app.db
        .run("UPDATE increment_config SET failover_skip = 10000");
    let second = first.standby(Replication::Async);
    lose_writes(&app, &first, &second);
    app.ledger
        .assert_continued_by(&second.db(app.db.name()), &SEQUENCES);

    rewind(&first, &second, Replication::Async);
    lose_writes(&app, &second, &first);
    app.ledger.assert_continued_by(&app.db, &SEQUENCES);
}
