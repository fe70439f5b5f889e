//! State that belongs to one process.

use std::cell::Cell;
use std::ops::Deref;

/// A static for a backend's only thread. Unlike `thread_local!`, it costs no call to reach.
#[repr(transparent)]
pub struct Local<T>(T);

// SAFETY: PostgreSQL calls the extension from one thread, and no other thread runs this code.
unsafe impl<T> Sync for Local<T> {}

impl<T> Local<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T: Copy> Local<Cell<T>> {
    /// Runs `body` with another value, and puts the old one back, also after an error.
    pub fn during<R>(&self, value: T, body: impl FnOnce() -> R) -> R {
        struct Restore<'a, T: Copy>(&'a Cell<T>, T);
        impl<T: Copy> Drop for Restore<'_, T> {
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let _restore = Restore(self, self.replace(value));
        body()
    }
}

impl<T> Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
