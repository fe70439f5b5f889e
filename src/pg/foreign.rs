//! Foreign servers and user mappings, under postgres_fdw's rules.

use super::libpq::Options;
use super::sys::{self, Valid};
use super::{roles, version, xact};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid};
use serde::{Deserialize, Serialize};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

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
#[derive(Clone, Deserialize, Hash, Serialize)]
pub struct Login {
    /// Not all are libpq's.
    pub options: Options,
    /// Whether a connection counts only if the server asked for the password.
    pub must_use_password: bool,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Login {
    /// The same in every database that connects in this way.
    pub fn key(&self) -> u64 {
        hash(self)
    }

    /// The same for every login that leads to these hosts.
    pub fn address_key(&self) -> u64 {
        let value = |name: &str| self.option(name);
        hash(["host", "hostaddr", "port", "service"].map(value))
    }

    fn option(&self, wanted: &str) -> Option<&Text> {
        let found = (self.options.iter()).rfind(|(name, _)| name.0 == wanted.as_bytes());
        found.map(|(_, value)| value)
    }
}

/// The options of a server, and then those of a role's mapping for it, which must exist.
fn stored_options(server: Valid<pg_sys::ForeignServer>, role: Oid) -> Options {
    let mapping = sys::GetUserMapping(role, server.serverid);
    let options = server.options().iter().chain(mapping.options());
    options
        .filter_map(|&option| option.defname().zip(sys::defGetString(option)))
        .collect()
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
    // A long statement may post a request for each of very many refills.
    xact::in_scratch_memory(|| look_up(server, role_name))
}

fn look_up(server: &Text, role_name: &Text) -> Result<Login, Unusable> {
    let server = sys::GetForeignServerByName(&server.to_c(), true).ok_or(Unusable::Missing)?;
    let wrapper = sys::GetForeignDataWrapper(server.fdwid).fdwname();
    let wrapper = Text::from(wrapper.unwrap_or_default().to_bytes());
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
    let pair = |name: &str, value: Text| (name.into(), value);
    let mut options = vec![
        pair("fallback_application_name", "segseq".into()),
        pair("target_session_attrs", "read-write".into()),
    ];
    options.extend(stored_options(server, role));
    let encoding = sys::GetDatabaseEncodingName().unwrap_or_default();
    options.push(pair("client_encoding", encoding));
    let mut login = Login {
        options,
        must_use_password: false,
    };
    login.must_use_password =
        !roles::is_superuser(role) && !login.option("password_required").is_some_and(is_false);
    if login.must_use_password
        && login
            .option("password")
            .is_none_or(|word| word.0.is_empty())
    {
        return Err(Unusable::NoPassword(role_name.clone()));
    }
    Ok(login)
}
