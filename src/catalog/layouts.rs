//! `seg_layouts`, which is open to everybody. It is read as it is now, whatever the isolation level.

use super::{Config, changes};
use crate::error::{Error, Result};
use crate::model::layout::Layout;
use crate::model::text::Text;
use crate::pg::as_owner::OwnedTable;
use crate::pg::local::Local;
use crate::pg::roles::{self, Privilege};
use crate::pg::spi::{self, Argument};
use crate::pg::table::Table;
use crate::pg::{Oid, locks, names, session, xact};
use std::cell::RefCell;

/// The layout last asked for, and the count of changes then. The table's trigger notes a change.
static LAST: Local<RefCell<Option<(u64, Text, Layout)>>> = Local::new(RefCell::new(None));

pub fn find(name: &[u8]) -> Result<Option<Layout>> {
    let count = changes::count();
    if let Some((read_in, known, layout)) = &*LAST.borrow()
        && *read_in == count
        && known.0 == name
    {
        return Ok(Some(*layout));
    }
    let name = Text::from(name);
    let Some(spec) = spec_of(table(Config::get()?)?, &name) else {
        return Ok(None);
    };
    let layout = Layout::parse(&spec.0).map_err(|why| Error::BadLayout(name.clone(), why))?;
    LAST.replace(Some((count, name, layout)));
    Ok(Some(layout))
}

fn table(config: Config) -> Result<Oid> {
    Ok(names::relation(config.schema, c"seg_layouts").ok_or(Error::MissingTable("seg_layouts"))?)
}

fn spec_of(table: Oid, name: &Text) -> Option<Text> {
    Table::open(table)?.find(c"name", &name.clone().into(), |row| row.get(c"spec").text())?
}

/// A layout's definition, for a sequence to copy. The layout stays until this transaction ends.
pub fn hold(config: Config, name: &Text) -> Result<Text> {
    let table = table(config)?;
    locks::lock_name(table, name, false);
    Ok(spec_of(table, name).ok_or_else(|| Error::MissingLayout(name.clone()))?)
}

/// The first sequence with a layout of this name whose definition `matches`. With `exclusively`,
/// it waits for the transactions that [`hold`] the layout, and keeps later ones waiting.
pub fn user(
    config: Config,
    name: &Text,
    exclusively: bool,
    matches: impl Fn(&Text) -> bool,
) -> Result<Option<Text>> {
    if exclusively {
        locks::lock_name(table(config)?, name, true);
    }
    let users = config.filter_rows(|row| {
        let settings = row.settings;
        (settings.layout.as_ref() == Some(name) && matches(&settings.layout_spec?))
            .then_some(settings.name)
    });
    Ok(users.into_iter().min_by(|a, b| a.0.cmp(&b.0)))
}

/// Lets a user's layout take the name of a built-in one that 0.1.0 lacked, unless a sequence uses that.
pub fn give_way(config: Config, name: &Text) -> Result<()> {
    let table = table(config)?;
    if name.0 != b"sonyflake2" || !roles::has_privilege(session::user(), table, Privilege::Insert) {
        return Ok(());
    }
    let spec = spec_of(table, name);
    if user(config, name, true, |used| Some(used) == spec.as_ref())?.is_none() {
        let sql = format!(
            "DELETE FROM ONLY {} WHERE name OPERATOR(pg_catalog.=) $1 AND built_in",
            config.qualified("seg_layouts")
        );
        let delete = || spi::run(&sql, &[Argument::text(name)], |_| ());
        roles::as_role(OwnedTable::lock(table).owner, || xact::as_replica(delete));
    }
    Ok(())
}
