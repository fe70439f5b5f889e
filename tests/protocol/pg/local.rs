//! A static of which each of loom's threads has a copy, as each process has.

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Deref;

pub struct Local<T>(T);

// SAFETY: the value is only ever copied.
unsafe impl<T> Sync for Local<T> {}

loom::thread_local! {
    static COPIES: RefCell<BTreeMap<usize, Box<dyn Any>>> = RefCell::default();
}

impl<T> Local<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T: 'static> Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let original = &raw const self.0;
        // SAFETY: the original is a constant, so it owns nothing that a copy would share.
        let copy = || -> Box<dyn Any> { Box::new(unsafe { original.read() }) };
        let own: *const T = COPIES.with(|copies| {
            let mut copies = copies.borrow_mut();
            let own = copies.entry(original.addr()).or_insert_with(copy);
            std::ptr::from_ref(own.downcast_ref().unwrap())
        });
        // SAFETY: the box stays until its thread ends.
        unsafe { &*own }
    }
}
