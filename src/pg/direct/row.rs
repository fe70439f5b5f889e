//! The row that a scan has reached, or that a table has locked.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, TupleTableSlot};

use super::column::{Column, Field, Scalar, SqlType, Varlena};

/// Where one version of a row is stored.
#[derive(Clone, Copy)]
pub struct Place(pub(super) pg_sys::ItemPointerData);

/// It borrows what holds its slot, so the slot cannot move on while it is read.
pub struct Row<'a> {
    pub(super) slot: *mut TupleTableSlot,
    fields: &'static [Field],
    holder: PhantomData<&'a ()>,
}

impl Row<'_> {
    /// # Safety
    /// `slot` holds a row of a table that begins with `fields`.
    pub(super) unsafe fn new(slot: *mut TupleTableSlot, fields: &'static [Field]) -> Self {
        Row {
            slot,
            fields,
            holder: PhantomData,
        }
    }

    pub fn place(&self) -> Place {
        // SAFETY: the slot is live.
        Place(unsafe { (*self.slot).tts_tid })
    }

    /// A null reads as zero.
    pub fn get<T: Scalar>(&self, column: Column<T>) -> T {
        T::from_datum(self.datum(column.field()).unwrap_or(Datum::null()))
    }

    /// A copy that outlives the row. A toasted value stays where it is.
    pub fn copy<const TYPE: u32>(&self, column: Column<Varlena<TYPE>>) -> Option<Varlena<TYPE>>
    where
        Varlena<TYPE>: SqlType,
    {
        let value = self
            .datum(column.field())?
            .cast_mut_ptr::<pg_sys::varlena>();
        // SAFETY: the column has this type, and the copy is in the current memory context.
        unsafe {
            let size = pgrx::varsize_any(value);
            let copy = pg_sys::palloc(size);
            copy.copy_from_nonoverlapping(value.cast(), size);
            Some(Varlena::new(copy.into()))
        }
    }

    pub(super) fn datum(&self, field: Field) -> Option<Datum> {
        assert!(self.fields[field.place] == field);
        // SAFETY: the slot holds a row with that column, which is read only once it is deformed.
        unsafe {
            if (*self.slot).tts_nvalid as usize <= field.place {
                pg_sys::slot_getsomeattrs_int(self.slot, self.fields.len() as i32);
            }
            (!*(*self.slot).tts_isnull.add(field.place))
                .then(|| *(*self.slot).tts_values.add(field.place))
        }
    }
}
