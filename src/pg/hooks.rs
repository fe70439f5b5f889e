//! Being told of transactions, catalog changes and the end of statements.

pub mod functions;

use super::report::{self, Report};
use super::{names, session, sys};
use pgrx::pg_sys::{self, Oid};
use std::ffi::{c_int, c_void};

#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Event {
    /// The transaction is about to commit or prepare. It can still write, and fail.
    Closing,
    /// It has committed or been prepared.
    Closed,
    Aborted,
    SavepointAborted,
}

pub type OnEvent = fn(Event) -> Result<(), Report>;

/// # Safety
/// `callback` must be a `fn()`, and the caller the outermost Rust frame.
pub(super) unsafe fn run_callback(callback: *mut c_void) {
    // SAFETY: the caller vouches for both.
    unsafe {
        report::guard(|| {
            std::mem::transmute::<*mut c_void, fn()>(callback)();
            Ok(())
        })
    }
}

type OnChange = fn(Option<Oid>);

// Each hands a pointer back to its callback, and these give that pointer its type. They fail only
// with FATAL, and the library is never unloaded.
#[allow(improper_ctypes)]
unsafe extern "C" {
    safe fn RegisterXactCallback(hook: unsafe extern "C-unwind" fn(u32, OnEvent), with: OnEvent);
    safe fn RegisterSubXactCallback(
        hook: unsafe extern "C-unwind" fn(u32, u32, u32, OnEvent),
        with: OnEvent,
    );
    safe fn CacheRegisterRelcacheCallback(hook: extern "C" fn(OnChange, Oid), with: OnChange);
    safe fn CacheRegisterSyscacheCallback(
        cache: c_int,
        hook: extern "C" fn(OnChange, c_int, u32),
        with: OnChange,
    );
}

#[allow(improper_ctypes_definitions)]
pub fn on_transaction(callback: OnEvent) {
    unsafe extern "C-unwind" fn top(event: pg_sys::XactEvent::Type, callback: OnEvent) {
        use pg_sys::XactEvent::*;
        let event = match event {
            XACT_EVENT_PRE_COMMIT | XACT_EVENT_PRE_PREPARE => Event::Closing,
            XACT_EVENT_COMMIT | XACT_EVENT_PREPARE => Event::Closed,
            XACT_EVENT_ABORT => Event::Aborted,
            _ => return,
        };
        // SAFETY: this is the outermost Rust frame.
        unsafe { report::guard(|| callback(event)) }
    }
    unsafe extern "C-unwind" fn sub(event: u32, _: u32, _: u32, callback: OnEvent) {
        if event == pg_sys::SubXactEvent::SUBXACT_EVENT_ABORT_SUB {
            // SAFETY: this is the outermost Rust frame.
            unsafe { report::guard(|| callback(Event::SavepointAborted)) }
        }
    }
    RegisterXactCallback(top, callback);
    RegisterSubXactCallback(sub, callback);
}

/// Calls back with each relation that changes, or with `None` if any relation or role may have.
/// The callback must not fail.
#[allow(improper_ctypes_definitions)]
pub fn on_catalog_change(callback: OnChange) {
    extern "C" fn relation(callback: OnChange, relation: Oid) {
        callback(names::valid(relation));
    }
    extern "C" fn role(callback: OnChange, _: c_int, _: u32) {
        callback(None);
    }
    use pg_sys::SysCacheIdentifier::{AUTHMEMROLEMEM, AUTHOID, DATABASEOID};
    CacheRegisterRelcacheCallback(relation, callback);
    // The owner of the database is a member of pg_database_owner.
    for cache in [AUTHOID, AUTHMEMROLEMEM, DATABASEOID] {
        CacheRegisterSyscacheCallback(cache as c_int, role, callback);
    }
}

/// Tells every backend, at commit, that a relation has changed; and this one after its command.
pub use sys::CacheInvalidateRelcacheByRelid as announce_change;

/// Each statement that draws calls this, so it has the lighter guard.
///
/// # Safety
/// `context` must be valid.
pub(super) unsafe fn allocate(context: pg_sys::MemoryContext, size: usize) -> *mut c_void {
    unsafe extern "C-unwind" {
        fn MemoryContextAlloc(context: pg_sys::MemoryContext, size: usize) -> *mut c_void;
    }
    // SAFETY: the caller vouches for the context.
    unsafe { sys::protect(|| MemoryContextAlloc(context, size)) }
}

/// # Safety
/// `context` must be valid.
pub(super) unsafe fn on_reset<F: Fn() + Copy + 'static>(
    context: pg_sys::MemoryContext,
    callback: F,
) {
    unsafe extern "C-unwind" fn reset<F: Fn() + Copy>(callback: *mut c_void) {
        // SAFETY: it was registered with the address of an `F`, and this is the outermost Rust frame.
        unsafe {
            report::guard(|| {
                callback.cast::<F>().read()();
                Ok(())
            })
        }
    }
    // It cannot fail, so it does without pgrx's guard.
    unsafe extern "C" {
        fn MemoryContextRegisterResetCallback(
            context: pg_sys::MemoryContext,
            callback: *mut pg_sys::MemoryContextCallback,
        );
    }
    const { assert!(align_of::<F>() <= 8) };
    // SAFETY: the entry lives in the context, until the context has called it.
    unsafe {
        let size = size_of::<(pg_sys::MemoryContextCallback, F)>();
        let entry = allocate(context, size);
        let entry = entry.cast::<(pg_sys::MemoryContextCallback, F)>();
        let link = pg_sys::MemoryContextCallback {
            func: Some(reset::<F>),
            arg: (&raw mut (*entry).1).cast(),
            next: std::ptr::null_mut(),
        };
        entry.write((link, callback));
        MemoryContextRegisterResetCallback(context, &raw mut (*entry).0);
    }
}

/// Calls back when the active portal, if there is one, is dropped.
pub fn on_portal_end(callback: impl Fn() + Copy + 'static) {
    // SAFETY: a portal has a context.
    session::with_portal(|portal| unsafe { on_reset(portal.portalContext, callback) });
}
