//! Reading `seg_layouts`, which is open to everybody.

use super::{Config, epoch};
use crate::error::{Error, Result};
use crate::model::layout::Layout;
use crate::model::text::Text;
use crate::pg::local::Local;
use crate::pg::names;
use crate::pg::table::Table;
use std::cell::RefCell;

/// The layout last asked for, and the epoch in which it was read. The table's trigger ends an epoch.
static LAST: Local<RefCell<Option<(u64, Text, Layout)>>> = Local::new(RefCell::new(None));

pub fn named(name: &[u8]) -> Result<Layout> {
    let epoch = epoch::current();
    if let Some((read_in, known, layout)) = &*LAST.borrow()
        && *read_in == epoch
        && known.0 == name
    {
        return Ok(*layout);
    }
    let name = Text::from(name);
    let spec = spec_of(Config::get()?, &name).ok_or_else(|| Error::MissingLayout(name.clone()))?;
    let layout = Layout::parse(&spec.0).map_err(|why| Error::BadLayout(name.clone(), why))?;
    LAST.replace(Some((epoch, name, layout)));
    Ok(layout)
}

fn spec_of(config: Config, name: &Text) -> Option<Text> {
    let table = Table::open(names::relation(config.schema, c"seg_layouts")?)?;
    table.find(c"name", &name.clone().into(), |row| row.get(c"spec").text())?
}
