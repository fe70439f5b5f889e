//! The server's shared memory: pools, segments, and the workers' roster.
//!
//! Locks are taken in one order: the directory, then a pool. Every other lock is held alone.

pub mod health;
pub mod mailbox;
mod notes;
mod parking;
pub mod pools;
pub mod segments;
mod version;

use crate::error::{Error, Result};
use crate::model::directory::{Directory, Entry, Usage};
use crate::model::roster::Roster;
use crate::pg::atomic::{AtomicBool, AtomicI64, AtomicU64};
use crate::pg::dsm;
use crate::pg::local::Local;
use crate::pg::lwlock::{LwLock, Tranche};
use crate::settings::MAX_POOLS;
use health::HealthTable;
use mailbox::Mailbox;
use notes::Notes;
use parking::{Parked, Parking};
use pools::Place;
use segments::Segment;
use std::alloc::Layout;
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::ptr::NonNull;

const SEGMENTS: usize = 4096;

/// The start of the memory. The arrays of [`Plan`] follow it.
#[repr(C)]
pub struct Header {
    capacity: usize,
    tranche: Tranche,
    /// Tells this server, until it restarts, from every other.
    pub identity: u64,
    pub prewarmed: AtomicBool,
    /// The steady time at which a young pool last had to make room, or 0.
    pub overflowed_at: AtomicI64,
    pub roster: LwLock<Roster>,
    pub notes: LwLock<Notes>,
    pub health: LwLock<HealthTable>,
    pub mailbox: LwLock<Mailbox>,
    /// Its lock also guards the directory's entries, and the parked ranges.
    usage: LwLock<Usage>,
}

/// Where the arrays lie. Only pool places are not valid when zeroed: each is written at its first use.
#[derive(Clone, Copy)]
struct Plan {
    segments: usize,
    flags: usize,
    entries: usize,
    parked: usize,
    places: usize,
    size: usize,
}

impl Plan {
    fn new(capacity: usize) -> Self {
        let mut size = size_of::<Header>();
        let mut append = |item: Layout, count: usize| {
            let offset = size.next_multiple_of(item.align());
            size = offset + item.size() * count;
            offset
        };
        Self {
            segments: append(Layout::new::<Segment>(), SEGMENTS),
            flags: append(Layout::new::<AtomicU64>(), capacity.div_ceil(64)),
            entries: append(Layout::new::<Entry>(), capacity),
            parked: append(Layout::new::<Parked>(), capacity * parking::PER_POOL),
            places: append(Layout::new::<Place>(), capacity),
            size,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Shared {
    base: NonNull<u8>,
}

static SHARED: Local<Cell<Option<Shared>>> = Local::new(Cell::new(None));
static ON_DETACH: Local<Cell<fn()>> = Local::new(Cell::new(|| ()));

/// Has `callback` run while the memory is still there, when this process exits.
pub fn on_detach(callback: fn()) {
    ON_DETACH.set(callback);
}

impl Header {
    /// All else is right as zeroes, and its pages stay untouched until they are needed.
    fn initialise(&mut self, capacity: usize) {
        let tranche = Tranche::allocate();
        (self.capacity, self.tranche) = (capacity, tranche);
        self.identity = RandomState::new().hash_one(());
        self.roster.initialise(tranche);
        self.notes.initialise(tranche);
        self.health.initialise(tranche);
        self.mailbox.initialise(tranche);
        self.usage.initialise(tranche);
    }
}

impl Shared {
    /// The server's memory, which the first caller creates.
    pub fn get() -> Result<Self> {
        SHARED.get().map_or_else(Self::attach, Ok)
    }

    #[cold]
    fn attach() -> Result<Self> {
        let capacity = MAX_POOLS.get() as usize;
        let plan = Plan::new(capacity);
        // SAFETY: the memory is page-aligned zeroes of the plan's size, and nobody else has it yet.
        let initialise =
            |base: NonNull<u8>| unsafe { base.cast::<Header>().as_mut() }.initialise(capacity);
        let detaching = || {
            ON_DETACH.get()();
            SHARED.set(None);
        };
        let shared = Self {
            base: dsm::attach(version::fingerprint(), plan.size, initialise, detaching)
                .ok_or(Error::Replaced)?,
        };
        shared.header().tranche.register();
        SHARED.set(Some(shared));
        Ok(shared)
    }

    pub fn header(self) -> &'static Header {
        // SAFETY: the header was written before the memory was published, and stays mapped.
        unsafe { self.base.cast().as_ref() }
    }

    pub fn size(self) -> usize {
        self.plan().size
    }

    pub fn capacity(self) -> usize {
        self.header().capacity
    }

    fn plan(self) -> Plan {
        Plan::new(self.header().capacity)
    }

    /// One of the plan's arrays, by its offset and length.
    fn array<T>(self, offset: usize, count: usize) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(self.base.as_ptr().wrapping_add(offset).cast(), count)
    }

    /// The segments, and one bit for each pool that may need a refill.
    fn atomics(self) -> (&'static [Segment], &'static [AtomicU64]) {
        let (plan, words) = (self.plan(), self.capacity().div_ceil(64));
        // SAFETY: they lie there, and are atomics that began as zeroes.
        unsafe {
            (
                &*self.array(plan.segments, SEGMENTS),
                &*self.array(plan.flags, words),
            )
        }
    }

    fn with_directory<R>(self, body: impl FnOnce(&mut Directory, &mut Parking) -> R) -> R {
        let (plan, capacity) = (self.plan(), self.capacity());
        let usage = &mut *self.header().usage.lock();
        let entries = self.array(plan.entries, capacity);
        let parked = self.array(plan.parked, capacity * parking::PER_POOL);
        // SAFETY: both lie there, began as zeroes, and are guarded by the lock.
        let (entries, parked) = unsafe { (&mut *entries, &mut *parked) };
        body(&mut Directory { usage, entries }, &mut Parking(parked))
    }

    fn place_address(self, index: usize) -> *mut Place {
        assert!(index < self.capacity());
        self.array::<Place>(self.plan().places, 0)
            .cast::<Place>()
            .wrapping_add(index)
    }
}
