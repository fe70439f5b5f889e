//! Gapless counters: one row for each key, updated in the caller's transaction.

use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;

use pgrx::pg_sys::{Oid, TransactionId};
use serde::Deserialize;

use super::error::{Fault, Result};
use super::store::{self, Kind, Privilege};
use crate::pg::direct::{
    Bound, Busy, Column, Found, Place, Right, Shape, Sight, Table, Text, Time, Wait, Writer,
};
use crate::pg::local::Local;
use crate::pg::locks::Running;
use crate::pg::xact::{keeps_snapshot, top_transaction};

const KEY: Column<Text> = Column::at(0);
const LAST_VALUE: Column<i64> = Column::at(1);
const DRAWN_AT: Column<Time> = Column::at(2);

const SHAPE: Shape = Shape {
    fields: &[KEY.field(), LAST_VALUE.field(), DRAWN_AT.field()],
    indexes: &[&[KEY.field()]],
};
const BY_KEY: usize = 0;

const DRAW: Privilege = Privilege {
    name: "draw",
    rights: &[Right::Update(DRAWN_AT.field())],
};

#[derive(Deserialize)]
struct Settings {
    start: i64,
}

pub struct Request {
    pub key: Text,
    pub count: i64,
    pub wait: Wait,
}

/// The first of `count` numbers.
pub fn next(name: &[u8], request: &Request) -> Result<i64> {
    let (found, table, Settings { start }) = store::open(Kind::Counter, name, &SHAPE, &DRAW)?;
    let first = request.attempt(table, &|| start)?;
    first.map_or_else(|| advance(found, request, &|| start), Ok)
}

/// The same without a check of rights. A new key begins at `start`.
pub fn advance(counter: Found, request: &Request, start: &dyn Fn() -> i64) -> Result<i64> {
    loop {
        if let Some(first) = request.attempt(counter.open(&SHAPE)?, start)? {
            return Ok(first);
        }
    }
}

impl Request {
    /// `None` if it needs a newer snapshot.
    fn attempt(&self, table: Table, start: &dyn Fn() -> i64) -> Result<Option<i64>> {
        let mut writer = table.writer();
        let drawn = match self.find(&table, &mut writer) {
            Some(place) => self.update(&mut writer, place)?,
            None => self.create(&table, &mut writer, start())?,
        };
        if let Some((_, place)) = drawn {
            Written::remember(&table, self.key, place);
        }
        writer.finish();
        table.close();
        Ok(drawn.map(|(first, _)| first))
    }

    fn find(&self, table: &Table, writer: &mut Writer) -> Option<Place> {
        if let Some(place) = Written::recall(table, self.key)
            && let Some(key) = writer.fetch(place).and_then(|row| row.copy(KEY))
            && key.bytes() == self.key.bytes()
        {
            return Some(place);
        }
        let mut scan = table.scan(BY_KEY, Sight::Snapshot, &[Bound::Equal(KEY.is(self.key))]);
        let place = scan.next().map(|row| row.place());
        scan.end();
        place
    }

    fn update(&self, writer: &mut Writer, place: Place) -> Result<Option<(i64, Place)>> {
        let row = match writer.lock(place, self.wait) {
            Ok(row) => row,
            Err(Busy::Gone) => return Ok(None),
            Err(Busy::Held) => return Err(Fault::Busy),
            Err(Busy::Conflict) => return Err(Fault::Conflict),
        };
        let before = row.get(LAST_VALUE);
        let last = before.checked_add(self.count).ok_or(Fault::Exhausted)?;
        let place = row.update(&[LAST_VALUE.is(last), DRAWN_AT.is(Time::now())]);
        Ok(Some((before + 1, place)))
    }

    /// Inserts the key's row, unless another transaction has. Leaving that race to the unique index
    /// would fail the loser, and would make `nowait` wait.
    fn create(
        &self,
        table: &Table,
        writer: &mut Writer,
        start: i64,
    ) -> Result<Option<(i64, Place)>> {
        let last = start.checked_add(self.count - 1).ok_or(Fault::Exhausted)?;
        let inserted = table.exclusively(|| {
            let mut scan = table.scan(BY_KEY, Sight::Dirty, &[Bound::Equal(KEY.is(self.key))]);
            let rival = scan.next().is_some().then(|| scan.writer());
            scan.end();
            match rival {
                Some(open_transaction) => Err(open_transaction),
                None => Ok(writer.insert(&[
                    KEY.is(self.key),
                    LAST_VALUE.is(last),
                    DRAWN_AT.is(Time::now()),
                ])),
            }
        });
        match inserted {
            Ok(place) => return Ok(Some((start, place))),
            Err(Some(_)) if self.wait != Wait::Block => return Err(Fault::Busy),
            Err(Some(open_transaction)) => Running::new(open_transaction).map_or((), Running::wait),
            Err(None) if keeps_snapshot() => return Err(Fault::Conflict),
            Err(None) => {}
        }
        Ok(None)
    }
}

/// Where this transaction last wrote each key. The index leads to the oldest version, and none that
/// an open transaction made can be pruned, so n draws by way of the index would visit n²/2 rows.
#[derive(Default)]
struct Written {
    transaction: Option<TransactionId>,
    places: HashMap<(Oid, Vec<u8>), Place>,
}

static WRITTEN: Local<LazyCell<RefCell<Written>>> = Local::new(LazyCell::new(RefCell::default));

impl Written {
    const MOST_KEYS: usize = 1024;

    fn recall(table: &Table, key: Text) -> Option<Place> {
        let transaction = Some(top_transaction()?);
        let key = (table.oid(), key.bytes().to_vec());
        let written = WRITTEN.borrow();
        written
            .places
            .get(&key)
            .copied()
            .filter(|_| written.transaction == transaction)
    }

    fn remember(table: &Table, key: Text, place: Place) {
        let (transaction, key) = (top_transaction(), (table.oid(), key.bytes().to_vec()));
        let mut written = WRITTEN.borrow_mut();
        if written.transaction != transaction || written.places.len() >= Self::MOST_KEYS {
            written.transaction = transaction;
            written.places.clear();
        }
        written.places.insert(key, place);
    }
}
