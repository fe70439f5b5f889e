//! Roles and their rights.

use super::names::valid;
use super::value::c_text;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid};
use std::ffi::c_int;

/// The role that `initdb` made.
const SUPERUSER: Oid = Oid::from_u32(10);

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Privilege {
    Select,
    Insert,
    Update,
    Delete,
}

impl Privilege {
    pub const ALL: [Self; 4] = [Self::Select, Self::Insert, Self::Update, Self::Delete];

    pub fn keyword(self) -> &'static str {
        match self {
            Self::Select => "SELECT",
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

pub fn has_privilege(role: Oid, table: Oid, privilege: Privilege) -> bool {
    let mode = match privilege {
        Privilege::Select => pg_sys::ACL_SELECT,
        Privilege::Insert => pg_sys::ACL_INSERT,
        Privilege::Update => pg_sys::ACL_UPDATE,
        Privilege::Delete => pg_sys::ACL_DELETE,
    };
    // SAFETY: a catalog lookup.
    unsafe {
        pg_sys::pg_class_aclcheck(table, role, mode as pg_sys::AclMode)
            == pg_sys::AclResult::ACLCHECK_OK
    }
}

pub fn named(name: &Text) -> Option<Oid> {
    let name = name.to_c();
    // SAFETY: a catalog lookup.
    valid(unsafe { pg_sys::get_role_oid(name.as_ptr(), true) })
}

pub fn name_of(role: Oid) -> Text {
    // SAFETY: a catalog lookup, which gives null or a C string.
    unsafe { c_text(pg_sys::GetUserNameFromId(role, true)) }.unwrap_or_default()
}

pub fn is_superuser(role: Oid) -> bool {
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::superuser_arg(role) }
}

/// Superusers are members of every role, even of one that is gone.
pub fn is_member(member: Oid, role: &Text) -> bool {
    // SAFETY: a catalog lookup.
    is_superuser(member)
        || named(role).is_some_and(|role| unsafe { pg_sys::is_member_of_role(member, role) })
}

/// Whether `member` has the rights of `role` without `SET ROLE`.
pub fn inherits(member: Oid, role: &Text) -> bool {
    // SAFETY: a catalog lookup.
    is_superuser(member)
        || named(role).is_some_and(|role| unsafe { pg_sys::has_privs_of_role(member, role) })
}

/// Runs `body` with every right. After an error, the abort restores the user.
pub fn as_superuser<R>(body: impl FnOnce() -> R) -> R {
    let (mut user, mut context) = (Oid::INVALID, 0);
    let restricted =
        (pg_sys::SECURITY_LOCAL_USERID_CHANGE | pg_sys::SECURITY_RESTRICTED_OPERATION) as c_int;
    // SAFETY: restores the state that it found.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
        pg_sys::SetUserIdAndSecContext(SUPERUSER, context | restricted);
        let result = body();
        pg_sys::SetUserIdAndSecContext(user, context);
        result
    }
}
