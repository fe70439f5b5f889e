//! Typed columns and their values.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, Oid};

/// A value of one SQL type.
pub trait SqlType: Copy {
    const TYPE: Oid;

    fn datum(self) -> Datum;
}

/// A value that a datum holds whole, so that every bit pattern is one.
pub trait Scalar: SqlType {
    fn from_datum(datum: Datum) -> Self;
}

macro_rules! scalar {
    ($rust:ty, $sql:ident) => {
        impl SqlType for $rust {
            const TYPE: Oid = pg_sys::$sql;

            fn datum(self) -> Datum {
                Datum::from(self)
            }
        }

        impl Scalar for $rust {
            fn from_datum(datum: Datum) -> Self {
                datum.value() as $rust
            }
        }
    };
}

scalar!(i64, INT8OID);
scalar!(i32, INT4OID);
scalar!(u8, CHAROID);

impl SqlType for bool {
    const TYPE: Oid = pg_sys::BOOLOID;

    fn datum(self) -> Datum {
        Datum::from(self)
    }
}

impl Scalar for bool {
    fn from_datum(datum: Datum) -> Self {
        datum.value() as u8 != 0
    }
}

/// A `timestamptz`: microseconds since 2000.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Time(pub i64);

impl Time {
    pub const NEGATIVE_INFINITY: Time = Time(i64::MIN);

    /// By the wall clock, however old the transaction is.
    pub fn now() -> Time {
        Time(crate::pg::session::now())
    }

    pub fn plus(self, interval: &pg_sys::Interval) -> Time {
        if (interval.time, interval.day, interval.month) == (0, 0, 0) {
            return self;
        }
        let arguments = [Some(self.datum()), Some(Datum::from(&raw const *interval))];
        // SAFETY: these are the function's argument types, and it only reads the interval.
        let sum = unsafe {
            pgrx::direct_function_call_as_datum(pg_sys::timestamptz_pl_interval, &arguments)
        };
        Time::from_datum(sum.expect("a sum of times is not null"))
    }
}

impl SqlType for Time {
    const TYPE: Oid = pg_sys::TIMESTAMPTZOID;

    fn datum(self) -> Datum {
        Datum::from(self.0)
    }
}

impl Scalar for Time {
    fn from_datum(datum: Datum) -> Self {
        Time(i64::from_datum(datum))
    }
}

/// A variable-length value that lives until the current SQL function returns.
#[derive(Clone, Copy)]
pub struct Varlena<const TYPE: u32>(Datum);

pub type Text = Varlena<{ pg_sys::TEXTOID.to_u32() }>;
pub type Json = Varlena<{ pg_sys::JSONBOID.to_u32() }>;

impl<const TYPE: u32> Varlena<TYPE> {
    /// # Safety
    /// `datum` is a value of this type that lives that long.
    pub unsafe fn new(datum: Datum) -> Self {
        Varlena(datum)
    }
}

impl<const TYPE: u32> SqlType for Varlena<TYPE> {
    const TYPE: Oid = Oid::from_u32(TYPE);

    fn datum(self) -> Datum {
        self.0
    }
}

impl Text {
    pub fn copy_of(bytes: &[u8]) -> Text {
        // SAFETY: it copies that many bytes into the current memory context.
        let text =
            unsafe { pg_sys::cstring_to_text_with_len(bytes.as_ptr().cast(), bytes.len() as i32) };
        Varlena(text.into())
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: this is a live text value, and a detoasted copy lives as long.
        unsafe { crate::pg::value::text_bytes(self.0) }
    }
}

/// A column's place in its table, counted from 0.
#[derive(Clone, Copy)]
pub struct Column<T>(usize, PhantomData<T>);

/// A column, as far as it can be checked against a table.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub(super) place: usize,
    pub(super) sql_type: Oid,
}

/// A value for a column.
#[derive(Clone, Copy)]
pub struct Cell {
    pub(super) field: Field,
    pub(super) datum: Datum,
}

impl<T: SqlType> Column<T> {
    pub const fn at(place: usize) -> Self {
        Column(place, PhantomData)
    }

    pub const fn field(self) -> Field {
        Field {
            place: self.0,
            sql_type: T::TYPE,
        }
    }

    pub fn is(self, value: T) -> Cell {
        Cell {
            field: self.field(),
            datum: value.datum(),
        }
    }
}
