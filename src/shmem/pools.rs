//! The slots that hold pools, and references to them that notice when a slot is reused.

use super::Shared;
use crate::model::directory::Key;
use crate::model::pool::{Pool, Stats};
use crate::model::row::Row;
use crate::pg::atomic::{AtomicU32, AtomicU64};
use crate::pg::clock::steady_ms;
use crate::pg::latch::WaitEvent;
use crate::pg::lwlock::{Condition, Locked};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// How long a pool that somebody is waiting on is safe from eviction. A time, not a count,
/// so that a waiter who is terminated has nothing to undo.
const LEASE_MS: i64 = 500;

/// What a pool's values were granted under.
#[derive(Clone, Copy, Eq, PartialEq)]
#[repr(C)]
pub struct Terms {
    pub key: Key,
    pub stamp: u64,
    pub node: Option<i64>,
}

#[repr(C)]
struct State {
    terms: Terms,
    /// Changes whenever the slot begins to serve other terms.
    incarnation: u64,
    /// Whether the worker has found that the terms no longer hold.
    retired: bool,
    /// Whether the pool was used since eviction last passed it.
    used: bool,
    leased_until: i64,
    pool: Pool,
}

#[repr(C, align(64))]
pub(super) struct Slot {
    /// A copy of the pool's, which each draw from a segment reads. It has a cache line to itself
    /// and to what is as rarely written.
    generation: AtomicU64,
    database: AtomicU32,
    refilled: Condition,
    state: Aligned<Locked<State>>,
}

#[repr(C, align(64))]
struct Aligned<T>(T);

impl Slot {
    fn with<R>(&self, body: impl FnOnce(&mut State) -> R) -> R {
        let mut state = self.state.0.lock();
        let generation = state.pool.generation;
        let result = body(&mut state);
        if state.pool.generation != generation {
            self.generation.store(state.pool.generation, Release);
        }
        result
    }
}

impl State {
    fn renew(&mut self, terms: Terms, row: &Row) {
        self.pool.reset(row.mark, row.settings.step_limits());
        if terms.key != self.terms.key {
            self.pool.stats = Stats::default();
        }
        self.terms = terms;
        self.incarnation += 1;
        self.retired = false;
        self.used = true;
        self.leased_until = steady_ms() + LEASE_MS;
    }
}

/// Names a [`PoolRef`] to another process.
pub type PoolId = (usize, u64);

/// One incarnation of a slot.
#[derive(Clone, Copy)]
pub struct PoolRef {
    shared: Shared,
    index: usize,
    slot: &'static Slot,
    incarnation: u64,
    pub terms: Terms,
}

