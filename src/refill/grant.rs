//! Moving a row's mark for a refill.

use crate::catalog::{Config, write};
use crate::error::{Error, Result};
use crate::model::Clock;
use crate::model::grant::{Demand, Grant, Values};
use crate::model::row::Row;
use crate::model::rules;
use crate::model::ticket::Fetched;
use crate::pg::clock::SystemClock;

/// Whether the values must first be fetched from the row's servers.
pub fn needs_servers(row: &Row, demand: &Demand) -> bool {
    row.settings.servers.is_some() && demand.step > 0 && demand.start(row) <= row.settings.max_value
}

/// Where the drawn IDs begin, if this is the row's first grant. Its servers may have granted before.
pub fn first_value(row: &Row, demand: &Demand, fetched: Option<Fetched>) -> i64 {
    fetched
        .and_then(|fetched| fetched.first_value)
        .unwrap_or(demand.start(row))
}

/// Grants from a row that this transaction holds. `fetched` is what its servers gave.
pub fn write(
    config: Config,
    row: &Row,
    node: Option<i64>,
    demand: &Demand,
    fetched: Option<Fetched>,
) -> Result<Grant> {
    let name = || row.settings.name.clone();
    let layout = rules::check_row(row).map_err(|why| Error::Invalid(name(), why))?;
    let grant = match layout {
        _ if demand.step == 0 => Ok(Grant::mark_only(row, demand)),
        _ if row.settings.servers.is_some() => Ok(Grant::of_range(
            row,
            demand,
            fetched.map(|fetched| fetched.range).unwrap_or_default(),
        )),
        Some(layout) => Grant::timed(row, layout, demand, node, SystemClock.wall_ms()),
        None => Grant::counted(row, demand, node),
    }
    .map_err(|why| Error::Unfit(name(), why))?;
    // Even a mark that is high enough is written: whoever wrote it may not have waited for a standby.
    if grant.values != Values::Exhausted || grant.mark != row.mark {
        write::set_mark(
            config,
            row,
            grant.mark,
            grant
                .has_values()
                .then(|| first_value(row, demand, fetched)),
        )?;
    }
    Ok(grant)
}
