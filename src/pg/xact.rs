//! Transactions, snapshots, and short-lived memory.

use super::guc;
use super::report::{self, Report};
use pgrx::pg_sys;
use std::ffi::c_int;

/// Runs `body` in a transaction of its own and commits. An error aborts it.
pub fn transaction<R>(body: impl FnOnce() -> R) -> Result<R, Report> {
    // SAFETY: only a worker calls this, between transactions.
    report::catch(|| unsafe {
        pg_sys::SetCurrentStatementStartTimestamp();
        pg_sys::StartTransactionCommand();
        let result = with_snapshot(body);
        pg_sys::CommitTransactionCommand();
        result
    })
    // SAFETY: this is how a backend recovers from an error.
    .inspect_err(|_| unsafe { pg_sys::AbortCurrentTransaction() })
}

/// SQL and out-of-line values need a snapshot, and none is active while a transaction commits.
pub fn with_snapshot<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: pops only the snapshot that it pushed.
    unsafe {
        if pg_sys::ActiveSnapshotSet() {
            return body();
        }
        pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
        let result = body();
        pg_sys::PopActiveSnapshot();
        result
    }
}

/// Frees what PostgreSQL allocates during `body`, whose result must not point into it.
pub(super) fn in_scratch_memory<R>(body: impl FnOnce() -> R) -> R {
    let block = 8 * 1024;
    // SAFETY: the new context is left before it is deleted. After an error its parent frees it.
    unsafe {
        let outer = pg_sys::CurrentMemoryContext;
        let scratch = pg_sys::AllocSetContextCreateInternal(
            outer,
            c"segseq".as_ptr(),
            0,
            block,
            1024 * block,
        );
        pg_sys::CurrentMemoryContext = scratch;
        let result = body();
        pg_sys::CurrentMemoryContext = outer;
        pg_sys::MemoryContextDelete(scratch);
        result
    }
}

/// Whether the transaction is above READ COMMITTED.
pub fn keeps_snapshot() -> bool {
    // SAFETY: a backend has one thread.
    unsafe { pg_sys::XactIsoLevel >= pg_sys::XACT_REPEATABLE_READ as i32 }
}

pub enum Fate {
    Committed,
    /// Part of the running transaction, and not rolled back so far.
    Ours,
    Other,
}

/// `xid` must be recent.
pub fn fate(xid: pg_sys::TransactionId) -> Fate {
    // SAFETY: both only look the transaction up.
    unsafe {
        if pg_sys::TransactionIdIsCurrentTransactionId(xid) {
            Fate::Ours
        } else if pg_sys::TransactionIdDidCommit(xid) {
            Fate::Committed
        } else {
            Fate::Other
        }
    }
}

/// The running transaction, if it has written anything.
pub fn top_transaction() -> Option<pg_sys::TransactionId> {
    // SAFETY: it only reads the backend's state.
    Some(unsafe { pg_sys::GetTopTransactionIdIfAny() })
        .filter(|&xid| xid != pg_sys::TransactionId::INVALID)
}

/// The innermost subtransaction, or else the transaction, if it has written anything.
pub fn subtransaction() -> Option<pg_sys::TransactionId> {
    // SAFETY: it only reads the backend's state.
    Some(unsafe { pg_sys::GetCurrentTransactionIdIfAny() })
        .filter(|&xid| xid != pg_sys::TransactionId::INVALID)
}

/// The number of the innermost subtransaction. One that begins later has a greater number.
pub fn subtransaction_number() -> u32 {
    // SAFETY: it only reads the backend's state.
    unsafe { pg_sys::GetCurrentSubTransactionId() }
}

/// Lets `body` write although the transaction has been set to read only.
pub fn despite_read_only<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: a plain variable of this process.
            unsafe { pg_sys::XactReadOnly = self.0 };
        }
    }
    // SAFETY: a plain variable of this process.
    let _restore = Restore(unsafe { (&raw mut pg_sys::XactReadOnly).replace(false) });
    body()
}

/// Makes the commit wait for the disk, and perhaps for synchronous standbys.
pub fn commit_durably(on_standbys: bool) {
    let on = pg_sys::SyncCommitLevel::SYNCHRONOUS_COMMIT_REMOTE_FLUSH as c_int;
    // SAFETY: sets a flag, and reads a setting.
    let level = unsafe {
        pg_sys::ForceSyncCommit();
        pg_sys::synchronous_commit
    };
    if on_standbys && level < on {
        guc::set_local(c"synchronous_commit", c"on");
    }
}

/// Runs `body` without ordinary triggers and rules. Going by the setting would also discard
/// every cached plan of the session.
pub fn as_replica<R>(body: impl FnOnce() -> R) -> R {
    struct Restore(c_int);
    impl Drop for Restore {
        fn drop(&mut self) {
            // SAFETY: a plain variable of this process.
            unsafe { pg_sys::SessionReplicationRole = self.0 };
        }
    }
    let replica = pg_sys::SESSION_REPLICATION_ROLE_REPLICA as c_int;
    // SAFETY: a plain variable of this process.
    let _restore = Restore(unsafe { (&raw mut pg_sys::SessionReplicationRole).replace(replica) });
    body()
}
