//! An open table or index, and what its description says.

use super::sys::{self, OpenRelation};
use pgrx::pg_sys::{self, Oid};
use std::ffi::c_int;
use std::ptr::null_mut;

pub const NO_LOCK: c_int = pg_sys::NoLock as c_int;

pub struct Relation {
    open: OpenRelation<'static>,
    /// The lock that closing it gives back.
    lock: c_int,
}

/// A valid index that covers every row of its table.
pub struct Index {
    pub is_unique: bool,
    pub is_btree: bool,
    pub keys: Vec<IndexKey>,
}

pub struct IndexKey {
    pub column: i16,
    pub collation: Oid,
    /// Ascending, with nulls last.
    pub has_default_order: bool,
}

impl Relation {
    /// Its lock lasts until the transaction ends. `None` if it has been dropped.
    pub fn lock(oid: Oid, mode: c_int) -> Option<Self> {
        let open = sys::try_relation_open(oid, mode)?;
        Some(Self {
            open,
            lock: NO_LOCK,
        })
    }

    /// Takes over a relation that was opened with this lock, which then ends with it.
    pub fn adopt(open: OpenRelation<'static>, lock: c_int) -> Self {
        Self { open, lock }
    }

    pub fn get(&self) -> OpenRelation<'_> {
        self.open
    }

    pub fn is_plain_table(&self) -> bool {
        self.open.rd_rel().relkind as u8 == pg_sys::RELKIND_RELATION
    }

    pub fn indexes(&self) -> Vec<Oid> {
        // SAFETY: the list holds OIDs, and is our own copy.
        unsafe {
            let list = pg_sys::RelationGetIndexList(self.open.as_ptr());
            let oid = |n| (*(*list).elements.add(n)).oid_value;
            let count = list.as_ref().map_or(0, |list| list.length as usize);
            let indexes = (0..count).map(oid).collect();
            pg_sys::list_free(list);
            indexes
        }
    }

    /// `None` for anything else, such as a partial index.
    pub fn as_index(&self) -> Option<Index> {
        let (index, form) = (self.open, self.open.rd_index()?);
        // Asking for the predicate itself would evaluate it, and so run its owner's code.
        let predicate = pg_sys::Anum_pg_index_indpred as c_int;
        // SAFETY: an index has its row of pg_index, and the arrays have one item for each key.
        unsafe {
            let key = |n| IndexKey {
                column: *form.indkey.values.as_ptr().add(n),
                collation: *index.rd_indcollation.add(n),
                has_default_order: *index.rd_indoption.add(n) == 0,
            };
            let is_whole = pg_sys::heap_attisnull(index.rd_indextuple, predicate, null_mut());
            (form.indisvalid && is_whole).then(|| Index {
                is_unique: form.indisunique,
                is_btree: index.rd_rel().relam == pg_sys::BTREE_AM_OID,
                keys: (0..form.indnkeyatts as usize).map(key).collect(),
            })
        }
    }
}

impl Drop for Relation {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: it is open with this lock, and nothing borrows it any more.
            unsafe { pg_sys::relation_close(self.open.as_ptr(), self.lock) };
        }
    }
}
