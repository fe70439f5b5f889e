//! Errors, and what is put back when one passes.

use super::{int, run, thrown};
use crate::pg::report::{self, Report, sqlstate};
use crate::pg::{locks, session, xact};
use pgrx::{PgSqlErrorCode, pg_test};

fn lock_timeout() -> i64 {
    int("SELECT setting::bigint FROM pg_settings WHERE name = 'lock_timeout'")
}

#[pg_test]
fn sqlstates_are_packed_as_postgresql_packs_them() {
    let limit = PgSqlErrorCode::ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED;
    assert_eq!(sqlstate(b"2200H"), limit as i32);
}

#[pg_test]
fn only_the_named_error_is_reworded() {
    let clearer = |message: &'static str| move || Report::new(b"P0001", message);
    let report = thrown(|| {
        report::reword(b"22012", clearer("outer"), || {
            report::reword(b"55P03", clearer("inner"), || run("SELECT 1 / 0"))
        })
    });
    assert_eq!(report.message, "outer");
}

#[pg_test]
fn borrowed_settings_are_restored_after_an_error() {
    let state = || format!("{} {}", lock_timeout(), session::is_replica());
    let report = thrown(|| {
        locks::within(250, Report::default, || {
            xact::as_replica(|| Report::new(b"P0001", state()).throw())
        })
    });
    assert_eq!(report.message, "250 true");
    assert_eq!(state(), "0 false");
}

#[pg_test]
fn a_shorter_lock_timeout_still_holds() {
    run("SET LOCAL lock_timeout = 5000");
    assert_eq!(locks::within(9000, Report::default, lock_timeout), 5000);
    assert_eq!(locks::within(3000, Report::default, lock_timeout), 3000);
}
