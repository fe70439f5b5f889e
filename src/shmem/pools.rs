//! The places that hold pools, and references to them that notice when a place is reused.

use super::Shared;
use super::parking::Parking;
use crate::model::directory::{Key, Origin};
use crate::model::pool::{Pool, Stats};
use crate::model::range::Range;
use crate::model::row::Row;
use crate::pg::atomic::{AtomicU32, AtomicU64};
use crate::pg::clock::steady_ms;
use crate::pg::latch::WaitEvent;
use crate::pg::lwlock::{Condition, LwLock};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

/// How long a pool that somebody is waiting on is safe from eviction. A time, not a count,
/// so that a waiter who is terminated has nothing to undo.
const PIN_MS: i64 = 500;

/// Evicting a pool that is younger than this shows that there are too few.
pub const YOUNG_MS: i64 = 3_600_000;

#[repr(C)]
struct State {
    origin: Origin,
    /// Changes whenever the place begins to serve another origin.
    serial: u64,
    /// Whether the worker has found that the row has changed.
    retired: bool,
    /// Whether the pool was used since eviction last passed it.
    used: bool,
    pinned_until: i64,
    /// The steady time at which its key came here.
    opened_at: i64,
    pool: Pool,
}

#[repr(C, align(64))]
pub(super) struct Place {
    /// A copy of the pool's, which each draw from a segment reads. It has a cache line to itself
    /// and to what is as rarely written.
    generation: AtomicU64,
    database: AtomicU32,
    refilled: Condition,
    state: Aligned<LwLock<State>>,
}

#[repr(C, align(64))]
struct Aligned<T>(T);

impl Place {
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
    fn renew(&mut self, origin: Origin, row: &Row) {
        let limits = row.settings.step_limits();
        match (origin.key, origin.stamp) == (self.origin.key, self.origin.stamp) {
            true => self.pool.reset_but_for_floor(row.mark, limits),
            false => self.pool.reset(row.mark, limits),
        }
        if origin.key != self.origin.key {
            (self.pool.stats, self.opened_at) = (Stats::default(), steady_ms());
        }
        self.origin = origin;
        self.serial += 1;
        self.retired = false;
        self.used = true;
        self.pinned_until = steady_ms() + PIN_MS;
    }
}

/// Names a [`PoolRef`] to another process.
pub type PoolId = (usize, u64);

/// One pool, for as long as it has its place.
#[derive(Clone, Copy)]
pub struct PoolRef {
    shared: Shared,
    index: usize,
    place: &'static Place,
    serial: u64,
    pub origin: Origin,
}

