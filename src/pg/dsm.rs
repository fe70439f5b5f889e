//! Shared memory that needs no preloading: a pinned dynamic segment, found through a small anchor.

use super::hooks;
use pgrx::pg_sys;
use std::ptr::NonNull;

/// The place of `AddinShmemInitLock` among the built-in locks.
const ADDIN_LOCK: usize = 21;

/// Every version of the library reads this, so it must never change.
#[repr(C)]
struct Anchor {
    fingerprint: u64,
    handle: pg_sys::dsm_handle,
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
        let lock = &raw mut (*pg_sys::MainLWLockArray.add(ADDIN_LOCK)).lock;
        pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
        let mut found = false;
        let anchor = pg_sys::ShmemInitStruct(c"segseq".as_ptr(), size_of::<Anchor>(), &mut found)
            .cast::<Anchor>();
        if !found {
            anchor.write(Anchor {
                fingerprint: 0,
                handle: 0,
            });
        }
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
        pg_sys::on_dsm_detach(segment, Some(on_detach), (detaching as *const ()).into());
        address(segment)
    }
}

unsafe extern "C-unwind" fn on_detach(_: *mut pg_sys::dsm_segment, detaching: pg_sys::Datum) {
    // SAFETY: `attach` passed a `fn()`. A sleep on a condition in the segment must end before it goes.
    unsafe {
        hooks::run_callback(detaching.cast_mut_ptr());
        pg_sys::ConditionVariableCancelSleep();
    }
}
