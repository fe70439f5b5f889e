//! Direct access to the tables of counters and queues.
//!
//! This goes through the table and index access methods, as logical replication's apply worker
//! does, and not through SQL. So there is no plan to go wrong and no executor to start, and a role
//! needs no right that would let it write the same rows by hand. Constraints, further indexes and
//! row-level AFTER triggers work as usual, with the caller's own rights.

mod call;
mod column;
mod row;
mod scan;
mod write;

pub use call::Output;
pub use column::{Cell, Column, Field, Json, Text, Time};
pub use row::{Place, Row};
pub use scan::{Bound, Scan, Sight};
pub use write::{Busy, Locked, Wait, Writer};

use std::ffi::{CStr, CString};
use std::slice;

use pgrx::pg_sys::{self, Oid, Relation};
use pgrx::{PgList, PgTupleDesc};
use serde::de::DeserializeOwned;

const WRITE_LOCK: i32 = pg_sys::RowExclusiveLock as i32;

/// What the code relies on in a table, which its owner is free to alter.
pub struct Shape {
    pub fields: &'static [Field],
    pub indexes: &'static [&'static [Field]],
}

/// A right on a column, or on its whole table.
#[derive(Clone, Copy)]
pub enum Right {
    Select(Field),
    Insert(Field),
    Update(Field),
}

/// Why a table cannot be used.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Flaw {
    #[error("Its columns have been changed.")]
    Columns,
    #[error("One of its indexes is missing or invalid.")]
    Index,
    #[error("It has a row-level BEFORE trigger, which could change or drop rows.")]
    BeforeTrigger,
    #[error("Row-level security applies to it, which would be bypassed.")]
    RowSecurity,
    #[error("The settings in its trigger \"segseq\" cannot be read.")]
    Settings,
}

/// A relation that is locked until the transaction ends.
#[derive(Clone, Copy)]
pub struct Found(Oid);

/// An open table of a known shape. It must be closed, unless an error ends the
/// transaction.
#[must_use]
pub struct Table {
    relation: Relation,
    shape: &'static Shape,
    indexes: Vec<Relation>,
    snapshot: pg_sys::Snapshot,
}

impl Found {
    pub fn find(schema: &CStr, name: &[u8]) -> Option<Found> {
        // The lookup would cut a longer name short, and so find another's table.
        let name = CString::new(name)
            .ok()
            .filter(|name| name.count_bytes() < pg_sys::NAMEDATALEN as usize)?;
        let target = pg_sys::RangeVar {
            type_: pg_sys::NodeTag::T_RangeVar,
            schemaname: schema.as_ptr().cast_mut(),
            relname: name.as_ptr().cast_mut(),
            relpersistence: pg_sys::RELPERSISTENCE_PERMANENT as _,
            ..Default::default()
        };
        let missing_ok = pg_sys::RVROption::RVR_MISSING_OK;
        // SAFETY: it only reads the names, which outlive the call.
        let oid = unsafe {
            pg_sys::RangeVarGetRelidExtended(
                &target,
                WRITE_LOCK,
                missing_ok,
                None,
                std::ptr::null_mut(),
            )
        };
        super::names::valid(oid).map(Found)
    }

    pub fn oid(self) -> Oid {
        self.0
    }

    fn inspect<T>(self, read: impl FnOnce(&pg_sys::RelationData) -> T) -> T {
        // SAFETY: the relation is locked, and stays open while it is read.
        unsafe {
            let relation = pg_sys::relation_open(self.0, pg_sys::NoLock as i32);
            let result = read(&*relation);
            pg_sys::relation_close(relation, pg_sys::NoLock as i32);
            result
        }
    }

    pub fn owner(self) -> Oid {
        // SAFETY: an open relation has its pg_class row.
        self.inspect(|relation| unsafe { (*relation.rd_rel).relowner })
    }

    /// The argument of its trigger `segseq`. Only counters and queues have one.
    pub fn settings<T: DeserializeOwned>(self) -> Option<Result<T, Flaw>> {
        // SAFETY: the description holds that many triggers, each with its name and arguments.
        self.inspect(|relation| unsafe {
            let triggers = relation.trigdesc.as_ref()?;
            let ours = slice::from_raw_parts(triggers.triggers, triggers.numtriggers as usize)
                .iter()
                .find(|trigger| {
                    CStr::from_ptr(trigger.tgname) == c"segseq" && trigger.tgnargs > 0
                })?;
            Some(
                serde_json::from_slice(CStr::from_ptr(*ours.tgargs).to_bytes())
                    .or(Err(Flaw::Settings)),
            )
        })
    }

    pub fn allows(self, right: Right) -> bool {
        let (field, mode) = match right {
            Right::Select(field) => (field, pg_sys::ACL_SELECT),
            Right::Insert(field) => (field, pg_sys::ACL_INSERT),
            Right::Update(field) => (field, pg_sys::ACL_UPDATE),
        };
        let granted = pg_sys::AclResult::ACLCHECK_OK;
        // SAFETY: these are catalog lookups inside a transaction.
        unsafe {
            let user = pg_sys::GetUserId();
            pg_sys::pg_class_aclcheck(self.0, user, mode as _) == granted
                || pg_sys::pg_attribute_aclcheck(self.0, field.place as i16 + 1, user, mode as _)
                    == granted
        }
    }

