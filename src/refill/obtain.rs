//! Getting something from a pool, through as many refills and waits as it takes.

use super::sequence::{Home, Sequence};
use super::{batch, dispatch, read_ahead};
use crate::catalog::blocker;
use crate::error::{Error, Holder, Result};
use crate::model::pool::{Failure, Pool};
use crate::pg::clock::{SystemClock, steady_ms};
use crate::pg::latch::{self, WaitEvent};
use crate::pg::session;
use crate::settings::REFILL_TIMEOUT;
use crate::shmem::pools::PoolRef;
use std::rc::Rc;

/// How long a caller sleeps before it asks again. That is how a worker's death is noticed.
const PATIENCE_MS: i64 = 100;

/// What came of one step on the pool.
pub enum Attempt<R> {
    /// Values were taken, so the pool may want more.
    Took(R),
    Done(R),
    /// It needs a refill, with this many values beyond the step.
    Values(i64),
    /// It needs the pool's floor to be durable.
    Mark,
    /// It needs this many milliseconds to pass.
    Pause(i64),
}

enum Next<R> {
    Return {
        result: R,
        wants_refill: bool,
    },
    Pause(i64),
    /// Wait until a refill after this one has finished.
    Wait(u64),
    Fail(Failure),
}

/// One caller's wait.
pub struct Waiter {
    limit_ms: i64,
    deadline: Option<i64>,
    /// The first refill that knows of the caller's need.
    refill: Option<u64>,
    /// Whether such a refill has succeeded.
    was_refilled: bool,
    has_needed_values: bool,
}

impl Waiter {
    pub fn new() -> Self {
        Self::within(i64::MAX)
    }

    pub fn within(limit_ms: i64) -> Self {
        let limit_ms = limit_ms.min(REFILL_TIMEOUT.get().into());
        Self {
            limit_ms,
            deadline: None,
            refill: None,
            was_refilled: false,
            has_needed_values: false,
        }
    }

    fn left_ms(&mut self) -> i64 {
        let now = steady_ms();
        *self.deadline.get_or_insert(now + self.limit_ms) - now
    }

    /// Runs `attempt` under the pool's lock until it succeeds. `find` gives the sequence, and is
    /// told when the last one that it gave is out of date. `attempt` is told whether the caller
    /// has waited out a refill.
    #[inline]
    pub fn obtain<R>(
        mut self,
        mut find: impl FnMut(bool) -> Result<Rc<Sequence>>,
        mut attempt: impl FnMut(&Sequence, &mut Pool, bool) -> Attempt<R>,
    ) -> Result<(Rc<Sequence>, R)> {
        let mut is_stale = false;
        loop {
            let sequence = find(is_stale)?;
            let next = sequence.with_pool(|pool| {
                let is_answered = self.refill.is_some_and(|refill| pool.has_finished(refill));
                let waited = self.was_refilled || is_answered;
                let next = self.decide(
                    attempt(&sequence, pool, waited),
                    pool,
                    is_answered,
                    &sequence.home,
                );
                let waits = !matches!(next, Next::Return { .. });
                (next, waits)
            });
            is_stale = match (next, &sequence.home) {
                (
                    Some(Next::Return {
                        result,
                        wants_refill,
                    }),
                    home,
                ) => {
                    if let (true, Home::Shared(pool)) = (wants_refill, home) {
                        dispatch::request_refill(&sequence, pool)?;
                    }
                    return Ok((sequence, result));
                }
                (next, _) => !self.wait(&sequence, next)?,
            };
            if is_stale {
                (self.refill, self.was_refilled) = (None, false);
            }
        }
    }

