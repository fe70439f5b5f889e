//! A worker's stay in a database, which must keep nobody from dropping or copying it.

use super::table::Table;
use super::{locks, sys, version, xact};
use pgrx::pg_sys::{self, Oid};
use std::ffi::c_int;

/// Takes or keeps the lock that a connection holds while it starts. False if somebody else has the
/// database to themselves, or waits to.
///
/// `DROP DATABASE` and its like take their lock before they look for other processes. So they wait
/// until the worker has gone, and never need the right to terminate it.
pub fn hold(database: Oid) -> bool {
    let mode = pg_sys::RowExclusiveLock as c_int;
    let fields = [0, pg_sys::DatabaseRelationId.to_u32(), database.to_u32()];
    let tag = locks::tag(pg_sys::LockTagType::LOCKTAG_OBJECT, fields);
    // A session lock needs no transaction. Any abort releases it, so it is taken anew.
    if version::holds_lock(&tag, mode) {
        return !sys::LockHasWaiters(&tag, mode, true);
    }
    sys::LockAcquire(&tag, mode, true, true) != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
}

/// Connects, once in a worker's life. Without a database only shared catalogs can be read.
pub fn connect(database: Option<Oid>) {
    unsafe extern "C-unwind" {
        safe fn LockReleaseAll(method: u16, with_session_locks: bool);
        safe fn on_shmem_exit(hook: extern "C-unwind" fn(c_int, usize), with: usize);
    }
    extern "C-unwind" fn release(_: c_int, _: usize) {
        LockReleaseAll(pg_sys::DEFAULT_LOCKMETHOD as u16, true);
    }
    // Exit callbacks run last to first, so the lock of `hold` is released only after the process
    // has left the list of the database's users.
    on_shmem_exit(release, 0);
    let (database, flags) = (
        database.unwrap_or_default(),
        pg_sys::BGWORKER_BYPASS_ALLOWCONN,
    );
    sys::BackgroundWorkerInitializeConnectionByOid(database, Oid::INVALID, flags);
}

/// The databases that accept connections and are no templates.
pub fn in_use() -> Vec<Oid> {
    let databases = xact::transaction(|| {
        Table::catalog(pg_sys::DatabaseRelationId).all(|row| {
            let is_in_use =
                row.get(c"datallowconn").bool()? && !row.get(c"datistemplate").bool()?;
            row.get(c"oid").oid().filter(|_| is_in_use)
        })
    });
    databases.into_iter().flatten().flatten().collect()
}
