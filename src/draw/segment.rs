//! A backend's hold on a segment.
//!
//! A segment lasts for one top-level statement at most, or a later statement could draw below
//! one that finished before it began. What is left goes back to the pool when it ends.

use crate::model::range::Range;
use crate::pg::atomic::AtomicU64;
use crate::pg::local::Local;
use crate::pg::session::{self, Position};
use crate::pg::{clock, hooks};
use crate::refill::sequence::Sequence;
use crate::shmem::pools::PoolRef;
use crate::shmem::segments::Segment;
use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Acquire;

/// A statement that draws in bulk from more sequences than this draws singly from the rest, and
/// leaves the places in shared memory to others.
const MOST_HELD: usize = 256;

/// What a draw from the segment in hand needs, laid out for the hot path.
#[derive(Clone, Copy)]
struct Held {
    segment: &'static Segment,
    increment: i64,
    pool_generation: &'static AtomicU64,
    generation: u64,
    position: Position,
    /// The coarse time at which time-based values were taken. They expire when it moves.
    taken_at: Option<i64>,
    shards: u64,
    shard_factor: i64,
}

pub(super) struct SegmentHold {
    held: Cell<Option<Held>>,
    pool: Cell<Option<PoolRef>>,
    is_listed: Cell<bool>,
}

/// The holds that may have a segment.
static OPEN: Local<RefCell<Vec<&'static SegmentHold>>> = Local::new(RefCell::new(Vec::new()));
/// The portals whose end will end all segments.
static WATCHED: Local<RefCell<Vec<usize>>> = Local::new(RefCell::new(Vec::new()));

pub fn end_all() {
    while let Some(hold) = OPEN.borrow_mut().pop() {
        hold.is_listed.set(false);
        hold.end();
    }
}

/// A call site of PL/pgSQL outlives its statement, and a new portal may get an old one's address.
pub(super) fn end_with_portal(portal: usize) {
    if !WATCHED.borrow().contains(&portal) {
        hooks::on_portal_end(move || {
            WATCHED.borrow_mut().retain(|&other| other != portal);
            end_all();
        });
        WATCHED.borrow_mut().push(portal);
    }
}

impl SegmentHold {
    pub fn new() -> Self {
        Self {
            held: Cell::new(None),
            pool: Cell::new(None),
            is_listed: Cell::new(false),
        }
    }

    /// The next value, if there is one and all is as it was. It cannot fail or panic.
    #[inline(always)]
    pub fn draw(&self, shard: Option<i64>, reads_clock: bool) -> Option<i64> {
        let held = self.held.get()?;
        let is_fresh = |at| reads_clock && at == clock::coarse_ms();
        let is_good = held.taken_at.is_none_or(is_fresh)
            && shard.map_or(held.shard_factor == 0, |shard| {
                shard.cast_unsigned() < held.shards
            })
            && held.position.is_current()
            && held.generation == held.pool_generation.load(Acquire);
        let slot = is_good.then(|| held.segment.take(held.increment))??;
        Some(slot.wrapping_add(shard.unwrap_or(0).wrapping_mul(held.shard_factor)))
    }

    pub fn may_begin(&self) -> bool {
        self.is_listed.get() || OPEN.borrow().len() < MOST_HELD
    }

    /// Holds what is left of a range that `pool` lent in `generation`.
    pub fn begin(
        &'static self,
        sequence: &Sequence,
        pool: PoolRef,
        rest: Range,
        generation: u64,
        taken_at: Option<i64>,
    ) {
        let Some(segment) = pool.shared().claim_segment(pool.origin.key.id) else {
            pool.with(|pool| pool.give_back(generation, rest));
            return;
        };
        segment.fill(pool.origin.key, rest);
        self.pool.set(Some(pool));
        self.held.set(Some(Held {
            segment,
            increment: rest.increment,
            pool_generation: pool.generation(),
            generation,
            position: session::position(),
            taken_at,
            shards: sequence.settings().table_total.max(1).cast_unsigned(),
            shard_factor: sequence.shard_factor(),
        }));
        if !self.is_listed.replace(true) {
            OPEN.borrow_mut().push(self);
        }
    }

    /// Whether a value that is still to be drawn from the segment may be `value` or below it.
    pub fn reaches_down_to(&self, value: i64) -> bool {
        self.held
            .get()
            .is_some_and(|held| held.segment.next() <= value)
    }

    pub fn end(&self) {
        if let (Some(held), Some(pool)) = (self.held.take(), self.pool.take()) {
            let rest = held.segment.rest(held.increment);
            held.segment.release();
            pool.with(|pool| pool.give_back(held.generation, rest));
        }
    }
}
