//! A queue's table, as sql/queue/30_tables.sql creates it.
//!
//! One index on (lane, timeout, seq) keeps apart what a claim must never have to walk past:
//!
//! | Lane       | Holds                                | `timeout`           |
//! |------------|--------------------------------------|---------------------|
//! | `w`        | pushed without delay, never claimed  | -infinity           |
//! | `t`        | delayed, leased or given back        | when it is free     |
//! | `l`        | leased for its last attempt          | when it is dead     |
//! | `f`        | acked and retained, or in a log      | since when          |
//!
//! So entries become free or dead by the clock alone, and no process has to reap them.

use pgrx::pg_sys::{
    ACL_DELETE, ACL_INSERT, ACL_SELECT, ACL_UPDATE, BOOLOID, CHAROID, INT4OID, INT8OID, JSONBOID,
    TEXTOID, TIMESTAMPTZOID,
};
use serde::Deserialize;

use super::store::{Access, Result, Store, StoreKind};
use crate::model::text::Text;
use crate::pg::report::Report;
use crate::pg::statement::Statement;
use crate::pg::user_table::{Right, Shape, UserTable};
use crate::pg::waiters::Topic;
use crate::pg::{notify, roles};

pub const FINISHED: u8 = b'f';
pub const TIMED: u8 = b't';
/// It sorts last, so that pushes append to the index.
pub const WAITING: u8 = b'w';

const SHAPE: Shape = Shape {
    columns: &[
        ("seq", INT8OID),
        ("pushed_at", TIMESTAMPTZOID),
        ("timeout", TIMESTAMPTZOID),
        ("token", INT8OID),
        ("attempts", INT4OID),
        ("lane", CHAROID),
        ("leased", BOOLOID),
        ("worker", TEXTOID),
        ("payload", JSONBOID),
    ],
    indexes: &[&[SEQ], &[LANE, TIMEOUT, SEQ]],
};
pub const SEQ: i16 = 1;
pub const TIMEOUT: i16 = 3;
const LANE: i16 = 6;
const WORKER: i16 = 8;
const PAYLOAD: i16 = 9;
pub const BY_SEQ: usize = 0;
pub const BY_LANE: usize = 1;

pub const PRODUCE: Access = Access {
    name: "produce",
    rights: &[Right(ACL_INSERT, PAYLOAD)],
    writes: true,
};
pub const CONSUME: Access = Access {
    name: "consume",
    rights: &[Right(ACL_SELECT, PAYLOAD), Right(ACL_UPDATE, WORKER)],
    writes: true,
};

pub const READ: Access = Access {
    name: "read",
    rights: &[Right(ACL_SELECT, PAYLOAD)],
    writes: false,
};
pub const PURGE: Access = Access {
    name: "SELECT, DELETE",
    rights: &[Right(ACL_SELECT, SEQ), Right(ACL_DELETE, SEQ)],
    writes: true,
};

const ADD_TABLES: Statement = Statement::new("SELECT segseq_internal.queue_add_tables($1)");

/// The most entries that one call takes or gives.
pub const MOST_ENTRIES: usize = 1_000_000;
/// The most that one statement of a claim or an ack changes.
pub const ENTRIES_AT_ONCE: usize = 1000;

#[derive(Deserialize)]
pub struct QueueSettings {
    pub gapless: bool,
    /// The counter or sequence that gives `seq`.
    numbers: String,
    /// 0 for no limit.
    pub max_attempts: i32,
    /// 0 to keep nothing.
    pub retain_us: i64,
    notify: bool,
    /// Its entries are finished from the start.
    #[serde(default)]
    pub log: bool,
}

pub struct Queue<'a> {
    pub store: Store<'a>,
    pub table: UserTable,
    pub settings: QueueSettings,
}

impl<'a> Queue<'a> {
    pub fn open(name: &'a [u8], privilege: &Access) -> Result<Self> {
        let store = Store(StoreKind::Queue, name);
        Self::of(store, store.open(privilege)?)
    }

    pub fn of(store: Store<'a>, table: UserTable) -> Result<Self> {
        Self::unchecked(store, table)?.checked()
    }

    /// Enough to reach the tables beside it.
    pub fn unchecked(store: Store<'a>, table: UserTable) -> Result<Self> {
        let settings = store.settings(&table)?;
        Ok(Self {
            store,
            table,
            settings,
        })
    }

    pub fn checked(self) -> Result<Self> {
        let table = self.store.checked(self.table, &SHAPE)?;
        Ok(Self { table, ..self })
    }

    /// The attempt after which an entry is dead.
    pub fn last_attempt(&self) -> i32 {
        Some(self.settings.max_attempts)
            .filter(|&most| most > 0)
            .unwrap_or(i32::MAX)
    }

    /// Its "numbers", "errors" or "readers", whoever owns them.
    pub fn find_part(&self, role: &str, writes: bool) -> Option<UserTable> {
        let stem = self.settings.numbers.strip_suffix("numbers")?;
        UserTable::find(
            StoreKind::Queue.schema(),
            format!("{stem}{role}").as_bytes(),
            writes,
        )
    }

    /// A part is used without a check of rights on it, and the queue's owner could name any relation
    /// in the settings. So it has to be that owner's own.
    fn own_part(&self, role: &str, writes: bool) -> Result<Option<UserTable>> {
        match self.find_part(role, writes) {
            Some(part) if part.owner != self.table.owner => Err(self.lacks_part()),
            part => Ok(part),
        }
    }

    pub fn numbers(&self, writes: bool) -> Result<UserTable> {
        self.own_part("numbers", writes)?
            .ok_or_else(|| self.lacks_part())
    }

    /// `None` for a queue of 0.1.0 that has not needed it yet.
    pub fn part(&self, role: &str, shape: &Shape, writes: bool) -> Result<Option<UserTable>> {
        self.own_part(role, writes)?
            .map(|part| self.store.checked(part, shape))
            .transpose()
    }

    pub fn part_or_new(&self, role: &str, shape: &Shape) -> Result<UserTable> {
        if self.find_part(role, true).is_none() {
            self.table.run(ADD_TABLES, &[self.store.1.into()]);
        }
        self.part(role, shape, true)?
            .ok_or_else(|| self.lacks_part())
    }

    fn lacks_part(&self) -> Report {
        let owner = roles::name_of(self.table.owner).identifier();
        let parts = ["numbers", "errors", "readers"].map(|role| self.find_part(role, false));
        let foreign = parts
            .iter()
            .flatten()
            .filter(|part| part.owner != self.table.owner);
        let fixes: Vec<_> = foreign
            .map(|part| format!("ALTER TABLE {} OWNER TO {owner};", part.name()))
            .collect();
        self.store
            .unusable("A table or sequence that belongs to it is missing, or has another owner.")
            .hint(fixes.join(" "))
    }

    /// Tells consumers, once the transaction commits, that this many entries are free.
    pub fn announce(&self, count: usize) {
        self.wake_at_commit(Topic::Consumers, count);
        if self.settings.notify {
            notify::at_commit(&Text::from(self.store.1).to_c());
        }
    }
}
