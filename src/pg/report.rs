//! Errors and notices, and the border at which Rust's unwinding becomes PostgreSQL's.
//!
//! pgrx's `ereport!` and `#[pg_guard]` do not serve. They know only UTF-8 and the built-in
//! SQLSTATEs, and they replace an error of PostgreSQL with a partial copy.

use super::local::Local;
use super::sys::{self, Raised};
use crate::model::text::Text;
use pgrx::pg_sys::{self, panic::CaughtError};
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};

unsafe extern "C-unwind" {
    fn ThrowErrorData(error: &pg_sys::ErrorData);
    fn pg_re_throw() -> !;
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

/// An empty detail or hint is left out.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub code: SqlState,
    pub message: String,
    pub detail: String,
    pub hint: String,
    /// Where in the source it arose.
    pub file: String,
    pub line: u32,
}

type Panic = Box<dyn Any + Send>;

impl Report {
    #[track_caller]
    pub fn new(code: &[u8; 5], message: impl ToString) -> Self {
        Self::at(Location::caller(), code, message)
    }

    pub fn at(place: &Location, code: &[u8; 5], message: impl ToString) -> Self {
        Self {
            code: sqlstate(code),
            message: message.to_string(),
            file: place.file().into(),
            line: place.line(),
            ..Self::default()
        }
    }

    pub fn detail(mut self, detail: impl ToString) -> Self {
        self.detail = detail.to_string();
        self
    }

    pub fn hint(mut self, hint: impl ToString) -> Self {
        self.hint = hint.to_string();
        self
    }

    pub fn emit(&self, level: Level) {
        // Sending a notice also takes a pending cancel.
        if !self.send(level as c_int) {
            resume_unwind(Box::new(Raised));
        }
    }

    /// Unwinds to the nearest [`guard`] or [`catch`], for errors that no caller may pass over.
    pub fn throw(self) -> ! {
        resume_unwind(Box::new(self))
    }

    /// `ereport`. False if that has left an error for the caller to pass on.
    fn send(&self, level: c_int) -> bool {
        let parts = [&self.message, &self.detail, &self.hint]
            .map(|part| (!part.is_empty()).then(|| Text::from(part.as_str()).to_valid_c()));
        let [message, detail, hint] = parts
            .each_ref()
            .map(|part| part.as_ref().map_or(std::ptr::null(), |part| part.as_ptr()));
        let error = pg_sys::ErrorData {
            elevel: level,
            sqlerrcode: self.code,
            message: message.cast_mut(),
            detail: detail.cast_mut(),
            hint: hint.cast_mut(),
            filename: lasting(&self.file),
            lineno: self.line as c_int,
            ..Default::default()
        };
        // SAFETY: PostgreSQL copies the strings, but for the file's name, which lasts.
        unsafe { sys::attempt(|| ThrowErrorData(&error)) }.is_some()
    }

    /// Takes PostgreSQL's current error off its stack.
    fn take_raised() -> Self {
        // SAFETY: there is an error, as `Raised` was unwinding. Its copy is read before it is freed.
        unsafe {
            let copy = pg_sys::CopyErrorData();
            pg_sys::FlushErrorState();
            let text = |text| sys::c_text(text).unwrap_or_default().to_string();
            let report = Self {
                code: (*copy).sqlerrcode,
                message: text((*copy).message),
                detail: text((*copy).detail),
                hint: text((*copy).hint),
                file: text((*copy).filename.cast_mut()),
                line: (*copy).lineno as u32,
            };
            pg_sys::FreeErrorData(copy);
            report
        }
    }

    /// The report that was thrown, or that stands for an error from a call through `pg_sys`.
    fn of_panic(panic: Panic) -> Result<Self, Panic> {
        match panic.downcast_ref() {
            Some(CaughtError::PostgresError(error)) => Ok(Self {
                code: error.sql_error_code() as SqlState,
                message: error.message().into(),
                detail: error.detail().unwrap_or_default().into(),
                hint: error.hint().unwrap_or_default().into(),
                file: error.file().into(),
                line: error.line_number(),
            }),
            _ => panic.downcast().map(|report| *report),
        }
    }
}

/// PostgreSQL takes the name of a source file for a constant. There are only so many.
fn lasting(file: &str) -> *const c_char {
    static FILES: Local<RefCell<BTreeSet<CString>>> = Local::new(RefCell::new(BTreeSet::new()));
    let (file, mut files) = (Text::from(file).to_c(), FILES.borrow_mut());
    files.insert(file.clone());
    files.get(&file).map_or(c"".as_ptr(), |file| file.as_ptr())
}

/// Runs Rust code for PostgreSQL, and raises whatever goes wrong in it as an error.
///
/// # Safety
/// Only for the outermost Rust frame, which must hold nothing to drop.
#[inline]
pub unsafe fn guard<R: Copy>(body: impl FnOnce() -> Result<R, Report>) -> R {
    #[cold]
    unsafe fn raise(failure: Result<Report, Panic>) -> ! {
        // SAFETY: nothing is left to drop when either jumps. Each arm leaves an error current.
        unsafe {
            pg_sys::panic::pgrx_extern_c_guard(|| match failure.or_else(Report::of_panic) {
                Ok(report) => _ = report.send(pgrx::PgLogLevel::ERROR as c_int),
                Err(panic) if panic.is::<Raised>() => {}
                // A bug. pgrx's panic hook knows where it is.
                Err(panic) => resume_unwind(panic),
            });
            pg_re_throw()
        }
    }
    let failure = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(result)) => return result,
        Ok(Err(report)) => Ok(report),
        Err(panic) => Err(panic),
    };
    // SAFETY: the caller vouches for its frame.
    unsafe { raise(failure) }
}

/// Defines a function for PostgreSQL to call, whose body gives a `Result` and runs under [`guard`].
macro_rules! callback {
    ($(#[$meta:meta])* fn $name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? = $body:expr) => {
        $(#[$meta])*
        #[allow(improper_ctypes_definitions)]
        unsafe extern "C-unwind" fn $name($($argument: $kind),*) $(-> $result)? {
            let body = || $body;
            // SAFETY: only PostgreSQL calls it, so this is the outermost Rust frame.
            unsafe { $crate::pg::report::guard(body) }
        }
    };
}
pub(crate) use callback;

/// Catches any error. The caller must then abort the transaction, or throw.
pub fn catch<R>(body: impl FnOnce() -> R) -> Result<R, Report> {
    catch_unwind(AssertUnwindSafe(body)).map_err(|panic| match Report::of_panic(panic) {
        Ok(report) => report,
        Err(panic) if panic.is::<Raised>() => Report::take_raised(),
        Err(panic) => {
            let owned = panic.downcast_ref::<String>().map(String::as_str);
            let message = owned.or(panic.downcast_ref::<&str>().copied());
            Report::new(b"XX000", message.unwrap_or("internal error in segseq"))
        }
    })
}

/// Runs `body`, and replaces PostgreSQL's error of one SQLSTATE with a clearer one.
pub fn reword<R>(code: &[u8; 5], clearer: impl FnOnce() -> Report, body: impl FnOnce() -> R) -> R {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        if panic.is::<Raised>() && sys::geterrcode() == sqlstate(code) {
            Report::take_raised();
            clearer().throw()
        }
        resume_unwind(panic)
    })
}
