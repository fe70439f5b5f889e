//! The server's settings, and the one setting of ours that needs more than pgrx gives.

use super::local::Local;
use super::report::{self, Level, Report};
use super::{sys, version};
use crate::model::text::Text;
use pgrx::pg_sys::{self, GucContext, GucSource};
use pgrx::{GucFlags, GucRegistry, GucSetting};
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};

pub use version::{define_setting as define, reserve_setting_prefix as reserve_prefix};

/// Defines the one setting that a connection or a role cannot change for itself. PostgreSQL has
/// no such scope, so the hooks put the old value back. `changed` must not fail.
pub fn define_for_node(
    name: &'static CStr,
    about: &'static CStr,
    setting: &'static GucSetting<i32>,
    changed: fn(),
) {
    NODE.set(Some((name, setting, changed)));
    // SAFETY: the check is guarded, and the assignment cannot fail.
    define(name, |name| unsafe {
        GucRegistry::define_int_guc_with_hooks(
            name,
            about,
            c"",
            setting,
            -1,
            i32::MAX,
            pgrx::GucContext::Suset,
            GucFlags::empty(),
            Some(check_node),
            Some(assign_node),
            None,
        );
    });
}

type NodeSetting = (&'static CStr, &'static GucSetting<i32>, fn());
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
    let (PGC_S_USER | PGC_S_DATABASE_USER | PGC_S_CLIENT | PGC_S_SESSION, Some((name, setting, _))) =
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
                        name.to_string_lossy()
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
    if let Some((.., changed)) = NODE.get() {
        changed();
    }
}

/// Any setting of the server, or `None` if it has none of that name.
pub fn show(name: &CStr) -> Option<Text> {
    sys::GetConfigOption(name, true, false)
}

/// Fixes a setting for this process, if the server has it, above any file, role or database.
pub fn force(name: &CStr, value: &CStr) {
    if show(name).is_some() {
        sys::SetConfigOption(
            name,
            value,
            GucContext::PGC_SUSET,
            GucSource::PGC_S_OVERRIDE,
        );
    }
}

pub fn search_path() -> Text {
    show(c"search_path").unwrap_or_default()
}

/// Runs `body` with this `search_path`. Whatever it sets is undone afterwards.
pub fn on_path<R>(path: &CStr, body: impl FnOnce() -> R) -> R {
    let settings = sys::NewGUCNestLevel();
    set_local(c"search_path", path);
    let result = body();
    sys::AtEOXact_GUC(false, settings);
    result
}

/// Like `SET LOCAL`.
pub(super) fn set_local(name: &CStr, value: &CStr) {
    let (context, source) = (GucContext::PGC_USERSET, GucSource::PGC_S_SESSION);
    let action = pg_sys::GucAction::GUC_ACTION_LOCAL;
    sys::set_config_option(name, value, context, source, action, true, 0, false);
}
