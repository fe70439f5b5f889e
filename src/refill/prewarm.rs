//! Loading a range for every sequence before anybody draws.

use super::dispatch;
use super::obtain::{Attempt, Waiter};
use super::requests::Target;
use crate::catalog::{Config, rights};
use crate::error::{Error, Located};
use crate::model::roster::Waiting;
use crate::model::row::Row;
use crate::pg::local::Local;
use crate::pg::report::{Level, Report};
use crate::pg::{database, dsm, process, session, xact};
use crate::shmem::Shared;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// Set in the postmaster, so every worker inherits it.
static IS_PRELOADED: Local<Cell<bool>> = Local::new(Cell::new(false));

/// Only while the library is being preloaded.
pub fn start_with_server() {
    // pg_upgrade starts both servers, and neither may write behind its back.
    if !session::is_upgrading() {
        IS_PRELOADED.set(true);
        dsm::anchor_at_start_up();
        process::start_worker_with_server();
    }
}

/// True once after each start or crash of a server that preloads the library.
pub(super) fn is_due(shared: Shared) -> bool {
    IS_PRELOADED.get() && !shared.header().prewarmed.swap(true, Relaxed)
}

pub(super) fn line_up_databases(shared: Shared) {
    let databases = database::in_use();
    let mut roster = shared.header().roster.lock();
    for database in databases {
        roster.enqueue(Waiting {
            database: database.to_u32(),
            prewarm: true,
            is_local: false,
        });
    }
}

/// Asks for each row that is not void and is `wanted`, and returns those rows.
fn ask_for_all(config: Config, wanted: impl Fn(&Row) -> bool) -> Vec<Row> {
    let mut rows = config.rows();
    rows.retain(|row| row.settings.flag == 0 && wanted(row));
    let current = (rows.iter()).filter_map(|row| config.by_name(&row.settings.name));
    current.for_each(|stored| dispatch::request_if_empty(config, stored));
    rows
}

pub(super) fn ask_at_start_up() {
    if let Err(report) =
        xact::transaction(|| Config::find().map(|config| ask_for_all(config, |_| true)))
    {
        report.emit(Level::Log);
    }
}

/// Returns how many sequences have a range in memory. One that cannot get any is warned of.
pub fn load(config: Config) -> crate::error::Result<i64> {
    let mut loaded = 0;
    let may_draw = |row: &Row| rights::require_usage(config, &row.settings).is_ok();
    for row in ask_for_all(config, may_draw) {
        let outcome = Target::find(config, &row.settings.name).and_then(|mut target| {
            target.obtain(
                Waiter::new(),
                |_| Ok(()),
                |_, pool, waited| {
                    if pool.held() > 0 || (waited && pool.failure.is_none()) {
                        Attempt::Done(())
                    } else {
                        Attempt::Values(0)
                    }
                },
            )
        });
        match outcome {
            Ok(()) => loaded += 1,
            // Every other sequence would wait as long, for the same.
            Err(
                error @ Located(
                    Error::NoWorker(_) | Error::NoStandby(_) | Error::Slow(_) | Error::Replaced,
                    _,
                ),
            ) => return Err(error),
            Err(error) => Report::from(error).emit(Level::Warning),
        }
    }
    Ok(loaded)
}