    /// Opens it with a snapshot such as a new SQL statement would get.
    pub fn open(self, shape: &'static Shape) -> Result<Table, Flaw> {
        // SAFETY: the relation is locked. After an error, the transaction's end closes it.
        unsafe {
            let relation = pg_sys::relation_open(self.0, pg_sys::NoLock as i32);
            check_table(relation, shape)?;
            let indexes = open_indexes(relation, shape)?;
            let snapshot = new_snapshot();
            Ok(Table {
                relation,
                shape,
                indexes,
                snapshot,
            })
        }
    }
}

impl Table {
    pub fn oid(&self) -> Oid {
        // SAFETY: the table is open.
        unsafe { (*self.relation).rd_id }
    }

    pub fn close(self) {
        // SAFETY: this consumes the only owner of all three.
        unsafe {
            pg_sys::UnregisterSnapshot(self.snapshot);
            for index in self.indexes {
                pg_sys::index_close(index, pg_sys::NoLock as i32);
            }
            pg_sys::relation_close(self.relation, pg_sys::NoLock as i32);
        }
    }
}

fn new_snapshot() -> pg_sys::Snapshot {
    // SAFETY: SQL functions run inside a transaction.
    unsafe {
        pg_sys::CommandCounterIncrement();
        pg_sys::RegisterSnapshot(pg_sys::GetTransactionSnapshot())
    }
}

/// # Safety
/// `relation` is open.
unsafe fn check_table(relation: Relation, shape: &Shape) -> Result<(), Flaw> {
    // SAFETY: an open relation has all these parts.
    let (class, columns, triggers) = unsafe {
        let relation = &*relation;
        (
            &*relation.rd_rel,
            PgTupleDesc::from_pg_unchecked(relation.rd_att),
            relation.trigdesc.as_ref(),
        )
    };
    let as_expected =
        |(place, column): (usize, &pg_sys::FormData_pg_attribute)| match shape.fields.get(place) {
            Some(field) => column.atttypid == field.sql_type && column.attgenerated == 0,
            None => column.attisdropped,
        };
    if class.relkind as u8 != pg_sys::RELKIND_RELATION
        || columns.len() < shape.fields.len()
        || !columns.iter().enumerate().all(as_expected)
    {
        return Err(Flaw::Columns);
    }
    if triggers.is_some_and(|has| {
        has.trig_insert_before_row || has.trig_update_before_row || has.trig_delete_before_row
    }) {
        return Err(Flaw::BeforeTrigger);
    }
    // SAFETY: this is a catalog lookup for the current user.
    let row_security =
        || unsafe { pg_sys::check_enable_rls((*relation).rd_id, Oid::INVALID, true) };
    if class.relrowsecurity && row_security() == pg_sys::CheckEnableRlsResult::RLS_ENABLED as i32 {
        return Err(Flaw::RowSecurity);
    }
    Ok(())
}

/// # Safety
/// `relation` is open.
unsafe fn open_indexes(relation: Relation, shape: &Shape) -> Result<Vec<Relation>, Flaw> {
    let mut found = vec![None; shape.indexes.len()];
    // SAFETY: the list is our own copy, and names the table's indexes, which are locked here.
    unsafe {
        for oid in PgList::<Oid>::from_pg(pg_sys::RelationGetIndexList(relation)).iter_oid() {
            let index = pg_sys::index_open(oid, WRITE_LOCK);
            match shape
                .indexes
                .iter()
                .position(|fields| is_plain_index(index, fields))
            {
                Some(number) if found[number].is_none() => found[number] = Some(index),
                _ => pg_sys::index_close(index, pg_sys::NoLock as i32),
            }
        }
    }
    found.into_iter().collect::<Option<_>>().ok_or(Flaw::Index)
}

/// Whether it is a whole, ascending B-tree on exactly these columns.
///
/// # Safety
/// `index` is open.
unsafe fn is_plain_index(index: Relation, fields: &[Field]) -> bool {
    // SAFETY: an open index has all these parts, and the arrays have one item for each key column.
    unsafe {
        let (index, form) = (&*index, &*(*index).rd_index);
        (*index.rd_rel).relam == pg_sys::BTREE_AM_OID
            && form.indisvalid
            && form.indnkeyatts as usize == fields.len()
            && fields.iter().enumerate().all(|(number, field)| {
                *form.indkey.values.as_ptr().add(number) as usize == field.place + 1
                    && *index.rd_indoption.add(number) == 0
                    && [Oid::INVALID, pg_sys::C_COLLATION_OID]
                        .contains(&*index.rd_indcollation.add(number))
            })
            && pg_sys::heap_attisnull(
                index.rd_indextuple,
                pg_sys::Anum_pg_index_indpred as i32,
                std::ptr::null_mut(),
            )
    }
}
