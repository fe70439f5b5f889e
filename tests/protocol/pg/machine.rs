//! The loom objects of one execution.
//!
//! Shared memory begins as plain bytes, and a loom object must be made before the threads that use
//! it. So a lock or an atomic there is only a [`Ticket`], for one of a stock made beforehand.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use loom::sync::atomic::AtomicU64;
use loom::sync::{Condvar, Mutex};

const STOCK: usize = 24;

/// Zero until its first use.
#[derive(Default)]
pub struct Ticket(AtomicUsize);

impl Ticket {
    pub fn number(&self) -> usize {
        if self.0.load(Relaxed) == 0 {
            let issued = &machine().issued;
            issued.set(issued.get() + 1);
            self.0.store(issued.get(), Relaxed);
        }
        self.0.load(Relaxed) - 1
    }
}

#[derive(Default)]
pub struct Signals {
    /// How often each condition variable has been signalled.
    pub wake_ups: [u32; STOCK],
    timeouts: u32,
}

#[derive(Default)]
pub struct Machine {
    pub atomics: [AtomicU64; STOCK],
    pub locks: [Mutex<()>; STOCK],
    pub signals: Mutex<Signals>,
    pub signalled: Condvar,
    pub now_ms: Cell<i64>,
    issued: Cell<usize>,
}

thread_local! {
    // All of loom's threads run on the test's one.
    static MACHINE: RefCell<Option<Rc<Machine>>> = const { RefCell::new(None) };
}

loom::thread_local! {
    static TIMEOUTS_SEEN: Cell<u32> = Cell::new(0);
}

pub fn machine() -> Rc<Machine> {
    MACHINE.with_borrow(|machine| machine.clone().expect("an execution is running"))
}

impl Machine {
    pub fn boot() {
        MACHINE.set(Some(Rc::default()));
    }

    /// Ends each process's present or next sleep. Nothing else times out, so where a scenario does
    /// not call this, a lost wake-up is a deadlock.
    pub fn pass_a_second(&self) {
        let mut signals = self.signals.lock().unwrap();
        self.now_ms.set(self.now_ms.get() + 1000);
        signals.timeouts += 1;
        self.signalled.notify_all();
    }

    pub fn sleep(&self, is_woken: impl Fn(&Signals) -> bool) {
        let mut signals = self.signals.lock().unwrap();
        while !is_woken(&signals)
            && TIMEOUTS_SEEN.with(|seen| seen.replace(signals.timeouts)) == signals.timeouts
        {
            signals = self.signalled.wait(signals).unwrap();
        }
    }
}
