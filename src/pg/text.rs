//! What only PostgreSQL knows of text: how to quote it, and whether it is valid.
//!
//! pgrx's `quote_identifier` and `quote_literal` accept nothing but UTF-8.

use super::sys;
use crate::model::text::Text;
use pgrx::pg_sys;
use std::ffi::{CString, c_int};

impl Text {
    /// The text as a SQL identifier, quoted only if it must be.
    pub fn identifier(&self) -> Self {
        sys::quote_identifier(&self.to_c()).unwrap_or_default()
    }

    /// The text as a SQL literal.
    pub fn literal(&self) -> Self {
        sys::quote_literal_cstr(&self.to_c()).unwrap_or_default()
    }

    /// Text from elsewhere, or cut short, may be invalid in this database. Then only its ASCII stays.
    pub(super) fn to_valid_c(&self) -> CString {
        let length = c_int::try_from(self.0.len()).unwrap_or(c_int::MAX);
        // SAFETY: reads `length` bytes of the text, and raises no error.
        let is_valid = || unsafe { pg_sys::pg_verifymbstr(self.0.as_ptr().cast(), length, true) };
        if self.0.is_ascii() || is_valid() {
            return self.to_c();
        }
        let ascii = |&byte: &u8| if byte.is_ascii() { byte } else { b'?' };
        Self(self.0.iter().map(ascii).collect()).to_c()
    }
}
