//! PostgreSQL's C interface, as far as it can be declared safe or its errors matter.
//!
//! pgrx's `pg_sys` serves for the rest. It does not serve here for two reasons. All of its
//! functions are `unsafe`. And it keeps only some fields of an error, as UTF-8, so it would lose a
//! constraint's name or a trigger's own SQLSTATE. Whatever can wait, or run a user's code, must
//! therefore be called through [`functions`], where an error passes through Rust untouched.

#![allow(non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

#[macro_use]
mod functions;
mod structures;
mod valid;

pub use functions::*;
pub use structures::*;
pub use valid::*;

use super::local::Local;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, Oid, TransactionId};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicI32;

/// Declares variables of the backend, each checked against pgrx's binding.
macro_rules! variables {
    ($($(#[$meta:meta])* $name:ident: $kind:ty;)*) => {
        unsafe extern "C" {$(
            $(#[$meta])*
            pub safe static $name: Local<Cell<$kind>>;
        )*}
        $($(#[$meta])* const _: fn() -> *const <$kind as Passed>::C = || &raw const pg_sys::$name;)*
    };
}

variables! {
    ActivePortal: Option<Valid<'static, pg_sys::PortalData>>;
    CurTransactionContext: Memory<'static>;
    CurrentMemoryContext: Memory<'static>;
    IsBinaryUpgrade: bool;
    IsUnderPostmaster: bool;
    LockTimeout: c_int;
    MyDatabaseId: Oid;
    MyLatch: Valid<'static, pg_sys::Latch>;
    MyProcPid: c_int;
    PostmasterPid: pg_sys::pid_t;
    SessionReplicationRole: c_int;
    StatementTimeout: c_int;
    #[cfg(feature = "pg14")]
    ThisTimeLineID: u32;
    XactIsoLevel: c_int;
    XactReadOnly: bool;
    check_function_bodies: bool;
    max_worker_processes: c_int;
    process_shared_preload_libraries_in_progress: bool;
    row_security: bool;
    synchronous_commit: c_int;
}

// Signal handlers set these.
unsafe extern "C" {
    pub safe static ConfigReloadPending: AtomicI32;
    pub safe static InterruptPending: AtomicI32;
}

// These cannot fail, so they do not pay for a `sigsetjmp`.
unsafe extern "C" {
    pub safe fn GetCurrentStatementStartTimestamp() -> i64;
    pub safe fn GetCurrentSubTransactionId() -> u32;
    pub safe fn GetCurrentTimestamp() -> i64;
    pub safe fn GetCurrentTransactionIdIfAny() -> TransactionId;
    pub safe fn GetCurrentTransactionNestLevel() -> c_int;
    pub safe fn GetTopTransactionIdIfAny() -> TransactionId;
    pub safe fn GetUserId() -> Oid;
    pub safe fn GetUserIdAndSecContext(user: &mut Oid, context: &mut c_int);
    pub safe fn IsInParallelMode() -> bool;
    pub safe fn IsLogicalWorker() -> bool;
    pub safe fn IsTransactionState() -> bool;
    pub safe fn SetUserIdAndSecContext(user: Oid, context: c_int);
    pub safe fn TransactionIdIsCurrentTransactionId(xid: TransactionId) -> bool;
    pub safe fn disable_timeout(id: TimeoutId, keep_indicator: bool);
    pub safe fn enable_timeout_after(id: TimeoutId, ms: c_int);
    pub safe fn get_timeout_active(id: TimeoutId) -> bool;
}

#[repr(C)]
pub enum TimeoutId {
    Statement = 3,
}

/// What unwinds the Rust stack while an error waits on PostgreSQL's own stack of errors.
pub(super) struct Raised;

/// `PG_TRY`. After an error this gives `None`, and the error is still PostgreSQL's current one.
///
/// # Safety
/// An error jumps over `call`, so it must hold nothing to drop. It must not panic.
#[inline]
pub(super) unsafe fn attempt<R>(call: impl FnOnce() -> R) -> Option<R> {
    let mut result = None;
    // SAFETY: the buffer is the handler only while it exists, and the caller vouches for `call`.
    unsafe {
        let (handler, context) = (pg_sys::PG_exception_stack, pg_sys::error_context_stack);
        let memory = pg_sys::CurrentMemoryContext;
        let jumped = cee_scape::call_with_sigsetjmp(false, |buffer| {
            pg_sys::PG_exception_stack = std::ptr::from_ref(buffer).cast_mut().cast();
            result = Some(call());
            0
        });
        (pg_sys::PG_exception_stack, pg_sys::error_context_stack) = (handler, context);
        if jumped != 0 {
            pg_sys::CurrentMemoryContext = memory;
        }
    }
    result
}

/// Calls into PostgreSQL. An error unwinds to `report::guard`, which passes it on as it is.
///
/// # Safety
/// As for [`attempt`]. `call` must not go through `pg_sys`, which would take the error first.
#[inline]
pub unsafe fn protect<R>(call: impl FnOnce() -> R) -> R {
    // SAFETY: the caller vouches for `call`.
    unsafe { attempt(call) }.unwrap_or_else(|| std::panic::resume_unwind(Box::new(Raised)))
}

/// An argument of one of the [`functions`].
pub trait Passed {
    type C;
    fn to_c(self) -> Self::C;
}

/// A result of one of the [`functions`].
pub trait Received {
    type C;
    /// # Safety
    /// A pointer must be null or valid.
    unsafe fn from_c(value: Self::C) -> Self;
}

macro_rules! same_in_c {
    ($($kind:ty $(where $item:ident)?),*) => {$(
        impl$(<$item>)? Passed for $kind {
            type C = Self;
            fn to_c(self) -> Self {
                self
            }
        }
        impl$(<$item>)? Received for $kind {
            type C = Self;
            unsafe fn from_c(value: Self) -> Self {
                value
            }
        }
    )*};
}
same_in_c!(
    (),
    bool,
    i16,
    i32,
    i64,
    u16,
    u32,
    u64,
    usize,
    Datum,
    Oid,
    TransactionId
);
same_in_c!(*const T where T, *mut T where T);

impl<T> Passed for &T {
    type C = *const T;
    fn to_c(self) -> *const T {
        self
    }
}

impl<T> Passed for &mut T {
    type C = *mut T;
    fn to_c(self) -> *mut T {
        self
    }
}

impl Passed for &CStr {
    type C = *const c_char;
    fn to_c(self) -> *const c_char {
        self.as_ptr()
    }
}

/// A copy of a name, an option or a message. It is cut at [`MOST_COPIED_BYTES`].
pub fn copy_text(text: &CStr) -> Text {
    let bytes = text.to_bytes();
    bytes[..bytes.len().min(MOST_COPIED_BYTES)].into()
}

impl Received for Option<Text> {
    type C = *const c_char;
    unsafe fn from_c(text: *const c_char) -> Self {
        // SAFETY: the caller vouches for the string.
        unsafe { Option::<&CStr>::from_c(text) }.map(copy_text)
    }
}

pub const MOST_COPIED_BYTES: usize = 1024 * 1024;

/// The same for a pointer of any origin.
pub const c_text: unsafe fn(*const c_char) -> Option<Text> = Received::from_c;
