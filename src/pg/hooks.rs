//! Being told of transactions, catalog changes and the end of statements.

use super::report::{self, Report};
use pgrx::pg_sys::{self, Datum, Oid};
use std::ffi::{c_int, c_void};
use std::mem::transmute;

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
            transmute::<*mut c_void, fn()>(callback)();
            Ok(())
        })
    }
}

pub fn on_transaction(callback: OnEvent) {
    unsafe extern "C-unwind" fn top(event: pg_sys::XactEvent::Type, callback: *mut c_void) {
        use pg_sys::XactEvent::*;
        let event = match event {
            XACT_EVENT_PRE_COMMIT | XACT_EVENT_PRE_PREPARE => Event::Closing,
            XACT_EVENT_COMMIT | XACT_EVENT_PREPARE => Event::Closed,
            XACT_EVENT_ABORT => Event::Aborted,
            _ => return,
        };
        // SAFETY: it was registered with an `OnEvent`.
        unsafe { report::guard(|| transmute::<*mut c_void, OnEvent>(callback)(event)) }
    }
    unsafe extern "C-unwind" fn sub(
        event: pg_sys::SubXactEvent::Type,
        _: u32,
        _: u32,
        callback: *mut c_void,
    ) {
        if event == pg_sys::SubXactEvent::SUBXACT_EVENT_ABORT_SUB {
            // SAFETY: it was registered with an `OnEvent`.
            unsafe {
                report::guard(|| {
                    transmute::<*mut c_void, OnEvent>(callback)(Event::SavepointAborted)
                })
            }
        }
    }
    // SAFETY: the library is never unloaded.
    unsafe {
        pg_sys::RegisterXactCallback(Some(top), callback as *mut c_void);
        pg_sys::RegisterSubXactCallback(Some(sub), callback as *mut c_void);
    }
}

/// Calls back with each relation that changes, or with `None` if any relation or role may have.
/// The callback must not fail.
pub fn on_catalog_change(callback: fn(Option<Oid>)) {
    unsafe extern "C-unwind" fn relation(callback: Datum, relation: Oid) {
        // SAFETY: it was registered with a function of this type.
        let callback =
            unsafe { transmute::<*mut c_void, fn(Option<Oid>)>(callback.cast_mut_ptr()) };
        callback(super::names::valid(relation));
    }
    unsafe extern "C-unwind" fn role(callback: Datum, _: c_int, _: u32) {
        // SAFETY: it was registered with the same function.
        unsafe { relation(callback, Oid::INVALID) }
    }
    use pg_sys::SysCacheIdentifier::{AUTHMEMROLEMEM, AUTHOID, DATABASEOID};
    let callback = Datum::from(callback as *const ());
    // SAFETY: the library is never unloaded.
    unsafe {
        pg_sys::CacheRegisterRelcacheCallback(Some(relation), callback);
        // The owner of the database is a member of pg_database_owner.
        for cache in [AUTHOID, AUTHMEMROLEMEM, DATABASEOID] {
            pg_sys::CacheRegisterSyscacheCallback(cache as c_int, Some(role), callback);
        }
    }
}

/// Tells every backend, at commit, that a relation has changed; and this one after its command.
pub fn announce_change(relation: Oid) {
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::CacheInvalidateRelcacheByRelid(relation) }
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
    const { assert!(align_of::<F>() <= 8) };
    // SAFETY: the entry lives in the context, until the context has called it.
    unsafe {
        let size = size_of::<(pg_sys::MemoryContextCallback, F)>();
        let entry =
            pg_sys::MemoryContextAlloc(context, size).cast::<(pg_sys::MemoryContextCallback, F)>();
        let link = pg_sys::MemoryContextCallback {
            func: Some(reset::<F>),
            arg: (&raw mut (*entry).1).cast(),
            next: std::ptr::null_mut(),
        };
        entry.write((link, callback));
        pg_sys::MemoryContextRegisterResetCallback(context, &raw mut (*entry).0);
    }
}

/// Calls back when the active portal, if there is one, is dropped.
pub fn on_portal_end(callback: impl Fn() + Copy + 'static) {
    // SAFETY: the active portal is null or valid, and has a context.
    unsafe {
        if let Some(portal) = pg_sys::ActivePortal.as_ref() {
            on_reset(portal.portalContext, callback);
        }
    }
}
