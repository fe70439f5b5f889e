//! The row of a row trigger on a user's table, and its columns of whole numbers.

pub mod statement;

use super::call::{Call, Reply};
use super::sys;
use super::trigger::{Change, Firing};
use super::tuple::Tuple;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, Oid};
use std::ffi::{CStr, CString, c_int};

#[derive(Clone, Copy)]
pub struct NewRow<'a>(Firing<'a>, Tuple<'a>);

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
        match self.written_row()? {
            (new, None) if new.0.is_before() => Some(new),
            _ => None,
        }
    }

    /// The row that an insert or an update writes, and the one that it replaces, in a row trigger.
    #[inline]
    pub fn written_row(self) -> Option<(NewRow<'a>, Option<NewRow<'a>>)> {
        let firing = self.trigger()?;
        match firing.change()? {
            Change::Insert { new } => Some((NewRow(firing, new), None)),
            Change::Update { old, new } => Some((NewRow(firing, new), Some(NewRow(firing, old)))),
            Change::Delete { .. } => None,
        }
    }
}

impl<'a> NewRow<'a> {
    /// An argument of the trigger. An empty one counts as absent.
    #[inline]
    pub fn argument(self, n: usize) -> Option<&'a CStr> {
        self.0
            .tg_trigger()
            .tgargs(n)
            .filter(|text| !text.is_empty())
    }

    fn table(self) -> sys::OpenRelation<'a> {
        self.0.tg_relation()
    }

    pub fn table_name(self) -> Text {
        sys::get_rel_name(self.table().rd_id).unwrap_or_default()
    }

    /// `None` if the table has no such column, or if it has another type.
    pub fn column(self, name: &CStr) -> Option<Column> {
        use pg_sys::{INT2OID, INT4OID, INT8OID, NUMERICOID};
        let (table, (number, kind)) = (self.table().rd_id, self.1.columns.find(name)?);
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
        let datum = self.1.datum(column.number)?;
        let bits = datum.value();
        Some(match column.base {
            pg_sys::INT2OID => (bits as i16).into(),
            pg_sys::INT4OID => (bits as i32).into(),
            pg_sys::INT8OID => (bits as i64).into(),
            // SAFETY: the datum is a numeric, and its output function returns a C string.
            _ => whole_number(unsafe {
                CStr::from_ptr(pg_sys::OidOutputFunctionCall(
                    pg_sys::F_NUMERIC_OUT.into(),
                    datum,
                ))
            }),
        })
    }

    pub fn unchanged(self) -> Reply {
        Some(self.1).into()
    }

    /// The row with one column replaced. Fails if the column's type does not allow the value.
    pub fn with(self, column: Column, value: i64) -> Reply {
        assert_eq!(column.table, self.table().rd_id);
        let datum = match column.kind {
            pg_sys::INT8OID => Datum::from(value),
            pg_sys::INT4OID if i32::try_from(value).is_ok() => Datum::from(value),
            _ => column.input(value),
        };
        Some(
            self.1
                .with_datums(&mut [column.number], &mut [datum], &mut [false]),
        )
        .into()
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

/// A printed numeric, rounded away from 0 so that only 0 is 0. It saturates, and NaN is lowest.
#[cold]
fn whole_number(numeric: &CStr) -> i128 {
    let text = numeric.to_str().unwrap_or_default();
    let sign = if text.starts_with(['-', 'N']) { -1 } else { 1 };
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let rounding = sign * i128::from(fraction.bytes().any(|digit| digit != b'0'));
    whole.parse().map_or(sign * i128::MAX, |whole: i128| {
        whole.saturating_add(rounding)
    })
}
