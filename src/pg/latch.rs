//! Sleeping and waking. Every sleep can be cancelled, and ends if the postmaster dies.

use super::local::Local;
use super::{session, sys, version};
use pgrx::pg_sys;
use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;

const WOKEN: u32 = pg_sys::WL_LATCH_SET | pg_sys::WL_EXIT_ON_PM_DEATH;

/// What `pg_stat_activity` shows during a sleep.
#[derive(Clone, Copy)]
pub enum WaitEvent {
    Refill,
    Clock,
    Queue,
    WorkerIdle,
    Server,
    Standby,
}

impl WaitEvent {
    pub(super) fn number(self) -> u32 {
        static NUMBERS: Local<[Cell<u32>; 6]> = Local::new([const { Cell::new(0) }; 6]);
        let number = &NUMBERS[self as usize];
        if number.get() == 0 {
            number.set(version::wait_event(match self {
                Self::Refill => c"SegseqRefill",
                Self::Queue => c"SegseqQueue",
                Self::Clock => c"SegseqClock",
                Self::Server => c"SegseqTicketServer",
                Self::WorkerIdle => c"SegseqWorkerIdle",
                Self::Standby => return pg_sys::WaitEventIPC::WAIT_EVENT_SYNC_REP,
            }));
        }
        number.get()
    }
}

pub fn check_for_interrupts() {
    if sys::InterruptPending.load(Relaxed) != 0 {
        sys::ProcessInterrupts();
    }
}

/// Sleeps for at most `limit_ms`.
pub fn sleep(limit_ms: i64, event: WaitEvent) {
    let (latch, events) = (sys::MyLatch.get(), (WOKEN | pg_sys::WL_TIMEOUT) as c_int);
    sys::WaitLatch(latch, events, limit_ms.max(0), event.number());
    sys::ResetLatch(latch);
    check_for_interrupts();
}

/// A socket that is waited on, to be read and perhaps written.
#[derive(Clone, Copy)]
pub struct Socket {
    pub descriptor: c_int,
    pub wants_write: bool,
}

/// Sleeps for at most `limit_ms`, or until one of the sockets is ready.
pub fn sleep_on(sockets: &[Socket], limit_ms: i64, event: WaitEvent) {
    if sockets.is_empty() {
        return sleep(limit_ms, event);
    }
    // Several connections may wait for one lookup, and a descriptor may be in the set only once.
    let mut sockets = sockets.to_vec();
    sockets.sort_by_key(|socket| socket.descriptor);
    sockets.dedup_by_key(|socket| socket.descriptor);
    let (event, mut occurred) = (event.number(), pg_sys::WaitEvent::default());
    // SAFETY: the set has room for all that is added, and is freed before interrupts are handled.
    unsafe {
        let set = version::wait_event_set(sockets.len() as c_int + 2);
        pg_sys::AddWaitEventToSet(set, pg_sys::WL_LATCH_SET, -1, pg_sys::MyLatch, null_mut());
        if !session::is_single_user() {
            pg_sys::AddWaitEventToSet(set, pg_sys::WL_EXIT_ON_PM_DEATH, -1, null_mut(), null_mut());
        }
        for socket in sockets {
            let events = pg_sys::WL_SOCKET_READABLE
                | if socket.wants_write {
                    pg_sys::WL_SOCKET_WRITEABLE
                } else {
                    0
                };
            pg_sys::AddWaitEventToSet(set, events, socket.descriptor, null_mut(), null_mut());
        }
        pg_sys::WaitEventSetWait(set, limit_ms.max(0), &mut occurred, 1, event);
        pg_sys::FreeWaitEventSet(set);
        pg_sys::ResetLatch(pg_sys::MyLatch);
    }
    check_for_interrupts();
}

/// The address by which other processes wake this one.
pub fn address() -> usize {
    sys::MyLatch.get().as_ptr().expose_provenance()
}

/// Wakes the process that gave out this [`address`], or whoever has its place by now.
pub fn wake(address: usize) {
    // SAFETY: latches lie in the main shared memory, at one address for all and for good.
    unsafe { pg_sys::SetLatch(std::ptr::with_exposed_provenance_mut(address)) }
}
