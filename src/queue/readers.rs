//! Named readers: a row for each, which holds the seq that it has read last.
//!
//! Nothing may delete an entry that a reader has yet to read. A reader's position goes back only when
//! it subscribes or seeks, and those two take the retention lock. Whoever trims on the side shares that
//! lock, and then looks at the latest positions, whatever its snapshot.

use pgrx::pg_sys::{INT8OID, TEXTOID, TIMESTAMPTZOID};

use super::counter;
use super::entries::{BY_SEQ, MOST_ENTRIES, Queue};
use super::store::{self, Result};
use crate::model::text::Text;
use crate::pg::param::{Param, Time};
use crate::pg::report::Report;
use crate::pg::statement::Statement;
use crate::pg::user_table::{Shape, UserTable};
use crate::pg::waiters::{Topic, TopicLock};

const MOST_NAME_BYTES: usize = 255;
/// A reader that finds nothing records its read this often, or twice in `retain`.
const IDLE_READ_US: i64 = 60_000_000;

pub const READERS: Shape = Shape {
    columns: &[
        ("reader", TEXTOID),
        ("position", INT8OID),
        ("read_at", TIMESTAMPTZOID),
        ("subscribed_at", TIMESTAMPTZOID),
    ],
    indexes: &[&[1]],
};

const FIND: Statement = Statement::by(
    0,
    "SELECT position, read_at FROM ONLY {table} WHERE reader = $1",
);
const LOCK: Statement = Statement::by(
    0,
    "SELECT position FROM ONLY {table} WHERE reader = $1 FOR NO KEY UPDATE SKIP LOCKED",
);
const ADVANCE: Statement = Statement::by(
    0,
    "UPDATE ONLY {table} SET position = $2, read_at = clock_timestamp() WHERE reader = $1",
);
const ADD: Statement =
    Statement::new("INSERT INTO {table} VALUES ($1, $2, NULL, clock_timestamp())");
const SEEK: Statement =
    Statement::by(0, "UPDATE ONLY {table} SET position = $2 WHERE reader = $1").latest();
const REMOVE: Statement = Statement::by(0, "DELETE FROM ONLY {table} WHERE reader = $1").latest();
const SLOWEST: Statement =
    Statement::new("SELECT min(position), to_jsonb(min(position)) FROM ONLY {table}").latest();

const NEWEST: Statement = Statement::new("SELECT last_value FROM ONLY {table}");
const FIRST_AFTER: Statement =
    Statement::by(BY_SEQ, "SELECT min(seq) FROM ONLY {table} WHERE seq > $1").latest();
const ENTRIES: Statement = Statement::by(
    BY_SEQ,
    "SELECT seq, payload, pushed_at FROM ONLY {table} WHERE seq > $1 AND seq <= $2 ORDER BY seq",
);

