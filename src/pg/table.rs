//! Reading a table as it is now, whatever the caller's snapshot, rights and isolation level.

use super::relation::Relation;
use super::tuple::Tuple;
use super::value::{Value, mismatch};
use super::{sys, xact};
use pgrx::pg_sys::{self, Oid};
use std::ffi::{CStr, c_int};

const READ: c_int = pg_sys::AccessShareLock as c_int;

/// An open table. Its lock ends with it.
pub struct Table(Relation);

#[derive(Clone, Copy)]
enum View {
    /// All that is committed, and all that this transaction wrote, even in its current command.
    /// It takes no part in serializable isolation, but may miss a row that is being updated.
    Now,
    Snapshot,
}

impl Table {
    /// `None` if it has been dropped.
    pub fn open(oid: Oid) -> Option<Self> {
        sys::try_table_open(oid, READ).map(|table| Self(Relation::adopt(table, READ)))
    }

    /// A system catalog. A shared one can be opened without a database.
    pub fn catalog(oid: Oid) -> Self {
        Self(Relation::adopt(sys::table_open(oid, READ), READ))
    }

    /// Reads the row with a value in a unique integer or text column.
    pub fn find<R>(
        &self,
        name: &CStr,
        value: &Value,
        mut read: impl FnMut(Tuple) -> R,
    ) -> Option<R> {
        let mut read = |row: Tuple| Some(read(row));
        // Only a row that the current command has deleted stays in the snapshot and out of view.
        for _ in 0..100 {
            if let Some(found) = self.scan(View::Now, Some((name, value)), &mut read).pop() {
                return Some(found);
            }
            self.scan(View::Snapshot, Some((name, value)), |_| Some(()))
                .pop()?;
        }
        None
    }

    pub fn all<R>(&self, mut read: impl FnMut(Tuple) -> R) -> Vec<R> {
        self.filter_map(|row| Some(read(row)))
    }

    pub fn filter_map<R>(&self, read: impl FnMut(Tuple) -> Option<R>) -> Vec<R> {
        self.scan(View::Snapshot, None, read)
    }

    fn scan<R>(
        &self,
        view: View,
        filter: Option<(&CStr, &Value)>,
        mut read: impl FnMut(Tuple) -> Option<R>,
    ) -> Vec<R> {
        let mut key = pg_sys::ScanKeyData::default();
        let index = filter.and_then(|(name, value)| self.prepare_key(&mut key, name, value));
        let (table, mut rows) = (self.0.get(), Vec::new());
        // SAFETY: the key and the snapshot outlive the scan, and each row is read while it is current.
        xact::in_scratch_memory(|| unsafe {
            let snapshot = match view {
                View::Now => &raw mut pg_sys::SnapshotSelfData,
                View::Snapshot => pg_sys::RegisterSnapshot(pg_sys::GetCatalogSnapshot(table.rd_id)),
            };
            let keys = c_int::from(filter.is_some());
            let scan = sys::systable_beginscan(
                table.as_ptr(),
                index.unwrap_or_default(),
                index.is_some(),
                snapshot,
                keys,
                &mut key,
            );
            while let Some(tuple) = sys::systable_getnext(scan).as_mut() {
                rows.extend(read(Tuple::new(tuple, table.rd_att)));
            }
            pg_sys::systable_endscan(scan);
            if matches!(view, View::Snapshot) {
                pg_sys::UnregisterSnapshot(snapshot);
            }
        });
        rows
    }

    /// Sets `key` to test a column for equality, and returns an index that can do so.
    fn prepare_key(
        &self,
        key: &mut pg_sys::ScanKeyData,
        name: &CStr,
        value: &Value,
    ) -> Option<Oid> {
        let (number, kind) = self.0.get().rd_att().require(name);
        let (equal, kind) = match kind {
            pg_sys::INT2OID => (pg_sys::F_INT2EQ, kind),
            pg_sys::INT4OID => (pg_sys::F_INT4EQ, kind),
            pg_sys::INT8OID => (pg_sys::F_INT8EQ, kind),
            pg_sys::NAMEOID => (pg_sys::F_NAMEEQTEXT, pg_sys::TEXTOID),
            pg_sys::TEXTOID | pg_sys::VARCHAROID => (pg_sys::F_TEXTEQ, kind),
            _ => mismatch(kind),
        };
        let datum = value.to_datum(kind).expect("a key is not null");
        let strategy = pg_sys::BTEqualStrategyNumber as u16;
        sys::ScanKeyInit(key, number as i16, strategy, Oid::from_u32(equal), datum);
        if equal == pg_sys::F_NAMEEQTEXT {
            return None;
        }
        let (index, collation) = self.unique_index(number)?;
        key.sk_collation = collation;
        Some(index)
    }

    /// A plain unique index on one column, and its collation.
    fn unique_index(&self, number: c_int) -> Option<(Oid, Oid)> {
        let all = self.0.indexes();
        // A new backend looks a sequence up by its name, so try that index before opening others.
        let likely = super::names::valid(self.0.get().rd_replidindex);
        likely.into_iter().chain(all).find_map(|oid| {
            let index = Relation::adopt(sys::index_open(oid, READ), READ).as_index()?;
            let key = index.keys.first()?;
            (index.is_unique && c_int::from(key.column) == number).then_some((oid, key.collation))
        })
    }
}
