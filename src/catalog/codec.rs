//! Rows of `increment_config`, to and from tuples.

use crate::error::{Error, Result};
use crate::model::row::{Row, Settings};
use crate::model::timeline::Timeline;
use crate::pg::report::Report;
use crate::pg::session;
use crate::pg::tuple::Tuple;
use crate::pg::value::Value;
use std::ffi::CStr;

/// A tuple that has not met the table's constraints yet may lack anything.
pub fn decode(tuple: Tuple) -> Result<Row> {
    let null = |column: &'static CStr| Error::Null(column.to_str().unwrap_or_default());
    let int = |column| tuple.get(column).int().ok_or_else(|| null(column));
    let text = |column| tuple.get(column).text().ok_or_else(|| null(column));
    // The table of 0.1.0 lacks these.
    let added = |column| tuple.has(column).then(|| tuple.get(column).int())?;
    let servers = tuple
        .get(c"servers")
        .array()
        .map(|items| items.into_iter().map(Value::text).collect::<Option<_>>());
    let groups = tuple
        .get(c"citus_groups")
        .array()
        .map(|items| items.into_iter().filter_map(Value::int).collect());
    let settings = Settings {
        name: text(c"table_name")?,
        table_total: int(c"table_total")?,
        column_name: text(c"column_name")?,
        offset_value: int(c"offset_value")?,
        flag: int(c"flag")?,
        max_value: int(c"max_value")?,
        max_offset: int(c"max_offset")?,
        cache: int(c"cache")?,
        routable: tuple
            .get(c"routable")
            .bool()
            .ok_or(Error::Null("routable"))?,
        usage_role: tuple.get(c"usage_role").text(),
        node_total: int(c"node_total")?,
        servers: servers
            .map(|servers| servers.ok_or(Error::Null("a name in servers")))
            .transpose()?,
        servers_role: tuple.get(c"servers_role").text(),
        layout: tuple.get(c"layout").text(),
        layout_spec: tuple.get(c"layout_spec").text(),
        citus_groups: groups,
        failover_skip: added(c"failover_skip"),
    };
    Ok(Row {
        id: tuple.get(c"id").int(),
        mark: int(c"start_value")?,
        first_value: tuple.get(c"first_value").int(),
        configured_at: tuple.get(c"configured_at").int(),
        version: tuple.get(c"version").int(),
        timeline: Timeline::of(added(c"system_identifier"), added(c"timeline")),
        is_skip_due: false,
        settings,
    })
}

/// The mark includes any skip that is due, so no reader can use the values that it passes over.
/// Whoever writes the mark back also writes the timeline, and so makes the skip.
pub fn decode_stored(tuple: Tuple) -> Row {
    let row = decode(tuple).unwrap_or_else(|error| Report::from(error).throw());
    match session::timeline() {
        Some(now) => row.after_skip(now),
        None => row,
    }
}

/// The columns that the table of 0.1.0 lacks.
pub(super) fn failover(row: &Row) -> [(&'static CStr, Value); 3] {
    [
        (c"failover_skip", row.settings.failover_skip.into()),
        (
            c"system_identifier",
            row.timeline.map(|on| on.system).into(),
        ),
        (c"timeline", row.timeline.map(|on| on.number).into()),
    ]
}

pub(super) fn settings(settings: Settings) -> Vec<(&'static CStr, Value)> {
    vec![
        (c"table_name", settings.name.into()),
        (c"table_total", settings.table_total.into()),
        (c"column_name", settings.column_name.into()),
        (c"offset_value", settings.offset_value.into()),
        (c"flag", settings.flag.into()),
        (c"max_value", settings.max_value.into()),
        (c"max_offset", settings.max_offset.into()),
        (c"cache", settings.cache.into()),
        (c"routable", settings.routable.into()),
        (c"usage_role", settings.usage_role.into()),
        (c"node_total", settings.node_total.into()),
        (c"servers", settings.servers.into()),
        (c"servers_role", settings.servers_role.into()),
        (c"layout", settings.layout.into()),
        (c"layout_spec", settings.layout_spec.into()),
        (c"citus_groups", settings.citus_groups.into()),
    ]
}

/// `tuple` with every column set from `row`.
pub fn encode<'a>(tuple: Tuple<'a>, row: Row) -> Tuple<'a> {
    let added = failover(&row).into_iter();
    let mut columns = settings(row.settings);
    columns.extend(added.filter(|(column, _)| tuple.has(column)));
    columns.extend([
        (c"id", row.id.into()),
        (c"start_value", row.mark.into()),
        (c"gmt_modified", session::now().into()),
        (c"first_value", row.first_value.into()),
        (c"configured_at", row.configured_at.into()),
        (c"version", row.version.into()),
    ]);
    tuple.with(&columns)
}
