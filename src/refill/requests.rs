//! What callers want of a pool besides single draws: moving past a value, and reserving many.

use super::obtain::{Attempt, Waiter};
use super::sequence::Sequence;
use super::{citus, servers};
use crate::catalog::Config;
use crate::error::{Error, Result};
use crate::model::pool::{Pool, Request};
use crate::model::range::Range;
use crate::model::text::Text;
use crate::model::ticket::Ask;
use crate::model::timed::Lack;
use crate::pg::clock::SystemClock;
use crate::settings::MAX_CLOCK_LEAD;
use std::rc::Rc;

/// A sequence that one call works on, found again if its row changes meanwhile.
pub struct Target(Rc<Sequence>);

/// The lowest value that could be drawn before and after a move.
pub struct Moved {
    pub before: i64,
    pub after: i64,
}

/// Takes values, or says what is needed first. A refill brings `extra` beyond its step.
#[inline]
pub fn take(
    pool: &mut Pool,
    (least, most): (i64, i64),
    lend: bool,
    waited: bool,
    extra: i64,
) -> Attempt<(Range, u64)> {
    let request = Request {
        least,
        most,
        lend,
        waited,
        max_lead_ms: MAX_CLOCK_LEAD.get().into(),
    };
    match pool.take(&request, &SystemClock) {
        Ok(range) => Attempt::Took((range, pool.generation)),
        Err(Lack::Empty) => Attempt::Values(extra),
        Err(Lack::Early(ms)) => Attempt::Pause(ms),
    }
}

impl std::ops::Deref for Target {
    type Target = Sequence;

    fn deref(&self) -> &Sequence {
        &self.0
    }
}

impl Target {
    pub fn find(config: Config, name: &Text) -> Result<Self> {
        Sequence::resolve(config, name).map(|sequence| Self(Rc::new(sequence)))
    }

    /// `check` sees each state of the sequence before it is used.
    pub fn obtain<R>(
        &mut self,
        waiter: Waiter,
        mut check: impl FnMut(&Sequence) -> Result<()>,
        attempt: impl FnMut(&Sequence, &mut Pool, bool) -> Attempt<R>,
    ) -> Result<R> {
        let find = |is_stale| {
            if is_stale {
                *self = Self::find(Config::get()?, &self.name())?;
            }
            check(&self.0).map(|()| self.0.clone())
        };
        Ok(waiter.obtain(find, attempt)?.1)
    }

    /// From now on, for good, no value is below `floor`: here, in the ranges that its servers grant,
    /// and on the Citus nodes that it is distributed to.
    pub fn advance(&mut self, floor: i64, from: Option<&Ask>) -> Result<Moved> {
        if self.settings().servers.is_some() {
            servers::raise(self.settings(), floor, from)?;
        }
        citus::require_coordinator(self, floor)?;
        let moved = self.advance_here(
            floor,
            from.map_or_else(Waiter::new, |ask| Waiter::within(ask.patience_ms)),
        )?;
        // Last, so that a worker that joins meanwhile starts from the mark that has moved.
        citus::raise_workers(self, floor);
        Ok(moved)
    }

    /// The same for this database alone.
    pub fn advance_here(&mut self, floor: i64, waiter: Waiter) -> Result<Moved> {
        let mut before = None;
        let (before, after) = self.obtain(
            waiter,
            |_| Ok(()),
            |sequence, pool, waited| {
                let before = *before.get_or_insert(pool.lowest());
                sequence.raise_floor(pool, floor);
                // A skip that is due counts in the pool's mark, but only a refill stores it.
                let is_stored = !sequence.row.is_skip_due || (waited && pool.failure.is_none());
                if pool.mark() >= floor && is_stored {
                    Attempt::Done((before, pool.lowest()))
                } else {
                    Attempt::Mark
                }
            },
        )?;
        Ok(Moved {
            before,
            after: self.first_slot(after),
        })
    }

    /// The first value of this node at or above `floor`, as far as that is known.
    pub fn first_slot(&self, floor: i64) -> i64 {
        let slots = self
            .stripe()
            .ok()
            .filter(|_| self.layout.is_none())
            .map(|stripe| stripe.slots(floor, self.settings().max_value));
        slots
            .filter(|slots| !slots.is_empty())
            .map_or(floor, |slots| slots.first)
    }

    /// From `least` to `most` evenly spaced slots, none below `floor`.
    pub fn reserve(
        &mut self,
        (least, most): (i64, i64),
        floor: i64,
        waiter: Waiter,
        mut check: impl FnMut(&Sequence) -> Result<()>,
    ) -> Result<Range> {
        let check =
            |sequence: &Sequence| check(sequence).and_then(|()| check_room(sequence, least, floor));
        let mut refills = 0;
        let attempt = |sequence: &Sequence, pool: &mut Pool, waited: bool| {
            sequence.raise_floor(pool, floor);
            // A refill that continues the last range need only top it up. If it did not, or
            // others drew meanwhile, ask for all, and then for a margin too.
            refills += i64::from(waited);
            let extra = match refills {
                _ if sequence.layout.is_some() => 0,
                0 => pool.shortfall(most),
                _ => most.saturating_add(refills * refills - 1),
            };
            take(pool, (least, most), false, waited, extra)
        };
        Ok(self.obtain(waiter, check, attempt)?.0)
    }
}

/// A reservation that cannot fit must fail before it uses up what is left.
fn check_room(sequence: &Sequence, count: i64, floor: i64) -> Result<()> {
    let max_value = sequence.settings().max_value;
    let fits = match sequence.layout {
        Some(layout) if count > layout.counter.max() + 1 => {
            return Err(Error::Argument {
                name: sequence.name(),
                what: "count",
                value: count,
                least: 1,
                most: layout.counter.max() + 1,
            }
            .into());
        }
        Some(layout) => layout.tick_from(floor) < layout.tick_limit(max_value),
        None => {
            let next = sequence
                .with_pool(|pool| (pool.least_mark(), false))
                .unwrap_or(0);
            sequence.stripe()?.slots(next.max(floor), max_value).count >= count
        }
    };
    if fits {
        Ok(())
    } else {
        Err(sequence.exhausted().into())
    }
}
