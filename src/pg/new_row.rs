//! The row of a row trigger on a user's table, and its columns of whole numbers.

pub mod statement;

use super::call::{Call, Reply};
use super::sys;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, Oid};
use std::ffi::{CStr, CString, c_char, c_int};

// Every row pays for these, so they do without pgrx's guard. They cannot fail.
unsafe extern "C" {
    fn SPI_fnumber(descriptor: pg_sys::TupleDesc, name: *const c_char) -> c_int;
    fn SPI_gettypeid(descriptor: pg_sys::TupleDesc, number: c_int) -> Oid;
    fn SPI_getbinval(
        row: pg_sys::HeapTuple,
        descriptor: pg_sys::TupleDesc,
        number: c_int,
        is_null: &mut bool,
    ) -> Datum;
}

#[derive(Clone, Copy)]
pub struct NewRow<'a>(&'a pg_sys::TriggerData, pg_sys::HeapTuple);

/// A column of smallint, integer, bigint or numeric, or of a domain over one of those.
#[derive(Clone, Copy)]
pub struct Column {
    table: Oid,
    number: c_int,
    kind: Oid,
    base: Oid,
}

impl<'a> Call<'a> {
    /// `None` unless this is a call of a `BEFORE INSERT` row trigger.
    pub fn new_row(self) -> Option<NewRow<'a>> {
        use pg_sys::{TRIGGER_EVENT_BEFORE, TRIGGER_EVENT_INSERT, TRIGGER_EVENT_ROW};
        let data = self.trigger()?;
        let is_before_insert =
            data.tg_event == TRIGGER_EVENT_BEFORE | TRIGGER_EVENT_INSERT | TRIGGER_EVENT_ROW;
        is_before_insert.then_some(NewRow(data, data.tg_trigtuple))
    }

    /// The row that an insert or an update writes, and the one that it replaces, in a row trigger.
    pub fn written_row(self) -> Option<(NewRow<'a>, Option<NewRow<'a>>)> {
        let is_for_rows =
            |data: &&pg_sys::TriggerData| data.tg_event & pg_sys::TRIGGER_EVENT_ROW != 0;
        let data = self.trigger().filter(is_for_rows)?;
        let first = NewRow(data, data.tg_trigtuple);
        match data.tg_event & pg_sys::TRIGGER_EVENT_OPMASK {
            pg_sys::TRIGGER_EVENT_INSERT => Some((first, None)),
            pg_sys::TRIGGER_EVENT_UPDATE => Some((NewRow(data, data.tg_newtuple), Some(first))),
            _ => None,
        }
    }
}

