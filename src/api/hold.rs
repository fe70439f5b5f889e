//! The row trigger behind `seg_hold`. It reads nothing but its arguments and the row.

use crate::model::text::Text;
use crate::pg::call::{Call, Reply};
use crate::pg::entry::sql_function;
use crate::pg::new_row::{Column, NewRow};
use crate::pg::report::Report;
use std::ops::Range;

sql_function!(segseq_hold_shards = hold_shards(call));

/// The places of the trigger's arguments.
const NAME: usize = 0;
const SHARD_FROM: usize = 2;
const TOTAL: usize = 3;
const FIRST: usize = 4;
const END: usize = 5;

const CHECK_VIOLATION: &[u8; 5] = b"23514";

/// The trigger on one table, for one statement.
struct Hold {
    key: Column,
    total: i64,
    shards: Range<i64>,
}

impl Hold {
    fn new(row: NewRow) -> Result<Self, Report> {
        let number = |n| row.argument(n)?.to_str().ok()?.parse::<i64>().ok();
        let (Some(key), Some(total @ 1..), Some(first), Some(end)) = (
            row.argument(SHARD_FROM),
            number(TOTAL),
            number(FIRST),
            number(END),
        ) else {
            return Err(misfired());
        };
        let key = row.column(key).ok_or_else(|| {
            let (table, key) = (row.table_name(), text(row, SHARD_FROM));
            let message = format!("table \"{table}\" has no column \"{key}\" of whole numbers");
            Report::new(b"42703", message)
                .detail("That column told the shard of each row.")
                .hint("Attach the table again, and name the column in \"shard_from\".")
        })?;
        let shards = first..end;
        Ok(Self { key, total, shards })
    }

    /// `None` if the key is NULL.
    fn shard_of(&self, row: NewRow) -> Option<i64> {
        let key = row.get(self.key)?;
        // Dividing 128 bits is slow, and only a numeric key can need it.
        Some(match i64::try_from(key) {
            Ok(key) => key.rem_euclid(self.total),
            Err(_) => key.rem_euclid(self.total.into()) as i64,
        })
    }

    #[cold]
    fn refusal(&self, row: NewRow, shard: Option<i64>) -> Report {
        let (table, name, key) = (row.table_name(), text(row, NAME), text(row, SHARD_FROM));
        let rows = match shard {
            Some(shard) => format!("of shard {shard}"),
            None => format!("whose \"{key}\" is null"),
        };
        let taken = match (self.shards.start, self.shards.end.saturating_sub(1)) {
            (first, last) if first > last => "no shard".into(),
            (first, last) if first == last => format!("only shard {first}"),
            (first, last) => format!("shards {first} to {last}"),
        };
        let message = format!("table \"{table}\" does not take rows {rows}");
        Report::new(CHECK_VIOLATION, message)
            .detail(format!(
                "It takes {taken} of sequence \"{name}\". A row's shard is \"{key}\" modulo {}.",
                self.total
            ))
            .hint("Write to the table whose seg_columns.holds has the row's shard.")
    }
}

fn hold_shards(call: Call) -> Result<Reply, Report> {
    let (row, old) = call.written_row().ok_or_else(misfired)?;
    let hold = match call.known_state() {
        Some(hold) => hold,
        None => Hold::new(row).map(|hold| call.state(|| hold))?,
    };
    let shard = hold.shard_of(row);
    if !shard.is_some_and(|shard| hold.shards.contains(&shard)) {
        return Err(hold.refusal(row, shard));
    }
    if old.is_some_and(|old| hold.shard_of(old) != shard) {
        let (table, key) = (row.table_name(), text(row, SHARD_FROM));
        let message = format!("cannot change the shard of a row of table \"{table}\"");
        return Err(Report::new(CHECK_VIOLATION, message)
            .detail(format!(
                "The new \"{key}\" belongs to another shard, but the row's ID keeps the old one."
            ))
            .hint("Delete the row, and insert it again with a new ID."));
    }
    Ok(row.unchanged())
}

fn text(row: NewRow, n: usize) -> Text {
    row.argument(n).unwrap_or_default().to_bytes().into()
}

fn misfired() -> Report {
    let message = "function segseq_hold_shards() may only be a trigger that seg_hold has made";
    Report::new(b"39P01", message)
}
