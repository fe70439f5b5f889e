//! Transactions, snapshots, and short-lived memory.

use super::local::Local;
use super::report::{self, Report};
use super::{guc, latch, sys};
use pgrx::pg_sys;
use std::cell::Cell;
use std::ffi::c_int;

/// The number of the innermost subtransaction. One that begins later has a greater number.
pub use sys::GetCurrentSubTransactionId as subtransaction_number;

/// Runs `body` in a transaction of its own and commits. An error aborts it.
pub fn transaction<R>(body: impl FnOnce() -> R) -> Result<R, Report> {
    // SAFETY: only a worker calls this, between transactions.
    unsafe {
        report::catch(|| {
            pg_sys::SetCurrentStatementStartTimestamp();
            pg_sys::StartTransactionCommand();
            let result = with_snapshot(body);
            sys::CommitTransactionCommand();
            result
        })
        .inspect_err(|_| pg_sys::AbortCurrentTransaction())
    }
}

/// SQL and out-of-line values need a snapshot, and none is active while a transaction commits.
pub fn with_snapshot<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: pops only the snapshot that it pushed.
    unsafe {
        if sys::ActiveSnapshotSet() {
            return body();
        }
        pg_sys::PushActiveSnapshot(pg_sys::GetTransactionSnapshot());
        let result = body();
        pg_sys::PopActiveSnapshot();
        result
    }
}

/// Runs work just before the commit. PostgreSQL has stopped `statement_timeout` by then, so this
/// starts it again. After an error, PostgreSQL stops it.
pub fn at_commit<R>(body: impl FnOnce() -> R) -> R {
    use sys::TimeoutId::Statement;
    let limit_ms = sys::StatementTimeout.get();
    if limit_ms <= 0 || sys::get_timeout_active(Statement) {
        return with_snapshot(body);
    }
    sys::enable_timeout_after(Statement, limit_ms);
    let result = with_snapshot(body);
    sys::disable_timeout(Statement, true);
    // A cancel that stayed pending would cut short the commit's wait for a standby.
    latch::check_for_interrupts();
    result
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
    sys::XactIsoLevel.get() >= pg_sys::XACT_REPEATABLE_READ as c_int
}

pub enum Fate {
    Committed,
    /// Part of the running transaction, and not rolled back so far.
    Ours,
    Other,
}

/// `xid` must be recent.
pub fn fate(xid: pg_sys::TransactionId) -> Fate {
    if sys::TransactionIdIsCurrentTransactionId(xid) {
        Fate::Ours
    } else if sys::TransactionIdDidCommit(xid) {
        Fate::Committed
    } else {
        Fate::Other
    }
}

/// The running transaction, if it has written anything.
pub fn top_transaction() -> Option<pg_sys::TransactionId> {
    Some(sys::GetTopTransactionIdIfAny()).filter(|&xid| xid != pg_sys::TransactionId::INVALID)
}

/// The innermost subtransaction, or else the transaction, if it has written anything.
pub fn subtransaction() -> Option<pg_sys::TransactionId> {
    Some(sys::GetCurrentTransactionIdIfAny()).filter(|&xid| xid != pg_sys::TransactionId::INVALID)
}

/// Lets `body` write although the transaction has been set to read only.
pub fn despite_read_only<R>(body: impl FnOnce() -> R) -> R {
    sys::XactReadOnly.during(false, body)
}

/// The transaction that [`await_standbys_later`] was last called in.
static AWAITED_LATER: Local<Cell<Option<pg_sys::TransactionId>>> = Local::new(Cell::new(None));

/// Says that a worker will wait for the standbys to have what this transaction has written, before
/// it publishes anything. PostgreSQL's own wait takes no barrier, and so stops `DROP DATABASE`.
pub fn await_standbys_later() {
    AWAITED_LATER.set(top_transaction());
}

/// Makes the commit wait for the disk, and perhaps for synchronous standbys.
pub fn commit_durably(on_standbys: bool) {
    let is_awaited_later = AWAITED_LATER
        .get()
        .is_some_and(|xid| top_transaction() == Some(xid));
    let on = pg_sys::SyncCommitLevel::SYNCHRONOUS_COMMIT_REMOTE_FLUSH as c_int;
    sys::ForceSyncCommit();
    if on_standbys && !is_awaited_later && sys::synchronous_commit.get() < on {
        guc::set_local(c"synchronous_commit", c"on");
    }
}

/// Runs `body` without ordinary triggers and rules. Going by the setting would also discard
/// every cached plan of the session.
pub fn as_replica<R>(body: impl FnOnce() -> R) -> R {
    sys::SessionReplicationRole.during(pg_sys::SESSION_REPLICATION_ROLE_REPLICA as c_int, body)
}
