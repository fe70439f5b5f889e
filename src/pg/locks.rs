//! PostgreSQL's lock manager, where deadlock detection and `lock_timeout` see a wait.

use super::report::{self, Report};
use super::{session, sys, version};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid, TransactionId};
use std::ffi::c_int;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const WRITE: c_int = pg_sys::RowExclusiveLock as c_int;

pub(super) fn tag(kind: pg_sys::LockTagType::Type, fields: [u32; 3]) -> pg_sys::LOCKTAG {
    pg_sys::LOCKTAG {
        locktag_field1: fields[0],
        locktag_field2: fields[1],
        locktag_field3: fields[2],
        locktag_field4: 0,
        locktag_type: kind as u8,
        locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
    }
}

/// Takes the lock that an `UPDATE` needs, until the transaction ends, unless that means waiting.
pub fn try_lock_for_writing(table: Oid) -> bool {
    sys::ConditionalLockRelationOid(table, WRITE)
}

/// Waits until a table could be written, and keeps no lock.
pub fn wait_for_table(table: Oid) {
    sys::LockRelationOid(table, WRITE);
    sys::UnlockRelationOid(table, WRITE);
}

/// Whether this backend holds a lock that keeps others from writing a table.
pub fn bars_writers(table: Oid) -> bool {
    holds_at_least(table, pg_sys::ShareLock)
}

/// Whether this backend holds any lock on a table.
pub fn holds_any(table: Oid) -> bool {
    holds_at_least(table, pg_sys::AccessShareLock)
}

fn holds_at_least(table: Oid, weakest: u32) -> bool {
    let tag = tag(
        pg_sys::LockTagType::LOCKTAG_RELATION,
        [session::database().to_u32(), table.to_u32(), 0],
    );
    (weakest..=pg_sys::AccessExclusiveLock).any(|mode| version::holds_lock(&tag, mode as c_int))
}

/// Locks a name in a table until the transaction ends, whether or not a row has it. Unlike a row
/// lock, this needs no right on the table and no snapshot that sees the row.
pub fn lock_name(table: Oid, name: &Text, exclusively: bool) {
    // Names share 1,024 locks, so that one transaction cannot fill the lock table.
    let number = BuildHasherDefault::<DefaultHasher>::new().hash_one(name) % 1024;
    let fields = [session::database().to_u32(), table.to_u32(), number as u32];
    // With 0 in its fourth field, it differs from every advisory lock that SQL can take.
    let tag = tag(pg_sys::LockTagType::LOCKTAG_ADVISORY, fields);
    let mode = if exclusively {
        pg_sys::ExclusiveLock
    } else {
        pg_sys::ShareLock
    };
    // The SQL of 0.1.0 waits for this lock instead.
    sys::LockRelationOid(table, pg_sys::AccessShareLock as c_int);
    sys::LockAcquire(&tag, mode as c_int, false, false);
}

/// A transaction that was running when it was seen.
#[derive(Clone, Copy)]
pub struct Running(TransactionId);

impl Running {
    pub fn new(xid: TransactionId) -> Option<Self> {
        sys::TransactionIdIsInProgress(xid).then_some(Self(xid))
    }

    pub fn is_own(self) -> bool {
        sys::TransactionIdIsCurrentTransactionId(self.0)
    }

    /// The ID of the whole transaction, if this is a subtransaction.
    pub fn top(self) -> TransactionId {
        sys::SubTransGetTopmostTransaction(self.0)
    }

    /// `None` for a prepared transaction.
    pub fn pid(self) -> Option<i32> {
        let pid = sys::BackendXidGetPid(self.top());
        (pid != 0).then_some(pid)
    }

    pub fn wait(self) {
        sys::XactLockTableWait(self.0, None, None, pg_sys::XLTW_Oper::XLTW_None)
    }
}

/// Runs `body`, and throws `timed_out` if it waits longer than `limit_ms` for a lock.
/// A shorter `lock_timeout` still holds, with its own error.
pub fn within<R>(limit_ms: i64, timed_out: impl FnOnce() -> Report, body: impl FnOnce() -> R) -> R {
    let limit = limit_ms.clamp(1, c_int::MAX.into()) as c_int;
    if (1..limit).contains(&sys::LockTimeout.get()) {
        return body();
    }
    sys::LockTimeout.during(limit, || report::reword(b"55P03", timed_out, body))
}
