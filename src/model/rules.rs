//! Which rows are valid, and which changes to them keep values unique.

use super::layout::{BadLayout, Layout};
use super::row::{Row, Settings};

pub const MOST_SHARDS: i64 = 65_536;
pub const MOST_NODES: i64 = 65_536;
pub const MOST_SERVERS: usize = 16;
/// One below the top of bigint, so that the mark above it can be stored.
pub const HIGHEST_VALUE: i64 = i64::MAX - 1;

/// What is wrong with a row by itself. Each reads as the detail of an error.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Invalid {
    #[error("{column} is {value}, but must be from {least} to {most}.")]
    OutOfRange {
        column: &'static str,
        value: i64,
        least: i64,
        most: i64,
    },
    #[error("{0} must not be empty.")]
    Empty(&'static str),
    #[error("A routable sequence needs shards, but table_total is 0.")]
    RoutableWithoutShards,
    #[error("servers must name 1 to {MOST_SERVERS} different foreign servers, or be NULL.")]
    Servers,
    #[error("A sequence with a layout cannot be routable. Use a layout with shard bits.")]
    RoutableLayout,
    #[error("A sequence with a layout takes no ranges from servers. Node bits keep nodes apart.")]
    LayoutWithServers,
    #[error("The layout has no node bits, so node_total must be 1.")]
    LayoutWithoutNodes,
    #[error("The layout has room for {room} shards, but table_total is {shards}.")]
    LayoutShards { room: i64, shards: i64 },
    #[error(transparent)]
    Layout(#[from] BadLayout),
}

/// A change that could let a value repeat. Each reads as the detail of an error.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Unsafe {
    #[error("The mark is {mark}, and values below it may have been handed out.")]
    LowerMark { mark: i64, to: i64 },
    #[error("The id of a row is generated and stays.")]
    Id,
    #[error("The sequence has been drawn from, so routable is frozen.")]
    Routable,
    #[error("Its IDs carry their shard and it has been drawn from, so table_total is frozen.")]
    Shards,
    #[error("The sequence has been drawn from, and other nodes may still use the old stripes.")]
    Stripes,
    #[error("A layout can be set once, and then stays.")]
    Layout,
    #[error("Other databases go on drawing from its servers, so at least one of those must stay.")]
    Servers,
    #[error("Other nodes go on drawing from their stripes, which its servers know nothing of.")]
    ServersOverStripes,
}

pub fn within(column: &'static str, value: i64, least: i64, most: i64) -> Result<(), Invalid> {
    if (least..=most).contains(&value) {
        return Ok(());
    }
    Err(Invalid::OutOfRange {
        column,
        value,
        least,
        most,
    })
}

/// Checks a row, and returns its layout if it has one.
pub fn check_row(row: &Row) -> Result<Option<Layout>, Invalid> {
    let settings = &row.settings;
    let int_max = i64::from(i32::MAX);
    if settings.name.0.is_empty() {
        return Err(Invalid::Empty("table_name"));
    }
    if settings.column_name.0.is_empty() {
        return Err(Invalid::Empty("column_name"));
    }
    within("table_total", settings.table_total, 0, MOST_SHARDS)?;
    within("start_value", row.mark, 0, i64::MAX)?;
    within("offset_value", settings.offset_value, 1, int_max)?;
    within("flag", settings.flag, 0, 1)?;
    within("max_value", settings.max_value, 0, HIGHEST_VALUE)?;
    within("max_offset", settings.max_offset, 0, int_max)?;
    within("cache", settings.cache, 1, int_max)?;
    within("node_total", settings.node_total, 1, MOST_NODES)?;
    within(
        "failover_skip",
        settings.failover_skip.unwrap_or(0),
        0,
        i64::MAX,
    )?;
    if settings.routable && settings.table_total == 0 {
        return Err(Invalid::RoutableWithoutShards);
    }
    if let Some(servers) = &settings.servers {
        let repeats = || (1..servers.len()).any(|i| servers[..i].contains(&servers[i]));
        if !(1..=MOST_SERVERS).contains(&servers.len()) || repeats() {
            return Err(Invalid::Servers);
        }
    }
    let layout = settings.parsed_layout()?;
    layout
        .as_ref()
        .map(|layout| check_layout(settings, layout))
        .transpose()?;
    Ok(layout)
}

fn check_layout(settings: &Settings, layout: &Layout) -> Result<(), Invalid> {
    let room = layout.shard.max() + 1;
    if settings.routable {
        Err(Invalid::RoutableLayout)
    } else if settings.servers.is_some() {
        Err(Invalid::LayoutWithServers)
    } else if settings.node_total > 1 && !layout.node.exists() {
        Err(Invalid::LayoutWithoutNodes)
    } else if layout.shard.exists() && settings.table_total > room {
        Err(Invalid::LayoutShards {
            room,
            shards: settings.table_total,
        })
    } else {
        Ok(())
    }
}

/// Checks an `UPDATE` by a user.
pub fn check_change(old: &Row, new: &Row) -> Result<(), Unsafe> {
    let (before, after) = (&old.settings, &new.settings);
    if new.id != old.id {
        return Err(Unsafe::Id);
    }
    if new.mark < old.mark {
        return Err(Unsafe::LowerMark {
            mark: old.mark,
            to: new.mark,
        });
    }
    if before.layout.is_some() && after.layout != before.layout {
        return Err(Unsafe::Layout);
    }
    if !old.is_drawn() {
        return Ok(());
    }
    let keeps_a_server = before
        .servers()
        .iter()
        .any(|server| after.servers().contains(server));
    if after.routable != before.routable {
        Err(Unsafe::Routable)
    } else if after.width() != before.width() {
        Err(Unsafe::Shards)
    } else if (after.node_total, &after.citus_groups) != (before.node_total, &before.citus_groups) {
        Err(Unsafe::Stripes)
    } else if before.servers.is_some() && !keeps_a_server {
        Err(Unsafe::Servers)
    } else if before.uses_node_id() && after.servers.is_some() {
        Err(Unsafe::ServersOverStripes)
    } else {
        Ok(())
    }
}
