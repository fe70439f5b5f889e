//! Safe wrappers over PostgreSQL's C interface.
//!
//! A PostgreSQL error unwinds through these as a panic. The abort that follows releases locks,
//! relations and snapshots, so the guards here let go only on the normal path.

pub mod as_owner;
pub mod atomic;
pub mod call;
pub mod clock;
pub mod database;
pub mod deferred;
pub mod dsm;
pub mod entry;
pub mod foreign;
pub mod guc;
pub mod hooks;
pub mod identity;
pub mod latch;
pub mod libpq;
pub mod local;
pub mod locks;
pub mod lwlock;
pub mod names;
pub mod new_row;
pub mod notify;
pub mod param;
pub mod plan;
pub mod planner;
pub mod process;
mod relation;
pub mod report;
pub mod resolver;
pub mod roles;
pub mod scan;
pub mod session;
pub mod spi;
pub mod statement;
mod sys;
pub mod table;
mod text;
pub mod trigger;
pub mod tuple;
pub mod user_table;
pub mod value;
mod version;
pub mod waiters;
pub mod xact;

pub use pgrx::pg_sys::Oid;
