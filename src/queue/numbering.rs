//! Numbering the rows that a transaction has inserted, as it commits. See sql/queue/25_attach.sql.

use super::counter::MOST_KEY_BYTES;
use super::source::Source;
use super::store::Result;
use crate::model::text::Text;
use crate::pg::deferred::Insertion;
use crate::pg::param::{self, Param, Tid};
use crate::pg::plan::Tuples;
use crate::pg::statement::Statement;
use crate::pg::user_table::UserTable;

/// The names must be those that the parser knows, whatever the transaction's snapshot.
const COLUMNS: Statement = Statement::new(
    "SELECT quote_ident(number), key_sql FROM segseq_internal.gapless_columns($1::oid, $2::smallint[], true)",
)
.latest();

/// A row that is still there, and still has no number.
struct Unnumbered<'a> {
    source: &'a Source,
    insertion: &'a Insertion,
    tid: Tid,
    /// Where its key lies among all keys. That also orders the rows as they were inserted.
    key: (usize, usize),
}

pub fn number<'a>(inserted: impl Iterator<Item = (&'a Source, Tid)>) -> Result<()> {
    let (mut rows, mut keys) = (Vec::new(), Vec::new());
    for (source, tid) in inserted {
        let Some(insertion) = &source.insertion else {
            continue;
        };
        let Some(table) = UserTable::of_locked(insertion.table, true) else {
            continue;
        };
        source.step(|| {
            let refuse = |code, why| source.store().is(code, format!("cannot number a row of {}", table.name())).detail(why);
            let tid = insertion.follow(&table, tid).ok_or_else(|| {
                refuse(b"55000", "This transaction has rewritten or emptied the table since it inserted the row.")
                    .hint("Commit the rows first.")
            })?;
            let find = |number: &Text, key: &Text, table: &str| {
                format!("SELECT segseq_internal.gapless_key({key}) FROM ONLY {table} WHERE ctid = $1 AND {number} IS NULL")
            };
            if let Some([key]) = run(&table, insertion, "find", find, &[(&tid).into()]).first() {
                let key: &[u8] = key.get().ok_or_else(|| refuse(b"22004", "One of its key columns is null."))?;
                source.store().limit("key", key.len(), MOST_KEY_BYTES, "bytes")?;
                param::reserve(&mut rows, 1);
                param::reserve(&mut keys, key.len() + 1);
                rows.push(Unnumbered { source, insertion, tid, key: (keys.len(), keys.len() + key.len()) });
                keys.extend(key.iter().chain(&[0]));
            }
            Result::Ok(())
        })?;
    }
    let counter_key = |row: &Unnumbered<'a>| (row.source.name(), &keys[row.key.0..row.key.1]);
    rows.sort_unstable_by_key(|row| (counter_key(row), row.key));
    for same in rows.chunk_by(|a, b| counter_key(a) == counter_key(b)) {
        let (source, (_, key)) = (same[0].source, counter_key(&same[0]));
        let first = source.step(|| source.counter()?.next(key, same.len() as i64, false))?;
        for (offset, row) in (0..).zip(same) {
            row.source.step(|| set(row, key, first + offset))?;
        }
    }
    Ok(())
}

fn set(row: &Unnumbered, key: &[u8], number: i64) -> Result<()> {
    let Unnumbered {
        source, insertion, ..
    } = row;
    let update = |column: &Text, key: &Text, table: &str| {
        format!(
            "UPDATE ONLY {table} SET {column} = $2 WHERE ctid = $1 AND {column} IS NULL
             RETURNING {column} = $2 AND segseq_internal.gapless_key({key}) = $3 COLLATE \"C\""
        )
    };
    // The triggers of an earlier row may have updated this one.
    let is_set = UserTable::of_locked(insertion.table, true).and_then(|table| {
        let tid = insertion.follow(&table, row.tid)?;
        run(
            &table,
            insertion,
            "set",
            update,
            &[(&tid).into(), number.into(), key.into()],
        )
        .value()
    });
    if is_set == Some(true) {
        return Ok(());
    }
    let error = source
        .store()
        .is(b"55000", format!("would lose number {number}"));
    Err(error.detail(
        "A trigger has skipped the UPDATE that numbers a row, changed the row's number or key, or deleted the row.",
    ))
}

/// Runs the statement that `compose` makes of the numbered column, the SQL of the key, and the table.
fn run(
    table: &UserTable,
    insertion: &Insertion,
    purpose: &str,
    compose: impl FnOnce(&Text, &Text, &str) -> String,
    params: &[Param],
) -> Tuples {
    let sql = || {
        let columns = Param::array(insertion.columns.iter().map(|&column| i32::from(column)));
        let found = table
            .run(COLUMNS, &[i64::from(table.oid.to_u32()).into(), columns])
            .first();
        let [number, key] = found.map_or_else(Default::default, |row: [Param; 2]| {
            row.map(|it| it.get().unwrap_or_default())
        });
        compose(&number, &key, &table.name())
    };
    table.run_composed(&format!("{purpose} {:?}", insertion.columns), sql, params)
}
