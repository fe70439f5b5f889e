//! Errors and notices. pgrx's own assume UTF-8; these keep names in the database's encoding.

use super::value::valid_text;
use crate::model::text::Text;
use pgrx::pg_sys::panic::CaughtError;
use pgrx::pg_sys::{self, ffi::pg_guard_ffi_boundary};
use std::any::Any;
use std::ffi::{c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::null;

unsafe extern "C-unwind" {
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg_internal(format: *const c_char, ...) -> c_int;
    fn errdetail_internal(format: *const c_char, ...) -> c_int;
    fn errhint(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
}

pub type SqlState = c_int;

pub const fn sqlstate(code: &[u8; 5]) -> SqlState {
    let (mut state, mut i) = (0, 0);
    while i < code.len() {
        state |= ((code[i] as c_int - '0' as c_int) & 0x3f) << (6 * i);
        i += 1;
    }
    state
}

#[derive(Clone, Copy)]
pub enum Level {
    Log = pg_sys::LOG as isize,
    Notice = pg_sys::NOTICE as isize,
    Warning = pg_sys::WARNING as isize,
}

/// Its strings spell bytes, as [`Text`] does. An empty detail or hint is left out.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub code: SqlState,
    pub message: String,
    pub detail: String,
    pub hint: String,
}

/// A report in PostgreSQL's memory, which needs no destructor.
#[derive(Clone, Copy)]
struct Staged(SqlState, [*const c_char; 3]);

impl Report {
    pub fn new(code: &[u8; 5], message: impl ToString) -> Self {
        Self {
            code: sqlstate(code),
            message: message.to_string(),
            ..Self::default()
        }
    }

    pub fn detail(self, detail: impl ToString) -> Self {
        Self {
            detail: detail.to_string(),
            ..self
        }
    }

    pub fn hint(self, hint: impl ToString) -> Self {
        Self {
            hint: hint.to_string(),
            ..self
        }
    }

    pub fn emit(&self, level: Level) {
        let staged = self.stage();
        // SAFETY: the closure holds nothing to drop, and the boundary catches a cancel.
        unsafe { pg_guard_ffi_boundary(|| staged.send(level as c_int)) };
        for part in staged.1.into_iter().filter(|part| !part.is_null()) {
            // SAFETY: `stage` allocated it, and PostgreSQL has made its own copy.
            unsafe { pg_sys::pfree(part.cast_mut().cast()) };
        }
    }

    /// Unwinds to the nearest [`guard`] or [`catch`], for errors that no caller may pass over.
    pub fn throw(self) -> ! {
        resume_unwind(Box::new(self))
    }

    fn stage(&self) -> Staged {
        let parts = [&self.message, &self.detail, &self.hint].map(|part| {
            let text = valid_text(Text::unspell(part)).to_c();
            if text.is_empty() {
                null()
            } else {
                // SAFETY: copies a C string.
                unsafe { pg_sys::pstrdup(text.as_ptr()) }.cast_const()
            }
        });
        Staged(self.code, parts)
    }

    fn of_panic(payload: Box<dyn Any + Send>) -> Self {
        let spell =
            |text: Option<&str>| Text::from(text.unwrap_or_default().as_bytes()).to_string();
        if let Some(report) = payload.downcast_ref::<Self>() {
            report.clone()
        } else if let Some(CaughtError::PostgresError(error)) = payload.downcast_ref() {
            Self {
                code: error.sql_error_code() as SqlState,
                message: spell(Some(error.message())),
                detail: spell(error.detail()),
                hint: spell(error.hint()),
            }
        } else {
            let owned = payload.downcast_ref::<String>().map(String::as_str);
            let message = owned.or(payload.downcast_ref::<&str>().copied());
            Self::new(
                b"XX000",
                spell(message.or(Some("internal error in segseq"))),
            )
        }
    }
}

impl Staged {
    /// # Safety
    /// At level `ERROR` this jumps over the caller's frames, so they must hold nothing to drop.
    unsafe fn send(self, level: c_int) {
        let Self(code, [message, detail, hint]) = self;
        let format = c"%s".as_ptr();
        // SAFETY: the calls of `ereport`, in its order, with C strings that outlive them.
        unsafe {
            if !errstart(level, null()) {
                return;
            }
            errcode(code);
            if !message.is_null() {
                errmsg_internal(format, message);
            }
            if !detail.is_null() {
                errdetail_internal(format, detail);
            }
            if !hint.is_null() {
                errhint(format, hint);
            }
            errfinish(c"segseq".as_ptr(), 0, null());
        }
    }
}

/// Runs Rust code for PostgreSQL, and raises whatever goes wrong in it as an error.
///
/// # Safety
/// Only for the outermost Rust frame, which must hold nothing to drop.
pub unsafe fn guard<R: Copy>(body: impl FnOnce() -> Result<R, Report>) -> R {
    let run = || match catch_unwind(AssertUnwindSafe(body)) {
        Ok(result) => result.map_err(|report| report.stage()),
        Err(payload) => match payload.downcast::<Report>() {
            Ok(report) => Err(report.stage()),
            Err(other) => resume_unwind(other),
        },
    };
    // SAFETY: the caller vouches for its frame, and `Staged` has no destructor.
    unsafe {
        pg_sys::panic::pgrx_extern_c_guard(run).unwrap_or_else(|staged| {
            staged.send(pgrx::PgLogLevel::ERROR as c_int);
            unreachable!("an error does not return")
        })
    }
}

/// Catches any error. The caller must then abort the transaction, or throw.
pub(super) fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Report> {
    catch_unwind(AssertUnwindSafe(body)).map_err(Report::of_panic)
}

/// Runs `body`, and replaces an error of one SQLSTATE with a clearer one.
pub fn reword<R>(code: &[u8; 5], clearer: impl FnOnce() -> Report, body: impl FnOnce() -> R) -> R {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| match payload.downcast_ref() {
        Some(CaughtError::PostgresError(error))
            if error.sql_error_code() as SqlState == sqlstate(code) =>
        {
            clearer().throw()
        }
        _ => resume_unwind(payload),
    })
}
