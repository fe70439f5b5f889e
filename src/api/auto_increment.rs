//! The row trigger behind `seg_attach`'s `auto_increment` and `shard_from`.
//!
//! Where it can, the column keeps a default as well. So other triggers see an ID, and a table
//! that is partitioned by it can route the row.

mod last_insert_id;

use crate::draw::Site;
use crate::error::{Error, Located, Result};
use crate::model::text::Text;
use crate::pg::call::{Call, Reply};
use crate::pg::entry::sql_function;
use crate::pg::new_row::{Column, NewRow};
use std::cell::Cell;
use std::ffi::CStr;

sql_function!(segseq_assign_id = assign_id(call));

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
    knows_last_insert_id: Cell<bool>,
}

impl Assigner {
    fn new(call: Call, row: NewRow) -> Result<Self> {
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
            site: Site::new(call, true),
            id: match row.argument(COLUMN) {
                Some(name) => column(name)?,
                None => return Err(Error::NotAttached.into()),
            },
            shard: shard.transpose()?,
            shard_from: row.argument(SHARD_FROM).map(column).transpose()?,
            auto_increment: row.argument(AUTO_INCREMENT).is_some(),
            knows_last_insert_id: Cell::new(false),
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
        // Dividing 128 bits takes as long as the draw.
        Ok(Some(i64::try_from(key).map_or_else(
            |_| key.rem_euclid(shards.into()) as i64,
            |key| key.rem_euclid(shards),
        )))
    }

    /// Whether the value that a row came with is from the column's default. One from the user
    /// moves the sequence.
    fn was_generated(&self, name: &[u8], value: i64) -> Result<bool> {
        let check = || {
            let is_drawn = self.site.claim(name, value)?;
            if !is_drawn {
                self.site.skip_past(name, value)?;
            }
            Ok(is_drawn)
        };
        match check() {
            // A restore may load the rows before their sequence, whose mark is above them.
            Err(Located(Error::Missing { .. }, _)) => Ok(false),
            result => result,
        }
    }
}

fn assign_id(call: Call) -> Result<Reply> {
    let Some((row, Some(name))) = call.new_row().map(|row| (row, row.argument(NAME))) else {
        return Err(Error::NotAttached.into());
    };
    let name = name.to_bytes();
    let assigner = match call.known_state() {
        Some(assigner) => assigner,
        None => Assigner::new(call, row).map(|assigner| call.state(|| assigner))?,
    };
    let (reply, generated) = match (row.get(assigner.id), assigner.auto_increment) {
        (None, _) | (Some(0), true) => {
            let value = assigner
                .site
                .draw(call, name, assigner.shard_of(row, name)?)?;
            if assigner.auto_increment {
                assigner.site.claim(name, value)?;
            }
            (row.with(assigner.id, value), Some(value))
        }
        (Some(value @ 1..), true) => {
            let value = value.try_into().unwrap_or(i64::MAX);
            (
                row.unchanged(),
                assigner.was_generated(name, value)?.then_some(value),
            )
        }
        _ => (row.unchanged(), None),
    };
    if assigner.auto_increment && !assigner.knows_last_insert_id.get() {
        assigner
            .knows_last_insert_id
            .set(last_insert_id::note(call, row, generated));
    }
    Ok(reply)
}
