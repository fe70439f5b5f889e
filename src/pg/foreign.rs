//! Foreign servers and user mappings, under postgres_fdw's rules.

use super::sys::{self, c_text};
use super::{roles, version};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid};

/// Why a role cannot reach a server. Each reads as the detail of an error.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unusable {
    #[error("No foreign server has this name.")]
    Missing,
    #[error("It belongs to {0}, not to postgres_fdw or dblink_fdw.")]
    Wrapper(Text),
    #[error("Role \"{0}\", which set servers, does not exist.")]
    NoRole(Text),
    #[error("Role \"{0}\" lacks USAGE on it.")]
    Denied(Text),
    #[error("Role \"{0}\" has no user mapping for it.")]
    NoMapping(Text),
    #[error("Role \"{0}\" is no superuser, so its user mapping must have a password.")]
    NoPassword(Text),
}

/// How to connect. It holds a password, so it cannot be printed.
#[derive(Clone, Eq, PartialEq)]
pub struct Login {
    /// The server's options, then the mapping's. Not all are libpq's.
    pub options: Vec<(Text, Text)>,
    /// Whether a connection counts only if the server asked for the password.
    pub must_use_password: bool,
}

/// # Safety
/// `list` must be null, or a list of `DefElem` with string values.
unsafe fn options(list: *mut pg_sys::List) -> Vec<(Text, Text)> {
    // SAFETY: the caller vouches for the list.
    unsafe {
        sys::cells(list)
            .iter()
            .map(|cell| cell.ptr_value.cast::<pg_sys::DefElem>())
            .filter_map(|option| {
                c_text((*option).defname).zip(c_text(pg_sys::defGetString(option)))
            })
            .collect()
    }
}

fn has_mapping(role: Oid, server: Oid) -> bool {
    let cache = pg_sys::SysCacheIdentifier::USERMAPPINGUSERSERVER as i32;
    // SAFETY: the keys are those of this cache.
    unsafe { pg_sys::SearchSysCacheExists(cache, role.into(), server.into(), 0.into(), 0.into()) }
}

fn is_false(text: &Text) -> bool {
    let mut value = true;
    sys::parse_bool(&text.to_c(), &mut value) && !value
}

pub fn login(server: &Text, role_name: &Text) -> Result<Login, Unusable> {
    let name = server.to_c();
    // SAFETY: a catalog lookup, which gives null or a server.
    let server = unsafe { pg_sys::GetForeignServerByName(name.as_ptr(), true).as_ref() }
        .ok_or(Unusable::Missing)?;
    // SAFETY: a server has a wrapper, and that has a name.
    let wrapper = unsafe { c_text((*pg_sys::GetForeignDataWrapper(server.fdwid)).fdwname) }
        .unwrap_or_default();
    if !matches!(&wrapper.0[..], b"postgres_fdw" | b"dblink_fdw") {
        return Err(Unusable::Wrapper(wrapper));
    }
    let role = roles::named(role_name).ok_or_else(|| Unusable::NoRole(role_name.clone()))?;
    if !version::may_use_server(server.serverid, role) {
        return Err(Unusable::Denied(role_name.clone()));
    }
    if !has_mapping(role, server.serverid) && !has_mapping(Oid::INVALID, server.serverid) {
        return Err(Unusable::NoMapping(role_name.clone()));
    }
    // SAFETY: the mapping exists, and both lists are of options.
    let options = unsafe {
        [
            options(server.options),
            options((*pg_sys::GetUserMapping(role, server.serverid)).options),
        ]
        .concat()
    };
    let option = |wanted: &[u8]| {
        options
            .iter()
            .rfind(|(name, _)| name.0 == wanted)
            .map(|(_, value)| value)
    };
    let must_use_password =
        !roles::is_superuser(role) && !option(b"password_required").is_some_and(is_false);
    if must_use_password && option(b"password").is_none_or(|password| password.0.is_empty()) {
        return Err(Unusable::NoPassword(role_name.clone()));
    }
    Ok(Login {
        options,
        must_use_password,
    })
}
