//! `seg_setval`, `seg_reserve`, `seg_restripe`, and what `seg_skip` needs.

use super::named;
use crate::catalog::{Config, rights, write};
use crate::draw;
use crate::error::{Error, Result};
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::model::timeline::Timeline;
use crate::pg::entry::{Name, Record, sql_function};
use crate::pg::report::{Level, Report};
use crate::pg::roles::Privilege;
use crate::pg::session;
use crate::pg::value::Value;
use crate::refill::obtain::Waiter;
use crate::refill::requests::{Moved, Target};
use crate::refill::sequence::Sequence;

sql_function!(seg_setval = setval(name, value, force));
sql_function!(segseq_advance = advance_quietly(name, value));
sql_function!(segseq_advance_here = advance_here(name, value));
sql_function!(seg_reserve = reserve(name, count, shard, above));
sql_function!(segseq_restripe = restripe(name, node_total, start, citus_groups));
sql_function!(segseq_failovers_since = failovers_since(system_identifier, timeline));

fn within(name: &Text, what: &'static str, value: i64, least: i64, most: i64) -> Result<i64> {
    (least..=most)
        .contains(&value)
        .then_some(value)
        .ok_or_else(|| {
            Error::Argument {
                name: name.clone(),
                what,
                value,
                least,
                most,
            }
            .into()
        })
}

/// The sequence that a caller who may do so is about to move.
fn movable(name: Name) -> Result<(Config, Text)> {
    rights::require_writable("seg_setval")?;
    draw::end_segments();
    named(name, Privilege::Update)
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

fn advance_quietly(name: Name, value: i64) -> Result<i64> {
    let (config, name) = movable(name)?;
    Ok(advance(config, &name, value)?.after)
}

fn advance_here(name: Name, value: i64) -> Result<i64> {
    let (config, name) = movable(name)?;
    let mut target = Target::find(config, &name)?;
    let floor = floor_above(&target, value)?;
    Ok(target.advance_here(floor, Waiter::new())?.after)
}

fn setval(name: Name, value: i64, force: bool) -> Result<i64> {
    let (config, name) = movable(name)?;
    if force {
        return restart(config, &name, value);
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
    Ok(moved.after)
}

fn restart(config: Config, name: &Text, value: i64) -> Result<i64> {
    let target = Target::find(config, name)?;
    let settings = target.settings();
    if settings.servers.is_some() {
        return Err(Error::refused(
            &settings.name,
            "restart",
            "Its values come from its servers, which other databases share.",
        ));
    }
    if settings.citus_groups.is_some() {
        return Err(Error::refused(
            &settings.name,
            "restart",
            "It is distributed, and each Citus node has a mark of its own.",
        ));
    }
    let mark = within(name, "value", value, -1, settings.max_value)? + 1;
    let mark = write::restart(config, &target.row, mark)?;
    draw::forget_explicit(config.key(&target.row), name);
    Ok(target.first_slot(mark))
}

fn reserve(name: Name, count: i64, shard: Option<i64>, above: Option<i64>) -> Result<Record> {
    rights::require_writable("seg_reserve")?;
    let (config, name) = named(name, Privilege::Select)?;
    let count = within(&name, "count", count, 1, i64::MAX)?;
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
    let floor = floor.max(draw::pending_floor(config.key(&target.row)).unwrap_or(0));
    let range = target.reserve((count, count), floor, Waiter::new(), check)?;
    let offset = shard.unwrap_or(0) * target.shard_factor();
    let values = [range.first + offset, range.last() + offset, range.increment];
    Ok(Record(values.map(Value::from).into()))
}

/// `groups` are the Citus groups that the stripes belong to.
fn restripe(name: Name, nodes: i32, start: i64, groups: Option<Vec<i64>>) -> Result<()> {
    rights::require_writable("seg_restripe")?;
    let (config, name) = named(name, Privilege::Update)?;
    let nodes = nodes.into();
    let row = config.require(&name)?.row;
    let settings = &row.settings;
    if settings.servers.is_some() {
        return Err(Error::refused(
            &settings.name,
            "restripe",
            "Its stripes are those of its servers. Restripe it there.",
        ));
    }
    if settings.citus_groups.is_some() && groups.is_none() {
        return Err(Error::refused(
            &settings.name,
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
    Ok(())
}

fn failovers_since(system: Option<i64>, number: Option<i64>) -> Result<i64> {
    let written_on = Timeline::of(system, number);
    Ok(session::timeline().map_or(0, |now| now.failovers_since(written_on)))
}
