//! Shared memory that needs no preloading: a pinned dynamic segment, found through a small anchor.

use super::local::Local;
use super::{report, sys};
use pgrx::pg_sys;
use std::cell::Cell;
use std::ptr::NonNull;

/// The place of `AddinShmemInitLock` among the built-in locks.
const ADDIN_LOCK: usize = 21;

static DETACHING: Local<Cell<fn()>> = Local::new(Cell::new(|| ()));

/// Every version of the library reads this, so it must never change.
#[repr(C)]
struct Anchor {
    fingerprint: u64,
    handle: pg_sys::dsm_handle,
}

/// Finds or makes the anchor, and leaves it locked.
///
/// # Safety
/// The main shared memory must exist, and an error must lead to an abort, which releases the lock.
unsafe fn lock_anchor() -> (*mut pg_sys::LWLock, *mut Anchor) {
    let mut found = false;
    // SAFETY: the caller vouches for the memory. A new anchor is written under the lock.
    unsafe {
        let lock = &raw mut (*pg_sys::MainLWLockArray.add(ADDIN_LOCK)).lock;
        pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
        let find = || pg_sys::ShmemInitStruct(c"segseq".as_ptr(), size_of::<Anchor>(), &mut found);
        let anchor = report::catch(find).unwrap_or_else(|report| {
            report
                .detail("The server's spare shared memory is used up, as after an overflow of the lock table.")
                .hint("Restart the server. Adding segseq to shared_preload_libraries prevents this error.")
                .throw()
        });
        if !found {
            anchor.write_bytes(0, size_of::<Anchor>());
        }
        (lock, anchor.cast())
    }
}

/// Has the postmaster make the anchor, before anything else can use up the spare shared memory.
/// Only while the library is being preloaded.
pub fn anchor_at_start_up() {
    static EARLIER: Local<Cell<pg_sys::shmem_startup_hook_type>> = Local::new(Cell::new(None));
    unsafe extern "C-unwind" fn start_up() {
        // SAFETY: this is the outermost Rust frame, and the postmaster has just made the memory.
        unsafe {
            EARLIER.get().inspect(|earlier| earlier());
            report::guard(|| {
                pg_sys::LWLockRelease(lock_anchor().0);
                Ok(())
            })
        }
    }
    unsafe extern "C" {
        safe static shmem_startup_hook: Local<Cell<pg_sys::shmem_startup_hook_type>>;
    }
    EARLIER.set(shmem_startup_hook.replace(Some(start_up)));
}

/// Maps the server's segment for the life of this process, creating it from zeroes at its first use.
/// `None` if it was laid out under another fingerprint. `detaching` runs before it is unmapped.
pub fn attach(
    fingerprint: u64,
    size: usize,
    initialise: impl FnOnce(NonNull<u8>),
    detaching: fn(),
) -> Option<NonNull<u8>> {
    // SAFETY: the lock guards the anchor, which is filled in only once the segment is ready and
    // pinned. After an error the abort releases the lock and drops a segment that is not.
    unsafe {
        let (lock, anchor) = lock_anchor();
        let address = |segment| NonNull::new(pg_sys::dsm_segment_address(segment).cast::<u8>());
        let segment = if (*anchor).handle == 0 {
            let segment = pg_sys::dsm_create(size, 0);
            let base = address(segment).expect("a new segment is mapped");
            // The system gives zeroes. Memory that PostgreSQL has set aside may have been used.
            if pg_sys::min_dynamic_shared_memory > 0 {
                base.write_bytes(0, size);
            }
            initialise(base);
            pg_sys::dsm_pin_segment(segment);
            anchor.write(Anchor {
                fingerprint,
                handle: pg_sys::dsm_segment_handle(segment),
            });
            segment
        } else if (*anchor).fingerprint == fingerprint {
            pg_sys::dsm_attach((*anchor).handle)
        } else {
            std::ptr::null_mut()
        };
        pg_sys::LWLockRelease(lock);
        let segment = NonNull::new(segment)?.as_ptr();
        pg_sys::dsm_pin_mapping(segment);
        DETACHING.set(detaching);
        pg_sys::on_dsm_detach(segment, Some(on_detach), 0.into());
        address(segment)
    }
}

report::callback!(fn on_detach(_segment: *mut pg_sys::dsm_segment, _nothing: pg_sys::Datum) = {
    DETACHING.get()();
    // A sleep on a condition in the segment must end before it goes.
    sys::ConditionVariableCancelSleep();
    Ok(())
});
