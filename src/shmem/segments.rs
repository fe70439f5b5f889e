//! Segments: the values that one statement draws from without a lock. Only its backend writes
//! one; others read it for `seg_backends`.

use super::Shared;
use crate::model::directory::Key;
use crate::model::range::Range;
use crate::pg::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};
use crate::pg::session;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// How many places a backend tries before it draws singly instead.
const PROBES: usize = 256;

/// All zeroes is a free place.
#[repr(C, align(64))]
pub struct Segment {
    /// Unsigned, so that a step past the top of bigint does not wrap.
    next: AtomicU64,
    end: AtomicI64,
    pid: AtomicI32,
    database: AtomicU32,
    table: AtomicU32,
    id: AtomicI32,
}

pub struct Sighting {
    pub pid: i32,
    pub key: Key,
    pub next: i64,
    pub end: i64,
}

impl Segment {
    pub fn fill(&self, key: Key, range: Range) {
        self.database.store(key.database, Relaxed);
        self.table.store(key.table, Relaxed);
        self.id.store(key.id, Relaxed);
        self.next.store(range.first.cast_unsigned(), Relaxed);
        self.end.store(range.end(), Release);
    }

    pub fn next(&self) -> i64 {
        self.next.load(Relaxed).try_into().unwrap_or(i64::MAX)
    }

    /// The values that are left.
    pub fn rest(&self, increment: i64) -> Range {
        let first = self.next();
        let span = (self.end.load(Relaxed) - first).max(0).cast_unsigned();
        Range {
            first,
            increment,
            count: span.div_ceil(increment.cast_unsigned()).cast_signed(),
        }
    }

    #[inline(always)]
    pub fn take(&self, increment: i64) -> Option<i64> {
        let value = self.next.load(Relaxed);
        (value < self.end.load(Relaxed).cast_unsigned()).then(|| {
            let next = value.wrapping_add(increment.cast_unsigned());
            self.next.store(next, Relaxed);
            value.cast_signed()
        })
    }

    pub fn release(&self) {
        self.end.store(0, Relaxed);
        self.pid.store(0, Release);
    }
}

impl Shared {
    /// A free place for a segment of the row `id`, until it is released.
    pub fn claim_segment(self, id: i32) -> Option<&'static Segment> {
        let (segments, pid) = (self.atomics().0, session::pid());
        let start = (pid as usize).wrapping_mul(61).wrapping_add(id as usize);
        let mut places =
            (0..PROBES).map(|probe| &segments[start.wrapping_add(probe) % segments.len()]);
        places.find(|place| place.pid.compare_exchange(0, pid, Acquire, Relaxed).is_ok())
    }

    /// The segments in use. Each may have moved on while it was read.
    pub fn sight_segments(self) -> impl Iterator<Item = Sighting> {
        let sight = |segment: &Segment| Sighting {
            end: segment.end.load(Acquire),
            pid: segment.pid.load(Relaxed),
            key: Key {
                database: segment.database.load(Relaxed),
                table: segment.table.load(Relaxed),
                id: segment.id.load(Relaxed),
            },
            next: segment.next(),
        };
        self.atomics()
            .0
            .iter()
            .map(sight)
            .filter(|seen| seen.pid != 0 && seen.end != 0 && seen.next <= seen.end)
    }
}
