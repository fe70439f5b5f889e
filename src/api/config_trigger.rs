//! The trigger of `increment_config`.
//!
//! It checks each change, gives the row a new version so that no pool of the old row is used
//! again, announces the change to every backend, and makes the commit durable.

mod arrivals;
mod edits;
mod own_rows;

use crate::catalog::write::{self, Purpose};
use crate::catalog::{Config, changes, codec};
use crate::error::{Error, Result};
use crate::model::failover;
use crate::model::merge::{Arrival, merge};
use crate::model::row::Row;
use crate::model::rules;
use crate::model::timeline::Timeline;
use crate::pg::call::{Call, Reply};
use crate::pg::entry::sql_function;
use crate::pg::hooks::{self, Event};
use crate::pg::local::Local;
use crate::pg::trigger::Change;
use crate::pg::tuple::Tuple;
use crate::pg::{names, session, value, xact};
use crate::refill::servers;
use crate::settings::WAIT_FOR_STANDBY;
use std::cell::Cell;

sql_function!(segseq_check_row = fire(call));

/// Backends keep copies of rows, so the columns whose types set no limit share this one.
const MOST_SETTINGS_BYTES: usize = 16 * 1024;

static HAS_CHANGED_A_ROW: Local<Cell<bool>> = Local::new(Cell::new(false));

/// An application may own a range as soon as its `COMMIT` returns, whatever `synchronous_commit` says.
pub fn on_transaction(event: Event) {
    match event {
        // A subscriber that waited for its standbys could be waiting for its own publisher.
        Event::Closing if HAS_CHANGED_A_ROW.get() => {
            xact::commit_durably(WAIT_FOR_STANDBY.get() && !session::is_subscriber())
        }
        Event::Closed | Event::Aborted => {
            HAS_CHANGED_A_ROW.set(false);
            own_rows::forget_reads();
        }
        _ => {}
    }
}

fn fire(call: Call) -> Result<Reply> {
    let config = Config::get()?;
    let (_, change) = call
        .row_change()
        .filter(|(table, _)| *table == config.table)
        .ok_or(Error::Misfired("segseq_check_row"))?;
    let now = session::timeline().ok_or(Error::ReadOnly("segseq_check_row"))?;
    let result = match change {
        // Whatever timeline an arriving row names, it has missed no failover of this database.
        Change::Insert { new } => inserted(config, codec::decode(new)?.written_on(now))?
            .map(|row| codec::encode(new, row)),
        Change::Update { old, new } => {
            let id = old.get(c"id").int();
            let purpose = write::take_purpose(id);
            let by_user = purpose.is_none() && !session::is_replica();
            own_rows::follow_reads(call, config.key_of(id), old, by_user)?;
            if matches!(purpose, Some(Purpose::Refill)) {
                HAS_CHANGED_A_ROW.set(true);
                return Ok(Some(new).into());
            }
            updated(config, old, codec::decode(new)?, purpose, now)?
                .map(|row| codec::encode(new, row))
        }
        Change::Delete { old } => Some(old),
    };
    if result.is_some() {
        announce(config);
    }
    Ok(result.into())
}

fn announce(config: Config) {
    HAS_CHANGED_A_ROW.set(true);
    hooks::announce_change(config.table);
    changes::note();
}

fn checked(mut row: Row) -> Result<Row> {
    rules::check_row(&row).map_err(|why| Error::Invalid(row.settings.name.clone(), why))?;
    let what = "the configuration of a sequence";
    value::require_size(row.settings.bytes(), what, MOST_SETTINGS_BYTES, b"54000");
    row.version
        .get_or_insert_with(|| session::random().cast_signed());
    Ok(row)
}

/// `None` if the row has merged with one that is there.
fn inserted(config: Config, mut row: Row) -> Result<Option<Row>> {
    // Only a dump or replication brings a row that has been through this trigger before.
    let row = match row.version.take() {
        Some(_) => arrivals::copied(config, row)?,
        None => Some(edits::created(config, row)?),
    };
    let Some(mut row) = row else { return Ok(None) };
    let numbers = names::relation(config.schema, c"increment_config_id_seq")
        .ok_or(Error::MissingTable("increment_config_id_seq"))?;
    while row
        .id
        .is_none_or(|id| config.by_id(id, &row.settings.name).is_some())
    {
        row.id = Some(names::nextval(numbers));
    }
    Ok(Some(row))
}

/// `None` if replication has brought nothing new.
fn updated(
    config: Config,
    stored: Tuple,
    new: Row,
    purpose: Option<Purpose>,
    now: Timeline,
) -> Result<Option<Row>> {
    let old = codec::decode(stored)?;
    let skipped = old.clone().after_skip(now);
    let is_edit = purpose.is_none() && !arrivals::is_replicated(&old, &new);
    let mut row = match &purpose {
        Some(Purpose::Merge(arriving)) => merge(&old, arriving, Arrival::Copy),
        None if !is_edit => match arrivals::changed(config, &old, new) {
            Some(merged) => merged,
            None => return Ok(None),
        },
        // Its writer has read the mark from before the skip.
        None if new.mark != old.mark && skipped.is_skip_due => {
            let (name, schema) = (old.settings.name, config.quoted_schema());
            return Err(Error::SkipDue { name, schema }.into());
        }
        None => edits::edited(config, &old, new, None)?,
        Some(purpose) => edits::edited(config, &skipped, new, Some(purpose))?,
    };
    row.mark = own_rows::covering_mark(config.key(&old), stored, &old, row.mark, purpose.as_ref())?;
    let row = match purpose {
        Some(Purpose::Restart | Purpose::Restripe) => row.written_on(now),
        _ => failover::skip_with_change(&old, row, now),
    };
    let row = checked(row)?;
    // Only now does the mark cover all that may be in use.
    let (before, after) = (&old.settings, &row.settings);
    let is_linked_anew = (&after.servers, &after.name) != (&before.servers, &before.name);
    if is_edit && after.servers.is_some() && is_linked_anew {
        servers::adopt(&row, row.is_drawn() || row.mark > 1)?;
    }
    Ok(Some(row))
}
