//! Getting values into pools.
//!
//! A value leaves the server only after a mark above it is durable. So a refill runs in a worker's
//! own transaction, and is published after that has committed. The exception is a row that the
//! caller's open transaction wrote, which only the caller can refill: see [`private`].

mod batch;
mod citus;
mod dispatch;
mod fences;
mod fetcher;
mod grant;
mod letter;
pub mod obtain;
pub mod prewarm;
pub mod private;
mod read_ahead;
pub mod requests;
pub mod sequence;
pub mod servers;
mod worker;
