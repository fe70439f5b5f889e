//! Streaming replication: promotion, and the way back.

use segseq_tests::{Cluster, Replication, Stop};

use crate::app::{self, App, SEQUENCES};
use crate::page::{Shell, recipe};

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

    Shell::new(first.install())
        .set("OLD_DATA", first.data_dir().display())
        .set(
            "NEW",
            format!(
                "{} application_name={}",
                second.admin().conninfo(),
                first.standby_name()
            ),
        )
        .run(&recipe("pg_rewind").replace("pg_rewind", "pg_rewind --no-sync"));
    first.start();
    second.wait_for_standby(&first, Replication::Sync);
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
    second.catch_up(&first);
    second.stop(Stop::Fast);
    app.ledger.write(&app.db);
    first.stop(Stop::Immediate);
    second.start();
    promote(&second);

    let on_second = second.db(app.db.name());
    let repeated = on_second.connect().int("SELECT seg_nextval('msg_')");
    assert!(
        app.ledger.values("msg").contains(&repeated),
        "the standby missed nothing"
    );
    Shell::between(&app.db, &on_second).run(&recipe("lost="));
    app.ledger.assert_continued_by(&on_second, &SEQUENCES);
}
