//! Reading a table that a user controls.
//!
//! Planning a query runs code that the table's owner wrote, such as index expressions. So, like
//! `VACUUM`, we run it with that owner's rights, in a security-restricted operation.

use pgrx::pg_sys::{self, Oid};
use std::ffi::{CStr, CString, c_int};
use std::ptr::{null, null_mut};

/// A table that is locked against a change of its owner.
pub struct OwnedTable {
    table: Oid,
    pub owner: Oid,
}

impl OwnedTable {
    pub fn lock(table: Oid) -> Self {
        // SAFETY: the relation is open while it is read, and its lock outlasts that.
        unsafe {
            let relation = pg_sys::relation_open(table, pg_sys::AccessShareLock as c_int);
            let owner = (*(*relation).rd_rel).relowner;
            pg_sys::relation_close(relation, pg_sys::NoLock as c_int);
            Self { table, owner }
        }
    }

    /// Whether running the owner's code as the caller would give it no right that it lacks.
    pub fn is_trusted(&self) -> bool {
        // SAFETY: catalog lookups.
        unsafe { pg_sys::superuser_arg(self.owner) }
    }

    /// Whether the caller could become the owner by `SET ROLE`.
    pub fn is_callers(&self) -> bool {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        use pg_sys::is_member_of_role as can_set_role;
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        use pg_sys::member_can_set_role as can_set_role;
        // SAFETY: a catalog lookup.
        unsafe { can_set_role(pg_sys::GetUserId(), self.owner) }
    }

    pub fn caller_may_read(&self, column: &CStr) -> bool {
        let select = pg_sys::ACL_SELECT as pg_sys::AclMode;
        // SAFETY: catalog lookups.
        unsafe {
            let (caller, column) = (
                pg_sys::GetUserId(),
                pg_sys::get_attnum(self.table, column.as_ptr()),
            );
            pg_sys::pg_class_aclcheck(self.table, caller, select) == pg_sys::AclResult::ACLCHECK_OK
                || pg_sys::pg_attribute_aclcheck(self.table, column, caller, select)
                    == pg_sys::AclResult::ACLCHECK_OK
        }
    }

    /// The table's name with its schema, quoted.
    pub fn name(&self) -> &CStr {
        // SAFETY: the locked table has a name and a schema, and the result lasts as long as the call.
        unsafe {
            CStr::from_ptr(pg_sys::quote_qualified_identifier(
                pg_sys::get_namespace_name(pg_sys::get_rel_namespace(self.table)),
                pg_sys::get_rel_name(self.table),
            ))
        }
    }

    /// The first value that a query gives, as text. The caller's rights find the names and decide on
    /// row security, which the owner passes even where it is forced. An abort restores the user.
    pub fn first_value(&self, query: &CStr) -> Option<CString> {
        let (mut caller, mut context) = (Oid::INVALID, 0);
        let restricted = (pg_sys::SECURITY_LOCAL_USERID_CHANGE
            | pg_sys::SECURITY_RESTRICTED_OPERATION
            | pg_sys::SECURITY_NOFORCE_RLS) as c_int;
        // SAFETY: restores the user and the settings that it found, and copies the value before
        // `SPI_finish` frees it.
        unsafe {
            pg_sys::GetUserIdAndSecContext(&mut caller, &mut context);
            let runner = [self.owner, caller][usize::from(self.is_trusted())];
            let settings = pg_sys::NewGUCNestLevel();
            pg_sys::SPI_connect();
            pg_sys::SetUserIdAndSecContext(caller, context | restricted);
            let parallel = pg_sys::CURSOR_OPT_PARALLEL_OK as c_int;
            let plan = pg_sys::SPI_prepare_cursor(query.as_ptr(), 0, null_mut(), parallel);
            pg_sys::SetUserIdAndSecContext(runner, context | restricted);
            pg_sys::SPI_execute_plan(plan, null_mut(), null(), false, 0);
            let value = pg_sys::SPI_tuptable
                .as_ref()
                .filter(|rows| rows.numvals > 0)
                .and_then(|rows| pg_sys::SPI_getvalue(*rows.vals, rows.tupdesc, 1).as_ref())
                .map(|value| CStr::from_ptr(value).to_owned());
            pg_sys::SPI_finish();
            pg_sys::AtEOXact_GUC(false, settings);
            pg_sys::SetUserIdAndSecContext(caller, context);
            value
        }
    }
}
