//! `seg_decode` and `seg_id_at`: between Snowflake IDs and instants.

use crate::catalog::{Config, epoch, layouts};
use crate::error::{Error, Result};
use crate::model::layout::{Field, Layout};
use crate::pg::call::Reply;
use crate::pg::entry::{Instant, Record, sql_function};
use crate::pg::hooks;
use crate::pg::value::Value;

sql_function!(seg_decode = decode(id, layout));
sql_function!(seg_id_at = id_at(instant, layout));
sql_function!(segseq_layout_time = layout_time(layout, spec, id));
sql_function!(segseq_layout_changed = changed());

fn decode(id: i64, name: &[u8]) -> Result<Record> {
    let layout = layouts::named(name)?;
    if !layout.holds(id) {
        return Err(Error::NotOfLayout {
            id,
            layout: name.into(),
            bits: layout.bits(),
        }
        .into());
    }
    let field = |field: Field| field.exists().then(|| field.of(id)).into();
    Ok(Record(vec![
        Value::timestamp(layout.time_of(layout.time.of(id))),
        field(layout.node),
        field(layout.shard),
        field(layout.counter),
    ]))
}

fn id_at(Instant(unix_ms): Instant, layout: &[u8]) -> Result<i64> {
    Ok(layouts::named(layout)?.id_at(unix_ms))
}

fn layout_time(name: &[u8], spec: &[u8], id: i64) -> Result<Value> {
    let layout = Layout::parse(spec).map_err(|why| Error::BadLayout(name.into(), why))?;
    Ok(Value::timestamp(layout.reaches_at(id)))
}

/// Has every backend, this one included, read its layouts again.
fn changed() -> Result<Reply> {
    hooks::announce_change(Config::get()?.table);
    epoch::advance();
    Ok(Reply::VOID)
}
