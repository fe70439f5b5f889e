//! `seg_decode` and `seg_id_at`: between Snowflake IDs and instants.

use crate::catalog::{Config, epoch, layouts};
use crate::error::{Error, Result};
use crate::model::layout::{Field, Layout};
use crate::pg::call::{Call, Reply, sql_function};
use crate::pg::hooks;
use crate::pg::value::{self, Value};

sql_function!(seg_decode = decode);
sql_function!(seg_id_at = id_at);
sql_function!(segseq_layout_time = layout_time);
sql_function!(segseq_layout_changed = changed);

fn decode(call: Call) -> Result<Reply> {
    let id = call.bigint(0).ok_or(Error::Null("id"))?;
    let name = call.text(1).ok_or(Error::Null("layout"))?;
    let layout = layouts::named(name)?;
    if !layout.holds(id) {
        return Err(Error::NotOfLayout {
            id,
            layout: name.into(),
            bits: layout.bits(),
        });
    }
    let field = |field: Field| field.exists().then(|| field.of(id)).into();
    Ok(call.reply_row(&[
        Value::timestamp(layout.time_of(layout.time.of(id))),
        field(layout.node),
        field(layout.shard),
        field(layout.counter),
    ]))
}

fn id_at(call: Call) -> Result<Reply> {
    let at = call.bigint(0).ok_or(Error::Null("instant"))?;
    let layout = layouts::named(call.text(1).ok_or(Error::Null("layout"))?)?;
    Ok(layout.id_at(value::unix_ms(at)).into())
}

fn layout_time(call: Call) -> Result<Reply> {
    let name = call.text(0).ok_or(Error::Null("layout"))?;
    let layout = Layout::parse(call.text(1).ok_or(Error::Null("spec"))?)
        .map_err(|why| Error::BadLayout(name.into(), why))?;
    let id = call.bigint(2).ok_or(Error::Null("id"))?;
    Ok(call.reply(Value::timestamp(layout.reaches_at(id))))
}

/// Has every backend, this one included, read its layouts again.
fn changed(_: Call) -> Result<Reply> {
    hooks::announce_change(Config::get()?.table);
    epoch::advance();
    Ok(Reply::VOID)
}
