//! Throwaway PostgreSQL clusters with the extension installed, for tests and benchmarks.
//!
//! A failure of any kind is a panic that says what went wrong; the `try_` methods return it.

mod builder;
mod clock;
mod cluster;
mod conn;
mod database;
mod error;
mod foreign;
mod install;
mod mariadb;
mod plain;
mod port;
mod process;
mod reaper;
mod standby;
mod wait;

pub use builder::Builder;
pub use clock::FakeClock;
pub use cluster::{Cluster, Stop};
pub use conn::{Conn, ident, literal};
pub use database::Db;
pub use error::SqlError;
pub use install::{Install, repository};
pub use mariadb::MariaDb;
pub use port::Port;
pub use postgres;
pub use process::{CommandExt, Daemon, Signal, TempDir, find_program, is_alive, signal};
pub use standby::Replication;
pub use wait::{wait_for, wait_until};

use std::collections::HashSet;
use std::fmt::Debug;
use std::hash::Hash;
use std::io::Write;

/// Reports that the calling test cannot run here. `make test` repeats these lines at its end.
pub fn skip(reason: &str) {
    let thread = std::thread::current();
    let line = format!("SKIPPED {}: {reason}\n", thread.name().unwrap_or("a test"));
    // Unlike eprintln!, this is not captured by the test runner.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    if let Some(path) = std::env::var_os("SEGSEQ_SKIP_LOG") {
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(path);
        log.unwrap().write_all(line.as_bytes()).unwrap();
    }
}

/// Asserts that there are values, and that none comes twice.
#[track_caller]
pub fn assert_distinct<T: Eq + Hash + Debug>(values: impl IntoIterator<Item = T>) {
    let mut seen = HashSet::new();
    for value in values {
        if let Some(repeated) = seen.replace(value) {
            panic!("{repeated:?} came twice");
        }
    }
    assert!(!seen.is_empty(), "there are no values to compare");
}
