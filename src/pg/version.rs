//! Every difference between the supported majors.

use super::sys;
use crate::model::timeline::Timeline;
use pgrx::pg_sys::{self, Oid};
use std::ffi::{CStr, c_int, c_void};

#[cfg(not(feature = "pg18"))]
pub use pg_sys::pqsignal;
#[cfg(feature = "pg18")]
pub use pg_sys::pqsignal_be as pqsignal;

/// # Safety
/// The table and its index must be open, and the snapshot must outlive the scan.
pub unsafe fn begin_index_scan(
    table: pg_sys::Relation,
    index: pg_sys::Relation,
    snapshot: pg_sys::Snapshot,
    keys: c_int,
) -> pg_sys::IndexScanDesc {
    // SAFETY: the caller vouches for all three.
    unsafe {
        #[cfg(feature = "pg18")]
        return pg_sys::index_beginscan(table, index, snapshot, std::ptr::null_mut(), keys, 0);
        #[cfg(not(feature = "pg18"))]
        pg_sys::index_beginscan(table, index, snapshot, keys, 0)
    }
}

/// The process that runs a transaction; null if it has ended.
pub fn process(transaction: pg_sys::VirtualTransactionId) -> *mut pg_sys::PGPROC {
    #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
    return sys::BackendIdGetProc(transaction.backendId);
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    sys::ProcNumberGetProc(transaction.procNumber)
}

/// # Safety
/// The query must have been started, and not yet run.
pub unsafe fn run_executor(query: *mut pg_sys::QueryDesc) {
    let forward = pg_sys::ScanDirection::ForwardScanDirection;
    // SAFETY: the caller vouches for the query.
    unsafe {
        #[cfg(feature = "pg18")]
        return sys::ExecutorRun(query, forward, 0);
        #[cfg(not(feature = "pg18"))]
        sys::ExecutorRun(query, forward, 0, true)
    }
}

#[cfg(feature = "pg14")]
pub use sys::EmitWarningsOnPlaceholders as reserve_setting_prefix;
#[cfg(not(feature = "pg14"))]
pub use sys::MarkGUCPrefixReserved as reserve_setting_prefix;

#[cfg(any(feature = "pg14", feature = "pg15"))]
pub use sys::is_member_of_role as can_set_role;
#[cfg(not(any(feature = "pg14", feature = "pg15")))]
pub use sys::member_can_set_role as can_set_role;

/// One byte that the settings machinery will free. Null if memory is short.
pub fn setting_extra() -> *mut c_void {
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    return {
        unsafe extern "C" {
            safe fn malloc(size: usize) -> *mut c_void;
        }
        malloc(1)
    };
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    sys::guc_malloc(pg_sys::LOG as c_int, 1)
}

pub fn may_execute(function: Oid, role: Oid) -> bool {
    let mode = pg_sys::ACL_EXECUTE as pg_sys::AclMode;
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    let result = sys::pg_proc_aclcheck(function, role, mode);
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    let result = sys::object_aclcheck(pg_sys::ProcedureRelationId, function, role, mode);
    result == pg_sys::AclResult::ACLCHECK_OK
}

/// Before 17 every extension's wait shows as "Extension".
pub fn wait_event(name: &'static CStr) -> u32 {
    #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
    return {
        let _ = name;
        pg_sys::PG_WAIT_EXTENSION
    };
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    sys::WaitEventExtensionNew(name)
}

pub fn holds_lock(tag: &pg_sys::LOCKTAG, mode: c_int) -> bool {
    #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
    return sys::LockHeldByMe(tag, mode);
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    sys::LockHeldByMe(tag, mode, false)
}

pub fn may_use_server(server: Oid, role: Oid) -> bool {
    let mode = pg_sys::ACL_USAGE as pg_sys::AclMode;
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    let result = sys::pg_foreign_server_aclcheck(server, role, mode);
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    let result = sys::object_aclcheck(pg_sys::ForeignServerRelationId, server, role, mode);
    result == pg_sys::AclResult::ACLCHECK_OK
}

/// The caller must free the set.
pub fn wait_event_set(size: c_int) -> *mut pg_sys::WaitEventSet {
    #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
    return sys::CreateWaitEventSet(sys::CurrentMemoryContext.get(), size);
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    sys::CreateWaitEventSet(None, size)
}

/// The timeline that this server writes on; `None` on a standby. The control file's would lag
/// behind a promotion.
pub fn timeline() -> Option<Timeline> {
    // On 14, the test for recovery also sets the variable.
    (!sys::RecoveryInProgress()).then(|| {
        #[cfg(feature = "pg14")]
        let number = sys::ThisTimeLineID.get();
        #[cfg(not(feature = "pg14"))]
        let number = sys::GetWALInsertionTimeLine();
        Timeline {
            system: sys::GetSystemIdentifier().cast_signed(),
            number: number.into(),
        }
    })
}

/// This backend's counts of what it does to a table. `None` if `track_counts` is off.
pub fn table_counters(
    table: sys::OpenRelation<'_>,
) -> Option<sys::Valid<'_, pg_sys::PgStat_TableStatus>> {
    // From 15 on, the first count makes the entry.
    #[cfg(not(feature = "pg14"))]
    if table.pgstat_info.is_null() && table.pgstat_enabled {
        sys::pgstat_assoc_relation(table);
    }
    table.pgstat_info()
}

/// Has `define` define a setting, under the name that it is given.
///
/// Before 16, PostgreSQL sorts all its settings again for each new one, which for ours is a tenth of
/// a short connection's time. It skips that if they are in order. So the setting is defined under a name
/// that sorts last, and then gets its own name and place.
pub fn define_setting(name: &'static CStr, define: impl FnOnce(&'static CStr)) {
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    // SAFETY: the array is sorted and holds that many settings. It is fetched again after it has
    // grown, and is left sorted. PostgreSQL never frees the name of a defined setting.
    unsafe {
        const LAST: &CStr = c"~";
        unsafe extern "C" {
            safe fn get_guc_variables() -> *mut *mut pg_sys::config_generic;
            safe fn GetNumConfigOptions() -> c_int;
        }
        let all =
            || std::slice::from_raw_parts_mut(get_guc_variables(), GetNumConfigOptions() as usize);
        let key = |name: &'static CStr| {
            name.to_bytes()
                .iter()
                .map(|byte| byte.to_ascii_lowercase() as std::ffi::c_char)
        };
        let find = |name| {
            all().binary_search_by(|&other| key(CStr::from_ptr((*other).name)).cmp(key(name)))
        };
        // A value from the configuration has a place already.
        if let (Err(place), true) = (find(name), find(LAST) == Err(all().len())) {
            define(LAST);
            let moved = &mut all()[place..];
            moved.rotate_right(1);
            (*moved[0]).name = name.as_ptr();
            return;
        }
    }
    define(name);
}
