//! `seg_setval`, `seg_reserve` and `seg_restripe`.

use super::named;
use crate::catalog::{Config, rights, write};
use crate::draw;
use crate::error::{Error, Result};
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::pg::call::{Call, Reply, sql_function};
use crate::pg::report::{Level, Report};
use crate::pg::roles::Privilege;
use crate::pg::value::Value;
use crate::refill::obtain::Waiter;
use crate::refill::requests::{Moved, Target};
use crate::refill::sequence::Sequence;

sql_function!(seg_setval = setval);
sql_function!(segseq_advance = advance_quietly);
sql_function!(segseq_advance_here = advance_here);
sql_function!(seg_reserve = reserve);
sql_function!(segseq_restripe = restripe);

fn within(name: &Text, what: &'static str, value: i64, least: i64, most: i64) -> Result<i64> {
    (least..=most)
        .contains(&value)
        .then_some(value)
        .ok_or_else(|| Error::Argument {
            name: name.clone(),
            what,
            value,
            least,
            most,
        })
}

/// The arguments of `seg_setval`.
fn name_and_value(call: Call) -> Result<(Config, Text, i64)> {
    rights::require_writable("seg_setval")?;
    let (config, name) = named(call, Privilege::Update)?;
    draw::end_segments();
    Ok((config, name, call.bigint(1).ok_or(Error::Null("value"))?))
}

/// The one way to move a sequence past a value.
fn advance(config: Config, name: &Text, value: i64) -> Result<Moved> {
    let mut target = Target::find(config, name)?;
    let floor = floor_above(&target, value)?;
    target.advance(floor, None)
}

fn floor_above(target: &Target, value: i64) -> Result<i64> {
    let Settings {
        name, max_value, ..
    } = target.settings();
    Ok(within(name, "value", value, i64::MIN, *max_value)?.max(-1) + 1)
}

fn advance_quietly(call: Call) -> Result<Reply> {
    let (config, name, value) = name_and_value(call)?;
    Ok(advance(config, &name, value)?.after.into())
}

fn advance_here(call: Call) -> Result<Reply> {
    let (config, name, value) = name_and_value(call)?;
    let mut target = Target::find(config, &name)?;
    let floor = floor_above(&target, value)?;
    Ok(target.advance_here(floor, Waiter::new())?.after.into())
}

fn setval(call: Call) -> Result<Reply> {
    let (config, name, value) = name_and_value(call)?;
    if call.value(2).bool().ok_or(Error::Null("force"))? {
        return restart(config, &name, value).map(Reply::from);
    }
    let moved = advance(config, &name, value)?;
    if moved.before > value {
        Report::new(
            b"00000",
            format!("sequence \"{name}\" is already past {value}"),
        )
        .hint("Pass force => true to restart it there, which may repeat values.")
        .emit(Level::Notice);
    }
    Ok(moved.after.into())
}

fn refuse(settings: &Settings, action: &'static str, reason: impl ToString) -> Error {
    Error::Refused {
        name: settings.name.clone(),
        action,
        reason: reason.to_string(),
    }
}

fn restart(config: Config, name: &Text, value: i64) -> Result<i64> {
    let target = Target::find(config, name)?;
    let settings = target.settings();
    if settings.servers.is_some() {
        return Err(refuse(
            settings,
            "restart",
            "Its values come from its servers, which other databases share.",
        ));
    }
    if settings.citus_groups.is_some() {
        return Err(refuse(
            settings,
            "restart",
            "It is distributed, and each Citus node has a mark of its own.",
        ));
    }
    let mark = within(name, "value", value, -1, settings.max_value)? + 1;
    draw::forget_explicit(name);
    Ok(target.first_slot(write::restart(config, &target.row, mark)?))
}

fn reserve(call: Call) -> Result<Reply> {
    rights::require_writable("seg_reserve")?;
    let (config, name) = named(call, Privilege::Select)?;
    let count = within(
        &name,
        "count",
        call.bigint(1).ok_or(Error::Null("count"))?,
        1,
        i64::MAX,
    )?;
    let (shard, above) = (call.bigint(2), call.bigint(3));
    let check = |sequence: &Sequence| {
        rights::require_usage(config, sequence.settings())?;
        if above.is_some() || count > sequence.settings().largest_step() {
            rights::require(config, Privilege::Update, Some(&name))?;
        }
        sequence.check_shard(shard.or(sequence.settings().routable.then_some(0)))
    };
    draw::end_segments();
    let mut target = Target::find(config, &name)?;
    let floor = above.map_or(0, |above| above.saturating_add(1).max(0));
    let range = target.reserve((count, count), floor, Waiter::new(), check)?;
    let offset = shard.unwrap_or(0) * target.shard_factor();
    Ok(call.reply_row(
        &[range.first + offset, range.last() + offset, range.increment].map(Value::from),
    ))
}

/// Arguments: the name, `node_total`, `start`, and the Citus groups that the stripes belong to.
fn restripe(call: Call) -> Result<Reply> {
    rights::require_writable("seg_restripe")?;
    let (config, name) = named(call, Privilege::Update)?;
    let nodes = call.value(1).int().ok_or(Error::Null("node_total"))?;
    let start = call.bigint(2).ok_or(Error::Null("start"))?;
    let groups = call
        .value(3)
        .array()
        .map(|groups| groups.into_iter().filter_map(Value::int).collect());
    let row = config.require(&name)?.row;
    let settings = &row.settings;
    if settings.servers.is_some() {
        return Err(refuse(
            settings,
            "restripe",
            "Its stripes are those of its servers. Restripe it there.",
        ));
    }
    if settings.citus_groups.is_some() && groups.is_none() {
        return Err(refuse(
            settings,
            "restripe",
            "It is distributed, so seg_distribute() sets its stripes.",
        ));
    }
    within(&name, "start", start, 0, settings.max_value)?;
    // Replication may have brought this very change, and draws may have followed it.
    let is_done =
        (settings.node_total, &settings.citus_groups) == (nodes, &groups) && row.mark >= start;
    if !is_done {
        write::restripe(config, &row, nodes, start, groups)?;
    }
    Ok(Reply::VOID)
}
