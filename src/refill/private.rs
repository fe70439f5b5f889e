//! Pools for rows that this transaction wrote, and for single-user mode.
//!
//! No worker can refill such a row, so the backend does, in its own transaction, and keeps the
//! values to itself. A savepoint may take the refill back while the values stay handed out. So
//! the pool outlives savepoints, and the mark is settled against it before the commit.

use super::{grant, servers};
use crate::catalog::{Config, blocker, changes, write};
use crate::error::{Error, Holder, Result};
use crate::model::directory::Key;
use crate::model::directory::Origin;
use crate::model::pool::Pool;
use crate::model::row::Row;
use crate::model::text::Text;
use crate::pg::clock::SystemClock;
use crate::pg::hooks::Event;
use crate::pg::local::Local;
use crate::pg::{session, xact};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

pub struct Private {
    config: Config,
    name: Text,
    origin: Cell<Origin>,
    pool: RefCell<Pool>,
    first_value: Cell<Option<i64>>,
}

static POOLS: Local<RefCell<BTreeMap<Key, Rc<Private>>>> =
    Local::new(RefCell::new(BTreeMap::new()));

/// The number of a subtransaction, and the pool that it ended.
type Restart = (u32, Rc<Private>);
/// Oldest first.
static RESTARTED: Local<RefCell<Vec<Restart>>> = Local::new(RefCell::new(Vec::new()));

pub fn find(key: Key) -> Option<Rc<Private>> {
    POOLS.borrow().get(&key).cloned()
}

/// For a row that is no longer this transaction's.
pub fn forget(key: Key) {
    POOLS.borrow_mut().remove(&key);
}

/// For a row that starts anew. If that is rolled back, what was drawn before counts again.
pub fn restart(key: Key) {
    if let Some(private) = POOLS.borrow_mut().remove(&key) {
        RESTARTED
            .borrow_mut()
            .push((xact::subtransaction_number(), private));
    }
}

fn undo_restarts(since_subtransaction: u32) {
    let mut restarted = RESTARTED.borrow_mut();
    while let Some((_, private)) = restarted.pop_if(|(number, _)| *number >= since_subtransaction) {
        POOLS.borrow_mut().insert(private.origin.get().key, private);
    }
}

pub(super) fn open(config: Config, origin: Origin, row: &Row) -> Rc<Private> {
    let limits = row.settings.step_limits();
    let private = find(origin.key).unwrap_or_else(|| {
        let (name, pool) = (
            row.settings.name.clone(),
            RefCell::new(Pool::new(row.mark, limits)),
        );
        let private = Rc::new(Private {
            config,
            name,
            origin: Cell::new(origin),
            pool,
            first_value: Cell::new(None),
        });
        POOLS.borrow_mut().insert(origin.key, private.clone());
        private
    });
    let is_changed = private.origin.replace(origin) != origin;
    private.with(|pool| {
        if is_changed || row.mark != pool.mark() {
            let drawn_below = pool.least_mark();
            pool.reset(row.mark, limits);
            pool.advance(drawn_below);
        }
    });
    private
}

impl Private {
    pub fn with<R>(&self, body: impl FnOnce(&mut Pool) -> R) -> R {
        body(&mut self.pool.borrow_mut())
    }

    pub fn stamp(&self) -> u64 {
        self.origin.get().stamp
    }

    /// The row, while it is this backend's to write.
    fn row(&self) -> Option<Row> {
        let stored = self
            .config
            .by_id(self.origin.get().key.id.into(), &self.name)?;
        (stored.is_own || session::is_single_user()).then_some(stored.row)
    }

    /// Grants what the pool needs. False if the row has changed, and must be resolved again.
    pub(super) fn refill(&self) -> Result<bool> {
        let origin = self.origin.get();
        let Some(row) = self.row().filter(|row| row.stamp() == origin.stamp) else {
            return Ok(false);
        };
        let Some(demand) = self.with(|pool| pool.begin(&SystemClock)) else {
            return Ok(true);
        };
        // Whoever reads the mark under a lock is about to take the values above it.
        if demand.step > 0 && blocker::is_newly_locked(self.config, &row) {
            return Err(Error::RowLocked(self.name.clone(), Holder::Own).into());
        }
        let fetched = grant::needs_servers(&row, &demand)
            .then(|| servers::fetch_now(&row, &demand))
            .transpose()?;
        let grant = grant::write(self.config, &row, origin.node, &demand, fetched)?;
        self.first_value.set(
            self.first_value.get().or(grant
                .has_values()
                .then(|| grant::first_value(&row, &demand, fetched))),
        );
        self.with(|pool| pool.publish(&demand, &grant, &SystemClock));
        Ok(true)
    }

    /// Leaves the mark just above what was drawn: higher after a savepoint took a refill back,
    /// or lower, so that the next transaction goes on without a gap.
    fn settle(&self) -> Result<()> {
        let Some(row) = self.row() else { return Ok(()) };
        let (mark, least) = self.with(|pool| (pool.mark(), pool.least_mark()));
        let has_rest = row.stamp() == self.origin.get().stamp && row.mark == mark && least < mark;
        let first = self.first_value.get();
        let settled = if has_rest { least } else { least.max(row.mark) };
        if settled == row.mark && (row.is_drawn() || first.is_none()) {
            return Ok(());
        }
        // A user's trigger may draw during this write or a later one, and must not get the rest.
        self.with(|pool| pool.reset(settled, row.settings.step_limits()));
        xact::despite_read_only(|| write::set_mark(self.config, &row, settled, first))
    }

    /// A savepoint in such a trigger can take a refill back when nothing settles the mark any more.
    fn require_settled(&self) -> Result<()> {
        match self.row() {
            Some(row) if row.mark < self.with(|pool| pool.least_mark()) => {
                Err(Error::ForTrigger(self.name.clone()).into())
            }
            _ => Ok(()),
        }
    }
}

pub fn on_transaction(event: Event) -> Result<()> {
    if POOLS.borrow().is_empty() && RESTARTED.borrow().is_empty() {
        return Ok(());
    }
    changes::note();
    match event {
        Event::Closing => {
            let pools = || Vec::from_iter(POOLS.borrow().values().cloned());
            xact::at_commit(|| {
                pools().iter().try_for_each(|private| private.settle())?;
                pools().iter().try_for_each(|it| it.require_settled())
            })?;
        }
        Event::SavepointAborted => undo_restarts(xact::subtransaction_number()),
        // With no worker, only this process remembers what a rolled-back transaction drew.
        Event::Aborted if session::is_single_user() => undo_restarts(0),
        Event::Closed | Event::Aborted => {
            POOLS.borrow_mut().clear();
            RESTARTED.borrow_mut().clear();
        }
    }
    Ok(())
}
