//! Who keeps the worker from a row, and waiting for them.

use super::Config;
use crate::error::{Error, Holder, Result};
use crate::model::row::Row;
use crate::pg::locks::{self, Running};

fn lockers(config: Config, row: &Row) -> Vec<Running> {
    let table = config.open(&row.settings.name);
    let xids = table.and_then(|table| table.find(c"id", &row.id.into(), |tuple| tuple.lockers()));
    xids.into_iter()
        .flatten()
        .filter_map(Running::new)
        .collect()
}

/// The process that holds a row.
pub fn pid(config: Config, row: &Row) -> Option<i32> {
    lockers(config, row).into_iter().find_map(Running::pid)
}

/// Waits, through the lock manager, for whoever holds the row or the table.
pub fn wait(config: Config, row: &Row, limit_ms: i64) -> Result<()> {
    let name = || row.settings.name.clone();
    if locks::bars_writers(config.table) {
        return Err(Error::TableLocked(name(), Holder::Own));
    }
    let lockers = lockers(config, row);
    if lockers.iter().any(|locker| locker.is_own()) {
        return Err(Error::RowLocked(name(), Holder::Own));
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
