//! The row trigger behind `seg_attach`'s `auto_increment` and `shard_from`, and
//! `seg_last_insert_id`.
//!
//! Where it can, the column keeps a default as well. So other triggers see an ID, and a table
//! that is partitioned by it can route the row.

use crate::draw::Site;
use crate::error::{Error, Located, Result};
use crate::model::text::Text;
use crate::pg::call::{Call, Reply};
use crate::pg::entry::sql_function;
use crate::pg::local::Local;
use crate::pg::new_row::{self, Column, NewRow};
use crate::pg::session;
use std::cell::Cell;
use std::ffi::CStr;

sql_function!(segseq_assign_id = assign_id(call));
sql_function!(seg_last_insert_id = last_insert_id());

/// The first value that the running statement has generated.
static FIRST: Local<Cell<Option<i64>>> = Local::new(Cell::new(None));
/// That of the latest statement that generated one and succeeded.
static LAST_INSERT_ID: Local<Cell<i64>> = Local::new(Cell::new(0));

/// The places of the trigger's arguments.
const NAME: usize = 0;
const COLUMN: usize = 1;
const SHARD: usize = 2;
const SHARD_FROM: usize = 3;
const AUTO_INCREMENT: usize = 4;

/// The trigger on one table, for one statement.
struct Assigner {
    site: Site,
    id: Column,
    shard: Option<i64>,
    shard_from: Option<Column>,
    auto_increment: bool,
}

impl Assigner {
    fn new(row: NewRow) -> Result<Self> {
        let column = |name: &CStr| {
            row.column(name).ok_or_else(|| Error::TriggerColumn {
                table: row.table_name(),
                column: name.to_bytes().into(),
            })
        };
        let number = |text: &CStr| text.to_str().ok()?.parse().ok();
        let shard = row
            .argument(SHARD)
            .map(|text| number(text).ok_or(Error::NotAttached));
        Ok(Self {
            site: Site::new(true),
            id: column(row.argument(COLUMN).ok_or(Error::NotAttached)?)?,
            shard: shard.transpose()?,
            shard_from: row.argument(SHARD_FROM).map(column).transpose()?,
            auto_increment: row.argument(AUTO_INCREMENT).is_some(),
        })
    }

    fn shard_of(&self, row: NewRow, name: &[u8]) -> Result<Option<i64>> {
        let Some(column) = self.shard_from else {
            return Ok(self.shard);
        };
        let key = row.get(column).ok_or_else(|| Error::NullShardKey {
            table: row.table_name(),
            column: Text::from(row.argument(SHARD_FROM).unwrap_or_default().to_bytes()),
        })?;
        let shards = self.site.table_total(name)?.max(1);
        Ok(Some(key.rem_euclid(shards.into()) as i64))
    }

    fn generate(&self, call: Call, row: NewRow, name: &[u8]) -> Result<Reply> {
        let value = self.site.draw(call, name, self.shard_of(row, name)?)?;
        if self.auto_increment {
            self.site.claim(name, value)?;
            note_generated(call, value);
        }
        Ok(row.with(self.id, value))
    }

    /// Takes note of a value that the row came with, from the column's default or from the user.
    fn keep(&self, call: Call, name: &[u8], value: i64) -> Result<()> {
        if self.site.claim(name, value)? {
            note_generated(call, value);
            return Ok(());
        }
        self.site.skip_past(name, value)
    }
}

fn assign_id(call: Call) -> Result<Reply> {
    let row = call.new_row().ok_or(Error::NotAttached)?;
    let name = row.argument(NAME).ok_or(Error::NotAttached)?.to_bytes();
    let assigner = match call.known_state() {
        Some(assigner) => assigner,
        None => Assigner::new(row).map(|assigner| call.state(|| assigner))?,
    };
    match (row.get(assigner.id), assigner.auto_increment) {
        (None, _) | (Some(0), true) => assigner.generate(call, row, name),
        (Some(value @ 1..), true) => {
            match assigner.keep(call, name, value.try_into().unwrap_or(i64::MAX)) {
                // A restore may load the rows before their sequence, whose mark is above them.
                Ok(()) | Err(Located(Error::Missing { .. }, _)) => Ok(row.unchanged()),
                Err(error) => Err(error),
            }
        }
        _ => Ok(row.unchanged()),
    }
}

/// As in MySQL, the value shows only after its statement, and inserts by triggers do not count.
fn note_generated(call: Call, value: i64) {
    if FIRST.get().is_some() || new_row::trigger_depth() > 1 {
        return;
    }
    call.on_site_end(|| {
        if let Some(first) = FIRST.take().filter(|_| session::is_in_transaction()) {
            LAST_INSERT_ID.set(first);
        }
    });
    FIRST.set(Some(value));
}

fn last_insert_id() -> Result<i64> {
    Ok(LAST_INSERT_ID.get())
}
