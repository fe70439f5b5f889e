//! Index scans.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, IndexScanDesc, ScanKeyData, TransactionId, TupleTableSlot};

use super::{Cell, Field, Row, Table};
use crate::pg::version;

#[derive(Clone, Copy)]
pub enum Bound {
    Equal(Cell),
    AtLeast(Cell),
    AtMost(Cell),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    /// The rows of this call's snapshot.
    Snapshot,
    /// Every row that exists now, or may yet once the open transactions have ended.
    Dirty,
}

const MOST_BOUNDS: usize = 4;

/// It must be ended, unless an error ends the transaction.
#[must_use]
pub struct Scan<'a> {
    table: &'a Table,
    columns: &'static [Field],
    scan: IndexScanDesc,
    slot: *mut TupleTableSlot,
    snapshot: pg_sys::Snapshot,
}

impl Table {
    /// Scans the shape's index number `index`. `bounds` come in the order of its columns.
    pub fn scan(&self, index: usize, sight: Sight, bounds: &[Bound]) -> Scan<'_> {
        let count = bounds.len() as i32;
        // SAFETY: the table and its index are open. A dirty snapshot is zeroes but for its type.
        let (scan, slot, snapshot) = unsafe {
            let mut snapshot = self.snapshot;
            if sight == Sight::Dirty {
                snapshot = pg_sys::palloc0(size_of::<pg_sys::SnapshotData>()).cast();
                (*snapshot).snapshot_type = pg_sys::SnapshotType::SNAPSHOT_DIRTY;
            }
            let scan =
                version::begin_index_scan(self.relation, self.indexes[index], snapshot, count);
            let slot = pg_sys::table_slot_create(self.relation, null_mut());
            (scan, slot, snapshot)
        };
        let mut scan = Scan {
            table: self,
            columns: self.shape.indexes[index],
            scan,
            slot,
            snapshot,
        };
        scan.restart(bounds);
        scan
    }
}

impl Scan<'_> {
    /// Starts again, with as many bounds as before.
    pub fn restart(&mut self, bounds: &[Bound]) {
        let mut keys = [ScanKeyData::default(); MOST_BOUNDS];
        for (place, &bound) in bounds.iter().enumerate() {
            let (cell, strategy, function) = comparison(bound);
            let column = self.columns.iter().position(|&field| field == cell.field);
            let number = column.expect("a bound is on a column of the index") as i16 + 1;
            let key = &mut keys[place];
            // SAFETY: the function compares two values of the column's type.
            unsafe {
                pg_sys::ScanKeyInit(key, number, strategy as u16, function.into(), cell.datum);
            }
        }
        // SAFETY: the scan is open, and copies that many keys.
        unsafe {
            assert_eq!((*self.scan).numberOfKeys as usize, bounds.len());
            pg_sys::index_rescan(
                self.scan,
                keys.as_mut_ptr(),
                bounds.len() as i32,
                null_mut(),
                0,
            );
        }
    }

    pub fn next(&mut self) -> Option<Row<'_>> {
        self.step(pg_sys::ScanDirection::ForwardScanDirection)
    }

    /// From a fresh scan, the last row.
    pub fn previous(&mut self) -> Option<Row<'_>> {
        self.step(pg_sys::ScanDirection::BackwardScanDirection)
    }

    fn step(&mut self, direction: pg_sys::ScanDirection::Type) -> Option<Row<'_>> {
        pg_sys::check_for_interrupts!();
        // SAFETY: the scan is open, and on success the slot holds a row of its table.
        unsafe {
            pg_sys::index_getnext_slot(self.scan, direction, self.slot)
                .then(|| Row::new(self.slot, self.table.shape.fields))
        }
    }

    /// In a dirty scan, the other open transaction that wrote or is replacing the latest row.
    pub fn writer(&self) -> Option<TransactionId> {
        // SAFETY: the snapshot lives as long as the scan.
        let snapshot = unsafe { &*self.snapshot };
        assert_eq!(snapshot.snapshot_type, pg_sys::SnapshotType::SNAPSHOT_DIRTY);
        [snapshot.xmin, snapshot.xmax]
            .into_iter()
            .find(|&xid| xid != TransactionId::INVALID)
    }

    /// Whether the latest row of a dirty scan is in this call's snapshot, and nobody is changing it.
    pub fn is_settled(&self) -> bool {
        let table = self.table;
        // SAFETY: the slot is checked to hold a row of the table.
        unsafe {
            assert_eq!((*self.slot).tts_flags as u32 & pg_sys::TTS_FLAG_EMPTY, 0);
            self.writer().is_none()
                && pg_sys::table_tuple_satisfies_snapshot(table.relation, self.slot, table.snapshot)
        }
    }

    pub fn end(self) {
        // SAFETY: both are live, and this consumes their only owner.
        unsafe {
            pg_sys::index_endscan(self.scan);
            pg_sys::ExecDropSingleTupleTableSlot(self.slot);
        }
    }
}

/// A bound's value, B-tree strategy and function.
fn comparison(bound: Bound) -> (Cell, u32, u32) {
    use pg_sys::*;
    let (cell, strategy, [int8, timestamptz]) = match bound {
        Bound::Equal(cell) => (cell, BTEqualStrategyNumber, [F_INT8EQ, F_TIMESTAMPTZ_EQ]),
        Bound::AtLeast(cell) => (
            cell,
            BTGreaterEqualStrategyNumber,
            [F_INT8GE, F_TIMESTAMPTZ_GE],
        ),
        Bound::AtMost(cell) => (
            cell,
            BTLessEqualStrategyNumber,
            [F_INT8LE, F_TIMESTAMPTZ_LE],
        ),
    };
    let function = match (cell.field.sql_type, bound) {
        (INT8OID, _) => int8,
        (TIMESTAMPTZOID, _) => timestamptz,
        (CHAROID, Bound::Equal(_)) => F_CHAREQ,
        (TEXTOID, Bound::Equal(_)) => F_TEXTEQ,
        _ => unreachable!("no scan has such a bound"),
    };
    (cell, strategy, function)
}
