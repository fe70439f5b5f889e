//! Looking up objects by name, and names by object.

use super::sys;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid};
use std::ffi::CStr;

pub const CATALOG_SCHEMA: Oid = Oid::from_u32(pg_sys::PG_CATALOG_NAMESPACE);

pub(super) fn valid(oid: Oid) -> Option<Oid> {
    (oid != Oid::INVALID).then_some(oid)
}

pub fn relation(schema: Oid, name: &CStr) -> Option<Oid> {
    valid(sys::get_relname_relid(name, schema))
}

pub fn function(schema: Oid, name: &CStr, arguments: &[Oid]) -> Option<Oid> {
    let cache = pg_sys::SysCacheIdentifier::PROCNAMEARGSNSP as i32;
    // SAFETY: the keys are those of this cache: a name, a vector of types, and a schema.
    valid(unsafe {
        let types = pg_sys::buildoidvector(arguments.as_ptr(), arguments.len() as i32);
        let oid_column = pg_sys::Anum_pg_proc_oid as i16;
        pg_sys::GetSysCacheOid(
            cache,
            oid_column,
            name.as_ptr().into(),
            types.into(),
            schema.into(),
            0.into(),
        )
    })
}

pub fn schema_name(schema: Oid) -> Text {
    sys::get_namespace_name(schema).unwrap_or_default()
}

/// A relation's name with its schema, quoted.
pub fn qualified(relation: Oid) -> String {
    let schema = schema_name(sys::get_rel_namespace(relation));
    let name = sys::get_rel_name(relation).unwrap_or_default();
    format!("{}.{}", schema.identifier(), name.identifier())
}

/// The next value of a native sequence, whatever the caller's rights.
pub fn nextval(sequence: Oid) -> i64 {
    sys::nextval_internal(sequence, false)
}
