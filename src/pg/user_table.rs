//! A table that belongs to a user, such as a queue. Its owner is free to alter it, so it is checked
//! at each use.

use super::relation::{IndexKey, NO_LOCK, Relation};
use super::{names, session, sys};
use crate::model::text::Text;
use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Oid};
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

pub type ColumnTypes = &'static [(&'static str, Oid)];

/// What our statements rely on in a table: its columns, and B-trees on some of them, by number.
pub struct Shape {
    pub columns: ColumnTypes,
    pub indexes: &'static [&'static [i16]],
}

/// A right on the column of that number, or on its whole table.
#[derive(Clone, Copy)]
pub struct Right(pub u32, pub i16);
/// In place of a column: a right on single columns is not enough.
pub const WHOLE_TABLE: i16 = 0;

/// A table that is locked until the transaction ends.
pub struct UserTable {
    pub oid: Oid,
    pub owner: Oid,
    /// The first argument of its trigger `segseq`, which only counters and queues have.
    pub settings: Option<Text>,
    /// Those of its shape, once it has been checked.
    pub(super) indexes: Vec<Oid>,
    pub(super) writes: bool,
    has_policies: bool,
}

pub(super) fn lock_mode(writes: bool) -> c_int {
    [pg_sys::AccessShareLock, pg_sys::RowExclusiveLock][usize::from(writes)] as c_int
}

impl UserTable {
    pub fn find(schema: &CStr, name: &[u8], writes: bool) -> Option<Self> {
        // The lookup would cut a longer name short, and so find another's table.
        let name = (name.len() < pg_sys::NAMEDATALEN as usize).then(|| Text::from(name).to_c())?;
        let target = pg_sys::RangeVar {
            type_: pg_sys::NodeTag::T_RangeVar,
            schemaname: schema.as_ptr().cast_mut(),
            relname: name.as_ptr().cast_mut(),
            relpersistence: pg_sys::RELPERSISTENCE_PERMANENT as _,
            ..Default::default()
        };
        // Without this, a lock that is held already would leave the catalogs as they were last seen.
        sys::AcceptInvalidationMessages();
        let (mode, missing_ok) = (lock_mode(writes), pg_sys::RVROption::RVR_MISSING_OK);
        // SAFETY: it only reads the names, which outlive the call.
        let oid = unsafe {
            sys::RangeVarGetRelidExtended(&target, mode, missing_ok, null_mut(), null_mut())
        };
        Self::of_locked(names::valid(oid)?, writes)
    }

    /// A table that this transaction has locked. `None` if it has dropped it since.
    pub fn of_locked(oid: Oid, writes: bool) -> Option<Self> {
        let relation = Relation::lock(oid, NO_LOCK)?;
        let (class, triggers) = (relation.get().rd_rel(), relation.get().trigdesc());
        let settings = (0..)
            .map_while(|n| triggers?.triggers(n))
            .filter(|it| it.tgname() == Some(c"segseq") && relation.is_plain_table())
            .find_map(|it| it.tgargs(0));
        Some(Self {
            oid,
            owner: class.relowner,
            settings: settings.map(sys::copy_text),
            indexes: Vec::new(),
            writes,
            has_policies: class.relrowsecurity,
        })
    }

    /// Gives back the lock of `find`.
    pub fn unlock(&self) {
        sys::UnlockRelationOid(self.oid, lock_mode(self.writes));
    }

    /// With its schema, and quoted.
    pub fn name(&self) -> String {
        names::qualified(self.oid)
    }

    pub fn allows(&self, Right(mode, column): Right) -> bool {
        let (user, granted) = (session::user(), pg_sys::AclResult::ACLCHECK_OK);
        sys::pg_class_aclcheck(self.oid, user, mode as _) == granted
            || column != WHOLE_TABLE
                && sys::pg_attribute_aclcheck(self.oid, column, user, mode as _) == granted
    }

    pub(super) fn check_row_security(&self) -> Result<(), &'static str> {
        let applies = pg_sys::CheckEnableRlsResult::RLS_ENABLED as c_int;
        match self.has_policies && sys::check_enable_rls(self.oid, Oid::INVALID, true) == applies {
            true => Err("Row-level security applies to it, which would be bypassed."),
            false => Ok(()),
        }
    }

    pub(super) fn indexes_if_it_has(&self, shape: &Shape) -> Result<Vec<Oid>, &'static str> {
        let relation = Relation::lock(self.oid, NO_LOCK).ok_or("It has been dropped.")?;
        let (table, writes) = (relation.get(), self.writes);
        // SAFETY: the table is open, and so has its columns.
        let columns = unsafe { PgTupleDesc::from_pg_unchecked(table.rd_att) };
        let fits = |(n, column): (usize, &pg_sys::FormData_pg_attribute)| {
            let Some(&(name, kind)) = shape.columns.get(n) else {
                return column.attisdropped || !writes;
            };
            let stored = column.attname.data.iter().map(|&byte| byte as u8);
            stored.take(name.len() + 1).eq(name.bytes().chain([0]))
                && (column.atttypid, column.attgenerated) == (kind, 0)
        };
        let intercepts = table.trigdesc().is_some_and(|has| {
            has.trig_insert_before_row || has.trig_update_before_row || has.trig_delete_before_row
        });
        if !relation.is_plain_table()
            || columns.len() < shape.columns.len()
            || !columns.iter().enumerate().all(fits)
        {
            return Err("Its columns have been changed.");
        } else if writes && intercepts {
            return Err("It has a row-level BEFORE trigger, which could change or drop rows.");
        } else if writes && !table.rd_rules.is_null() {
            return Err("It has a rule, which could change or drop rows.");
        }
        let (indexes, mode) = (relation.indexes(), lock_mode(writes));
        let find = |columns| {
            indexes
                .iter()
                .copied()
                .find(|&it| is_btree_on(it, columns, mode))
        };
        let found: Option<_> = shape.indexes.iter().copied().map(find).collect();
        found.ok_or("One of its indexes is missing or invalid.")
    }
}

/// Whether it is a whole, ascending B-tree on exactly these columns.
fn is_btree_on(index: Oid, columns: &[i16], mode: c_int) -> bool {
    let is_plain = |key: &IndexKey| {
        key.has_default_order && [Oid::INVALID, pg_sys::C_COLLATION_OID].contains(&key.collation)
    };
    let index = Relation::lock(index, mode).and_then(|it| it.as_index());
    index.is_some_and(|index| {
        index.is_btree
            && index.keys.iter().map(|key| &key.column).eq(columns)
            && index.keys.iter().all(is_plain)
    })
}
