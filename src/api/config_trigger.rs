//! The trigger of `increment_config`.
//!
//! It checks each change, gives the row a new version so that no pool of the old row is used
//! again, announces the change to every backend, and makes the commit durable.

use crate::catalog::write::{self, Purpose};
use crate::catalog::{Config, codec, epoch};
use crate::error::{Error, Result};
use crate::model::Clock;
use crate::model::failover::{self, Timeline};
use crate::model::merge::{Arrival, merge};
use crate::model::row::{Row, Settings};
use crate::model::rules::{self, Unsafe};
use crate::pg::call::{Call, Reply};
use crate::pg::clock::SystemClock;
use crate::pg::entry::sql_function;
use crate::pg::hooks::{self, Event};
use crate::pg::local::Local;
use crate::pg::report::{Level, Report};
use crate::pg::spi::{self, Argument};
use crate::pg::trigger::Change;
use crate::pg::tuple::Tuple;
use crate::pg::{names, roles, session, xact};
use crate::refill::{private, servers};
use crate::settings::WAIT_FOR_STANDBY;
use std::cell::Cell;

sql_function!(segseq_check_row = fire(call));

static HAS_CHANGED_A_ROW: Local<Cell<bool>> = Local::new(Cell::new(false));

/// An application may own a range as soon as its `COMMIT` returns, whatever `synchronous_commit` says.
pub fn on_transaction(event: Event) {
    match event {
        // A subscriber that waited for its standbys could be waiting for its own publisher.
        Event::Closing if HAS_CHANGED_A_ROW.get() => {
            xact::commit_durably(WAIT_FOR_STANDBY.get() && !session::is_subscriber())
        }
        Event::Closed | Event::Aborted => HAS_CHANGED_A_ROW.set(false),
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
        Change::Update { old, new } => match write::take_purpose(old.get(c"id").int()) {
            Some(Purpose::Refill) => {
                HAS_CHANGED_A_ROW.set(true);
                return Ok(Some(new).into());
            }
            purpose => updated(config, old, codec::decode(new)?, purpose, now)?
                .map(|row| codec::encode(new, row)),
        },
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
    epoch::advance();
}

fn checked(mut row: Row) -> Result<Row> {
    rules::check_row(&row).map_err(|why| Error::Invalid(row.settings.name.clone(), why))?;
    row.version
        .get_or_insert_with(|| session::random().cast_signed());
    Ok(row)
}

/// `None` if the row has merged with one that is there.
fn inserted(config: Config, mut row: Row) -> Result<Option<Row>> {
    // Only a dump or replication brings a row that has been through this trigger before.
    let has_arrived = row.version.take().is_some();
    if has_arrived {
        vouch_for_role(&mut row.settings);
        if let Some(local) = config.by_name(&row.settings.name) {
            write::merge(config, &local.row, checked(row)?)?;
            announce(config);
            return Ok(None);
        }
    } else {
        row = Row {
            first_value: None,
            configured_at: Some(session::now()),
            ..row
        };
        row.settings.citus_groups = None;
        derive(config, &Settings::default(), &mut row.settings)?;
    }
    let mut row = checked(row)?;
    if !has_arrived && row.settings.servers.is_some() {
        servers::adopt(&row)?;
    }
    let numbers =
        names::relation(config.schema, c"increment_config_id_seq").ok_or(Error::MissingTable)?;
    while row
        .id
        .is_none_or(|id| config.by_id(id, &row.settings.name).is_some())
    {
        row.id = Some(names::nextval(numbers));
    }
    Ok(Some(row))
}

/// `None` if replication has brought nothing new. Writing it all the same could echo for ever.
fn updated(
    config: Config,
    stored: Tuple,
    mut new: Row,
    purpose: Option<Purpose>,
    now: Timeline,
) -> Result<Option<Row>> {
    let old = codec::decode(stored)?;
    let skipped = old.clone().after_skip(now);
    let is_replicated =
        session::is_subscriber() || (session::is_replica() && new.version != old.version);
    let mut row = match purpose {
        Some(Purpose::Merge(ref arriving)) => merge(&old, arriving, Arrival::Copy),
        None if is_replicated => {
            vouch_for_role(&mut new.settings);
            match merge(&old, &new, Arrival::Change) {
                merged if merged == old => return Ok(None),
                merged => merged,
            }
        }
        // Its writer has read the mark from before the skip.
        None if new.mark != old.mark && skipped.is_skip_due => {
            return Err(Error::SkipDue {
                name: old.settings.name,
                schema: config.quoted_schema(),
            }
            .into());
        }
        None => edited(config, &old, new, None)?,
        Some(ref purpose) => edited(config, &skipped, new, Some(purpose))?,
    };
    let key = config.key(&old);
    if !(stored.is_own() || session::is_single_user()) {
        private::forget(key);
    } else if matches!(purpose, Some(Purpose::Restart)) {
        private::restart(key);
    } else if let Some(drawn_below) =
        private::find(key).map(|private| private.with(|pool| pool.least_mark()))
    {
        if old.mark < drawn_below && row.mark > old.mark && purpose.is_none() {
            let reason = "This transaction has drawn values above the mark, in a savepoint that it rolled back.";
            return Err(Error::Refused {
                name: old.settings.name,
                action: "move the mark of",
                reason: reason.into(),
            }
            .into());
        }
        row.mark = row.mark.max(drawn_below);
    }
    let row = match purpose {
        Some(Purpose::Restart | Purpose::Restripe) => row.written_on(now),
        _ => failover::skip_with_change(&old, row, now),
    };
    checked(row).map(Some)
}

/// A change by a user, who has no say in the maintained columns, but may correct `first_value`.
fn edited(config: Config, old: &Row, new: Row, purpose: Option<&Purpose>) -> Result<Row> {
    let mut row = Row {
        first_value: new
            .first_value
            .filter(|&first| first >= 0)
            .or(old.first_value),
        configured_at: old.configured_at,
        version: None,
        ..new
    };
    if !matches!(purpose, Some(Purpose::Restripe)) {
        row.settings
            .citus_groups
            .clone_from(&old.settings.citus_groups);
    }
    derive(config, &old.settings, &mut row.settings)?;
    if row.settings != old.settings {
        row.configured_at =
            Some(session::now().max(old.configured_at.map_or(0, |at| at.saturating_add(1))));
    }
    let row = checked(row)?;
    let name = || old.settings.name.clone();
    match (rules::check_change(old, &row), purpose) {
        (Err(Unsafe::LowerMark { .. }), Some(Purpose::Restart))
        | (Err(Unsafe::Stripes), Some(Purpose::Restripe)) => {}
        (Err(Unsafe::LowerMark { mark, to }), Some(Purpose::Restripe)) => {
            let reason = format!(
                "start is {to}, but values below the mark, {mark}, may have been handed out."
            );
            return Err(Error::Refused {
                name: name(),
                action: "restripe",
                reason,
            }
            .into());
        }
        (outcome, _) => outcome.map_err(|why| Error::Unsafe {
            name: name(),
            why,
            schema: config.quoted_schema(),
        })?,
    }
    let (before, after) = (&old.settings, &row.settings);
    if before.layout.is_none() {
        require_time_left(after)?;
    }
    if after.servers.is_some() && (&after.servers, &after.name) != (&before.servers, &before.name) {
        servers::adopt(&row)?;
    }
    Ok(row)
}

/// There is no way back to counting, so a layout must not end the sequence on the spot.
fn require_time_left(settings: &Settings) -> Result<()> {
    let max_value = settings.max_value;
    match settings.parsed_layout() {
        Ok(Some(layout))
            if layout.tick_at(SystemClock.wall_ms()) >= layout.tick_limit(max_value) =>
        {
            Err(Error::Refused {
                name: settings.name.clone(),
                action: "set the layout of",
                reason: format!(
                    "The time has outgrown the layout, or max_value {max_value}. \
                     It needs bigint columns and max_value = DEFAULT."
                ),
            }
            .into())
        }
        _ => Ok(()),
    }
}

/// Sets the columns that follow from `layout` and `servers`, and warns of an unknown `usage_role`.
fn derive(config: Config, before: &Settings, settings: &mut Settings) -> Result<()> {
    if let Some(role) = &settings.usage_role
        && settings.usage_role != before.usage_role
        && roles::named(role).is_none()
    {
        Report::new(b"01000", format!("role \"{role}\" does not exist"))
            .detail(format!(
                "Until it does, only superusers may draw from sequence \"{}\".",
                settings.name
            ))
            .emit(Level::Warning);
    }
    // A new name reaches another sequence on the servers, so it needs the right to use them too.
    settings.servers_role = match &settings.servers {
        None => None,
        servers if (servers, &settings.name) == (&before.servers, &before.name) => {
            before.servers_role.clone()
        }
        _ => Some(roles::name_of(session::user())),
    };
    settings.layout_spec = match &settings.layout {
        None => None,
        _ if before.layout.is_some() => before.layout_spec.clone(),
        Some(layout) => {
            let sql = format!(
                "SELECT spec FROM {} WHERE name OPERATOR(pg_catalog.=) $1",
                config.qualified("seg_layouts")
            );
            let spec = spi::run(&sql, &[Argument::text(layout)], |row| {
                row.get(c"spec").text()
            })
            .pop()
            .flatten();
            Some(spec.ok_or_else(|| Error::MissingLayout(layout.clone()))?)
        }
    };
    Ok(())
}

/// A row that arrives may name only a role whose user mappings its writer could use anyway.
fn vouch_for_role(settings: &mut Settings) {
    if settings.servers.is_some()
        && !settings
            .servers_role
            .as_ref()
            .is_some_and(|role| roles::inherits(session::user(), role))
    {
        settings.servers_role = Some(roles::name_of(session::user()));
    }
}