impl Shared {
    /// The slot must have been given out by the directory.
    fn slot(self, index: usize) -> &'static Slot {
        // SAFETY: a slot is written under the directory's lock, before anyone learns its index.
        unsafe { self.slot_address(index).as_ref() }
    }

    fn reference(self, index: usize, state: &State) -> PoolRef {
        PoolRef {
            shared: self,
            index,
            slot: self.slot(index),
            incarnation: state.incarnation,
            terms: state.terms,
        }
    }

    fn current(self, index: usize) -> Option<PoolRef> {
        self.slot(index)
            .with(|state| (!state.retired).then(|| self.reference(index, state)))
    }

    pub fn pool(self, id: PoolId) -> Option<PoolRef> {
        let is_given_out = self.header().usage.lock().used > id.0;
        (is_given_out.then(|| self.current(id.0))?).filter(|pool| pool.id() == id)
    }

    /// A row's pool, under whatever terms.
    pub fn find_pool(self, key: Key) -> Option<PoolRef> {
        self.with_directory(|directory| self.current(directory.find(key)?))
    }

    /// The pool for these terms. One under other terms is emptied, and so is another row's if
    /// room is needed. `None` while every pool is waited on.
    pub fn open_pool(self, terms: Terms, row: &Row) -> Option<PoolRef> {
        self.with_directory(|directory| {
            let index = match directory.find(terms.key) {
                Some(index) => index,
                None => match directory.add(terms.key) {
                    Some(index) => self.first_use(index, terms, row),
                    None => {
                        let now = steady_ms();
                        directory
                            .evict(terms.key, |index| self.take_over(index, terms, row, now))?
                    }
                },
            };
            let slot = self.slot(index);
            slot.database.store(terms.key.database, Relaxed);
            Some(slot.with(|state| {
                if state.retired || state.terms != terms {
                    state.renew(terms, row);
                }
                self.reference(index, state)
            }))
        })
    }

    fn first_use(self, index: usize, terms: Terms, row: &Row) -> usize {
        let pool = Pool::new(row.mark, row.settings.step_limits());
        let state = State {
            terms,
            incarnation: 0,
            retired: true,
            used: false,
            leased_until: 0,
            pool,
        };
        let slot = Slot {
            generation: AtomicU64::new(pool.generation),
            database: AtomicU32::new(0),
            refilled: Condition::new(),
            state: Aligned(Locked::new(self.header().tranche, state)),
        };
        // SAFETY: the directory has only now given out this slot, and is still locked.
        unsafe { self.slot_address(index).write(slot) };
        index
    }

    fn take_over(self, index: usize, terms: Terms, row: &Row, now: i64) -> bool {
        self.slot(index).with(|state| {
            let is_leased = (1..=LEASE_MS).contains(&(state.leased_until - now));
            let is_idle = state.retired || !(is_leased || std::mem::take(&mut state.used));
            if is_idle {
                state.renew(terms, row);
            }
            is_idle
        })
    }

    fn wanted_slots(self, database: u32) -> impl Iterator<Item = usize> {
        let bits = |(word, bits): (usize, &AtomicU64)| {
            let rest = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
            let set =
                std::iter::successors(Some(bits.load(Acquire)), rest).take_while(|&bits| bits != 0);
            set.map(move |bits| word * 64 + bits.trailing_zeros() as usize)
        };
        let slots = self.wanted().iter().enumerate().flat_map(bits);
        slots.filter(move |&index| self.slot(index).database.load(Relaxed) == database)
    }

    pub fn has_flagged(self, database: u32) -> bool {
        self.wanted_slots(database).next().is_some()
    }

    /// The pools of a database that may need a refill. Each is reported once for each flagging.
    pub fn take_flagged(self, database: u32) -> Vec<PoolRef> {
        let take = |index: usize| {
            self.wanted()[index / 64].fetch_and(!(1 << (index % 64)), SeqCst);
            self.current(index)
                .filter(|pool| pool.terms.key.database == database)
        };
        self.wanted_slots(database).filter_map(take).collect()
    }
}

impl PoolRef {
    fn with_state<R>(&self, body: impl FnOnce(&mut State) -> R) -> Option<R> {
        self.slot
            .with(|state| (state.incarnation == self.incarnation).then(|| body(state)))
    }

    /// One atomic step on the pool. `None` if the slot has moved on.
    pub fn with<R>(&self, body: impl FnOnce(&mut Pool) -> R) -> Option<R> {
        self.with_state(|state| body(&mut state.pool))
    }

    /// The same for a caller that wants something of it, and says whether it must wait.
    pub fn with_caller<R>(&self, body: impl FnOnce(&mut Pool) -> (R, bool)) -> Option<R> {
        self.with_state(|state| {
            let (result, waits) = body(&mut state.pool);
            state.used = true;
            state.leased_until = if waits { steady_ms() + LEASE_MS } else { 0 };
            result
        })
    }

    /// Drops the pool's values, and sends all who use it back to the row.
    pub fn retire(&self) {
        self.with_state(|state| {
            state.pool.reset(0, (1, 1));
            state.incarnation += 1;
            state.retired = true;
        });
        self.wake_waiters();
    }

    pub fn generation(&self) -> &'static AtomicU64 {
        &self.slot.generation
    }

    pub fn id(&self) -> PoolId {
        (self.index, self.incarnation)
    }

    /// Has the worker look at the pool.
    pub fn flag(&self) {
        self.shared.wanted()[self.index / 64].fetch_or(1 << (self.index % 64), SeqCst);
    }

    pub fn shared(&self) -> Shared {
        self.shared
    }

    pub fn wake_waiters(&self) {
        self.slot.refilled.wake_all();
    }

    /// Sleeps until a refill after number `finished` ends, or for `limit_ms`.
    pub fn wait(&self, finished: u64, limit_ms: i64) {
        let is_over = || {
            self.with(|pool| pool.last_finished() != finished)
                .unwrap_or(true)
        };
        self.slot
            .refilled
            .wait(limit_ms, WaitEvent::Refill, is_over);
    }
}
