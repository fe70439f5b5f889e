//! A mutex and a condition variable for shared memory.

use super::latch::WaitEvent;
use super::sys;
use pgrx::pg_sys;
use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::ops::{Deref, DerefMut};

// Every draw from a pool pays for these, so they do without a guard. The first two fail only if a
// backend holds hundreds of locks, or releases one that it does not hold.
unsafe extern "C-unwind" {
    safe fn LWLockAcquire(
        lock: &UnsafeCell<pg_sys::LWLock>,
        mode: pg_sys::LWLockMode::Type,
    ) -> bool;
    safe fn LWLockRelease(lock: &UnsafeCell<pg_sys::LWLock>);
    safe fn ConditionVariableBroadcast(condition: &Condition);
}

/// Names the locks in `pg_stat_activity`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tranche(c_int);

impl Tranche {
    pub fn allocate() -> Self {
        Self(sys::LWLockNewTrancheId())
    }

    /// Each process must do this once.
    pub fn register(self) {
        sys::LWLockRegisterTranche(self.0, c"segseq")
    }
}

/// A value behind an LWLock. Interrupts are held off while it is locked, so a backend that is
/// terminated leaves no step half done. Do nothing under it that can fail or wait.
#[repr(C)]
pub struct LwLock<T> {
    lock: UnsafeCell<pg_sys::LWLock>,
    value: UnsafeCell<T>,
}

pub struct Guard<'a, T>(&'a LwLock<T>);

impl<T> LwLock<T> {
    pub fn new(tranche: Tranche, value: T) -> Self {
        let (lock, value) = (UnsafeCell::default(), value.into());
        let mut new = Self { lock, value };
        new.initialise(tranche);
        new
    }

    /// For one that lies in zeroed memory. A lock that nobody has used may still be moved.
    pub fn initialise(&mut self, tranche: Tranche) {
        sys::LWLockInitialize(self.lock.get_mut(), tranche.0);
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        LWLockAcquire(&self.lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
        Guard(self)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the lock is held exclusively.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // An error has reset the count of held-off interrupts, and the abort releases the lock.
        if !std::thread::panicking() {
            LWLockRelease(&self.0.lock);
        }
    }
}

#[repr(C)]
pub struct Condition(UnsafeCell<pg_sys::ConditionVariable>);

impl Condition {
    pub fn new() -> Self {
        let mut condition = pg_sys::ConditionVariable::default();
        sys::ConditionVariableInit(&mut condition);
        Self(condition.into())
    }

    pub fn wake_all(&self) {
        ConditionVariableBroadcast(self)
    }

    /// Sleeps until woken, or for `limit_ms`, unless `is_ready`. It can be cancelled.
    pub fn wait(&self, limit_ms: i64, event: WaitEvent, is_ready: impl FnOnce() -> bool) {
        // Join the waiters first, or a wake-up between the test and the sleep is lost. After an
        // error, the abort ends the sleep.
        sys::ConditionVariablePrepareToSleep((&self.0).into());
        if !is_ready() {
            sys::ConditionVariableTimedSleep((&self.0).into(), limit_ms.max(1), event.number());
        }
        sys::ConditionVariableCancelSleep();
    }
}
