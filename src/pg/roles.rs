//! Roles and their rights.

use super::identity::Identity;
use super::names::valid;
use super::sys;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid};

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
    sys::pg_class_aclcheck(table, role, mode as pg_sys::AclMode) == pg_sys::AclResult::ACLCHECK_OK
}

pub fn named(name: &Text) -> Option<Oid> {
    valid(sys::get_role_oid(&name.to_c(), true))
}

pub fn name_of(role: Oid) -> Text {
    sys::GetUserNameFromId(role, true).unwrap_or_default()
}

pub fn is_superuser(role: Oid) -> bool {
    sys::superuser_arg(role)
}

/// Superusers are members of every role, even of one that is gone.
pub fn is_member(member: Oid, role: &Text) -> bool {
    is_superuser(member) || named(role).is_some_and(|role| sys::is_member_of_role(member, role))
}

/// Whether `member` has the rights of `role` without `SET ROLE`.
pub fn inherits(member: Oid, role: &Text) -> bool {
    is_superuser(member) || named(role).is_some_and(|role| sys::has_privs_of_role(member, role))
}

/// Runs `body` as a role, in a security-restricted operation. After an error, the abort restores
/// the user.
pub fn as_role<R>(role: Oid, body: impl FnOnce() -> R) -> R {
    Identity::restricted(role, 0).during(body)
}

pub fn as_superuser<R>(body: impl FnOnce() -> R) -> R {
    as_role(SUPERUSER, body)
}
