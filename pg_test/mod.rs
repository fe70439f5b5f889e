//! Tests that run inside a backend, in one transaction that is rolled back. tests/backend calls them.
//!
//! No worker ever sees their rows, so refills by the worker are tested from outside. The tests of
//! src/pg hold each wrapper against the major that it was built for.

mod connections;
mod drawing;
mod errors;
mod locking;
mod rights;
mod tables;
mod values;
mod waiting;

use crate::model::text::Text;
use crate::pg::report::Report;
use crate::pg::value::Value;
use crate::pg::{Oid, spi};
use std::panic::{AssertUnwindSafe, catch_unwind};

fn text(text: &str) -> Text {
    text.as_bytes().into()
}

fn run(sql: &str) {
    spi::run(sql, &[], |_| ());
}

/// The one value of each row.
fn values(query: &str) -> Vec<Value> {
    let sql = format!("SELECT * FROM ({query}) AS query(value)");
    spi::run(&sql, &[], |row| row.get(c"value"))
}

fn ints(query: &str) -> Vec<i64> {
    let int = |value: Value| value.int().expect("an integer");
    values(query).into_iter().map(int).collect()
}

fn int(query: &str) -> i64 {
    let [value] = ints(query)[..] else {
        panic!("{query} did not give one row")
    };
    value
}

/// The OID of an expression such as `'t'::regclass`.
fn oid(expression: &str) -> Oid {
    Value::Int(int(&format!("SELECT {expression}::oid")))
        .oid()
        .unwrap()
}

/// The report that `body` throws.
fn thrown<R>(body: impl FnOnce() -> R) -> Report {
    let payload = catch_unwind(AssertUnwindSafe(body)).err();
    *payload.expect("an error").downcast().expect("a report")
}
