//! The atomics that lie in shared memory. `tests/protocol` puts a model checker's in their place.

pub use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, AtomicU32, AtomicU64};
