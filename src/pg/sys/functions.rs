//! The functions of PostgreSQL that can raise an error.
//!
//! One is `safe` if no arguments of its types can harm memory. The compiler checks each signature
//! against pgrx's binding for the major being built, except where pgrx has none.

use super::{Passed, Received, protect};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, LOCKMODE, LOCKTAG, Oid, Relation, TransactionId};
use std::ffi::{CStr, c_char, c_int, c_long};

macro_rules! functions {
    ($bound:ident: $(
        $(#[$meta:meta])* $safety:ident fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?;
    )*) => {$(
        functions!(@$safety $(#[$meta])* $name($($argument: $kind),*) $(-> $result)? {
            #[allow(clashing_extern_declarations)]
            unsafe extern "C-unwind" {
                fn $name($($argument: <$kind as Passed>::C),*) $(-> <$result as Received>::C)?;
            }
            $(let $argument = $argument.to_c();)*
            // SAFETY: the declaration, or else the caller, vouches for the arguments.
            unsafe {
                functions!(@$bound $name($($argument),*) $($result)?);
                Received::from_c(protect(|| $name($($argument),*)))
            }
        });
    )*};
    (@safe $(#[$meta:meta])* $name:ident $($rest:tt)*) => { $(#[$meta])* pub fn $name $($rest)* };
    (@unsafe $(#[$meta:meta])* $name:ident $($rest:tt)*) => { $(#[$meta])* pub unsafe fn $name $($rest)* };
    (@unbound $($rest:tt)*) => {};
    (@bound $name:ident($($argument:ident),*) $($result:ty)?) => {
        if false {
            let _ $(: <$result as Received>::C)? = pg_sys::$name($($argument),*);
        }
    };
}

// Names and types.
functions! { bound:
    safe fn cstring_to_text(text: &CStr) -> *mut pg_sys::text;
    safe fn getBaseType(kind: Oid) -> Oid;
    safe fn getTypeInputInfo(kind: Oid, function: &mut Oid, parameter: &mut Oid);
    safe fn get_atttypetypmodcoll(table: Oid, column: i16, kind: &mut Oid, modifier: &mut i32, collation: &mut Oid);
    safe fn get_attnum(table: Oid, name: &CStr) -> i16;
    safe fn get_element_type(array: Oid) -> Oid;
    safe fn get_func_namespace(function: Oid) -> Oid;
    safe fn get_namespace_name(schema: Oid) -> Option<Text>;
    safe fn get_rel_name(relation: Oid) -> Option<Text>;
    safe fn get_rel_namespace(relation: Oid) -> Oid;
    safe fn get_relname_relid(name: &CStr, schema: Oid) -> Oid;
    safe fn get_typlenbyvalalign(kind: Oid, length: &mut i16, by_value: &mut bool, align: &mut c_char);
    safe fn parse_bool(text: &CStr, value: &mut bool) -> bool;
    safe fn quote_identifier(name: &CStr) -> Option<Text>;
    safe fn quote_literal_cstr(text: &CStr) -> Option<Text>;
    safe fn timestamptz_to_str(timestamp: i64) -> Option<Text>;
    safe fn GetDatabaseEncodingName() -> Option<Text>;
    unsafe fn OidInputFunctionCall(function: Oid, text: *mut c_char, parameter: Oid, modifier: i32) -> Datum;
}

// Roles and settings.
functions! { bound:
    safe fn AtEOXact_GUC(is_commit: bool, level: c_int);
    safe fn NewGUCNestLevel() -> c_int;
    safe fn GetConfigOption(name: &CStr, missing_ok: bool, restricted: bool) -> Option<Text>;
    safe fn GetUserNameFromId(role: Oid, missing_ok: bool) -> Option<Text>;
    safe fn ProcessConfigFile(context: u32);
    safe fn SetConfigOption(name: &CStr, value: &CStr, context: u32, source: u32);
    safe fn get_role_oid(name: &CStr, missing_ok: bool) -> Oid;
    safe fn has_privs_of_role(member: Oid, role: Oid) -> bool;
    safe fn is_member_of_role(member: Oid, role: Oid) -> bool;
    safe fn pg_attribute_aclcheck(table: Oid, column: i16, role: Oid, mode: pg_sys::AclMode) -> u32;
    safe fn pg_class_aclcheck(table: Oid, role: Oid, mode: pg_sys::AclMode) -> u32;
    safe fn set_config_option(
        name: &CStr, value: &CStr, context: u32, source: u32, action: u32, change: bool, level: c_int, is_reload: bool
    ) -> c_int;
    safe fn superuser_arg(role: Oid) -> bool;
}

// Locks, transactions and statements.
functions! { bound:
    safe fn ActiveSnapshotSet() -> bool;
    safe fn BackendXidGetPid(xid: TransactionId) -> c_int;
    safe fn CacheInvalidateRelcacheByRelid(relation: Oid);
    safe fn ConditionalLockRelationOid(relation: Oid, mode: LOCKMODE) -> bool;
    safe fn ForceSyncCommit();
    safe fn LockAcquire(tag: &LOCKTAG, mode: LOCKMODE, for_session: bool, no_wait: bool) -> u32;
    safe fn LockHasWaiters(tag: &LOCKTAG, mode: LOCKMODE, for_session: bool) -> bool;
    safe fn LockRelationOid(relation: Oid, mode: LOCKMODE);
    safe fn LockRelease(tag: &LOCKTAG, mode: LOCKMODE, for_session: bool) -> bool;
    safe fn RecoveryInProgress() -> bool;
    safe fn SubTransGetTopmostTransaction(xid: TransactionId) -> TransactionId;
    safe fn TransactionIdDidCommit(xid: TransactionId) -> bool;
    safe fn TransactionIdIsInProgress(xid: TransactionId) -> bool;
    safe fn UnlockRelationOid(relation: Oid, mode: LOCKMODE);
    unsafe fn CommitTransactionCommand();
    unsafe fn SPI_execute_plan(plan: pg_sys::SPIPlanPtr, values: *mut Datum, nulls: *const c_char, read_only: bool, limit: c_long) -> c_int;
    unsafe fn SPI_prepare_cursor(sql: &CStr, count: c_int, kinds: *mut Oid, options: c_int) -> pg_sys::SPIPlanPtr;
    unsafe fn SPI_execute_with_args(
        sql: &CStr, count: c_int, kinds: *mut Oid, values: *mut Datum, nulls: *const c_char, read_only: bool, limit: c_long
    ) -> c_int;
    unsafe fn systable_beginscan(
        table: Relation, index: Oid, use_index: bool, snapshot: pg_sys::Snapshot, keys: c_int, key: pg_sys::ScanKey
    ) -> pg_sys::SysScanDesc;
    unsafe fn systable_getnext(scan: pg_sys::SysScanDesc) -> pg_sys::HeapTuple;
}

// Statements and scans on users' tables.
functions! { bound:
    safe fn AcceptInvalidationMessages();
    safe fn AfterTriggerFireDeferred();
    safe fn CommandCounterIncrement();
    safe fn GetLatestSnapshot() -> pg_sys::Snapshot;
    safe fn GetTransactionSnapshot() -> pg_sys::Snapshot;
    safe fn check_enable_rls(table: Oid, role: Oid, no_error: bool) -> c_int;
    safe fn get_array_type(element: Oid) -> Oid;
    unsafe fn ExecutorEnd(query: *mut pg_sys::QueryDesc);
    unsafe fn ExecutorFinish(query: *mut pg_sys::QueryDesc);
    unsafe fn ExecutorStart(query: *mut pg_sys::QueryDesc, flags: c_int);
    #[cfg(not(feature = "pg18"))]
    unsafe fn ExecutorRun(query: *mut pg_sys::QueryDesc, direction: c_int, count: u64, once: bool);
    #[cfg(feature = "pg18")]
    unsafe fn ExecutorRun(query: *mut pg_sys::QueryDesc, direction: c_int, count: u64);
    unsafe fn GetCachedPlan(
        source: *mut pg_sys::CachedPlanSource, params: pg_sys::ParamListInfo, owner: pg_sys::ResourceOwner,
        environment: *mut pg_sys::QueryEnvironment
    ) -> super::Valid<'static, pg_sys::CachedPlan>;
    unsafe fn index_getnext_slot(scan: pg_sys::IndexScanDesc, direction: c_int, slot: *mut pg_sys::TupleTableSlot) -> bool;
}

// Processes.
functions! { bound:
    safe fn BackgroundWorkerInitializeConnectionByOid(database: Oid, user: Oid, flags: u32);
    safe fn BackgroundWorkerUnblockSignals();
    safe fn ConditionVariableCancelSleep();
    safe fn ConditionVariableInit(condition: &mut pg_sys::ConditionVariable);
    safe fn LWLockInitialize(lock: &mut pg_sys::LWLock, tranche: c_int);
    safe fn LWLockNewTrancheId() -> c_int;
    safe fn LWLockRegisterTranche(tranche: c_int, name: &'static CStr);
    safe fn ProcessInterrupts();
    safe fn geterrcode() -> c_int;
    safe fn pgstat_report_stat(force: bool);
    safe fn ConditionVariablePrepareToSleep(condition: super::Valid<'_, pg_sys::ConditionVariable>);
    safe fn ConditionVariableTimedSleep(condition: super::Valid<'_, pg_sys::ConditionVariable>, limit_ms: c_long, event: u32) -> bool;
}

functions! { unbound:
    safe fn Async_Notify(channel: &CStr, payload: &CStr);
    unsafe fn RangeVarGetRelidExtended(name: &pg_sys::RangeVar, mode: LOCKMODE, flags: u32, callback: *const (), argument: *mut ()) -> Oid;
    #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
    safe fn BackendIdGetProc(backend: c_int) -> *mut pg_sys::PGPROC;
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    safe fn ProcNumberGetProc(number: c_int) -> *mut pg_sys::PGPROC;
    safe fn nextval_internal(sequence: Oid, check_permissions: bool) -> i64;
}

// What not every major has. Only `version` calls these.
#[cfg(any(feature = "pg14", feature = "pg15"))]
functions! { bound:
    safe fn pg_foreign_server_aclcheck(server: Oid, role: Oid, mode: pg_sys::AclMode) -> u32;
    safe fn pg_proc_aclcheck(function: Oid, role: Oid, mode: pg_sys::AclMode) -> u32;
}
functions! { bound:
    #[cfg(feature = "pg14")]
    safe fn EmitWarningsOnPlaceholders(prefix: &CStr);
    #[cfg(not(feature = "pg14"))]
    safe fn MarkGUCPrefixReserved(prefix: &CStr);
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    safe fn object_aclcheck(class: Oid, object: Oid, role: Oid, mode: pg_sys::AclMode) -> u32;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    safe fn member_can_set_role(member: Oid, role: Oid) -> bool;
    #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
    safe fn LockHeldByMe(tag: &LOCKTAG, mode: LOCKMODE) -> bool;
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    safe fn LockHeldByMe(tag: &LOCKTAG, mode: LOCKMODE, or_stronger: bool) -> bool;
    #[cfg(not(any(feature = "pg14", feature = "pg15", feature = "pg16")))]
    safe fn WaitEventExtensionNew(name: &CStr) -> u32;
}
