//! Atomics for which all zeroes is a value, as it is for the real ones.

use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use super::machine::{Ticket, machine};

// The protocol makes no use of this one.
pub use std::sync::atomic::AtomicBool;

pub type AtomicI32 = Atomic<i32>;
pub type AtomicI64 = Atomic<i64>;
pub type AtomicU32 = Atomic<u32>;
pub type AtomicU64 = Atomic<u64>;

pub struct Atomic<T>(Ticket, PhantomData<T>);

impl<T> Atomic<T> {
    fn with<R>(&self, body: impl FnOnce(&loom::sync::atomic::AtomicU64) -> R) -> R {
        body(&machine().atomics[self.0.number()])
    }
}

macro_rules! atomics {
    ($($int:ty),*) => {$(
        impl Atomic<$int> {
            pub fn new(value: $int) -> Self {
                assert_eq!(value, 0, "the stock holds only zeroes");
                Self(Ticket::default(), PhantomData)
            }

            pub fn load(&self, order: Ordering) -> $int {
                self.with(|atomic| atomic.load(order)) as $int
            }

            pub fn store(&self, value: $int, order: Ordering) {
                self.with(|atomic| atomic.store(value as u64, order));
            }

            pub fn fetch_or(&self, bits: $int, order: Ordering) -> $int {
                self.with(|atomic| atomic.fetch_or(bits as u64, order)) as $int
            }

            pub fn fetch_and(&self, bits: $int, order: Ordering) -> $int {
                self.with(|atomic| atomic.fetch_and(bits as u64, order)) as $int
            }

            pub fn compare_exchange(
                &self,
                old: $int,
                new: $int,
                success: Ordering,
                failure: Ordering,
            ) -> Result<u64, u64> {
                self.with(|atomic| atomic.compare_exchange(old as u64, new as u64, success, failure))
            }
        }
    )*};
}

atomics!(i32, i64, u32, u64);