    #[inline]
    fn decide<R>(
        &mut self,
        attempt: Attempt<R>,
        pool: &mut Pool,
        is_answered: bool,
        home: &Home,
    ) -> Next<R> {
        let extra = match attempt {
            Attempt::Took(result) => {
                let wants_refill = matches!(home, Home::Shared(_)) && pool.ask_ahead(&SystemClock);
                return Next::Return {
                    result,
                    wants_refill,
                };
            }
            Attempt::Done(result) => {
                return Next::Return {
                    result,
                    wants_refill: false,
                };
            }
            Attempt::Pause(ms) => return Next::Pause(ms),
            Attempt::Values(extra) => Some(extra),
            Attempt::Mark => None,
        };
        if is_answered {
            self.refill = None;
            match pool.failure {
                Some(Failure::Exhausted) if extra.is_none() => {}
                Some(failure) => return Next::Fail(failure),
                // Others were quicker to the values. The wait for the next refill is a new wait.
                None => (self.deadline, self.was_refilled) = (None, true),
            }
        }
        match extra {
            Some(extra) => pool.ask_for_values(extra),
            None => pool.ask_for_mark(),
        }
        if extra.is_some() && !std::mem::replace(&mut self.has_needed_values, true) {
            pool.stats.waits += 1;
        }
        self.refill.get_or_insert(pool.next_refill());
        Next::Wait(pool.last_finished())
    }

    /// False if the sequence must be resolved again.
    #[cold]
    fn wait<R>(&mut self, sequence: &Sequence, next: Option<Next<R>>) -> Result<bool> {
        latch::check_for_interrupts();
        let left = self.left_ms();
        match (next, &sequence.home) {
            (Some(Next::Fail(Failure::Exhausted)), _) => return Err(sequence.exhausted().into()),
            (Some(Next::Fail(Failure::Error(note))), Home::Shared(pool)) => {
                // Of very many errors at once, some are forgotten. Asking again brings a new one.
                if let Some(report) = pool.shared().header().notes.lock().read(note) {
                    return Err(Error::Reported(report).into());
                }
            }
            (Some(Next::Fail(Failure::Locked)), _) => {
                blocker::wait(sequence.config, &sequence.row, left)?;
                if self.left_ms() <= 0 {
                    return Err(Error::RowLocked(sequence.name(), Holder::Unknown).into());
                }
                // Nobody may have been in the way by now, or only of the worker.
                latch::sleep(1, WaitEvent::Refill);
            }
            (Some(Next::Pause(_)), _) if left <= 0 => {
                return Err(Error::Ahead(sequence.name()).into());
            }
            (Some(Next::Pause(ms)), _) => {
                latch::sleep(ms.min(left).min(PATIENCE_MS), WaitEvent::Clock)
            }
            (Some(Next::Wait(_)), Home::Shared(pool))
                if left <= 0 || session::worker_slots() == 0 =>
            {
                return Err(timed_out(sequence, pool).into());
            }
            (Some(Next::Wait(finished)), Home::Shared(pool)) => {
                dispatch::request_refill(sequence, pool)?;
                // The worker would wait for itself.
                if batch::is_writing() {
                    return Err(Error::ForTrigger(sequence.name()).into());
                }
                if self.has_needed_values {
                    read_ahead::before_waiting(sequence, pool);
                }
                pool.wait(finished, left.min(PATIENCE_MS));
            }
            (Some(Next::Wait(_)), Home::Private(private)) if left > 0 => return private.refill(),
            _ if left <= 0 => return Err(Error::Slow(sequence.name()).into()),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// What a caller was waiting for when its time ran out.
fn timed_out(sequence: &Sequence, pool: &PoolRef) -> Error {
    let max_value = sequence.settings().max_value;
    let is_fetching = sequence.settings().servers.is_some()
        && pool.with(|pool| pool.needs_fetch(max_value)) == Some(true);
    let (is_served, awaits_standby) = {
        let roster = pool.shared().header().roster.lock();
        let mut workers = roster.running();
        match roster.serving(pool.origin.key.database) {
            _ if is_fetching => (workers.next().is_some(), false),
            Some(own) => (true, own.awaits_standby),
            None => (false, workers.any(|worker| worker.awaits_standby)),
        }
    };
    if awaits_standby {
        Error::NoStandby(sequence.name())
    } else if !is_served {
        Error::NoWorker(sequence.name())
    } else if is_fetching {
        let line =
            |server| format!("Server \"{server}\": no range came within segseq.refill_timeout");
        Error::NoServer(
            sequence.name(),
            sequence
                .settings()
                .servers()
                .iter()
                .map(line)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    } else {
        Error::Slow(sequence.name())
    }
}
