//! State that belongs to one process.

use std::ops::Deref;

/// A static for a backend's only thread. Unlike `thread_local!`, it costs no call to reach.
pub struct Local<T>(T);

// SAFETY: PostgreSQL calls the extension from one thread, and the extension starts no other.
unsafe impl<T> Sync for Local<T> {}

impl<T> Local<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Local<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
