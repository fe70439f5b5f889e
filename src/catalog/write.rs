//! The extension's own updates of a row. The trigger knows them by a flag that SQL cannot set.

use super::{Config, codec};
use crate::error::{Error, Located, Result};
use crate::model::row::Row;
use crate::pg::as_owner::OwnedTable;
use crate::pg::local::Local;
use crate::pg::spi::{self, Argument};
use crate::pg::xact;
use std::cell::RefCell;

/// Why a row is being updated, where a user's `UPDATE` would be treated otherwise.
#[derive(Clone)]
pub enum Purpose {
    /// Only the mark moves, and values in memory stay good.
    Refill,
    /// The mark may fall.
    Restart,
    /// The stripes may change.
    Restripe,
    /// This row has arrived under the same name.
    Merge(Box<Row>),
}

static PURPOSE: Local<RefCell<Option<(i64, Purpose)>>> = Local::new(RefCell::new(None));

/// The purpose of the update that is now reaching a row. It is told only once.
pub fn take_purpose(id: Option<i64>) -> Option<Purpose> {
    PURPOSE
        .borrow_mut()
        .take_if(|(row, _)| Some(*row) == id)
        .map(|(_, purpose)| purpose)
}

/// Runs `UPDATE … SET assignments`, in which `$1` is the id, and returns the new mark.
fn update(
    config: Config,
    row: &Row,
    purpose: Purpose,
    assignments: &str,
    values: Vec<Argument>,
) -> Result<i64> {
    /// A user's trigger can cause an update inside another, before ours has seen the outer one.
    struct Restore(Option<(i64, Purpose)>);
    impl Drop for Restore {
        fn drop(&mut self) {
            PURPOSE.replace(self.0.take());
        }
    }
    let table = config.qualified("increment_config");
    let sql = format!(
        "UPDATE ONLY {table} SET {assignments} WHERE id OPERATOR(pg_catalog.=) $1 RETURNING start_value"
    );
    let arguments: Vec<_> = [Argument::bigint(row.id)]
        .into_iter()
        .chain(values)
        .collect();
    let _outer = Restore(PURPOSE.replace(row.id.map(|id| (id, purpose))));
    spi::run(&sql, &arguments, |row| row.get(c"start_value").int())
        .pop()
        .flatten()
        .ok_or_else(|| not_written(config, row))
}

fn not_written(config: Config, row: &Row) -> Located {
    let name = &row.settings.name;
    if xact::keeps_snapshot() && config.by_name(name).is_some_and(|stored| !stored.is_own) {
        return Error::Unseen(name.clone()).into();
    }
    let reason = "Its row has been deleted, or a trigger or policy on increment_config has suppressed the update.";
    Error::refused(name, "update", reason)
}

/// As the table's owner, whose `ENABLE ALWAYS` triggers are the only ones of a user's that fire.
fn as_refiller<R>(config: Config, body: impl FnOnce() -> R) -> R {
    OwnedTable::lock(config.table).run(|| xact::as_replica(body))
}

/// Locks a row for a refill and reads it. `None` if it is gone, or locked already.
pub fn lock(config: Config, id: i64) -> Option<Row> {
    let table = config.qualified("increment_config");
    let sql = format!(
        "SELECT * FROM ONLY {table} WHERE id OPERATOR(pg_catalog.=) $1 FOR NO KEY UPDATE SKIP LOCKED"
    );
    as_refiller(config, || {
        spi::run(&sql, &[Argument::bigint(id)], codec::decode_stored)
    })
    .pop()
}

/// Sets the mark of a row that this transaction holds. `first` is where a refill that grants values began.
pub fn set_mark(config: Config, row: &Row, mark: i64, first: Option<i64>) -> Result<()> {
    let mut assignments = "start_value = $2, first_value = COALESCE(first_value, $3), gmt_modified = pg_catalog.clock_timestamp()".to_owned();
    let mut values = vec![Argument::bigint(mark), Argument::bigint(first)];
    if let Some(timeline) = row.timeline {
        assignments += ", system_identifier = $4, timeline = $5";
        values.extend([timeline.system, timeline.number].map(Argument::bigint));
    }
    let written = as_refiller(config, || {
        update(config, row, Purpose::Refill, &assignments, values)
    })?;
    if written == mark {
        Ok(())
    } else {
        Err(not_written(config, row))
    }
}

pub fn restart(config: Config, row: &Row, mark: i64) -> Result<i64> {
    update(
        config,
        row,
        Purpose::Restart,
        "start_value = $2",
        vec![Argument::bigint(mark)],
    )
}

pub fn restripe(
    config: Config,
    row: &Row,
    nodes: i64,
    start: i64,
    citus_groups: Option<Vec<i64>>,
) -> Result<i64> {
    let values = vec![
        Argument::bigint(nodes),
        Argument::bigint(start),
        Argument::integers(citus_groups),
    ];
    update(
        config,
        row,
        Purpose::Restripe,
        "node_total = $2, start_value = $3, citus_groups = $4",
        values,
    )
}

pub fn merge(config: Config, local: &Row, arriving: Row) -> Result<i64> {
    // The statement does it all by itself, for a restore that has disabled the update's trigger.
    let mut assignments =
        "start_value = GREATEST(start_value, $2), first_value = LEAST(first_value, $3)".to_owned();
    let mut values = vec![
        Argument::bigint(arriving.mark.max(local.mark)),
        Argument::bigint(arriving.first_value),
    ];
    // If neither row uses these columns, the table may not have them.
    let skips = local.timeline.or(arriving.timeline).is_some();
    for (column, value) in codec::settings(arriving.settings.clone())
        .into_iter()
        .chain([(c"version", arriving.version.into())])
        .chain(codec::failover(&arriving).into_iter().filter(|_| skips))
    {
        let argument = Argument::of(value);
        let source = argument
            .as_ref()
            .map_or("NULL".into(), |_| format!("${}", values.len() + 2));
        assignments += &format!(", {} = {source}", column.to_string_lossy());
        values.extend(argument);
    }
    update(
        config,
        local,
        Purpose::Merge(Box::new(arriving)),
        &assignments,
        values,
    )
}
