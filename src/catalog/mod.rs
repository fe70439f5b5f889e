//! `increment_config`: finding it, reading and writing its rows, and knowing when they change.

pub mod blocker;
pub mod changes;
pub mod codec;
pub mod layouts;
pub mod node;
pub mod rights;
pub mod write;

use crate::error::{Error, Holder, Result};
use crate::model::directory::Key;
use crate::model::row::Row;
use crate::model::text::Text;
use crate::pg::call::Call;
use crate::pg::table::Table;
use crate::pg::tuple::Tuple;
use crate::pg::value::Value;
use crate::pg::{Oid, locks, names, session};
use crate::settings::REFILL_TIMEOUT;
use pgrx::pg_sys::ExtensionRelationId;
use std::ffi::CStr;

/// This database's `increment_config`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Config {
    pub table: Oid,
    pub schema: Oid,
}

/// A row as it is now, and not as the caller's snapshot has it.
pub struct Stored {
    pub row: Row,
    /// Whether this transaction wrote it, so that no worker can see or lock it.
    pub is_own: bool,
}

impl Config {
    /// `None` where the extension is not installed.
    pub fn find() -> Option<Self> {
        changes::config(|| {
            let name = Text::from(&b"segseq"[..]).into();
            let schema = Table::open(ExtensionRelationId)?
                .find(c"extname", &name, |row| row.get(c"extnamespace").oid())??;
            Some(Self {
                table: names::relation(schema, c"increment_config")?,
                schema,
            })
        })
    }

    /// Finds it beside a function of the extension's schema, which spares a new backend the opening
    /// of `pg_extension`.
    #[inline]
    pub fn find_beside(call: Call) {
        changes::config(|| {
            let schema = call.schema();
            let table = names::relation(schema, c"increment_config")?;
            Some(Self { table, schema })
        });
    }

    pub fn get() -> Result<Self> {
        Ok(Self::find().ok_or(Error::MissingTable("increment_config"))?)
    }

    /// One of the extension's objects, named for SQL.
    pub fn qualified(self, object: &str) -> String {
        format!("{}.{object}", self.quoted_schema())
    }

    pub fn quoted_schema(self) -> Text {
        names::schema_name(self.schema).identifier()
    }

    fn not_distributed(self, name: &Text) -> Error {
        Error::NotDistributed {
            name: name.clone(),
            schema: self.quoted_schema(),
        }
    }

    pub fn key(self, row: &Row) -> Key {
        self.key_of(row.id)
    }

    pub fn key_of(self, id: Option<i64>) -> Key {
        Key {
            database: session::database().to_u32(),
            table: self.table.to_u32(),
            id: id.unwrap_or_default() as i32,
        }
    }

    /// Reads the table on behalf of a sequence. It waits for the table and its indexes no longer
    /// than for a refill.
    fn with_table<R>(self, name: &Text, read: impl FnOnce(&Table) -> Option<R>) -> Option<R> {
        let timed_out = || Error::TableLocked(name.clone(), Holder::Unknown).into();
        locks::within(REFILL_TIMEOUT.get().into(), timed_out, || {
            read(&Table::open(self.table)?)
        })
    }

    fn read(self, name: &Text, column: &CStr, value: Value) -> Option<Stored> {
        let read = |tuple: Tuple| Stored {
            row: codec::decode_stored(tuple),
            is_own: tuple.is_own(),
        };
        self.with_table(name, |table| table.find(column, &value, read))
    }

    pub fn by_name(self, name: &Text) -> Option<Stored> {
        self.read(name, c"table_name", name.clone().into())
    }

    /// `name` is for errors only.
    pub fn by_id(self, id: i64, name: &Text) -> Option<Stored> {
        self.read(name, c"id", id.into())
    }

    pub fn rows(self) -> Vec<Row> {
        self.filter_rows(Some)
    }

    /// Only what `keep` returns stays in memory.
    pub fn filter_rows<R>(self, mut keep: impl FnMut(Row) -> Option<R>) -> Vec<R> {
        let keep = |tuple: Tuple| keep(codec::decode_stored(tuple));
        let read = || Table::open(self.table).map(|table| table.filter_map(keep));
        locks::within(
            REFILL_TIMEOUT.get().into(),
            || Error::ConfigLocked.into(),
            read,
        )
        .unwrap_or_default()
    }

    /// The row of a sequence that must exist.
    pub fn require(self, name: &Text) -> Result<Stored> {
        self.by_name(name).ok_or_else(|| {
            if node::citus_group().is_some_and(|group| group != 0) {
                return self.not_distributed(name).into();
            }
            let wanted = skeleton(name);
            let is_near = |other: &Text| other != name && skeleton(other) == wanted;
            let near = self.with_table(name, |table| {
                let names = table.filter_map(|row| row.get(c"table_name").text().filter(is_near));
                names.into_iter().next()
            });
            Error::Missing {
                name: name.clone(),
                near,
            }
            .into()
        })
    }
}

/// A name without what people get wrong: case, spaces and a trailing underscore.
fn skeleton(name: &Text) -> Vec<u8> {
    let mut bytes = name.0.to_ascii_lowercase();
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    while bytes.last() == Some(&b'_') {
        bytes.pop();
    }
    bytes
}
