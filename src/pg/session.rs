//! Facts about this backend and its statement.

use pgrx::pg_sys::{self, Oid};
use std::ffi::c_int;

// Declared here because pgrx guards each of its calls with a `sigsetjmp`. These cannot fail.
unsafe extern "C" {
    safe fn GetUserId() -> Oid;
    safe fn GetCurrentStatementStartTimestamp() -> i64;
    safe fn GetCurrentTimestamp() -> i64;
    safe fn IsInParallelMode() -> bool;
    safe fn IsLogicalWorker() -> bool;
    safe fn IsTransactionState() -> bool;
}

/// The running portal and how far it has been fetched. It changes with each top-level statement,
/// as long as the portal exists.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub struct Position {
    pub portal: usize,
    fetched: u64,
}

#[inline]
pub fn position() -> Position {
    // SAFETY: the active portal is null or valid.
    unsafe {
        let portal = pg_sys::ActivePortal;
        Position {
            portal: portal.addr(),
            fetched: portal.as_ref().map_or(0, |portal| portal.portalPos),
        }
    }
}

impl Position {
    /// Like comparing with [`position`], but never true without a portal.
    #[inline(always)]
    pub fn is_current(self) -> bool {
        // SAFETY: the active portal is null or valid.
        unsafe { pg_sys::ActivePortal.as_ref() }.is_some_and(|portal| {
            std::ptr::from_ref(portal).addr() == self.portal && portal.portalPos == self.fetched
        })
    }
}

pub fn is_copying() -> bool {
    // SAFETY: the active portal is null or valid.
    unsafe { pg_sys::ActivePortal.as_ref() }
        .is_some_and(|portal| portal.commandTag == pg_sys::CommandTag::CMDTAG_COPY)
}

#[inline]
pub fn user() -> Oid {
    GetUserId()
}

pub fn statement_start() -> i64 {
    GetCurrentStatementStartTimestamp()
}

/// The clock, as a timestamp.
pub fn now() -> i64 {
    GetCurrentTimestamp()
}

pub fn is_parallel() -> bool {
    IsInParallelMode()
}

/// False while a transaction or savepoint is being aborted.
pub fn is_in_transaction() -> bool {
    IsTransactionState()
}

/// Whether this process applies a subscription's changes.
pub fn is_subscriber() -> bool {
    IsLogicalWorker()
}

macro_rules! variables {
    ($($(#[$doc:meta])* $name:ident: $kind:ty = $value:expr;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name() -> $kind {
            // SAFETY: reads a plain variable of this process.
            unsafe { $value }
        }
    )*};
}

variables! {
    /// True on a standby too.
    is_read_only: bool = pg_sys::XactReadOnly;
    is_replica: bool = pg_sys::SessionReplicationRole == pg_sys::SESSION_REPLICATION_ROLE_REPLICA as c_int;
    is_read_committed: bool = pg_sys::XactIsoLevel <= pg_sys::XACT_READ_COMMITTED as c_int;
    is_single_user: bool = !pg_sys::IsUnderPostmaster;
    is_upgrading: bool = pg_sys::IsBinaryUpgrade;
    is_preloading: bool = pg_sys::process_shared_preload_libraries_in_progress;
    database: Oid = pg_sys::MyDatabaseId;
    pid: i32 = pg_sys::MyProcPid;
    worker_slots: i32 = pg_sys::max_worker_processes;
}

pub fn is_standby() -> bool {
    // SAFETY: reads the server's state.
    unsafe { pg_sys::RecoveryInProgress() }
}

pub fn random() -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: fills the buffer that it is given.
    let filled = unsafe { pg_sys::pg_strong_random(bytes.as_mut_ptr().cast(), bytes.len()) };
    assert!(filled, "could not generate a random number");
    u64::from_ne_bytes(bytes)
}
