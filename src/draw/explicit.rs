//! Values that rows bring with them, as `AUTO_INCREMENT` allows.
//!
//! The pool moves past each at once, in memory. The mark follows just once, before the rows
//! commit, so a bulk load does not pay a disk flush for each row.

use super::handle::Handle;
use crate::catalog::{Config, Stored, write};
use crate::error::{Error, Located, Result};
use crate::model::text::Text;
use crate::pg::hooks::Event;
use crate::pg::local::Local;
use crate::pg::xact;
use crate::refill::obtain::{Attempt, Waiter};
use crate::refill::requests::Target;
use std::cell::RefCell;

static PENDING: Local<RefCell<Vec<&'static Handle>>> = Local::new(RefCell::new(Vec::new()));

pub(super) fn skip_past(handle: &'static Handle, value: i64) -> Result<()> {
    // Ended first, its values do not count as still to be drawn, and other segments may stay.
    if handle.lease.reaches_down_to(value) {
        handle.lease.end();
    }
    let (_, (floor, mark)) = Waiter::new().obtain(
        |is_stale| handle.sequence(is_stale),
        |sequence, pool, _| {
            let floor = value.min(sequence.settings().max_value) + 1;
            pool.advance(floor);
            Attempt::Done((floor, pool.mark()))
        },
    )?;
    let pending = handle.pending_floor.get();
    if floor > mark.max(pending) {
        if pending == 0 {
            PENDING.borrow_mut().push(handle);
        }
        handle.pending_floor.set(floor);
    }
    Ok(())
}

/// For a sequence that is being restarted.
pub fn forget_explicit(name: &Text) {
    if let Some(handle) = Handle::known(&name.0) {
        handle.pending_floor.set(0);
        handle.drawn_in.take();
    }
}

fn make_durable(handle: &Handle) -> Result<()> {
    let Some(config) = Config::find() else {
        return Ok(());
    };
    match Target::find(config, &handle.name) {
        Ok(mut target) if config.key(&target.row) == handle.key() => {
            target.advance_here(handle.pending_floor.get(), Waiter::new())?;
            // A refill in the background moves the mark a step further, which spares the next
            // transactions of a load this wait.
            if target.stripe().is_ok() {
                target.obtain(Waiter::new(), |_| Ok(()), |_, _, _| Attempt::Took(()))?;
            }
            Ok(())
        }
        Ok(_) | Err(Located(Error::Missing { .. }, _)) => Ok(()),
        Err(Located(Error::Void(_), _)) => cover_void(config, handle),
        Err(error) => Err(error),
    }
}

/// A void sequence may come back, but has no pool. Only its row's own writer can move the mark.
fn cover_void(config: Config, handle: &Handle) -> Result<()> {
    let floor = handle.pending_floor.get();
    match config.by_name(&handle.name) {
        Some(Stored { row, is_own }) if config.key(&row) == handle.key() && row.mark < floor => {
            if !is_own {
                return Err(Error::Void(handle.name.clone()).into());
            }
            xact::despite_read_only(|| write::set_mark(config, &row, floor, None))
        }
        _ => Ok(()),
    }
}

pub(super) fn on_transaction(event: Event) -> Result<()> {
    if PENDING.borrow().is_empty() {
        return Ok(());
    }
    match event {
        Event::Closing => {
            let pending = PENDING.borrow().clone();
            xact::with_snapshot(|| pending.into_iter().try_for_each(make_durable))?;
        }
        Event::Closed | Event::Aborted => PENDING
            .take()
            .iter()
            .for_each(|handle| handle.pending_floor.set(0)),
        Event::SavepointAborted => {}
    }
    Ok(())
}
