//! `NOTIFY`.

use std::ffi::CStr;

/// Wakes the channel's listeners, if and when the transaction commits.
pub fn at_commit(channel: &CStr) {
    super::sys::Async_Notify(channel, c"");
}
