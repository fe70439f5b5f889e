//! Loading a range for every sequence before anybody draws.

use super::crew;
use super::obtain::{Attempt, Waiter};
use super::requests::Target;
use super::sequence::{Home, Sequence};
use crate::catalog::{Config, rights};
use crate::error::{Error, Located};
use crate::model::roster::Turn;
use crate::model::row::Row;
use crate::pg::local::Local;
use crate::pg::report::{Level, Report};
use crate::pg::table::Table;
use crate::pg::{session, xact};
use crate::shmem::Shared;
use pgrx::pg_sys::DatabaseRelationId;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// Set in the postmaster, so every worker inherits it.
static IS_PRELOADED: Local<Cell<bool>> = Local::new(Cell::new(false));

/// Only while the library is being preloaded.
pub fn start_with_server() {
    // pg_upgrade starts both servers, and neither may write behind its back.
    if !session::is_upgrading() {
        IS_PRELOADED.set(true);
        crew::WORKER.start_with_server();
    }
}

/// True once after each start or crash of a server that preloads the library.
pub(super) fn is_due(shared: Shared) -> bool {
    IS_PRELOADED.get() && !shared.header().prewarmed.swap(true, Relaxed)
}

pub(super) fn line_up_databases(shared: Shared) {
    let databases = xact::transaction(|| {
        Table::catalog(DatabaseRelationId).all(|row| {
            let is_in_use =
                row.get(c"datallowconn").bool()? && !row.get(c"datistemplate").bool()?;
            row.get(c"oid").oid().filter(|_| is_in_use)
        })
    });
    let mut roster = shared.header().roster.lock();
    for database in databases.into_iter().flatten().flatten() {
        roster.enqueue(Turn {
            database: database.to_u32(),
            prewarm: true,
        });
    }
}

/// Asks for a range for each row that may be drawn from, and returns those rows.
fn ask(config: Config) -> Vec<Row> {
    let mut rows = config.rows();
    rows.retain(|row| {
        row.settings.flag == 0 && rights::require_usage(config, &row.settings).is_ok()
    });
    for row in &rows {
        let sequence = config
            .by_name(&row.settings.name)
            .and_then(|stored| Sequence::open(config, stored).ok()?);
        if let Some(Sequence {
            home: Home::Shared(pool),
            ..
        }) = sequence
            && pool
                .with(|pool| (pool.held() == 0).then(|| pool.ask_for_values(0)))
                .flatten()
                .is_some()
        {
            crew::summon(&pool);
        }
    }
    rows
}

pub(super) fn ask_at_start_up() {
    if let Err(report) = xact::transaction(|| Config::find().map(ask)) {
        report.emit(Level::Log);
    }
}

/// Returns how many sequences have a range in memory. One that cannot get any is warned of.
pub fn load(config: Config) -> crate::error::Result<i64> {
    let mut loaded = 0;
    for row in ask(config) {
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
