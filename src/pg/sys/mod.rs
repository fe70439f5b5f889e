//! PostgreSQL's C interface, as far as it can be declared safe or its errors matter.
//!
//! pgrx's `pg_sys` serves for the rest. It does not serve here for two reasons. All of its
//! functions are `unsafe`. And it keeps only some fields of an error, as UTF-8, so it would lose a
//! constraint's name or a trigger's own SQLSTATE. Whatever can wait, or run a user's code, must
//! therefore be called through [`functions`], where an error passes through Rust untouched.

#![allow(non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

mod functions;

pub use functions::*;

use super::local::Local;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, Oid, TransactionId};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicI32;

/// Declares variables of the backend, each checked against pgrx's binding.
macro_rules! variables {
    ($($name:ident: $kind:ty;)*) => {
        unsafe extern "C" {$(
            pub safe static $name: Local<Cell<$kind>>;
        )*}
        $(const _: fn() -> *const $kind = || &raw const pg_sys::$name;)*
    };
}

variables! {
    ActivePortal: pg_sys::Portal;
    IsBinaryUpgrade: bool;
    IsUnderPostmaster: bool;
    LockTimeout: c_int;
    MyDatabaseId: Oid;
    MyLatch: *mut pg_sys::Latch;
    MyProcPid: c_int;
    PostmasterPid: pg_sys::pid_t;
    SessionReplicationRole: c_int;
    StatementTimeout: c_int;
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
    pub safe fn GetTopTransactionIdIfAny() -> TransactionId;
    pub safe fn GetUserId() -> Oid;
    pub safe fn IsInParallelMode() -> bool;
    pub safe fn IsLogicalWorker() -> bool;
    pub safe fn IsTransactionState() -> bool;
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

impl Received for Option<Text> {
    type C = *const c_char;
    unsafe fn from_c(text: *const c_char) -> Self {
        // SAFETY: the caller vouches for the string.
        unsafe { c_text(text) }
    }
}

pub const MOST_COPIED_BYTES: usize = 1024 * 1024;

/// A copy of a name, an option or a message. It is cut at [`MOST_COPIED_BYTES`].
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe fn c_text(text: *const c_char) -> Option<Text> {
    // SAFETY: the caller vouches for the string.
    let bytes = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())?;
    Some(bytes[..bytes.len().min(MOST_COPIED_BYTES)].into())
}

/// # Safety
/// `list` must be null, or a list that stays as it is for `'a`.
pub unsafe fn cells<'a>(list: *const pg_sys::List) -> &'a [pg_sys::ListCell] {
    // SAFETY: the caller vouches for the list, which has `length` cells.
    unsafe {
        list.as_ref().map_or(&[], |list| {
            std::slice::from_raw_parts(list.elements, list.length as usize)
        })
    }
}

/// The node, if it has this tag.
///
/// # Safety
/// `node` must be null or a node that lives for `'a`, and `T` the type of `tag`.
pub unsafe fn node<'a, T>(node: *mut pg_sys::Node, tag: pg_sys::NodeTag) -> Option<&'a T> {
    // SAFETY: the caller vouches for both.
    unsafe { pgrx::is_a(node, tag).then(|| &*node.cast()) }
}
