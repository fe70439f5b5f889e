//! Layouts: `seg_decode` and `seg_id_at`, and what the functions in SQL need to know of them.

use crate::catalog::{Config, changes, layouts};
use crate::error::{Error, Result};
use crate::model::layout::{Field, Layout};
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::pg::call::Reply;
use crate::pg::entry::{Instant, Record, sql_function};
use crate::pg::value::Value;
use crate::pg::{hooks, session};

sql_function!(seg_decode = decode(id, layout));
sql_function!(seg_id_at = id_at(instant, layout));
sql_function!(segseq_layout_time = layout_time(layout, spec, id));
sql_function!(segseq_layout_value = layout_value(layout, spec, instant));
sql_function!(segseq_layout_limits = limits(spec, max_value, routable, table_total));
sql_function!(segseq_layout_user = user(layout, spec, same));
sql_function!(segseq_layout_give_way = give_way(layout));
sql_function!(segseq_layout_changed = changed());

/// `None` for a layout that a restore has yet to load, so that a `CHECK` lets the rows in.
fn named(name: &[u8]) -> Result<Option<Layout>> {
    match layouts::find(name)? {
        None if !session::is_restoring() => Err(Error::MissingLayout(name.into()).into()),
        layout => Ok(layout),
    }
}

fn parse(name: &[u8], spec: &[u8]) -> Result<Layout> {
    Ok(Layout::parse(spec).map_err(|why| Error::BadLayout(name.into(), why))?)
}

fn decode(id: i64, name: &[u8]) -> Result<Record> {
    let Some(layout) = named(name)? else {
        return Ok(Record(vec![Value::Null; 4]));
    };
    if !layout.holds(id) {
        let (bits, layout) = (layout.bits(), name.into());
        return Err(Error::NotOfLayout { id, layout, bits }.into());
    }
    let field = |field: Field| field.exists().then(|| field.of(id)).into();
    Ok(Record(vec![
        Value::timestamp(layout.time_of(layout.time.of(id))),
        field(layout.node),
        field(layout.shard),
        field(layout.counter),
    ]))
}

fn id_at(Instant(unix_ms): Instant, name: &[u8]) -> Result<Option<i64>> {
    Ok(named(name)?.map(|layout| layout.id_at(unix_ms)))
}

fn layout_time(name: &[u8], spec: &[u8], id: i64) -> Result<Value> {
    Ok(Value::timestamp(parse(name, spec)?.reaches_at(id)))
}

fn layout_value(name: &[u8], spec: &[u8], Instant(unix_ms): Instant) -> Result<i64> {
    Ok(parse(name, spec)?.id_at(unix_ms))
}

/// The last value, whether a draw must name a shard, and the highest node id.
fn limits(
    layout_spec: Option<Text>,
    max_value: Option<i64>,
    routable: Option<bool>,
    table_total: Option<i32>,
) -> Result<Record> {
    let settings = Settings {
        layout_spec,
        max_value: max_value.unwrap_or_default(),
        routable: routable.unwrap_or_default(),
        table_total: table_total.unwrap_or_default().into(),
        ..Settings::default()
    };
    let layout = settings.parsed_layout().ok().flatten();
    let node = layout
        .map(|layout| layout.node)
        .filter(|node| node.exists());
    Ok(Record(vec![
        max_value.map(|_| settings.last_value(layout)).into(),
        (settings.shard_factor(layout) != 0).into(),
        node.map(Field::max).into(),
    ]))
}

/// A sequence that uses the layout with this definition, or else with another.
fn user(name: Text, spec: Text, same: bool) -> Result<Option<Text>> {
    layouts::user(Config::get()?, &name, same, |used| (*used == spec) == same)
}

fn give_way(name: Text) -> Result<()> {
    layouts::give_way(Config::get()?, &name)
}

/// Has every backend, this one included, read its layouts again.
fn changed() -> Result<Reply> {
    hooks::announce_change(Config::get()?.table);
    changes::note();
    Ok(Reply::VOID)
}
