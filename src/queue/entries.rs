//! A queue's table, as sql/queue/30_tables.sql creates it.
//!
//! One index on (lane, timeout, seq) keeps apart what a claim must never have to walk past:
//!
//! | Lane       | Holds                                | `timeout`           |
//! |------------|--------------------------------------|---------------------|
//! | `w`        | pushed without delay, never claimed  | -infinity           |
//! | `t`        | delayed, leased or given back        | when it is free     |
//! | `l`        | leased for its last attempt          | when it is dead     |
//! | `f`        | acked, and retained                  | when it was acked   |
//!
//! So entries become free or dead by the clock alone, and no process has to reap them.

use pgrx::pg_sys::{
    ACL_INSERT, ACL_SELECT, ACL_UPDATE, BOOLOID, CHAROID, INT4OID, INT8OID, JSONBOID, TEXTOID,
    TIMESTAMPTZOID,
};
use serde::Deserialize;

use super::store::{Kind, Privilege, Result, Store};
use crate::model::text::Text;
use crate::pg::user_table::{Right, Shape, UserTable};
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

pub const PRODUCE: Privilege = Privilege {
    name: "produce",
    rights: &[Right(ACL_INSERT, PAYLOAD)],
    writes: true,
};
pub const CONSUME: Privilege = Privilege {
    name: "consume",
    rights: &[Right(ACL_SELECT, PAYLOAD), Right(ACL_UPDATE, WORKER)],
    writes: true,
};

/// The most entries that one call takes or gives.
pub const MOST_ENTRIES: usize = 1_000_000;
/// The most that one statement of a claim or an ack changes.
pub const ENTRIES_AT_ONCE: usize = 1000;

#[derive(Deserialize)]
pub struct Settings {
    pub gapless: bool,
    /// The counter or sequence that gives `seq`.
    numbers: String,
    /// 0 for no limit.
    pub max_attempts: i32,
    /// 0 to keep nothing.
    pub retain_us: i64,
    notify: bool,
}

pub struct Queue<'a> {
    pub store: Store<'a>,
    pub table: UserTable,
    pub settings: Settings,
}

impl<'a> Queue<'a> {
    pub fn open(name: &'a [u8], privilege: &Privilege) -> Result<Self> {
        let store = Store(Kind::Queue, name);
        Self::of(store, store.open(privilege)?)
    }

    pub fn of(store: Store<'a>, table: UserTable) -> Result<Self> {
        let settings = store.settings(&table)?;
        let table = store.checked(table, &SHAPE)?;
        Ok(Self {
            store,
            table,
            settings,
        })
    }

    /// Pushing advances this without a check of rights, and the queue's owner could name any
    /// relation here. So it has to be that owner's own.
    pub fn numbers(&self) -> Result<UserTable> {
        let name = Text::from(self.settings.numbers.as_str());
        UserTable::find(Kind::Queue.schema(), &name.0, true)
            .filter(|numbers| numbers.owner == self.table.owner)
            .ok_or_else(|| {
                let (name, owner) = (name.identifier(), roles::name_of(self.table.owner).identifier());
                self.store
                    .unusable("The table or sequence that numbers its entries is missing, or has another owner.")
                    .hint(format!("ALTER TABLE seg_queue.{name} OWNER TO {owner};"))
            })
    }

    /// Tells listeners, once the transaction commits, that an entry is free.
    pub fn announce(&self) {
        if self.settings.notify {
            notify::at_commit(&Text::from(self.store.1).to_c());
        }
    }
}
