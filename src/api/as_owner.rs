//! Reading users' tables, for the functions that are written in SQL.

use crate::model::text::Text;
use crate::pg::as_owner::OwnedTable;
use crate::pg::call::Reply;
use crate::pg::entry::{Regclass, sql_function};
use crate::pg::report::Report;
use crate::pg::roles;
use std::ffi::CStr;

sql_function!(segseq_query_as_owner = query_as_owner(relation, query));
sql_function!(
    segseq_highest_as_owner = highest_as_owner(relation, column, low, high, width, stripes, stripe)
);

#[track_caller]
fn denied(table: &OwnedTable) -> Report {
    let name = table.name();
    Report::new(b"42501", format!("permission denied for table {name}"))
}

/// The caller writes the query, so it must gain no right by it.
fn query_as_owner(Regclass(table): Regclass, query: &CStr) -> Result<Reply, Report> {
    let table = OwnedTable::lock(table);
    if !table.is_trusted() && !table.is_callers() {
        let owner = roles::name_of(table.owner);
        return Err(denied(&table)
            .detail("Reading it can run its owner's code, which must not get your rights.")
            .hint(format!(
                "Run this as role \"{owner}\", or as a member of it."
            )));
    }
    Ok(table.first_value(query))
}

/// The query is ours, and tells only what the caller may read, so any reader may run it.
fn highest_as_owner(
    Regclass(table): Regclass,
    column: Text,
    low: i64,
    high: i64,
    width: i64,
    stripes: i64,
    stripe: i64,
) -> Result<Reply, Report> {
    let table = OwnedTable::lock(table);
    if !table.caller_may_read(&column.to_c()) {
        return Err(denied(&table));
    }
    let (name, id) = (table.name(), column.identifier());
    let mut query = format!("SELECT max({id}) FROM ONLY {name} WHERE {id} >= {low}");
    if high < i64::MAX {
        query += &format!(" AND {id} <= {high}");
    }
    if stripes > 1 {
        query += &format!(" AND {id}::bigint / {width} % {stripes} = {stripe}");
    }
    Ok(table.first_value(&Text::from(query.as_str()).to_c()))
}
