//! `NOTIFY`.

use pgrx::pg_sys::ffi::pg_guard_ffi_boundary;
use std::ffi::{CStr, c_char};

unsafe extern "C-unwind" {
    fn Async_Notify(channel: *const c_char, payload: *const c_char);
}

/// Wakes the channel's listeners, if and when the transaction commits.
pub fn at_commit(channel: &CStr) {
    let channel = channel.as_ptr();
    // SAFETY: it copies both strings, and the boundary catches its errors.
    unsafe { pg_guard_ffi_boundary(|| Async_Notify(channel, c"".as_ptr())) }
}