impl Shared {
    /// The place must have been given out by the directory.
    fn place(self, index: usize) -> &'static Place {
        // SAFETY: a place is written under the directory's lock, before anyone learns its index.
        unsafe { &*self.place_address(index) }
    }

    fn reference(self, index: usize, state: &State) -> PoolRef {
        PoolRef {
            shared: self,
            index,
            place: self.place(index),
            serial: state.serial,
            origin: state.origin,
        }
    }

    fn current(self, index: usize) -> Option<PoolRef> {
        self.place(index)
            .with(|state| (!state.retired).then(|| self.reference(index, state)))
    }

    pub fn pool(self, id: PoolId) -> Option<PoolRef> {
        let is_given_out = self.header().usage.lock().used > id.0;
        (is_given_out.then(|| self.current(id.0))?).filter(|pool| pool.id() == id)
    }

    /// A row's pool, of whatever origin.
    pub fn find_pool(self, key: Key) -> Option<PoolRef> {
        self.with_directory(|directory, _| self.current(directory.find(key)?))
    }

    /// The stamp and the range that a row's pool had when it was evicted.
    pub fn find_parked(self, key: Key) -> Option<(u64, Range)> {
        let (origin, range) = self.with_directory(|_, parking| parking.peek(key))?;
        Some((origin.stamp, range))
    }

    /// Drops a row's values in memory, if `is_spent` says so of their stamp and their pool.
    pub fn retire(self, key: Key, is_spent: impl FnOnce(u64, &Pool) -> bool) {
        let pool = self.with_directory(|directory, parking| {
            parking.take(key);
            self.current(directory.find(key)?)
        });
        if let Some(pool) = pool
            && pool.with(|state| is_spent(pool.origin.stamp, state)) == Some(true)
        {
            pool.retire();
        }
    }

    /// Has none of the values that a row has in memory lie below `floor`. The caller holds the row.
    /// It may yet roll back, so no later refill must carry the mark to that floor.
    pub fn raise_floor(self, key: Key, floor: i64) {
        self.with_directory(|directory, parking| {
            parking.take(key);
            let pool = self.current(directory.find(key)?)?;
            let is_beyond = pool.with(|pool| {
                pool.advance(floor.min(pool.mark()));
                floor > pool.mark()
            })?;
            // A refill may have committed and still be on its way.
            is_beyond.then(|| pool.retire())
        });
    }

    /// The pool of this origin. One of an earlier state of the row is emptied, and so is another row's if
    /// room is needed. `None` while every pool is waited on.
    pub fn open_pool(self, origin: Origin, row: &Row) -> Option<PoolRef> {
        self.with_directory(|directory, parking| {
            let index = match directory.find(origin.key) {
                Some(index) => index,
                None => match directory.add(origin.key) {
                    Some(index) => self.first_use(index, origin, row),
                    None => directory.evict(origin.key, |index| {
                        self.take_over(index, origin, row, parking)
                    })?,
                },
            };
            let place = self.place(index);
            place.database.store(origin.key.database, Relaxed);
            Some(place.with(|state| {
                if state.retired || state.origin != origin {
                    state.renew(origin, row);
                }
                self.reference(index, state)
            }))
        })
    }

    fn first_use(self, index: usize, origin: Origin, row: &Row) -> usize {
        let pool = Pool::new(row.mark, row.settings.step_limits());
        let state = State {
            origin,
            serial: 0,
            retired: true,
            used: false,
            pinned_until: 0,
            opened_at: steady_ms(),
            pool,
        };
        let place = Place {
            generation: AtomicU64::new(pool.generation),
            database: AtomicU32::new(0),
            refilled: Condition::new(),
            state: Aligned(LwLock::new(self.header().tranche, state)),
        };
        // SAFETY: the directory has only now given out this place, and is still locked.
        unsafe { self.place_address(index).write(place) };
        index
    }

    /// Has an idle pool serve another row, and swaps its range for the one that the row has parked.
    fn take_over(self, index: usize, origin: Origin, row: &Row, parking: &mut Parking) -> bool {
        self.place(index).with(|state| {
            let now = steady_ms();
            let is_pinned = (1..=PIN_MS).contains(&(state.pinned_until - now));
            if !state.retired && (is_pinned || std::mem::take(&mut state.used)) {
                return false;
            }
            if !state.retired && now - state.opened_at < YOUNG_MS {
                self.header().overflowed_at.store(now, Relaxed);
            }
            let parked = parking.take(origin.key);
            if let Some(rest) = state.pool.rest() {
                parking.park(state.origin, rest);
            }
            state.renew(origin, row);
            if let Some((_, rest)) = parked.filter(|(parked, _)| *parked == origin) {
                state.pool.restore(rest);
            }
            true
        })
    }

    fn flagged(self, database: u32) -> impl Iterator<Item = usize> {
        let bits = |(word, bits): (usize, &AtomicU64)| {
            let rest = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
            let set =
                std::iter::successors(Some(bits.load(Acquire)), rest).take_while(|&bits| bits != 0);
            set.map(move |bits| word * 64 + bits.trailing_zeros() as usize)
        };
        let flagged = self.atomics().1.iter().enumerate().flat_map(bits);
        flagged.filter(move |&index| self.place(index).database.load(Relaxed) == database)
    }

    pub fn has_flagged(self, database: u32) -> bool {
        self.flagged(database).next().is_some()
    }

    /// The pools of a database that may need a refill. Each is reported once for each flagging.
    pub fn take_flagged(self, database: u32) -> Vec<PoolRef> {
        let take = |index: usize| {
            self.atomics().1[index / 64].fetch_and(!(1 << (index % 64)), SeqCst);
            self.current(index)
                .filter(|pool| pool.origin.key.database == database)
        };
        self.flagged(database).filter_map(take).collect()
    }
}

impl PoolRef {
    fn with_state<R>(&self, body: impl FnOnce(&mut State) -> R) -> Option<R> {
        self.place
            .with(|state| (state.serial == self.serial).then(|| body(state)))
    }

    /// One atomic step on the pool. `None` if the place has moved on.
    pub fn with<R>(&self, body: impl FnOnce(&mut Pool) -> R) -> Option<R> {
        self.with_state(|state| body(&mut state.pool))
    }

    /// The same for a caller that wants something of it, and says whether it must wait.
    pub fn with_caller<R>(&self, body: impl FnOnce(&mut Pool) -> (R, bool)) -> Option<R> {
        self.with_state(|state| {
            let (result, waits) = body(&mut state.pool);
            state.used = true;
            state.pinned_until = if waits { steady_ms() + PIN_MS } else { 0 };
            result
        })
    }

    /// Drops the pool's values, and sends all who use it back to the row.
    pub fn retire(&self) {
        self.with_state(|state| {
            state.pool.reset_but_for_floor(0, (1, 1));
            state.serial += 1;
            state.retired = true;
        });
        self.wake_waiters();
    }

    pub fn generation(&self) -> &'static AtomicU64 {
        &self.place.generation
    }

    pub fn id(&self) -> PoolId {
        (self.index, self.serial)
    }

    /// Has the worker look at the pool.
    pub fn flag(&self) {
        self.shared.atomics().1[self.index / 64].fetch_or(1 << (self.index % 64), SeqCst);
    }

    pub fn shared(&self) -> Shared {
        self.shared
    }

    pub fn wake_waiters(&self) {
        self.place.refilled.wake_all();
    }

    /// Sleeps until a refill after number `finished` ends, or for `limit_ms`.
    pub fn wait(&self, finished: u64, limit_ms: i64) {
        let is_over = || {
            self.with(|pool| pool.last_finished() != finished)
                .unwrap_or(true)
        };
        self.place
            .refilled
            .wait(limit_ms, WaitEvent::Refill, is_over);
    }
}
