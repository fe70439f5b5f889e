//! The shared-memory protocol under loom, which tries the interleavings of a few processes, and
//! the stale reads that each memory ordering allows. docs/torture.md says what that covers.
//!
//! The modules with a `path` are the library's own source. `pg` and the rest stand in for what
//! they call, and a loom thread plays a process.

// Much of the library's source is for callers that are not here.
#![allow(dead_code)]

/// The library has a build script to set what it reads.
macro_rules! env {
    ($name:literal) => {
        ""
    };
}

#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/draw/segment.rs"]
mod segment;
#[path = "../../src/shmem/mod.rs"]
mod shmem;

mod backend;
mod error;
mod pg;
mod refill;
mod scenarios;
mod server;

mod catalog {
    pub mod blocker {
        pub fn wait(_: (), _: &crate::model::row::Row, _: i64) -> crate::error::Result<()> {
            unreachable!("no scenario locks a row")
        }
    }
}

mod settings {
    use std::cell::Cell;

    thread_local! {
        pub static MAX_POOLS: Cell<i32> = const { Cell::new(1) };
        pub static REFILL_TIMEOUT: Cell<i32> = const { Cell::new(i32::MAX) };
    }
}
