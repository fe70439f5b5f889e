//! Looking up objects by name, and names by object.

use super::value::c_text;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid, ffi::pg_guard_ffi_boundary};
use std::ffi::CStr;

pub const CATALOG_SCHEMA: Oid = Oid::from_u32(pg_sys::PG_CATALOG_NAMESPACE);

unsafe extern "C-unwind" {
    fn nextval_internal(sequence: Oid, check_permissions: bool) -> i64;
}

pub(super) fn valid(oid: Oid) -> Option<Oid> {
    (oid != Oid::INVALID).then_some(oid)
}

pub fn relation(schema: Oid, name: &CStr) -> Option<Oid> {
    // SAFETY: a catalog lookup.
    valid(unsafe { pg_sys::get_relname_relid(name.as_ptr(), schema) })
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
    // SAFETY: a catalog lookup, which gives null or a C string.
    unsafe { c_text(pg_sys::get_namespace_name(schema)) }.unwrap_or_default()
}

/// A name as SQL needs it, quoted only if it must be.
pub fn quoted(name: &Text) -> Text {
    let name = name.to_c();
    // SAFETY: returns its argument or a new C string.
    unsafe { c_text(pg_sys::quote_identifier(name.as_ptr())) }.unwrap_or_default()
}

/// The next value of a native sequence, whatever the caller's rights.
pub fn nextval(sequence: Oid) -> i64 {
    // SAFETY: the closure holds nothing to drop.
    unsafe { pg_guard_ffi_boundary(|| nextval_internal(sequence, false)) }
}
