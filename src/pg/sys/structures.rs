//! The functions of PostgreSQL that are safe because they take and give [`Valid`] structures.

use super::{Columns, Memory, OpenRelation, Passed, Received, Valid, Varlena, protect};
use pgrx::pg_sys::{self, Datum, Oid};
use std::ffi::{CStr, c_char, c_int, c_long, c_void};

// These cannot fail, and rows pay for some of them.
unsafe extern "C" {
    pub safe fn ResetLatch(latch: Valid<pg_sys::Latch>);
    pub safe fn SPI_fnumber(columns: Columns, name: Valid<c_char>) -> c_int;
    /// Invalid if there is no such column.
    pub safe fn SPI_gettypeid(columns: Columns, number: c_int) -> Oid;
    pub safe fn pgstat_report_activity(state: u32, activity: Option<Valid<c_char>>);
    pub safe fn toast_raw_datum_size(value: Varlena) -> usize;
}

functions! { bound:
    safe fn BlessTupleDesc(columns: Columns<'_>) -> Columns<'static>;
    safe fn CreatePortal(name: &CStr, replace: bool, silently: bool) -> Valid<'static, pg_sys::PortalData>;
    safe fn CreateTupleDescCopy(columns: Columns<'_>) -> Columns<'static>;
    safe fn GetForeignDataWrapper(wrapper: Oid) -> Valid<'static, pg_sys::ForeignDataWrapper>;
    safe fn GetForeignServerByName(name: &CStr, missing_ok: bool) -> Option<Valid<'static, pg_sys::ForeignServer>>;
    safe fn GetPortalByName(name: &CStr) -> Option<Valid<'static, pg_sys::PortalData>>;
    safe fn GetSystemIdentifier() -> u64;
    #[cfg(not(feature = "pg14"))]
    safe fn GetWALInsertionTimeLine() -> u32;
    safe fn MemoryContextAlloc(memory: Memory<'_>, size: usize) -> *mut c_void;
    safe fn PinPortal(portal: Valid<'_, pg_sys::PortalData>);
    safe fn UnpinPortal(portal: Valid<'_, pg_sys::PortalData>);
    safe fn ScanKeyInit(key: &mut pg_sys::ScanKeyData, column: i16, strategy: u16, function: Oid, value: Datum);
    safe fn WaitLatch(latch: Valid<'_, pg_sys::Latch>, events: c_int, limit_ms: c_long, event: u32) -> c_int;
    safe fn XactLockTableWait(
        xid: pg_sys::TransactionId, table: Option<OpenRelation<'_>>, row: Option<Valid<'_, pg_sys::ItemPointerData>>, operation: u32
    );
    safe fn bms_is_member(member: c_int, set: Option<Valid<'_, pg_sys::Bitmapset>>) -> bool;
    safe fn get_func_name(function: Oid) -> Option<crate::model::text::Text>;
    safe fn GetUserMapping(role: Oid, server: Oid) -> Valid<'static, pg_sys::UserMapping>;
    safe fn defGetString(option: Valid<'_, pg_sys::DefElem>) -> Option<crate::model::text::Text>;
    safe fn index_open(index: Oid, mode: c_int) -> OpenRelation<'static>;
    safe fn try_relation_open(relation: Oid, mode: c_int) -> Option<OpenRelation<'static>>;
    safe fn table_open(table: Oid, mode: c_int) -> OpenRelation<'static>;
    safe fn try_table_open(table: Oid, mode: c_int) -> Option<OpenRelation<'static>>;
    safe fn pg_detoast_datum_copy(value: Varlena<'_>) -> Varlena<'static>;
    safe fn pg_detoast_datum_packed(value: Varlena<'_>) -> Varlena<'static>;
    #[cfg(not(feature = "pg14"))]
    safe fn pgstat_assoc_relation(table: OpenRelation<'_>);
    #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
    safe fn CreateWaitEventSet(memory: Memory<'_>, size: c_int) -> *mut pg_sys::WaitEventSet;
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    safe fn CreateWaitEventSet(owner: Option<Valid<'_, pg_sys::ResourceOwnerData>>, size: c_int) -> *mut pg_sys::WaitEventSet;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    safe fn guc_malloc(level: c_int, size: usize) -> *mut c_void;
}
