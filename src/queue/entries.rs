//! A queue's table, as sql/queue/30_tables.sql creates it.
//!
//! One index on (lane, timeout, seq) keeps apart what a claim must never have to walk past:
//!
//! | Lane       | Holds                                | `timeout`           |
//! |------------|--------------------------------------|---------------------|
//! | `WAITING`  | pushed without delay, never claimed  | -infinity           |
//! | `TIMED`    | delayed, leased or given back        | when it is free     |
//! | `LAST`     | leased for its last attempt          | when it is dead     |
//! | `FINISHED` | acked, and retained                  | when it was acked   |
//!
//! So entries become free or dead by the clock alone, and no process has to reap them.

use serde::Deserialize;

use super::error::Result;
use super::store::{self, Kind, Privilege};
use crate::model::text;
use crate::pg::direct::{Column, Found, Json, Right, Shape, Table, Text, Time};
use crate::pg::notify;

pub const SEQ: Column<i64> = Column::at(0);
pub const PUSHED_AT: Column<Time> = Column::at(1);
pub const TIMEOUT: Column<Time> = Column::at(2);
pub const TOKEN: Column<i64> = Column::at(3);
pub const ATTEMPTS: Column<i32> = Column::at(4);
pub const LANE: Column<u8> = Column::at(5);
pub const LEASED: Column<bool> = Column::at(6);
pub const WORKER: Column<Text> = Column::at(7);
pub const PAYLOAD: Column<Json> = Column::at(8);

pub const FINISHED: u8 = b'f';
pub const LAST: u8 = b'l';
pub const TIMED: u8 = b't';
/// It sorts last, so that pushes append to the index.
pub const WAITING: u8 = b'w';

const SHAPE: Shape = Shape {
    fields: &[
        SEQ.field(),
        PUSHED_AT.field(),
        TIMEOUT.field(),
        TOKEN.field(),
        ATTEMPTS.field(),
        LANE.field(),
        LEASED.field(),
        WORKER.field(),
        PAYLOAD.field(),
    ],
    indexes: &[
        &[SEQ.field()],
        &[LANE.field(), TIMEOUT.field(), SEQ.field()],
    ],
};
pub const BY_SEQ: usize = 0;
pub const BY_LANE: usize = 1;

pub const PRODUCE: Privilege = Privilege {
    name: "produce",
    rights: &[Right::Insert(PAYLOAD.field())],
};
pub const CONSUME: Privilege = Privilege {
    name: "consume",
    rights: &[
        Right::Select(PAYLOAD.field()),
        Right::Update(WORKER.field()),
    ],
};

#[derive(Deserialize)]
pub struct Settings {
    pub gapless: bool,
    /// The counter or sequence that gives `seq`.
    pub numbers: String,
    /// 0 for no limit.
    pub max_attempts: i32,
    /// 0 to keep nothing.
    pub retain_us: i64,
    notify: bool,
}

pub struct Queue<'a> {
    name: &'a [u8],
    pub found: Found,
    pub table: Table,
    pub settings: Settings,
}

impl Queue<'_> {
    pub fn with<T>(
        name: &[u8],
        privilege: &Privilege,
        work: impl FnOnce(&Queue) -> Result<T>,
    ) -> Result<T> {
        let (found, table, settings) = store::open(Kind::Queue, name, &SHAPE, privilege)?;
        let queue = Queue {
            name,
            found,
            table,
            settings,
        };
        let result = work(&queue)?;
        queue.table.close();
        Ok(result)
    }

    /// Tells listeners, once the transaction commits, that an entry is free.
    pub fn announce(&self) {
        if self.settings.notify {
            notify::at_commit(&text::Text::from(self.name).to_c());
        }
    }
}
