//! Values that pass between a call and a statement as PostgreSQL holds them, without a copy in Rust.

use super::call::{Call, Reply};
use super::entry::{FromSql, Returned, from_sql};
use super::report::Report;
use super::sys::{self, Received, Varlena};
use super::{session, value};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, Interval, Oid};

/// A value with its SQL type. One that is passed by reference lasts as long as the current memory context.
#[derive(Clone, Copy)]
pub struct Param {
    pub(super) kind: Oid,
    pub(super) datum: Option<Datum>,
}

/// A `timestamptz`: microseconds since 2000.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Time(pub i64);

/// Where one version of a row is stored.
#[derive(Clone, Copy)]
pub struct Tid(pub(super) pg_sys::ItemPointerData);

/// An argument that may be huge. It stays compressed, or out of line, until a statement needs it.
#[derive(Clone, Copy)]
pub struct Large<'a, const TYPE: u32>(pub(super) Varlena<'a>);

pub type Json<'a> = Large<'a, { pg_sys::JSONBOID.to_u32() }>;
pub type LongText<'a> = Large<'a, { pg_sys::TEXTOID.to_u32() }>;
pub type Jsons<'a> = Large<'a, { pg_sys::JSONBARRAYOID.to_u32() }>;
pub type Bigints<'a> = Large<'a, { pg_sys::INT8ARRAYOID.to_u32() }>;

/// The rows of a function that returns a set.
pub struct Set<I>(pub I);

/// Makes room in a list that grows with a user's input. Rust would otherwise abort the server when
/// memory runs out.
pub fn reserve<T>(list: &mut Vec<T>, more: usize) {
    if list.try_reserve(more).is_err() {
        Report::new(b"53200", "out of memory").throw();
    }
}

impl Time {
    pub const NEGATIVE_INFINITY: Self = Self(i64::MIN);

    /// By the wall clock, however old the transaction is.
    pub fn now() -> Self {
        Self(session::now())
    }

    pub fn plus(self, interval: &Interval) -> Self {
        if (interval.time, interval.day, interval.month) == (0, 0, 0) {
            return self;
        }
        let (add, interval) = (pg_sys::F_TIMESTAMPTZ_PL_INTERVAL, &raw const *interval);
        // SAFETY: these are the function's argument types, and it only reads the interval.
        let sum = unsafe {
            pg_sys::OidFunctionCall2Coll(add.into(), Oid::INVALID, self.0.into(), interval.into())
        };
        Self(sum.value() as i64)
    }
}

macro_rules! params {
    ($($kind:ty = $oid:ident, |$value:ident| $datum:expr;)*) => {$(
        impl From<$kind> for Param {
            fn from($value: $kind) -> Self {
                Self { kind: pg_sys::$oid, datum: Some($datum.into()) }
            }
        }
    )*};
}

params! {
    bool = BOOLOID, |value| value;
    u8 = CHAROID, |value| value;
    i32 = INT4OID, |value| value;
    i64 = INT8OID, |value| value;
    Time = TIMESTAMPTZOID, |time| time.0;
    &Tid = TIDOID, |tid| &raw const tid.0;
    &[u8] = TEXTOID, |text| sys::cstring_to_text(&Text::from(text).to_c());
}

impl Param {
    pub const NULL_JSON: Self = Self {
        kind: pg_sys::JSONBOID,
        datum: None,
    };

    /// An array of values of one type. There must be at least one.
    pub fn array(items: impl ExactSizeIterator<Item: Into<Self>>) -> Self {
        let (mut datums, mut element) = (Vec::new(), Oid::INVALID);
        reserve(&mut datums, items.len());
        for item in items.map(Into::<Self>::into) {
            element = item.kind;
            datums.extend(item.datum);
        }
        Self {
            kind: sys::get_array_type(element),
            datum: Some(value::array(element, datums)),
        }
    }

