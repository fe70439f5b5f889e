//! Values that rows bring with them, as `AUTO_INCREMENT` allows.
//!
//! The pool moves past each at once, in memory. The mark follows just once, before the rows
//! commit, so a bulk load does not pay a disk flush for each row.

use super::handle::Handle;
use crate::catalog::{Config, Stored, write};
use crate::error::{Error, Result};
use crate::model::directory::Key;
use crate::model::text::Text;
use crate::pg::hooks::Event;
use crate::pg::local::Local;
use crate::pg::xact;
use crate::refill::obtain::{Attempt, Waiter};
use crate::refill::requests::Target;
use std::cell::RefCell;
use std::collections::BTreeMap;

/// For each row, a floor above the explicit values that this transaction has stored and the mark
/// does not cover yet. It goes by the row, as the transaction may rename or replace the sequence.
static PENDING: Local<RefCell<BTreeMap<Key, i64>>> = Local::new(RefCell::new(BTreeMap::new()));
/// The floors that restarts have cancelled, oldest first, each after its subtransaction's number.
static CANCELLED: Local<RefCell<Vec<(u32, Key, i64)>>> = Local::new(RefCell::new(Vec::new()));

#[inline]
pub fn pending_floor(key: Key) -> Option<i64> {
    PENDING.borrow().get(&key).copied()
}

fn remember(key: Key, floor: i64) {
    let mut pending = PENDING.borrow_mut();
    let known = pending.entry(key).or_default();
    *known = floor.max(*known);
}

pub(super) fn skip_past(handle: &'static Handle, value: i64) -> Result<()> {
    // Ended first, its values do not count as still to be drawn, and other segments may stay.
    if handle.segment.reaches_down_to(value) {
        handle.segment.end();
    }
    let (_, (floor, mark)) = Waiter::new().obtain(
        |is_stale| handle.sequence(is_stale),
        |sequence, pool, _| {
            let floor = value.min(sequence.settings().max_value) + 1;
            sequence.raise_floor(pool, floor);
            Attempt::Done((floor, pool.mark()))
        },
    )?;
    if floor > mark {
        remember(handle.key(), floor);
    }
    Ok(())
}

/// For a sequence that has been restarted. If that is rolled back, its explicit values count again.
pub fn forget_explicit(key: Key, name: &Text) {
    if let Some(floor) = PENDING.borrow_mut().remove(&key) {
        let subtransaction = xact::subtransaction_number();
        CANCELLED.borrow_mut().push((subtransaction, key, floor));
    }
    if let Some(handle) = Handle::known(&name.0) {
        handle.drawn_in.take();
    }
}

fn make_durable((key, floor): (Key, i64)) -> Result<()> {
    let config = Config::find().filter(|config| config.table.to_u32() == key.table);
    let stored = config.and_then(|config| config.by_id(key.id.into(), &Text::default()));
    let (Some(config), Some(Stored { row, is_own })) = (config, stored) else {
        return Ok(());
    };
    if row.settings.flag != 0 {
        // A void sequence may come back, but has no pool. Only its row's writer can move the mark.
        return match is_own {
            _ if row.mark >= floor => Ok(()),
            true => xact::despite_read_only(|| write::set_mark(config, &row, floor, None)),
            false => Err(Error::Void(row.settings.name).into()),
        };
    }
    let mut target = Target::find(config, &row.settings.name)?;
    target.advance_here(floor, Waiter::new())?;
    // A refill in the background moves the mark a step further, which spares the next
    // transactions of a load this wait.
    if target.stripe().is_ok() {
        target.obtain(Waiter::new(), |_| Ok(()), |_, _, _| Attempt::Took(()))?;
    }
    Ok(())
}

pub(super) fn on_transaction(event: Event) -> Result<()> {
    if PENDING.borrow().is_empty() && CANCELLED.borrow().is_empty() {
        return Ok(());
    }
    match event {
        Event::Closing => {
            let pending = PENDING.borrow().clone();
            xact::at_commit(|| pending.into_iter().try_for_each(make_durable))?;
        }
        Event::SavepointAborted => {
            let (aborted, mut cancelled) = (xact::subtransaction_number(), CANCELLED.borrow_mut());
            while let Some((_, key, floor)) = cancelled.pop_if(|(number, ..)| *number >= aborted) {
                remember(key, floor);
            }
        }
        Event::Closed | Event::Aborted => {
            PENDING.take();
            CANCELLED.take();
        }
    }
    Ok(())
}