impl<'a> NewRow<'a> {
    /// An argument of the trigger. An empty one counts as absent.
    #[inline]
    pub fn argument(self, n: usize) -> Option<&'a CStr> {
        let trigger = self.trigger();
        // SAFETY: the trigger has `tgnargs` C strings, which last as long as the statement.
        unsafe {
            let text = (n < trigger.tgnargs as usize).then(|| *trigger.tgargs.add(n))?;
            (*text != 0).then(|| CStr::from_ptr(text))
        }
    }

    fn trigger(self) -> &'a pg_sys::Trigger {
        // SAFETY: the trigger lasts as long as its statement.
        unsafe { &*self.0.tg_trigger }
    }

    fn table(self) -> &'a pg_sys::RelationData {
        // SAFETY: the table is open while its trigger runs.
        unsafe { &*self.0.tg_relation }
    }

    pub fn table_name(self) -> Text {
        // SAFETY: an open table has its catalog row, and a name ends with a zero byte.
        let name = unsafe { CStr::from_ptr((*self.table().rd_rel).relname.data.as_ptr()) };
        name.to_bytes().into()
    }

    /// `None` if the table has no such column, or if it has another type.
    pub fn column(self, name: &CStr) -> Option<Column> {
        use pg_sys::{INT2OID, INT4OID, INT8OID, NUMERICOID};
        let (table, descriptor) = (self.table().rd_id, self.table().rd_att);
        // SAFETY: the descriptor is valid, and the number is checked before use.
        let (number, kind) = unsafe {
            let number = Some(SPI_fnumber(descriptor, name.as_ptr())).filter(|&n| n > 0)?;
            (number, SPI_gettypeid(descriptor, number))
        };
        let whole = |kind| {
            [INT2OID, INT4OID, INT8OID, NUMERICOID]
                .contains(&kind)
                .then_some(kind)
        };
        let base = whole(kind).or_else(|| whole(sys::getBaseType(kind)))?;
        Some(Column {
            table,
            number,
            kind,
            base,
        })
    }

    /// `None` for NULL.
    #[inline]
    pub fn get(self, column: Column) -> Option<i128> {
        assert_eq!(column.table, self.table().rd_id);
        let mut is_null = false;
        // SAFETY: the column belongs to this row.
        let datum = unsafe {
            let descriptor = self.table().rd_att;
            SPI_getbinval(self.1, descriptor, column.number, &mut is_null)
        };
        let bits = datum.value();
        (!is_null).then(|| match column.base {
            pg_sys::INT2OID => (bits as i16).into(),
            pg_sys::INT4OID => (bits as i32).into(),
            pg_sys::INT8OID => (bits as i64).into(),
            // SAFETY: the datum is a numeric.
            _ => unsafe { whole_number(datum) },
        })
    }

    pub fn unchanged(self) -> Reply {
        Reply(Some(self.1.into()))
    }

    /// The row with one column replaced. Fails if the column's type does not allow the value.
    pub fn with(self, column: Column, value: i64) -> Reply {
        assert_eq!(column.table, self.table().rd_id);
        let mut datum = match column.kind {
            pg_sys::INT8OID => Datum::from(value),
            pg_sys::INT4OID if i32::try_from(value).is_ok() => Datum::from(value),
            _ => column.input(value),
        };
        let (mut number, mut is_null) = (column.number, false);
        // SAFETY: the column belongs to this row, and the datum has its type.
        let row = unsafe {
            let (row, descriptor) = (self.1, self.table().rd_att);
            pg_sys::heap_modify_tuple_by_cols(
                row,
                descriptor,
                1,
                &mut number,
                &mut datum,
                &mut is_null,
            )
        };
        Reply(Some(row.into()))
    }
}

impl Column {
    /// The input function checks the range, the precision and a domain's constraints.
    fn input(self, value: i64) -> Datum {
        let text = CString::new(value.to_string()).unwrap_or_default();
        let [mut kind, mut collation, mut function, mut parameter] = [Oid::INVALID; 4];
        let mut modifier = -1;
        let number = self.number as pg_sys::AttrNumber;
        sys::get_atttypetypmodcoll(self.table, number, &mut kind, &mut modifier, &mut collation);
        sys::getTypeInputInfo(kind, &mut function, &mut parameter);
        // SAFETY: the type's input function only reads the C string.
        unsafe {
            sys::OidInputFunctionCall(function, text.as_ptr().cast_mut(), parameter, modifier)
        }
    }
}

/// A numeric, rounded away from 0 so that only 0 is 0. It saturates, and NaN is lowest.
#[cold]
unsafe fn whole_number(numeric: Datum) -> i128 {
    // SAFETY: the caller vouches for the datum, and its output function returns a C string.
    let numeric = unsafe {
        CStr::from_ptr(pg_sys::OidOutputFunctionCall(
            pg_sys::F_NUMERIC_OUT.into(),
            numeric,
        ))
    };
    let text = numeric.to_str().unwrap_or_default();
    let sign = if text.starts_with(['-', 'N']) { -1 } else { 1 };
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let rounding = sign * i128::from(fraction.bytes().any(|digit| digit != b'0'));
    whole.parse().map_or(sign * i128::MAX, |whole: i128| {
        whole.saturating_add(rounding)
    })
}
