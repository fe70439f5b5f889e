//! The lock and the condition variable.

use std::cell::{RefCell, RefMut};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::latch::WaitEvent;
use super::machine::{Ticket, machine};

#[derive(Clone, Copy)]
pub struct Tranche;

impl Tranche {
    pub fn allocate() -> Self {
        Self
    }

    pub fn register(self) {}
}

pub struct LwLock<T>(Ticket, RefCell<T>);

pub struct Guard<'a, T>(RefMut<'a, T>, loom::sync::MutexGuard<'a, ()>);

impl<T> LwLock<T> {
    pub fn new(_: Tranche, value: T) -> Self {
        Self(Ticket::default(), value.into())
    }

    pub fn initialise(&mut self, _: Tranche) {}

    pub fn lock(&self) -> Guard<'_, T> {
        // SAFETY: the machine is kept until the next execution begins, which no guard lives to see.
        let machine = unsafe { &*Rc::as_ptr(&machine()) };
        let held = machine.locks[self.0.number()].lock().unwrap();
        Guard(self.1.borrow_mut(), held)
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

pub struct Condition(Ticket);

impl Condition {
    pub fn new() -> Self {
        Self(Ticket::default())
    }

    pub fn wake_all(&self) {
        let machine = machine();
        machine.signals.lock().unwrap().wake_ups[self.0.number()] += 1;
        machine.signalled.notify_all();
    }

    pub fn wait(&self, _: i64, _: WaitEvent, is_ready: impl FnOnce() -> bool) {
        let (machine, number) = (machine(), self.0.number());
        let joined_at = machine.signals.lock().unwrap().wake_ups[number];
        if !is_ready() {
            machine.sleep(|signals| signals.wake_ups[number] != joined_at);
        }
    }
}
