//! Reading a table that a user controls.
//!
//! Planning a query runs code that the table's owner wrote, such as index expressions. So, like
//! `VACUUM`, we run it with that owner's rights, in a security-restricted operation.

use super::call::Reply;
use super::identity::{Identity, as_owner};
use super::relation::Relation;
use super::report::Report;
use super::roles::{self, Privilege};
use super::{guc, names, session, sys, version};
use pgrx::pg_sys::{self, Oid};
use std::ffi::{CStr, c_int};
use std::ptr::{NonNull, null, null_mut};

/// A table that is locked against a change of its owner.
pub struct OwnedTable {
    table: Oid,
    pub owner: Oid,
}

impl OwnedTable {
    pub fn lock(table: Oid) -> Self {
        let relation = Relation::lock(table, pg_sys::AccessShareLock as c_int);
        let owner = relation.map(|it| it.get().rd_rel().relowner);
        let owner = owner.unwrap_or_else(|| {
            let message = format!("relation with OID {} does not exist", table.to_u32());
            Report::new(b"42P01", message).throw()
        });
        Self { table, owner }
    }

    /// Whether running the owner's code as the caller would give it no right that it lacks.
    pub fn is_trusted(&self) -> bool {
        roles::is_superuser(self.owner)
    }

    /// Whether the caller could become the owner by `SET ROLE`.
    pub fn is_callers(&self) -> bool {
        version::can_set_role(session::user(), self.owner)
    }

    pub fn caller_may_read(&self, column: &CStr) -> bool {
        let (caller, column) = (session::user(), sys::get_attnum(self.table, column));
        let select = pg_sys::ACL_SELECT as pg_sys::AclMode;
        roles::has_privilege(caller, self.table, Privilege::Select)
            || sys::pg_attribute_aclcheck(self.table, column, caller, select)
                == pg_sys::AclResult::ACLCHECK_OK
    }

    /// The table's name with its schema, quoted.
    pub fn name(&self) -> String {
        names::qualified(self.table)
    }

    /// Runs `body` as the owner, past forced row security. What it sets is undone afterwards.
    pub fn run<R>(&self, body: impl FnOnce() -> R) -> R {
        as_owner(self.owner, || guc::on_path(c"pg_catalog, pg_temp", body))
    }

    /// The first value that a query gives, as text. The caller's rights find the names and decide on
    /// row security, which the owner passes even where it is forced. An abort restores the user.
    ///
    /// PostgreSQL can only lift forced row security for all owners at once, also behind their views.
    /// It does so itself in the triggers that a foreign key fires, so a role that owns a table gains
    /// nothing here. A role that names a superuser's table might, and does not get it.
    pub fn first_value(&self, query: &CStr) -> Reply {
        let (caller, is_trusted) = (session::user(), usize::from(self.is_trusted()));
        let unforced = [pg_sys::SECURITY_NOFORCE_RLS, 0][is_trusted];
        let [planner, runner] =
            [caller, [self.owner, caller][is_trusted]].map(|it| Identity::restricted(it, unforced));
        // SAFETY: restores the settings that it found, and copies the value before `SPI_finish` frees it.
        unsafe {
            let settings = pg_sys::NewGUCNestLevel();
            let outer = pg_sys::CurrentMemoryContext;
            pg_sys::SPI_connect();
            let parallel = pg_sys::CURSOR_OPT_PARALLEL_OK as c_int;
            let plan = planner.during(|| sys::SPI_prepare_cursor(query, 0, null_mut(), parallel));
            runner.during(|| sys::SPI_execute_plan(plan, null_mut(), null(), false, 0));
            pg_sys::MemoryContextSwitchTo(outer);
            let value = pg_sys::SPI_tuptable
                .as_ref()
                .filter(|rows| rows.numvals > 0)
                .and_then(|rows| NonNull::new(pg_sys::SPI_getvalue(*rows.vals, rows.tupdesc, 1)))
                .map(|value| pg_sys::cstring_to_text(value.as_ptr()).into());
            pg_sys::SPI_finish();
            pg_sys::AtEOXact_GUC(false, settings);
            Reply(value)
        }
    }
}
