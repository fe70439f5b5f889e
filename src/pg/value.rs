//! SQL values, to and from datums.

use super::report::Report;
use super::sys;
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
        // SAFETY: each arm reads the datum as the type that it has.
        unsafe {
            match kind {
                pg_sys::BOOLOID => Self::Bool(bits as u8 != 0),
                pg_sys::INT2OID => Self::Int((bits as i16).into()),
                pg_sys::INT4OID => Self::Int((bits as i32).into()),
                pg_sys::OIDOID => Self::Int((bits as u32).into()),
                pg_sys::INT8OID | pg_sys::TIMESTAMPTZOID => Self::Int(bits as i64),
                pg_sys::TEXTOID | pg_sys::VARCHAROID => Self::Text(
                    text_bytes(within(datum, "a value", MOST_VALUE_BYTES, b"54000")).into(),
                ),
                pg_sys::TEXTARRAYOID | pg_sys::INT4ARRAYOID => {
                    let element = sys::get_element_type(kind);
                    let items = elements(
                        element,
                        within(datum, "an array", MOST_VALUE_BYTES, b"54000"),
                    );
                    Self::Array(items.map(|item| Self::from_datum(element, item)).collect())
                }
                _ => mismatch(kind),
            }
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
            (Self::Array(items), pg_sys::TEXTARRAYOID) => array(pg_sys::TEXTOID, items),
            (Self::Array(items), pg_sys::INT4ARRAYOID) => array(pg_sys::INT4OID, items),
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

/// Refuses a value of more than `limit` bytes, without decompressing or fetching it.
///
/// # Safety
/// `datum` must be of a type of variable length.
unsafe fn within(datum: Datum, what: &str, limit: usize, code: &[u8; 5]) -> Datum {
    // SAFETY: the caller vouches for the datum.
    let size = unsafe { pg_sys::toast_raw_datum_size(datum) } - pg_sys::VARHDRSZ;
    require_size(size, what, limit, code);
    datum
}

/// A text argument of at most [`MOST_TEXT_BYTES`]. A longer one is an error with this SQLSTATE.
///
/// # Safety
/// As for [`text_bytes`].
#[inline]
pub(super) unsafe fn short_text<'a>(datum: Datum, what: &str, code: &[u8; 5]) -> &'a [u8] {
    // SAFETY: the caller vouches for the datum.
    unsafe {
        let short = plain_text_bytes(datum).filter(|text| text.len() <= MOST_TEXT_BYTES);
        short.unwrap_or_else(|| text_bytes(within(datum, what, MOST_TEXT_BYTES, code)))
    }
}

/// The elements live in the current memory context.
///
/// # Safety
/// `datum` must be an array of `element`.
pub(super) unsafe fn elements(element: Oid, datum: Datum) -> impl Iterator<Item = Option<Datum>> {
    let (length, by_value, align) = storage(element);
    let (mut datums, mut nulls, mut count) = (null_mut(), null_mut(), 0);
    // SAFETY: PostgreSQL fills both arrays with `count` entries.
    unsafe {
        let array = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast();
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
        (0..count as usize).map(move |i| (!*nulls.add(i)).then(|| *datums.add(i)))
    }
}

fn array(element: Oid, items: &[Value]) -> Datum {
    let (length, by_value, align) = storage(element);
    let mut datums: Vec<Datum> = items
        .iter()
        .filter_map(|item| item.to_datum(element))
        .collect();
    let count = datums.len() as c_int;
    // SAFETY: `datums` holds `count` values of the element type.
    Datum::from(unsafe {
        pg_sys::construct_array(datums.as_mut_ptr(), count, element, length, by_value, align)
    })
}

/// # Safety
/// `datum` must be text that lives for `'a`, as must the current memory context.
pub(super) unsafe fn text_bytes<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: the caller vouches for the datum; detoasting leaves it in line.
    unsafe {
        plain_text_bytes(datum).unwrap_or_else(|| {
            pgrx::varlena::varlena_to_byte_slice(pg_sys::pg_detoast_datum_packed(
                datum.cast_mut_ptr(),
            ))
        })
    }
}

/// The bytes of a text that is neither compressed nor stored out of line. It never fails.
///
/// # Safety
/// `datum` must be text that lives for `'a`.
#[inline]
pub(super) unsafe fn plain_text_bytes<'a>(datum: Datum) -> Option<&'a [u8]> {
    use pgrx::varlena::{varatt_is_1b_e, varatt_is_4b_c, varlena_to_byte_slice};
    let text = datum.cast_mut_ptr::<pg_sys::varlena>();
    // SAFETY: the caller vouches for the datum.
    unsafe { (!varatt_is_1b_e(text) && !varatt_is_4b_c(text)).then(|| varlena_to_byte_slice(text)) }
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
