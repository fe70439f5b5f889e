//! Acting as another user for a while.

use super::sys;
use pgrx::pg_sys::{self, Oid};
use std::ffi::c_int;

/// Runs `body` in a security-restricted operation, as the owner of a table and past its policies.
/// After an error, the abort restores the user.
pub(super) fn as_owner<R>(owner: Oid, body: impl FnOnce() -> R) -> R {
    Identity::restricted(owner, pg_sys::SECURITY_NOFORCE_RLS).during(body)
}

/// A user and a security context.
#[derive(Clone, Copy, PartialEq)]
pub struct Identity(Oid, c_int);

impl Identity {
    pub fn current() -> Self {
        let mut identity = Self(Oid::INVALID, 0);
        sys::GetUserIdAndSecContext(&mut identity.0, &mut identity.1);
        identity
    }

    /// That user in a security-restricted operation, with the present flags and some more.
    pub(super) fn restricted(user: Oid, flags: u32) -> Self {
        let flags = flags | pg_sys::SECURITY_RESTRICTED_OPERATION;
        Self(user, Self::current().1 | flags as c_int)
    }

    pub fn is_restricted(self) -> bool {
        self.1 & pg_sys::SECURITY_RESTRICTED_OPERATION as c_int != 0
    }

    pub fn during<R>(self, body: impl FnOnce() -> R) -> R {
        let outer = Self::current();
        sys::SetUserIdAndSecContext(
            self.0,
            self.1 | pg_sys::SECURITY_LOCAL_USERID_CHANGE as c_int,
        );
        let result = body();
        sys::SetUserIdAndSecContext(outer.0, outer.1);
        result
    }
}
