//! The server's shared memory: pools, segments, and the workers' roster.
//!
//! Locks are taken in one order: the directory, then a pool. Every other lock is held alone.

pub mod health;
pub mod mailbox;
mod notes;
pub mod pools;
pub mod segments;

use crate::error::{Error, Result};
use crate::model::directory::{Directory, Entry, Usage};
use crate::model::roster::Roster;
use crate::pg::atomic::{AtomicBool, AtomicU64};
use crate::pg::dsm;
use crate::pg::local::Local;
use crate::pg::lwlock::{Locked, Tranche};
use crate::settings::MAX_POOLS;
use health::HealthTable;
use mailbox::Mailbox;
use notes::Notes;
use pools::Slot;
use segments::Segment;
use std::alloc::Layout;
use std::cell::Cell;
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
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
    pub roster: Locked<Roster>,
    pub notes: Locked<Notes>,
    pub health: Locked<HealthTable>,
    pub mailbox: Locked<Mailbox>,
    /// Its lock also guards the directory's entries.
    usage: Locked<Usage>,
}

/// Where the arrays lie. Only pool slots are not valid when zeroed: each is written at its first use.
#[derive(Clone, Copy)]
struct Plan {
    segments: usize,
    wanted: usize,
    entries: usize,
    slots: usize,
    size: usize,
}

impl Plan {
    fn new(capacity: usize) -> Self {
        let mut size = size_of::<Header>();
        let mut place = |item: Layout, count: usize| {
            let offset = size.next_multiple_of(item.align());
            size = offset + item.size() * count;
            offset
        };
        Self {
            segments: place(Layout::new::<Segment>(), SEGMENTS),
            wanted: place(Layout::new::<AtomicU64>(), capacity.div_ceil(64)),
            entries: place(Layout::new::<Entry>(), capacity),
            slots: place(Layout::new::<Slot>(), capacity),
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

/// Names the version in the library file. Two builds share memory only if this, the source of
/// all that lies in it, and the compiler's layout of it are the same.
#[used]
static VERSION: [u8; 32] = padded(concat!("segseq shared memory ", env!("CARGO_PKG_VERSION")));

const fn padded<const N: usize>(text: &str) -> [u8; N] {
    let mut bytes = [0; N];
    bytes
        .split_at_mut(text.len())
        .0
        .copy_from_slice(text.as_bytes());
    bytes
}

fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    std::hint::black_box(&VERSION).hash(&mut hasher);
    (
        env!("SEGSEQ_LAYOUT"),
        size_of::<Header>(),
        size_of::<Slot>(),
    )
        .hash(&mut hasher);
    hasher.finish()
}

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
            base: dsm::attach(fingerprint(), plan.size, initialise, detaching)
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

    fn plan(self) -> Plan {
        Plan::new(self.header().capacity)
    }

    /// # Safety
    /// The plan must have `count` of `T` at `offset`.
    unsafe fn array<T>(self, offset: usize, count: usize) -> NonNull<[T]> {
        // SAFETY: the caller vouches for the offset.
        NonNull::slice_from_raw_parts(unsafe { self.base.add(offset) }.cast(), count)
    }

    fn segments(self) -> &'static [Segment] {
        // SAFETY: they lie there, and are atomics that began as zeroes.
        unsafe { self.array(self.plan().segments, SEGMENTS).as_ref() }
    }

    /// One bit for each slot whose pool may need a refill.
    fn wanted(self) -> &'static [AtomicU64] {
        // SAFETY: they lie there, and are atomics that began as zeroes.
        unsafe {
            self.array(self.plan().wanted, self.header().capacity.div_ceil(64))
                .as_ref()
        }
    }

    fn with_directory<R>(self, body: impl FnOnce(&mut Directory) -> R) -> R {
        let mut usage = self.header().usage.lock();
        // SAFETY: the entries lie there, began as zeroes, and are guarded by the lock.
        let entries = unsafe {
            self.array(self.plan().entries, self.header().capacity)
                .as_mut()
        };
        body(&mut Directory {
            usage: &mut usage,
            entries,
        })
    }

    fn slot_address(self, index: usize) -> NonNull<Slot> {
        assert!(index < self.header().capacity);
        // SAFETY: the slots lie there, and the index is within them.
        unsafe { self.base.add(self.plan().slots).cast::<Slot>().add(index) }
    }
}
