//! Settings.

use super::local::Local;
use super::report::{self, Level, Report};
use super::value::c_text;
use super::version;
use crate::model::text::Text;
use pgrx::pg_sys::{self, GucContext, GucSource};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ops::RangeInclusive;
use std::ptr::null;

pub use version::reserve_setting_prefix as reserve_prefix;

/// Who may change a setting.
#[derive(Clone, Copy)]
pub enum Scope {
    User = GucContext::PGC_USERSET as isize,
    Superuser = GucContext::PGC_SUSET as isize,
    Reload = GucContext::PGC_SIGHUP as isize,
}

pub struct Setting<T> {
    name: &'static CStr,
    about: &'static CStr,
    value: Local<Cell<T>>,
}

impl<T: Copy> Setting<T> {
    pub const fn new(name: &'static CStr, default: T, about: &'static CStr) -> Self {
        Self {
            name,
            about,
            value: Local::new(Cell::new(default)),
        }
    }

    pub fn get(&self) -> T {
        self.value.get()
    }
}

impl Setting<bool> {
    pub fn define(&'static self, scope: Scope) {
        let (name, about, value) = (self.name.as_ptr(), self.about.as_ptr(), self.value.as_ptr());
        // SAFETY: the strings and the variable are static.
        unsafe {
            pg_sys::DefineCustomBoolVariable(
                name,
                about,
                null(),
                value,
                self.get(),
                scope as _,
                0,
                None,
                None,
                None,
            )
        }
    }
}

type Hooks = (pg_sys::GucIntCheckHook, pg_sys::GucIntAssignHook);

impl Setting<i32> {
    pub fn define(&'static self, scope: Scope, range: RangeInclusive<i32>) {
        self.define_with(scope, range, 0, (None, None));
    }

    pub fn define_ms(&'static self, scope: Scope, range: RangeInclusive<i32>) {
        self.define_with(scope, range, pg_sys::GUC_UNIT_MS as c_int, (None, None));
    }

    /// Defines the one setting that a connection or a role cannot change for itself. PostgreSQL
    /// has no such scope, so the hooks put the old value back. `changed` must not fail.
    pub fn define_for_node(&'static self, range: RangeInclusive<i32>, changed: fn()) {
        NODE.set(Some((self, changed)));
        self.define_with(
            Scope::Superuser,
            range,
            0,
            (Some(check_node), Some(assign_node)),
        );
    }

    fn define_with(
        &'static self,
        scope: Scope,
        range: RangeInclusive<i32>,
        flags: c_int,
        (check, assign): Hooks,
    ) {
        let (name, about, value) = (self.name.as_ptr(), self.about.as_ptr(), self.value.as_ptr());
        let (least, most) = range.into_inner();
        // SAFETY: the strings, the variable and the hooks are static.
        unsafe {
            pg_sys::DefineCustomIntVariable(
                name,
                about,
                null(),
                value,
                self.get(),
                least,
                most,
                scope as _,
                flags,
                check,
                assign,
                None,
            );
        }
    }
}

type NodeSetting = (&'static Setting<i32>, fn());
static NODE: Local<Cell<Option<NodeSetting>>> = Local::new(Cell::new(None));
static NODE_IS_SHADOWED: Local<Cell<bool>> = Local::new(Cell::new(false));

/// Whether the connection has tried to set the node's setting. PostgreSQL then withholds the
/// configuration file's value from it.
pub fn node_is_shadowed() -> bool {
    NODE_IS_SHADOWED.get()
}

unsafe extern "C-unwind" fn check_node(
    value: *mut c_int,
    extra: *mut *mut c_void,
    source: GucSource::Type,
) -> bool {
    use GucSource::{PGC_S_CLIENT, PGC_S_DATABASE_USER, PGC_S_SESSION, PGC_S_USER};
    let (PGC_S_USER | PGC_S_DATABASE_USER | PGC_S_CLIENT | PGC_S_SESSION, Some((setting, _))) =
        (source, NODE.get())
    else {
        return true;
    };
    // SAFETY: PostgreSQL passes valid places for both, and this is the outermost Rust frame.
    unsafe {
        report::guard(|| {
            if value.replace(setting.get()) != setting.get() {
                Report::new(
                    b"01000",
                    format!(
                        "{} is ignored when set for a connection or a role",
                        setting.name.to_string_lossy()
                    ),
                )
                .hint("Set it with ALTER SYSTEM or ALTER DATABASE.")
                .emit(Level::Warning);
            }
            *extra = version::setting_extra();
            Ok(!(*extra).is_null())
        })
    }
}

unsafe extern "C-unwind" fn assign_node(_: c_int, extra: *mut c_void) {
    NODE_IS_SHADOWED.set(!extra.is_null());
    if let Some((_, changed)) = NODE.get() {
        changed();
    }
}

/// Any setting of the server, or `None` if it has none of that name.
pub fn show(name: &CStr) -> Option<Text> {
    // SAFETY: gives null or a C string.
    unsafe { c_text(pg_sys::GetConfigOption(name.as_ptr(), true, false)) }
}

/// Fixes a setting for this process, if the server has it, above any file, role or database.
pub fn force(name: &CStr, value: &CStr) {
    if show(name).is_some() {
        // SAFETY: both are C strings.
        unsafe {
            pg_sys::SetConfigOption(
                name.as_ptr(),
                value.as_ptr(),
                GucContext::PGC_SUSET,
                GucSource::PGC_S_OVERRIDE,
            )
        }
    }
}

/// Like `SET LOCAL`.
pub(super) fn set_local(name: &CStr, value: &CStr) {
    let (context, source, action) = (
        GucContext::PGC_USERSET,
        GucSource::PGC_S_SESSION,
        pg_sys::GucAction::GUC_ACTION_LOCAL,
    );
    // SAFETY: both are C strings.
    unsafe {
        pg_sys::set_config_option(
            name.as_ptr(),
            value.as_ptr(),
            context,
            source,
            action,
            true,
            0,
            false,
        )
    };
}
