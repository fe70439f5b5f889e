//! The arithmetic of handing out values. Pure Rust: it is tested without a server.

pub mod counted;
pub mod directory;
pub mod failover;
pub mod grant;
pub mod layout;
pub mod merge;
pub mod pool;
pub mod range;
pub mod roster;
pub mod row;
pub mod rules;
pub mod step;
pub mod text;
pub mod ticket;
pub mod timed;
pub mod timeline;

/// The two clocks, in milliseconds. Reading one costs time, so the model asks only when it must.
pub trait Clock {
    /// Time since 1970. It may jump either way.
    fn wall_ms(&self) -> i64;
    /// Time since some instant that all processes share. It does not jump.
    fn steady_ms(&self) -> i64;
}
