//! Rows that a user inserts or changes.

use super::checked;
use crate::catalog::write::Purpose;
use crate::catalog::{Config, layouts};
use crate::error::{Error, Result};
use crate::model::Clock;
use crate::model::row::{Row, Settings};
use crate::model::rules::{self, Unsafe};
use crate::pg::clock::SystemClock;
use crate::pg::report::{Level, Report};
use crate::pg::{roles, session};
use crate::refill::servers;

/// A new row, whose writer has no say in the maintained columns.
pub fn created(config: Config, mut row: Row) -> Result<Row> {
    row.first_value = None;
    row.configured_at = Some(session::now());
    row.settings.citus_groups = None;
    derive(config, &Settings::default(), &mut row.settings)?;
    let row = checked(row)?;
    if row.settings.servers.is_some() {
        servers::adopt(&row, false)?;
    }
    Ok(row)
}

/// A change by a user, who has no say in the maintained columns, but may correct `first_value`.
pub fn edited(config: Config, old: &Row, new: Row, purpose: Option<&Purpose>) -> Result<Row> {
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
    } else if row.settings == old.settings {
        // Another host has made this very change meanwhile, and draws may have followed it.
        row.mark = row.mark.max(old.mark);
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
            return Err(Error::refused(&name(), "restripe", reason));
        }
        (outcome, _) => outcome.map_err(|why| Error::Unsafe {
            name: name(),
            why,
            schema: config.quoted_schema(),
        })?,
    }
    if old.settings.layout.is_none() {
        require_time_left(&row.settings)?;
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
            let reason = format!(
                "The time has outgrown the layout, or max_value {max_value}. \
                 It needs bigint columns and max_value = DEFAULT."
            );
            Err(Error::refused(&settings.name, "set the layout of", reason))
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
        Some(layout) => Some(layouts::hold(config, layout)?),
    };
    Ok(())
}
