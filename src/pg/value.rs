//! SQL values, to and from datums.

use super::report::Report;
use super::sys::{self, Received, Varlena};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, Oid};
use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

/// Rust aborts when memory runs out, and that restarts the server. So it copies no longer name or
/// other text argument, and no larger array or column.
pub const MOST_TEXT_BYTES: usize = 8 * 1024;
const MOST_VALUE_BYTES: usize = sys::MOST_COPIED_BYTES;

/// Microseconds from 1970 to 2000, where PostgreSQL's timestamps begin.
const EPOCH_US: i64 = 946_684_800_000_000;

/// The first timestamp that is out of range, in the year 294277.
const END_US: i64 = 9_223_371_331_200_000_000;

fn timestamp(unix_ms: i64) -> i64 {
    Some(unix_ms.saturating_sub(EPOCH_US / 1000).saturating_mul(1000))
        .filter(|&timestamp| timestamp < END_US)
        .unwrap_or(i64::MAX)
}

/// The millisecond since 1970 that holds a timestamp. `infinity` stays above all others.
pub fn unix_ms(timestamp: i64) -> i64 {
    match timestamp {
        i64::MAX => i64::MAX,
        _ => timestamp.div_euclid(1000) + EPOCH_US / 1000,
    }
}

/// An instant since 1970, as the server writes it in messages.
pub fn show_instant(unix_ms: i64) -> Text {
    sys::timestamptz_to_str(timestamp(unix_ms)).unwrap_or_default()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    /// Any integer, an OID, or a timestamp in PostgreSQL's microseconds.
    Int(i64),
    Float(f64),
    Text(Text),
    Array(Vec<Value>),
}

impl Value {
    /// An instant since 1970. One that timestamptz cannot hold becomes `infinity`.
    pub fn timestamp(unix_ms: i64) -> Self {
        Self::Int(timestamp(unix_ms))
    }

    pub fn int(self) -> Option<i64> {
        if let Self::Int(int) = self {
            Some(int)
        } else {
            None
        }
    }

    pub fn oid(self) -> Option<Oid> {
        self.int()
            .and_then(|int| u32::try_from(int).ok())
            .map(Oid::from_u32)
    }

    pub fn bool(self) -> Option<bool> {
        if let Self::Bool(bool) = self {
            Some(bool)
        } else {
            None
        }
    }

    pub fn text(self) -> Option<Text> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }

    pub fn array(self) -> Option<Vec<Self>> {
        if let Self::Array(items) = self {
            Some(items)
        } else {
            None
        }
    }

    /// The numbers of an array, without its nulls.
    pub fn ints(self) -> Option<Vec<i64>> {
        Some(self.array()?.into_iter().filter_map(Self::int).collect())
    }

    /// # Safety
    /// `datum` must be a value of type `kind`.
    pub(super) unsafe fn from_datum(kind: Oid, datum: Option<Datum>) -> Self {
        let Some(datum) = datum else {
            return Self::Null;
        };
        let bits = datum.value();
        // SAFETY: the caller vouches for the type, and only those of variable length come here.
        let varlena = || unsafe { Varlena::from_c(datum.cast_mut_ptr()) };
        let within = |what| varlena().within(what, MOST_VALUE_BYTES, b"54000");
        match kind {
            pg_sys::BOOLOID => Self::Bool(bits as u8 != 0),
            pg_sys::INT2OID => Self::Int((bits as i16).into()),
            pg_sys::INT4OID => Self::Int((bits as i32).into()),
            pg_sys::OIDOID => Self::Int((bits as u32).into()),
            pg_sys::INT8OID | pg_sys::TIMESTAMPTZOID => Self::Int(bits as i64),
            pg_sys::TEXTOID | pg_sys::VARCHAROID => Self::Text(within("a value").bytes().into()),
            pg_sys::TEXTARRAYOID | pg_sys::INT4ARRAYOID => {
                Self::Array(items(sys::get_element_type(kind), within("an array")))
            }
            _ => mismatch(kind),
        }
    }

    /// The value as a datum of type `kind`, in the current memory context.
    pub(super) fn to_datum(&self, kind: Oid) -> Option<Datum> {
        Some(match (self, kind) {
            (Self::Null, _) => return None,
            (Self::Bool(bool), pg_sys::BOOLOID) => Datum::from(*bool),
            (Self::Int(int), pg_sys::INT2OID) if i16::try_from(*int).is_ok() => Datum::from(*int),
            (Self::Int(int), pg_sys::INT4OID) if i32::try_from(*int).is_ok() => Datum::from(*int),
            (Self::Int(int), pg_sys::INT8OID | pg_sys::TIMESTAMPTZOID) => Datum::from(*int),
            (Self::Float(float), pg_sys::FLOAT8OID) => Datum::from(float.to_bits()),
            (Self::Text(text), pg_sys::TEXTOID | pg_sys::VARCHAROID) => {
                Datum::from(sys::cstring_to_text(&text.to_valid_c()))
            }
            (Self::Array(items), pg_sys::TEXTARRAYOID | pg_sys::INT4ARRAYOID) => {
                let element = sys::get_element_type(kind);
                array(
                    element,
                    items
                        .iter()
                        .filter_map(|item| item.to_datum(element))
                        .collect(),
                )
            }
            _ => mismatch(kind),
        })
    }
}

