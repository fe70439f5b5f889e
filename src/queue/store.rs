//! Finding a counter or a queue, and checking the caller's rights on it.

use std::ffi::CStr;

use serde::de::DeserializeOwned;

use super::error::{Fault, Result};
use crate::pg::direct::{Found, Right, Shape, Table};
use crate::pg::session;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Kind {
    #[error("counter")]
    Counter,
    #[error("queue")]
    Queue,
}

impl Kind {
    pub fn schema(self) -> &'static CStr {
        match self {
            Kind::Counter => c"seg_gapless",
            Kind::Queue => c"seg_queue",
        }
    }
}

/// What a role can be granted, and the rights on the table that stand for it.
pub struct Privilege {
    pub name: &'static str,
    pub rights: &'static [Right],
}

pub fn open<S: DeserializeOwned>(
    kind: Kind,
    name: &[u8],
    shape: &'static Shape,
    privilege: &Privilege,
) -> Result<(Found, Table, S)> {
    if session::is_read_only() {
        return Err(Fault::ReadOnly);
    }
    let found = Found::find(kind.schema(), name).filter(|_| !name.starts_with(b"segseq_"));
    let found = found.ok_or(Fault::Missing)?;
    let settings = found.settings().ok_or(Fault::Missing)??;
    let table = found.open(shape)?;
    if !privilege.rights.iter().all(|&right| found.allows(right)) {
        return Err(Fault::Denied(privilege.name));
    }
    Ok((found, table, settings))
}
