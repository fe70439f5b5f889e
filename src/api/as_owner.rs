//! Reading users' tables, for the functions that are written in SQL.

use crate::model::text::Text;
use crate::pg::as_owner::OwnedTable;
use crate::pg::call::{Call, Reply, sql_function};
use crate::pg::report::Report;
use crate::pg::{Oid, roles};
use std::ffi::CStr;

sql_function!(segseq_query_as_owner = query_as_owner);
sql_function!(segseq_highest_as_owner = highest_as_owner);

fn arguments(call: Call) -> (OwnedTable, Text) {
    let table = Oid::from_u32(call.bigint(0).unwrap_or_default() as u32);
    (
        OwnedTable::lock(table),
        call.text(1).unwrap_or_default().into(),
    )
}

fn reply(call: Call, table: &OwnedTable, query: &CStr) -> Result<Reply, Report> {
    Ok(call.reply(
        table
            .first_value(query)
            .map(|value| Text::from(value.to_bytes())),
    ))
}

fn denied(table: &OwnedTable) -> Report {
    let name = Text::from(table.name().to_bytes());
    Report::new(b"42501", format!("permission denied for table {name}"))
}

/// The caller writes the query, so it must gain no right by it.
fn query_as_owner(call: Call) -> Result<Reply, Report> {
    let (table, query) = arguments(call);
    if !table.is_trusted() && !table.is_callers() {
        let owner = roles::name_of(table.owner);
        return Err(denied(&table)
            .detail("Reading it can run its owner's code, which must not get your rights.")
            .hint(format!(
                "Run this as role \"{owner}\", or as a member of it."
            )));
    }
    reply(call, &table, &query.to_c())
}

/// The query is ours, and tells only what the caller may read, so any reader may run it.
fn highest_as_owner(call: Call) -> Result<Reply, Report> {
    let (table, column) = arguments(call);
    if !table.caller_may_read(&column.to_c()) {
        return Err(denied(&table));
    }
    let [low, high, width, stripes, stripe] =
        [2, 3, 4, 5, 6].map(|n| call.bigint(n).unwrap_or_default());
    let (name, id) = (Text::from(table.name().to_bytes()), column.identifier());
    let mut query = format!("SELECT max({id}) FROM ONLY {name} WHERE {id} >= {low}");
    if high < i64::MAX {
        query += &format!(" AND {id} <= {high}");
    }
    if stripes > 1 {
        query += &format!(" AND {id}::bigint / {width} % {stripes} = {stripe}");
    }
    reply(call, &table, &Text::unspell(&query).to_c())
}
