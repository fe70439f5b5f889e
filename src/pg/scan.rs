//! A read-only index scan that also sees what open transactions have written, as SQL cannot.

use super::param::{Param, Tid};
use super::relation::{NO_LOCK, Relation};
use super::user_table::{UserTable, lock_mode};
use super::{latch, sys, version, xact};
use pgrx::pg_sys::{self, Datum, ScanKeyData, TransactionId};
use std::ffi::c_int;
use std::ptr::null_mut;

/// How a column of the index, counted from 1, compares with a value.
#[derive(Clone, Copy)]
pub enum Bound {
    Equal(i16, Param),
    AtLeast(i16, Param),
    AtMost(i16, Param),
}

/// A row that exists now, or may yet once the open transactions have ended.
pub struct Seen<const N: usize> {
    pub tid: Tid,
    pub values: [i64; N],
    /// Another open transaction has written it, or is replacing it.
    pub is_changing: bool,
    /// The caller's next statement would see it.
    pub is_visible: bool,
}

/// A scan with `BOUNDS` bounds. It must be ended, unless an error ends the transaction.
#[must_use]
pub struct DirtyScan<const BOUNDS: usize> {
    scan: pg_sys::IndexScanDesc,
    slot: *mut pg_sys::TupleTableSlot,
    _index_and_table: [Relation; 2],
}

impl<const BOUNDS: usize> DirtyScan<BOUNDS> {
    /// Scans the index that the table's shape has at that place.
    pub fn new(table: &UserTable, index: usize, bounds: [Bound; BOUNDS]) -> Self {
        let relations = [
            (table.indexes[index], lock_mode(table.writes)),
            (table.oid, NO_LOCK),
        ]
        .map(|(oid, mode)| Relation::lock(oid, mode).expect("a checked table has its indexes"));
        let [index, table] = relations.each_ref().map(|it| it.get().as_ptr());
        // SAFETY: the table and its index are open. A dirty snapshot is zeroes but for its type.
        let mut scan = unsafe {
            let dirty: pg_sys::Snapshot = pg_sys::palloc0(size_of::<pg_sys::SnapshotData>()).cast();
            (*dirty).snapshot_type = pg_sys::SnapshotType::SNAPSHOT_DIRTY;
            Self {
                scan: version::begin_index_scan(table, index, dirty, BOUNDS as c_int),
                slot: pg_sys::table_slot_create(table, null_mut()),
                _index_and_table: relations,
            }
        };
        scan.restart(bounds);
        scan
    }

    /// The bounds come in the order of the index's columns, and have their types.
    pub fn restart(&mut self, bounds: [Bound; BOUNDS]) {
        let mut keys = [ScanKeyData::default(); BOUNDS];
        // SAFETY: each function compares two values of its bound's type. The scan copies the keys.
        unsafe {
            for (key, (column, strategy, function, value)) in
                keys.iter_mut().zip(bounds.map(comparison))
            {
                pg_sys::ScanKeyInit(key, column, strategy as u16, function.into(), value);
            }
            pg_sys::index_rescan(self.scan, keys.as_mut_ptr(), BOUNDS as c_int, null_mut(), 0);
        }
    }

    /// The next row, with the bits of some of its table's columns, counted from 1.
    pub fn next<const N: usize>(&mut self, columns: [c_int; N]) -> Option<Seen<N>> {
        latch::check_for_interrupts();
        let (scan, slot) = (self.scan, self.slot);
        // SAFETY: the scan is open, and on success the slot holds a row of its table.
        unsafe {
            if !sys::index_getnext_slot(scan, pg_sys::ScanDirection::ForwardScanDirection, slot) {
                return None;
            }
            let dirty = &*(*scan).xs_snapshot;
            let is_changing = [dirty.xmin, dirty.xmax] != [TransactionId::INVALID; 2];
            let is_in_snapshot = || {
                let snapshot = sys::GetTransactionSnapshot();
                pg_sys::table_tuple_satisfies_snapshot((*scan).heapRelation, slot, snapshot)
            };
            Some(Seen {
                tid: Tid((*slot).tts_tid),
                values: columns.map(|n| pg_sys::slot_getattr(slot, n, &mut false).value() as i64),
                is_changing,
                is_visible: !is_changing && (!xact::keeps_snapshot() || is_in_snapshot()),
            })
        }
    }

    pub fn end(self) {
        // SAFETY: all are live, and this consumes their only owner.
        unsafe {
            pg_sys::index_endscan(self.scan);
            pg_sys::ExecDropSingleTupleTableSlot(self.slot);
        }
    }
}

/// Whether what a dirty scan has not found needs a predicate lock, which the scan does not take.
pub fn is_serializable() -> bool {
    sys::XactIsoLevel.get() == pg_sys::XACT_SERIALIZABLE as c_int
}

/// A bound's column, B-tree strategy, function and value.
fn comparison(bound: Bound) -> (i16, u32, u32, Datum) {
    use pg_sys::*;
    let (column, value, strategy, [int8, timestamptz]) = match bound {
        Bound::Equal(n, to) => (n, to, BTEqualStrategyNumber, [F_INT8EQ, F_TIMESTAMPTZ_EQ]),
        Bound::AtLeast(n, to) => (
            n,
            to,
            BTGreaterEqualStrategyNumber,
            [F_INT8GE, F_TIMESTAMPTZ_GE],
        ),
        Bound::AtMost(n, to) => (
            n,
            to,
            BTLessEqualStrategyNumber,
            [F_INT8LE, F_TIMESTAMPTZ_LE],
        ),
    };
    let function = match (value.kind, bound) {
        (INT8OID, _) => int8,
        (TIMESTAMPTZOID, _) => timestamptz,
        (CHAROID, Bound::Equal(..)) => F_CHAREQ,
        (TEXTOID, Bound::Equal(..)) => F_TEXTEQ,
        _ => unreachable!("no scan has such a bound"),
    };
    (
        column,
        strategy,
        function,
        value.datum.expect("a bound is not null"),
    )
}
