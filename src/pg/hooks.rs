//! Being told of transactions, catalog changes and the end of statements.

pub mod functions;

use super::report::{self, Report};
use super::{names, sys};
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

pub fn on_transaction(callback: OnEvent) {
    use pg_sys::{SubXactEvent::SUBXACT_EVENT_ABORT_SUB, XactEvent::*};
    report::callback!(fn top(event: u32, callback: OnEvent) = match event {
        XACT_EVENT_PRE_COMMIT | XACT_EVENT_PRE_PREPARE => callback(Event::Closing),
        XACT_EVENT_COMMIT | XACT_EVENT_PREPARE => callback(Event::Closed),
        XACT_EVENT_ABORT => callback(Event::Aborted),
        _ => Ok(()),
    });
    report::callback!(fn sub(event: u32, _own: u32, _parent: u32, callback: OnEvent) = match event {
        SUBXACT_EVENT_ABORT_SUB => callback(Event::SavepointAborted),
        _ => Ok(()),
    });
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

/// Calls back when a memory context is reset or deleted.
pub(super) fn on_reset<F: Fn() + Copy + 'static>(context: sys::Memory, callback: F) {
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
        let entry = sys::MemoryContextAlloc(context, size);
        let entry = entry.cast::<(pg_sys::MemoryContextCallback, F)>();
        let link = pg_sys::MemoryContextCallback {
            func: Some(reset::<F>),
            arg: (&raw mut (*entry).1).cast(),
            next: std::ptr::null_mut(),
        };
        entry.write((link, callback));
        MemoryContextRegisterResetCallback(context.as_ptr(), &raw mut (*entry).0);
    }
}

/// Calls back when the active portal, if there is one, is dropped.
pub fn on_portal_end(callback: impl Fn() + Copy + 'static) {
    if let Some(portal) = sys::ActivePortal.get() {
        on_reset(portal.portalContext(), callback);
    }
}
