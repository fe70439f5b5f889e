//! Who keeps the worker from a row, and waiting for them.

use super::Config;
use crate::error::{Error, Holder, Result};
use crate::model::row::Row;
use crate::pg::locks::{self, Running};
use crate::pg::roles;
use crate::pg::spi::{self, Argument};
use crate::pg::table::Table;

pub fn lockers(config: Config, row: &Row) -> Vec<Running> {
    let xids = config.with_table(&row.settings.name, |table| {
        table.find(c"id", &row.id.into(), |tuple| tuple.lockers())
    });
    xids.into_iter()
        .flatten()
        .filter_map(Running::new)
        .collect()
}

/// Whether this transaction has locked a row that it wrote earlier, as if to read the mark.
pub fn is_newly_locked(config: Config, row: &Row) -> bool {
    let read = |table: &Table| table.find(c"id", &row.id.into(), |tuple| tuple.is_newly_locked());
    config.with_table(&row.settings.name, read) == Some(true)
}

/// The process that holds a row.
pub fn pid(config: Config, row: &Row) -> Option<i32> {
    lockers(config, row).into_iter().find_map(Running::pid)
}

/// A process that waits for this one, to lock the table against writers. The worker would queue
/// behind it, and the lock manager cannot see that deadlock.
fn queued_behind_us(config: Config) -> Option<i32> {
    if !locks::holds_any(config.table) {
        return None;
    }
    let sql = "SELECT l.pid FROM pg_catalog.pg_locks l \
        WHERE NOT l.granted AND l.relation OPERATOR(pg_catalog.=) $1::pg_catalog.oid \
        AND l.mode OPERATOR(pg_catalog.=) ANY ('{ShareLock,ShareRowExclusiveLock,ExclusiveLock,AccessExclusiveLock}') \
        AND pg_catalog.pg_backend_pid() OPERATOR(pg_catalog.=) ANY (pg_catalog.pg_blocking_pids(l.pid))";
    let table = Argument::bigint(i64::from(config.table.to_u32()));
    let pids = roles::as_superuser(|| spi::run(sql, &[table], |row| row.get(c"pid").int()));
    pids.into_iter().flatten().next().map(|pid| pid as i32)
}

/// Waits, through the lock manager, for whoever holds the row or the table.
pub fn wait(config: Config, row: &Row, limit_ms: i64) -> Result<()> {
    let name = || row.settings.name.clone();
    if locks::bars_writers(config.table) {
        return Err(Error::TableLocked(name(), Holder::Own).into());
    }
    if let Some(pid) = queued_behind_us(config) {
        return Err(Error::TableLocked(name(), Holder::Queued(pid)).into());
    }
    let lockers = lockers(config, row);
    if lockers.iter().any(|locker| locker.is_own()) {
        return Err(Error::RowLocked(name(), Holder::Own).into());
    }
    match lockers.first() {
        Some(locker) => {
            let holder = locker.pid().map_or(Holder::Unknown, Holder::Process);
            locks::within(
                limit_ms,
                || Error::RowLocked(name(), holder).into(),
                || locker.wait(),
            );
        }
        None => {
            let timed_out = || Error::TableLocked(name(), Holder::Unknown).into();
            locks::within(limit_ms, timed_out, || locks::wait_for_table(config.table));
        }
    }
    Ok(())
}
