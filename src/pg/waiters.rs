//! Locks that stand for something about a table, without being locks on the table.
//!
//! The lock manager also serves as the list of who waits for a queue: a waiter holds a lock while it
//! sleeps, and whoever has news looks up the holders. That needs no shared memory of our own, and
//! PostgreSQL takes a waiter off the list however it ends.

use super::latch::{self, WaitEvent};
use super::{locks, session, sys, version};
use pgrx::pg_sys::{self, Oid};
use std::ffi::c_int;

const SHARE: c_int = pg_sys::ShareLock as c_int;
const EXCLUSIVE: c_int = pg_sys::ExclusiveLock as c_int;

#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Consumers = 1,
    Readers,
    Retention,
}

#[derive(Clone, Copy, PartialEq)]
pub struct TopicLock(pub Oid, pub Topic);

impl TopicLock {
    /// PostgreSQL locks no row of `pg_class` as an object, and SQL cannot.
    fn tag(self) -> pg_sys::LOCKTAG {
        let fields = [session::database(), pg_sys::RelationRelationId, self.0].map(Oid::to_u32);
        pg_sys::LOCKTAG {
            locktag_field4: self.1 as u16,
            ..locks::tag(pg_sys::LockTagType::LOCKTAG_OBJECT, fields)
        }
    }

    /// Until the transaction ends.
    pub fn take(self) {
        sys::LockAcquire(&self.tag(), EXCLUSIVE, false, false);
    }

    /// Until the transaction ends, unless that means waiting.
    pub fn try_share(self) -> bool {
        sys::LockAcquire(&self.tag(), SHARE, false, true)
            != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
    }

    /// The latches of the other processes that hold it, in an order that all agree on.
    fn holders(self) -> Vec<usize> {
        let mut count = 0;
        // SAFETY: the array has `count` entries, and outside recovery it is ours to free.
        let mut latches: Vec<_> = unsafe {
            let holders = pg_sys::GetLockConflicts(&self.tag(), EXCLUSIVE, &mut count);
            let processes =
                (0..count as usize).filter_map(|n| version::process(*holders.add(n)).as_ref());
            let latches = processes
                .map(|it| (&raw const it.procLatch).expose_provenance())
                .collect();
            pg_sys::pfree(holders.cast());
            latches
        };
        latches.sort_unstable();
        latches
    }

    /// Wakes the first `count` that sleep.
    pub fn wake(self, count: usize) {
        self.holders().into_iter().take(count).for_each(latch::wake);
    }

    /// Sleeps until woken, or for as long as `limit_ms` says. That learns whether this is the first sleeper.
    pub fn sleep(self, limit_ms: impl FnOnce(bool) -> i64) {
        sys::LockAcquire(&self.tag(), SHARE, false, false);
        let is_first = self
            .holders()
            .first()
            .is_none_or(|&other| latch::address() < other);
        latch::sleep(limit_ms(is_first), WaitEvent::Queue);
        sys::LockRelease(&self.tag(), SHARE, false);
    }
}
