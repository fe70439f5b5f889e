//! Facts about this backend and its statement.

use super::sys;
use pgrx::pg_sys::{self, Oid};
use std::ffi::c_int;

pub use super::version::timeline;
pub use sys::{
    GetCurrentStatementStartTimestamp as statement_start, GetCurrentTimestamp as now,
    GetUserId as user, IsInParallelMode as is_parallel, IsLogicalWorker as is_subscriber,
    IsTransactionState as is_in_transaction, RecoveryInProgress as is_standby,
};

/// The running portal and how far it has been fetched. It changes with each top-level statement,
/// as long as the portal exists.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub struct Position {
    pub portal: usize,
    fetched: u64,
}

impl Position {
    #[inline(always)]
    fn of(portal: sys::Valid<pg_sys::PortalData>) -> Self {
        Self {
            portal: portal.as_ptr().addr(),
            fetched: portal.portalPos,
        }
    }

    /// Like comparing with [`position`], but never true without a portal.
    #[inline(always)]
    pub fn is_current(self) -> bool {
        sys::ActivePortal.get().map(Self::of) == Some(self)
    }
}

#[inline]
pub fn position() -> Position {
    sys::ActivePortal
        .get()
        .map(Position::of)
        .unwrap_or_default()
}

pub fn is_copying() -> bool {
    sys::ActivePortal.get().map(|portal| portal.commandTag) == Some(pg_sys::CommandTag::CMDTAG_COPY)
}

/// True on a standby too.
#[inline]
pub fn is_read_only() -> bool {
    sys::XactReadOnly.get()
}

pub fn is_replica() -> bool {
    sys::SessionReplicationRole.get() == pg_sys::SESSION_REPLICATION_ROLE_REPLICA as c_int
}

/// Whether a dump or a subscription is loading rows, in an order that knows nothing of our tables.
/// Every dump turns both of these settings off.
pub fn is_restoring() -> bool {
    is_subscriber() || !(sys::check_function_bodies.get() || sys::row_security.get())
}

pub fn is_single_user() -> bool {
    !sys::IsUnderPostmaster.get()
}

pub fn is_upgrading() -> bool {
    sys::IsBinaryUpgrade.get()
}

pub fn is_preloading() -> bool {
    sys::process_shared_preload_libraries_in_progress.get()
}

pub fn database() -> Oid {
    sys::MyDatabaseId.get()
}

pub fn pid() -> i32 {
    sys::MyProcPid.get()
}

pub fn worker_slots() -> i32 {
    sys::max_worker_processes.get()
}

pub fn random() -> u64 {
    getrandom::u64().expect("could not generate a random number")
}
