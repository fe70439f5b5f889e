//! Rows, read and written by column name.

use super::report::Report;
use super::sys;
use super::value::Value;
use pgrx::pg_sys::{self, Datum, HeapTuple, Oid, TransactionId, TupleDesc};
use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr::null_mut;

#[derive(Clone, Copy)]
pub struct Tuple<'a> {
    pub(super) tuple: HeapTuple,
    descriptor: TupleDesc,
    lifetime: PhantomData<&'a ()>,
}

/// A column's number and type.
///
/// # Safety
/// `descriptor` must be valid.
pub(super) unsafe fn column(descriptor: TupleDesc, name: &CStr) -> (c_int, Oid) {
    // SAFETY: the caller vouches for the descriptor, and the number is checked before use.
    unsafe {
        let number = pg_sys::SPI_fnumber(descriptor, name.as_ptr());
        if number <= 0 {
            Report::new(
                b"42703",
                format!("segseq needs a column {name:?}, which does not exist"),
            )
            .throw();
        }
        (number, pg_sys::SPI_gettypeid(descriptor, number))
    }
}

/// Datums and null flags for a row of `descriptor`.
///
/// # Safety
/// `descriptor` must be valid.
pub(super) unsafe fn row_datums(
    descriptor: TupleDesc,
    values: &[Value],
) -> (Vec<Datum>, Vec<bool>) {
    // SAFETY: the caller vouches for the descriptor, which has a column for each value.
    unsafe {
        assert_eq!(
            (*descriptor).natts as usize,
            values.len(),
            "a function's columns are not as declared"
        );
        (1..)
            .zip(values)
            .map(|(n, value)| split(value.to_datum(pg_sys::SPI_gettypeid(descriptor, n))))
            .unzip()
    }
}

pub(super) fn split(datum: Option<Datum>) -> (Datum, bool) {
    (datum.unwrap_or(Datum::from(0)), datum.is_none())
}

impl<'a> Tuple<'a> {
    /// # Safety
    /// `tuple` must be a row of `descriptor`, and both must live for `'a`.
    pub(super) unsafe fn new(tuple: HeapTuple, descriptor: TupleDesc) -> Self {
        Self {
            tuple,
            descriptor,
            lifetime: PhantomData,
        }
    }

    pub fn get(&self, name: &CStr) -> Value {
        let mut is_null = false;
        // SAFETY: the column belongs to this row, and is read as its own type.
        unsafe {
            let (number, kind) = column(self.descriptor, name);
            let datum = pg_sys::SPI_getbinval(self.tuple, self.descriptor, number, &mut is_null);
            Value::from_datum(kind, (!is_null).then_some(datum))
        }
    }

    pub fn has(&self, name: &CStr) -> bool {
        // SAFETY: the descriptor is valid.
        unsafe { pg_sys::SPI_fnumber(self.descriptor, name.as_ptr()) > 0 }
    }

    /// A copy, in the current memory context, with some columns replaced.
    pub fn with(&self, changes: &[(&CStr, Value)]) -> Self {
        let (mut numbers, (mut datums, mut nulls)): (Vec<_>, (Vec<_>, Vec<_>)) = changes
            .iter()
            .map(|(name, value)| {
                // SAFETY: the descriptor is valid.
                let (number, kind) = unsafe { column(self.descriptor, name) };
                (number, split(value.to_datum(kind)))
            })
            .unzip();
        // SAFETY: the three arrays have one entry for each change, of its column's type.
        let tuple = unsafe {
            pg_sys::heap_modify_tuple_by_cols(
                self.tuple,
                self.descriptor,
                numbers.len() as c_int,
                numbers.as_mut_ptr(),
                datums.as_mut_ptr(),
                nulls.as_mut_ptr(),
            )
        };
        Self { tuple, ..*self }
    }

    /// Whether the current transaction wrote this stored row.
    pub fn is_own(&self) -> bool {
        // SAFETY: the row has a header. A frozen row gives an ID that is nobody's.
        unsafe {
            pg_sys::TransactionIdIsCurrentTransactionId(pg_sys::htup::HeapTupleHeaderGetXmin(
                (*self.tuple).t_data,
            ))
        }
    }

    fn header(&self) -> &pg_sys::HeapTupleHeaderData {
        // SAFETY: a row has a header.
        unsafe { &*(*self.tuple).t_data }
    }

    /// Whether `SELECT … FOR UPDATE`, or a change of its key, has locked this stored row.
    pub fn is_locked_for_update(&self) -> bool {
        u32::from(self.header().t_infomask2) & pg_sys::HEAP_KEYS_UPDATED != 0
    }

    /// Whether this transaction has locked the stored row since it last wrote it. A lock that
    /// several subtransactions share passes from one version to the next, so it does not count.
    pub fn is_newly_locked(&self) -> bool {
        u32::from(self.header().t_infomask) & pg_sys::HEAP_XMAX_IS_MULTI == 0
            && self
                .lockers()
                .into_iter()
                .any(|xid| sys::TransactionIdIsCurrentTransactionId(xid))
    }

    /// The transactions, running or not, whose locks on this stored row keep it from being updated.
    pub fn lockers(&self) -> Vec<TransactionId> {
        // SAFETY: the row has a header, and PostgreSQL returns `count` members.
        unsafe {
            let header = self.header();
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