#[track_caller]
pub(super) fn mismatch(kind: Oid) -> ! {
    Report::new(
        b"42804",
        format!(
            "segseq cannot use a value of the type with OID {}",
            kind.to_u32()
        ),
    )
    .hint("A table or function of the extension has been altered.")
    .throw()
}

/// Length, passing by value, and alignment of an array's elements.
fn storage(element: Oid) -> (c_int, bool, c_char) {
    let (mut length, mut by_value, mut align) = (0, false, 0);
    sys::get_typlenbyvalalign(element, &mut length, &mut by_value, &mut align);
    (length.into(), by_value, align)
}

#[track_caller]
pub fn require_size(size: usize, what: &str, limit: usize, code: &[u8; 5]) {
    if size > limit {
        Report::new(code, format!("{what} is too long"))
            .detail(format!("It has {size} bytes, and the limit is {limit}."))
            .throw();
    }
}

impl<'a> Varlena<'a> {
    /// In bytes, once it is unpacked. Asking unpacks nothing.
    pub fn size(self) -> usize {
        sys::toast_raw_datum_size(self) - pg_sys::VARHDRSZ
    }

    fn within(self, what: &str, limit: usize, code: &[u8; 5]) -> Self {
        require_size(self.size(), what, limit, code);
        self
    }

    /// Its bytes, unless it is compressed or stored out of line. It never fails.
    #[inline]
    pub fn plain_bytes(self) -> Option<&'a [u8]> {
        use pgrx::varlena::{varatt_is_1b_e, varatt_is_4b_c, varlena_to_byte_slice};
        let value = self.as_ptr();
        // SAFETY: the value is valid, and so has a header.
        unsafe {
            (!varatt_is_1b_e(value) && !varatt_is_4b_c(value)).then(|| varlena_to_byte_slice(value))
        }
    }

    /// Its bytes, which may lie in the current memory context.
    pub fn bytes(self) -> &'a [u8] {
        let unpack = || sys::pg_detoast_datum_packed(self).plain_bytes();
        self.plain_bytes().or_else(unpack).unwrap_or_default()
    }

    /// The same for at most [`MOST_TEXT_BYTES`]. More is an error with this SQLSTATE.
    #[inline]
    pub fn short_text(self, what: &str, code: &[u8; 5]) -> &'a [u8] {
        let short = self
            .plain_bytes()
            .filter(|text| text.len() <= MOST_TEXT_BYTES);
        short.unwrap_or_else(|| self.within(what, MOST_TEXT_BYTES, code).bytes())
    }
}

/// `array` is an array of `element`.
fn items(element: Oid, array: Varlena) -> Vec<Value> {
    let (length, by_value, align) = storage(element);
    let (mut datums, mut nulls, mut count) = (null_mut(), null_mut(), 0);
    // SAFETY: PostgreSQL fills both arrays with `count` entries, of the element type.
    unsafe {
        let array = pg_sys::pg_detoast_datum(array.as_ptr()).cast();
        pg_sys::deconstruct_array(
            array,
            element,
            length,
            by_value,
            align,
            &mut datums,
            &mut nulls,
            &mut count,
        );
        let item = |i| Value::from_datum(element, (!*nulls.add(i)).then(|| *datums.add(i)));
        (0..count as usize).map(item).collect()
    }
}

/// `datums` are of the type `element`.
pub(super) fn array(element: Oid, mut datums: Vec<Datum>) -> Datum {
    let (length, by_value, align) = storage(element);
    let (first, count) = (datums.as_mut_ptr(), datums.len() as c_int);
    // SAFETY: there are that many values of the element type.
    unsafe { pg_sys::construct_array(first, count, element, length, by_value, align) }.into()
}

impl From<bool> for Value {
    fn from(bool: bool) -> Self {
        Self::Bool(bool)
    }
}

impl From<i64> for Value {
    fn from(int: i64) -> Self {
        Self::Int(int)
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::Null, Into::into)
    }
}
