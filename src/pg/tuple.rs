//! Rows, read and written by column name.

use super::report::Report;
use super::sys::{self, Columns, Received, Valid};
use super::value::Value;
use pgrx::pg_sys::{self, Datum, HeapTuple, Oid, TransactionId, TupleDesc};
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

// Every row of a table with a trigger of ours pays for this, and it cannot fail.
unsafe extern "C" {
    fn SPI_getbinval(row: HeapTuple, columns: Columns, number: c_int, is_null: &mut bool) -> Datum;
}

#[derive(Clone, Copy)]
pub struct Tuple<'a> {
    pub(super) tuple: Valid<'a, pg_sys::HeapTupleData>,
    /// The columns that the row was made for.
    pub(super) columns: Columns<'a>,
}

impl Columns<'_> {
    /// A column's number and type.
    pub fn find(self, name: &CStr) -> Option<(c_int, Oid)> {
        let number = sys::SPI_fnumber(self, name.into());
        (number > 0).then(|| (number, sys::SPI_gettypeid(self, number)))
    }

    pub fn require(self, name: &CStr) -> (c_int, Oid) {
        self.find(name).unwrap_or_else(|| {
            let message = format!("segseq needs a column {name:?}, which does not exist");
            Report::new(b"42703", message).throw()
        })
    }

    /// Datums and null flags for one row.
    pub fn datums(self, values: &[Value]) -> (Vec<Datum>, Vec<bool>) {
        assert_eq!(
            self.natts as usize,
            values.len(),
            "a result is not as declared"
        );
        let datum = |(n, value): (_, &Value)| split(value.to_datum(sys::SPI_gettypeid(self, n)));
        (1..).zip(values).map(datum).unzip()
    }
}

pub(super) fn split(datum: Option<Datum>) -> (Datum, bool) {
    (datum.unwrap_or(Datum::from(0)), datum.is_none())
}

impl<'a> Tuple<'a> {
    /// # Safety
    /// `tuple` must be a row of `columns`, and both must live for `'a`.
    pub(super) unsafe fn new(tuple: HeapTuple, columns: TupleDesc) -> Self {
        // SAFETY: the caller vouches for both.
        let (tuple, columns) = unsafe { (Valid::from_c(tuple), Valid::from_c(columns)) };
        Self { tuple, columns }
    }

    /// `None` for NULL, and if there is no such column.
    #[inline]
    pub(super) fn datum(&self, number: c_int) -> Option<Datum> {
        let mut is_null = false;
        // SAFETY: the columns are this row's, and PostgreSQL checks the number.
        let datum =
            unsafe { SPI_getbinval(self.tuple.as_ptr(), self.columns, number, &mut is_null) };
        (!is_null).then_some(datum)
    }

    pub fn get(&self, name: &CStr) -> Value {
        let (number, kind) = self.columns.require(name);
        // SAFETY: the column is read as its own type.
        unsafe { Value::from_datum(kind, self.datum(number)) }
    }

    pub fn has(&self, name: &CStr) -> bool {
        self.columns.find(name).is_some()
    }

    /// A copy, in the current memory context, with some columns replaced.
    pub fn with(&self, changes: &[(&CStr, Value)]) -> Self {
        let change = |(name, value): &(&CStr, Value)| {
            let (number, kind) = self.columns.require(name);
            (number, split(value.to_datum(kind)))
        };
        let (mut numbers, (mut datums, mut nulls)): (Vec<_>, (Vec<_>, Vec<_>)) =
            changes.iter().map(change).unzip();
        self.with_datums(&mut numbers, &mut datums, &mut nulls)
    }

    /// Each datum is of its column's type.
    pub(super) fn with_datums(
        &self,
        numbers: &mut [c_int],
        datums: &mut [Datum],
        nulls: &mut [bool],
    ) -> Self {
        assert!(numbers.len() == datums.len() && datums.len() == nulls.len());
        let (row, columns, count) = (
            self.tuple.as_ptr(),
            self.columns.as_ptr(),
            numbers.len() as c_int,
        );
        let (numbers, datums, nulls) = (
            numbers.as_mut_ptr(),
            datums.as_mut_ptr(),
            nulls.as_mut_ptr(),
        );
        // SAFETY: the three arrays have one entry for each change.
        unsafe {
            Self::new(
                pg_sys::heap_modify_tuple_by_cols(row, columns, count, numbers, datums, nulls),
                columns,
            )
        }
    }

    /// Whether the current transaction wrote this stored row.
    pub fn is_own(&self) -> bool {
        // SAFETY: the row has a header. A frozen row gives an ID that is nobody's.
        sys::TransactionIdIsCurrentTransactionId(unsafe {
            pg_sys::htup::HeapTupleHeaderGetXmin(self.tuple.t_data)
        })
    }

    /// Whether `SELECT … FOR UPDATE`, or a change of its key, has locked this stored row.
    pub fn is_locked_for_update(&self) -> bool {
        u32::from(self.tuple.t_data().t_infomask2) & pg_sys::HEAP_KEYS_UPDATED != 0
    }

    /// Whether this transaction has locked the stored row since it last wrote it. A lock that
    /// several subtransactions share passes from one version to the next, so it does not count.
    pub fn is_newly_locked(&self) -> bool {
        u32::from(self.tuple.t_data().t_infomask) & pg_sys::HEAP_XMAX_IS_MULTI == 0
            && self
                .lockers()
                .into_iter()
                .any(|xid| sys::TransactionIdIsCurrentTransactionId(xid))
    }

    /// The transactions, running or not, whose locks on this stored row keep it from being updated.
    pub fn lockers(&self) -> Vec<TransactionId> {
        // SAFETY: the row has a header, and PostgreSQL returns `count` members.
        unsafe {
            let header = self.tuple.t_data();
            let (flags, xmax) = (u32::from(header.t_infomask), header.t_choice.t_heap.t_xmax);
            if flags & pg_sys::HEAP_XMAX_INVALID != 0 {
                return Vec::new();
            }
            if flags & pg_sys::HEAP_XMAX_IS_MULTI == 0 {
                let key_share = flags & pg_sys::HEAP_LOCK_MASK == pg_sys::HEAP_XMAX_KEYSHR_LOCK;
                return if key_share { Vec::new() } else { vec![xmax] };
            }
            let lock_only = flags & pg_sys::HEAP_XMAX_LOCK_ONLY != 0;
            let upgraded = lock_only && flags & pg_sys::HEAP_LOCK_MASK == 0;
            let mut members = null_mut();
            let count = pg_sys::GetMultiXactIdMembers(xmax, &mut members, upgraded, lock_only);
            (0..count.max(0) as usize)
                .map(|i| *members.add(i))
                .filter(|member| {
                    member.status != pg_sys::MultiXactStatus::MultiXactStatusForKeyShare
                })
                .map(|member| member.xid)
                .collect()
        }
    }
}