    /// `None` for a null.
    pub fn get<'a, T: FromSql<'a>>(self) -> Option<T> {
        let datum = self.of_type(T::TYPE)?;
        // SAFETY: the type has been checked.
        Some(unsafe { T::read(datum, "value") })
    }

    /// A bigint that cannot be null.
    pub fn int(self) -> i64 {
        self.get().unwrap_or_default()
    }

    fn of_type(self, kind: Oid) -> Option<Datum> {
        if self.kind != kind {
            value::mismatch(self.kind);
        }
        self.datum
    }
}

from_sql! {
    Time = TIMESTAMPTZOID, |datum, _| Self(i64::read(datum, ""));
    Tid = TIDOID, |datum, _| Self(datum.cast_mut_ptr::<pg_sys::ItemPointerData>().read());
    Json<'a> = JSONBOID, |datum, _| Self(Varlena::from_c(datum.cast_mut_ptr()));
    LongText<'a> = TEXTOID, |datum, _| Self(Varlena::from_c(datum.cast_mut_ptr()));
    Jsons<'a> = JSONBARRAYOID, |datum, _| Self(Varlena::from_c(datum.cast_mut_ptr()));
    Bigints<'a> = INT8ARRAYOID, |datum, _| Self(Varlena::from_c(datum.cast_mut_ptr()));
}

impl<const TYPE: u32> From<Large<'_, TYPE>> for Param {
    fn from(value: Large<TYPE>) -> Self {
        Self {
            kind: Oid::from_u32(TYPE),
            datum: Some(value.0.into()),
        }
    }
}

impl<'a, const TYPE: u32> Large<'a, TYPE> {
    /// In bytes, once it is unpacked. Asking unpacks nothing.
    pub fn size(self) -> usize {
        self.0.size()
    }

    /// The number of an array's items. Asking unpacks only its header.
    pub fn count(self) -> usize {
        assert!(sys::get_element_type(Oid::from_u32(TYPE)) != Oid::INVALID);
        // SAFETY: it is a live array, whose first 64 bytes hold its header and the lengths that follow.
        unsafe {
            let start = pg_sys::pg_detoast_datum_slice(self.0.as_ptr(), 0, 64);
            let array = start.cast::<pg_sys::ArrayType>();
            pg_sys::ArrayGetNItems((*array).ndim, array.add(1).cast()) as usize
        }
    }

    /// Unpacks an array, and gives it with the bytes of its items. `None` if an item is null.
    pub fn unpack(self) -> Option<(Self, &'a [u8])> {
        assert!(sys::get_element_type(Oid::from_u32(TYPE)) != Oid::INVALID);
        // SAFETY: it is a live array. Its items follow its header, its bounds and any bitmap.
        unsafe {
            let array = pg_sys::pg_detoast_datum(self.0.as_ptr()).cast::<pg_sys::ArrayType>();
            let bounds_end = size_of::<pg_sys::ArrayType>() + 8 * (*array).ndim as usize;
            let start = bounds_end.max((*array).dataoffset as usize);
            let whole = std::slice::from_raw_parts(array.cast(), pgrx::varsize(array.cast()));
            (!pg_sys::array_contains_nulls(array))
                .then(|| (Self(Varlena::from_c(array.cast())), &whole[start..]))
        }
    }
}

impl Returned for Param {
    fn reply(self, _: Call, declared: Oid) -> Reply {
        Reply(self.of_type(declared))
    }
}

impl<const N: usize, I: IntoIterator<Item = [Param; N]>> Returned for Set<I> {
    fn reply(self, call: Call, _: Oid) -> Reply {
        let set = call.result_set();
        let kinds: [_; N] = std::array::from_fn(|n| sys::SPI_gettypeid(set.columns, n as i32 + 1));
        for row in self.0 {
            let row: [_; N] = std::array::from_fn(|n| row[n].of_type(kinds[n]));
            let mut datums = row.map(|datum| datum.unwrap_or(Datum::null()));
            set.put(&mut datums, &mut row.map(|datum| datum.is_none()));
        }
        Reply::NULL
    }
}