impl Queue<'_> {
    /// The entries up to the first that is missing. `is_last_attempt` unless the caller will wait.
    pub fn read(
        &self,
        reader: &[u8],
        count: usize,
        is_last_attempt: bool,
    ) -> Result<impl Iterator<Item = [Param; 3]> + use<>> {
        let found = self.reader(reader, FIND)?;
        let (readers, [position, read_at]) = found.ok_or_else(|| self.no_reader(reader))?;
        let (name, newest) = (Param::from(reader), self.newest(NEWEST)?);
        let long_ago = Time(Time::now().0 - IDLE_READ_US.min(self.settings.retain_us / 2));
        let is_due = is_last_attempt && read_at.get().is_none_or(|at: Time| at < long_ago);
        let locked =
            (position.int() < newest || is_due).then(|| readers.run(LOCK, &[name]).value::<i64>());
        let Some(position) = locked.flatten() else {
            return Ok(None.into_iter().flatten());
        };
        let last = newest.min(position.saturating_add(count.min(MOST_ENTRIES) as i64));
        let entries = self.table.run(ENTRIES, &[position.into(), last.into()]);
        let in_order = |([seq, ..], expected): &([Param; 3], i64)| seq.int() == *expected;
        let count = entries
            .all()
            .zip(position + 1..)
            .take_while(in_order)
            .count();
        if count == 0 && position < newest {
            let resume = self.before_next(position, newest);
            let (queue, reader) = (Text::from(self.store.1).literal(), Text::from(reader));
            let seek = store::call(format!(
                "seg_queue_seek({queue}, {}, {resume})",
                reader.literal()
            ));
            let lost = format!(
                "no longer has entry {}, which reader \"{reader}\" has not read",
                position + 1
            );
            return Err(self
                .store
                .is(b"55000", lost)
                .hint(format!("To skip what is lost: {seek}")));
        }
        readers.run(ADVANCE, &[name, (position + count as i64).into()]);
        Ok(Some(entries.all().take(count)).into_iter().flatten())
    }

    /// False if the reader exists.
    pub fn subscribe(&self, reader: &[u8], after: Option<i64>) -> Result<bool> {
        self.store
            .require(!reader.is_empty(), "reader must not be empty")?;
        if !self.settings.gapless || self.settings.retain_us == 0 {
            let error = self.store.is(b"55000", "cannot have readers");
            return Err(error
                .detail(
                    "Only a gapless queue that retains its finished entries can be read in order.",
                )
                .hint("Create it with seg_queue_create_log, or with gapless and retain."));
        }
        if self.reader(reader, FIND.latest())?.is_some() {
            return Ok(false);
        }
        let position = self.new_position(after)?;
        self.part_or_new("readers", &READERS)?
            .run(ADD, &[reader.into(), position.into()]);
        Ok(true)
    }

    pub fn seek(&self, reader: &[u8], after: Option<i64>) -> Result<bool> {
        let found = self.reader(reader, FIND.latest())?;
        let (readers, _) = found.ok_or_else(|| self.no_reader(reader))?;
        readers.run(SEEK, &[reader.into(), self.new_position(after)?.into()]);
        self.wake_at_commit(Topic::Readers, usize::MAX);
        Ok(true)
    }

    pub fn unsubscribe(&self, reader: &[u8]) -> Result<bool> {
        let found = self.reader(reader, FIND.latest())?;
        Ok(found
            .map(|(readers, _)| readers.run(REMOVE, &[reader.into()]))
            .is_some())
    }

    /// The highest seq that may be trimmed until this transaction ends.
    pub fn trimmable(&self) -> Result<i64> {
        if !TopicLock(self.table.oid, Topic::Retention).try_share() {
            return Ok(i64::MIN);
        }
        Ok(self
            .slowest()?
            .and_then(|[seq, _]| seq.get())
            .unwrap_or(i64::MAX))
    }

    /// The lowest position, as a bigint and as JSON. Readers count even if their table has another owner.
    pub fn slowest(&self) -> Result<Option<[Param; 2]>> {
        let readers = self
            .find_part("readers", false)
            .map(|it| self.store.checked(it, &READERS));
        Ok(readers
            .transpose()?
            .and_then(|readers| readers.run(SLOWEST, &[]).first()))
    }

    /// The last seq that was pushed; -1 before the first.
    pub fn newest_seq(&self) -> Result<i64> {
        self.newest(NEWEST)
    }

    fn newest(&self, statement: Statement) -> Result<i64> {
        let counter = self.store.checked(self.numbers(false)?, &counter::SHAPE)?;
        Ok(counter
            .run(statement, &[])
            .value()
            .unwrap_or_else(|| self.highest_seq()))
    }

    fn new_position(&self, after: Option<i64>) -> Result<i64> {
        TopicLock(self.table.oid, Topic::Retention).take();
        let newest = self.newest(NEWEST.latest())?;
        let position = after.unwrap_or_else(|| self.before_next(-1, newest));
        let rule = format_args!("after must be between -1 and {newest}, the newest entry,");
        self.store
            .require(after.is_none() || (-1..=newest).contains(&position), rule)?;
        Ok(position)
    }

    /// The position from which the first entry after `position` comes next.
    fn before_next(&self, position: i64, newest: i64) -> i64 {
        let next = self.table.run(FIRST_AFTER, &[position.into()]).value();
        next.map_or(newest, |seq: i64| seq - 1)
    }

    fn reader(&self, reader: &[u8], find: Statement) -> Result<Option<(UserTable, [Param; 2])>> {
        self.store
            .limit("reader", reader.len(), MOST_NAME_BYTES, "bytes")?;
        let readers = self.part("readers", &READERS, true)?;
        Ok(readers.and_then(|table| {
            table
                .run(find, &[reader.into()])
                .first()
                .map(|row| (table, row))
        }))
    }

    fn no_reader(&self, reader: &[u8]) -> Report {
        let error = self.store.is(
            b"42704",
            format!("has no reader \"{}\"", Text::from(reader)),
        );
        error.hint("seg_queue_subscribe adds a reader, and the view seg_queue_readers lists them.")
    }
}
