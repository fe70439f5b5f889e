//! Gapless counters: one row for each key, updated in the caller's transaction.

use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;

use pgrx::pg_sys::{ACL_UPDATE, INT8OID, Oid, TEXTOID, TIMESTAMPTZOID, TransactionId};
use serde::Deserialize;

use super::store::{Access, Result, Store, StoreKind};
use crate::pg::local::Local;
use crate::pg::param::{Param, Tid};
use crate::pg::scan::{Bound, DirtyScan};
use crate::pg::statement::Statement;
use crate::pg::user_table::{Right, Shape, UserTable};
use crate::pg::{locks, xact};

/// A B-tree holds up to 2,700 bytes.
pub const MOST_KEY_BYTES: usize = 2600;

pub const SHAPE: Shape = Shape {
    columns: &[
        ("key", TEXTOID),
        ("last_value", INT8OID),
        ("drawn_at", TIMESTAMPTZOID),
    ],
    indexes: &[&[1]],
};
const BY_KEY: usize = 0;

/// A role that may only draw must not move the counter.
pub const MOVE: Access = Access {
    name: "UPDATE",
    rights: &[Right(ACL_UPDATE, 2)],
    writes: true,
};
pub const DRAW: Access = Access {
    name: "draw",
    rights: &[Right(ACL_UPDATE, 3)],
    writes: true,
};

// In all three, $3 is the highest `last_value` that has room for $2 more.
const ADVANCE: Statement = Statement::by(
    BY_KEY,
    "UPDATE ONLY {table} SET last_value = last_value + $2, drawn_at = clock_timestamp()
     WHERE key = $1 AND last_value <= $3 RETURNING last_value, ctid",
);
const ADVANCE_AT: Statement = Statement::new(
    "UPDATE ONLY {table} SET last_value = last_value + $2, drawn_at = clock_timestamp()
     WHERE ctid = $4 AND key = $1 AND last_value <= $3 RETURNING last_value, ctid",
);
const BEGIN_KEY: Statement = Statement::new(
    "INSERT INTO {table} AS counter VALUES ($1, $4, clock_timestamp())
     ON CONFLICT (key) DO UPDATE SET last_value = counter.last_value + $2, drawn_at = clock_timestamp()
     WHERE counter.last_value <= $3 RETURNING last_value, ctid",
);

const RAISE: Statement = Statement::new(
    "INSERT INTO {table} AS counter VALUES ($1, $2, clock_timestamp())
     ON CONFLICT (key) DO UPDATE SET last_value = greatest(counter.last_value, $2) RETURNING last_value",
);

/// How long `nowait` waits after all, for a rival that takes the key just after it has looked.
const RACE_MS: i64 = 50;

#[derive(Deserialize)]
struct CounterSettings {
    start: i64,
}

pub struct Counter<'a> {
    pub store: Store<'a>,
    pub table: UserTable,
    pub start: i64,
}

impl<'a> Counter<'a> {
    pub fn open(name: &'a [u8], privilege: &Access) -> Result<Self> {
        let store = Store(StoreKind::Counter, name);
        Self::of(store, store.open(privilege)?)
    }

    pub fn of(store: Store<'a>, table: UserTable) -> Result<Self> {
        let CounterSettings { start } = store.settings(&table)?;
        let table = store.checked(table, &SHAPE)?;
        Ok(Self {
            store,
            table,
            start,
        })
    }

    /// Has a key go on after `value` or later, and returns after what.
    pub fn raise(&self, key: &[u8], value: i64) -> Result<i64> {
        self.store
            .limit("key", key.len(), MOST_KEY_BYTES, "bytes")?;
        let params = [key.into(), value.max(self.start.saturating_sub(1)).into()];
        Ok(self.table.run(RAISE, &params).value().unwrap_or(value))
    }

    /// The first of `count` numbers.
    pub fn next(&self, key: &[u8], count: i64, nowait: bool) -> Result<i64> {
        self.store
            .limit("key", key.len(), MOST_KEY_BYTES, "bytes")?;
        let draw = || advance(self.store, &self.table, key, count, || self.start);
        if !nowait {
            return draw();
        }
        let busy = || self.store.is(b"55P03", "is in use by another transaction");
        // A key that we have written is ours, unless a savepoint has given it up. A scan for it
        // would pass all our draws.
        if Written::recall(&self.table, key).is_none() {
            let mut scan = DirtyScan::new(&self.table, BY_KEY, [Bound::Equal(1, key.into())]);
            let is_busy = scan.next([]).is_some_and(|row| row.is_changing);
            scan.end();
            if is_busy {
                return Err(busy());
            }
        }
        locks::within(RACE_MS, busy, draw)
    }
}

/// The first of `count` numbers from a counter's table. A new key begins at `start`.
pub fn advance(
    store: Store,
    table: &UserTable,
    key: &[u8],
    count: i64,
    start: impl FnOnce() -> i64,
) -> Result<i64> {
    let [text, more, room]: [Param; 3] = [key.into(), count.into(), (i64::MAX - count).into()];
    let [last, tid] = Written::recall(table, key)
        .and_then(|tid| {
            table
                .run(ADVANCE_AT, &[text, more, room, (&tid).into()])
                .first()
        })
        .or_else(|| table.run(ADVANCE, &[text, more, room]).first())
        .or_else(|| {
            let last = start().checked_add(count - 1)?;
            table
                .run(BEGIN_KEY, &[text, more, room, last.into()])
                .first()
        })
        .ok_or_else(|| {
            store.is(
                b"2200H",
                format!("would pass its maximum value ({})", i64::MAX),
            )
        })?;
    Written::remember(table, key, tid.get().expect("a row has a tid"));
    Ok(last.int() - (count - 1))
}

/// Where this transaction last wrote each key. The index leads to the oldest version, and none that
/// an open transaction made can be pruned, so n draws by way of the index would visit n²/2 rows.
#[derive(Default)]
struct Written {
    transaction: Option<TransactionId>,
    tids: HashMap<(Oid, Vec<u8>), Tid>,
}

static WRITTEN: Local<LazyCell<RefCell<Written>>> = Local::new(LazyCell::new(RefCell::default));

impl Written {
    const MOST_KEYS: usize = 1024;

    fn recall(table: &UserTable, key: &[u8]) -> Option<Tid> {
        let (transaction, written) = (Some(xact::top_transaction()?), WRITTEN.borrow());
        let tid = written.tids.get(&(table.oid, key.to_vec()));
        tid.copied().filter(|_| written.transaction == transaction)
    }

    fn remember(table: &UserTable, key: &[u8], tid: Tid) {
        let (transaction, mut written) = (xact::top_transaction(), WRITTEN.borrow_mut());
        if written.transaction != transaction || written.tids.len() >= Self::MOST_KEYS {
            written.transaction = transaction;
            written.tids.clear();
        }
        written.tids.insert((table.oid, key.to_vec()), tid);
    }
}
