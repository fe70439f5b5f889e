//! Exporting Rust functions to SQL, with their types checked against their declarations in `sql/`.
//!
//! pgrx's `#[pg_extern]` does not serve. It trusts SQL that it has not generated, takes text for
//! UTF-8, copies an argument before its size can be checked, and changes the errors that pass it.

use super::call::{Call, Reply, signature};
use super::local::Local;
use super::report::{self, Report};
use super::sys::{self, Columns, Received, Varlena};
use super::value::{self, Value};
use crate::model::text::Text;
use pgrx::FromDatum;
use pgrx::pg_sys::{self, Datum, Oid};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;

/// Exports a function under a C symbol: `sql_function!(seg_setval = setval(name, value, force))`.
///
/// The names are those by which errors call the arguments. Each parameter is a [`Parameter`], and
/// the result is a `Result` of something [`Returned`].
///
/// The two draws add `quick` functions of the raw call, which are tried first, in turn and
/// unguarded. Each may return a bigint, and must neither fail nor panic. Each has its own frame,
/// so none pays for the registers of the next.
macro_rules! sql_function {
    (@try $call:ident, $body:expr,) => {{
        static CHECKED: $crate::pg::entry::Checked = $crate::pg::entry::UNCHECKED;
        // SAFETY: no outer Rust frame has anything to drop.
        unsafe { $crate::pg::entry::enter($call, &CHECKED, $body) }
    }};
    (@try $call:ident, $body:expr, $quick:expr, $($later:expr,)*) => {{
        #[inline(never)]
        extern "C-unwind" fn otherwise(call: $crate::pg::call::Call) -> Datum {
            sql_function!(@try call, $body, $($later,)*)
        }
        $quick($call).map_or_else(|| otherwise($call), |value: i64| Datum::from(value))
    }};
    ($symbol:ident = $function:ident($($name:ident),*) $(, quick = $quick:expr)*) => {
        const _: () = {
            use pgrx::pg_sys::{Datum, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($symbol)))]
            extern "C" fn pg_finfo() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($symbol))]
            unsafe extern "C-unwind" fn exported(call: $crate::pg::call::Call) -> Datum {
                sql_function!(@try call, |_arguments| {
                    $(let $name = _arguments.next(stringify!($name))?;)*
                    $function($($name),*).map_err(Into::into)
                }, $($quick,)*)
            }
        };
    };
}
pub(crate) use sql_function;

/// The function that an exported symbol last served as, and its result type. Its argument types
/// fit, and neither can change while it keeps its OID.
pub type Checked = Local<Cell<(Oid, Oid)>>;
#[allow(clippy::declare_interior_mutable_const)]
pub const UNCHECKED: Checked = Local::new(Cell::new((Oid::INVALID, Oid::INVALID)));

/// # Safety
/// Only for the outermost Rust frame.
#[inline(never)]
pub unsafe fn enter<'a, R: Returned>(
    call: Call<'a>,
    checked: &'static Checked,
    body: impl FnOnce(&mut Arguments<'a>) -> Result<R, Report>,
) -> Datum {
    let run = || {
        let (function, (known, result)) = (call.site().fn_oid, checked.get());
        let declared = (function != known).then(|| signature(function));
        let result = declared.as_ref().map_or(result, |declared| declared.1);
        let mut arguments = Arguments {
            call,
            taken: 0,
            declared: declared.map(|declared| declared.0),
        };
        let returned = body(&mut arguments)?;
        checked.set((function, result));
        Ok(returned.reply(call, result))
    };
    // SAFETY: the caller vouches for its frame, and the call is valid.
    unsafe {
        let Reply(datum) = report::guard(run);
        (*call.0.as_ptr()).isnull = datum.is_none();
        datum.unwrap_or(Datum::null())
    }
}

/// The arguments of a call, taken in their order.
pub struct Arguments<'a> {
    call: Call<'a>,
    taken: usize,
    /// Their types in SQL, unless an earlier call has checked those.
    declared: Option<Vec<Oid>>,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub fn next<T: Parameter<'a>>(&mut self, name: &'static str) -> Result<T, Report> {
        T::take(self, name)
    }
}

/// A parameter of an exported function. NULL is an error (22004), unless the parameter is an
/// `Option`. An argument that an earlier release did not declare counts as NULL. A [`Call`] stands
/// for no argument of SQL's.
pub trait Parameter<'a>: Sized {
    fn take(arguments: &mut Arguments<'a>, name: &'static str) -> Result<Self, Report>;
}

/// A Rust type that stands for one SQL type.
pub trait FromSql<'a>: Sized {
    const TYPE: Oid;
    /// What errors call every argument of this type.
    const NAME: Option<&'static str> = None;

    /// # Safety
    /// `datum` must be of that type, and live for `'a`.
    unsafe fn read(datum: Datum, name: &'static str) -> Self;
}

impl<'a> Parameter<'a> for Call<'a> {
    fn take(arguments: &mut Arguments<'a>, _: &'static str) -> Result<Self, Report> {
        Ok(arguments.call)
    }
}

impl<'a, T: FromSql<'a>> Parameter<'a> for Option<T> {
    #[inline]
    fn take(arguments: &mut Arguments<'a>, name: &'static str) -> Result<Self, Report> {
        let n = arguments.taken;
        arguments.taken += 1;
        let declared = arguments.declared.as_ref().and_then(|kinds| kinds.get(n));
        if let Some(&kind) = declared.filter(|&&kind| kind != T::TYPE) {
            value::mismatch(kind);
        }
        // SAFETY: this call or an earlier one has checked the type.
        let read = |datum| unsafe { T::read(datum, T::NAME.unwrap_or(name)) };
        Ok(arguments.call.datum(n).map(read))
    }
}

impl<'a, T: FromSql<'a>> Parameter<'a> for T {
    #[inline]
    fn take(arguments: &mut Arguments<'a>, name: &'static str) -> Result<Self, Report> {
        arguments.next::<Option<T>>(name)?.ok_or_else(|| {
            let name = T::NAME.unwrap_or(name);
            Report::new(b"22004", format!("{name} must not be null"))
        })
    }
}

/// The name of a sequence. One that is too long names none (42704).
#[derive(Clone, Copy)]
pub struct Name<'a>(pub &'a [u8]);

pub struct Regclass(pub Oid);

/// A `timestamptz`, as milliseconds since 1970.
pub struct Instant(pub i64);

macro_rules! from_sql {
    ($($kind:ty = $oid:ident $(as $label:literal)?, |$datum:ident, $name:pat_param| $read:expr;)*) => {$(
        impl<'a> FromSql<'a> for $kind {
            const TYPE: Oid = pg_sys::$oid;
            $(const NAME: Option<&'static str> = Some($label);)?

            #[inline]
            unsafe fn read($datum: Datum, $name: &'static str) -> Self {
                // SAFETY: the caller vouches for the datum.
                unsafe { $read }
            }
        }
    )*};
}
pub(super) use from_sql;

// A `&CStr` lies in PostgreSQL's memory, so it alone may have any length.
from_sql! {
    bool = BOOLOID, |datum, _| Self::from_datum(datum, false).unwrap_or_default();
    i32 = INT4OID, |datum, _| Self::from_datum(datum, false).unwrap_or_default();
    i64 = INT8OID, |datum, _| Self::from_datum(datum, false).unwrap_or_default();
    Regclass = REGCLASSOID, |datum, _| Self(Oid::from_datum(datum, false).unwrap_or_default());
    Oid = OIDOID, |datum, _| Self::from_datum(datum, false).unwrap_or_default();
    pg_sys::Interval = INTERVALOID, |datum, _| datum.cast_mut_ptr::<Self>().read_unaligned();
    Instant = TIMESTAMPTZOID, |datum, _| Self(value::unix_ms(i64::read(datum, "")));
    &'a [u8] = TEXTOID, |datum, name| Varlena::from_c(datum.cast_mut_ptr()).short_text(name, b"54000");
    &'a CStr = TEXTOID, |datum, _| CStr::from_ptr(pg_sys::text_to_cstring(datum.cast_mut_ptr()));
    Text = TEXTOID, |datum, name| Varlena::from_c(datum.cast_mut_ptr()).short_text(name, b"54000").into();
    Name<'a> = TEXTOID as "sequence name", |datum, name| Self(Varlena::from_c(datum.cast_mut_ptr()).short_text(name, b"42704"));
    Vec<i64> = INT4ARRAYOID, |datum, _| Value::from_datum(Self::TYPE, Some(datum)).ints().unwrap_or_default();
}

/// The result of an exported function. A [`Value`] is checked against the declared type.
pub trait Returned {
    fn reply(self, call: Call, declared: Oid) -> Reply;
}

/// The `OUT` arguments of a function.
pub struct Record(pub Vec<Value>);

/// The rows of a function that returns a set. Each goes to PostgreSQL as soon as it is made.
pub struct Rows<I>(pub I);

impl Returned for Reply {
    fn reply(self, _: Call, _: Oid) -> Reply {
        self
    }
}

impl Returned for () {
    fn reply(self, _: Call, declared: Oid) -> Reply {
        if declared != pg_sys::VOIDOID {
            value::mismatch(declared);
        }
        Reply::VOID
    }
}

impl<T: Into<Value>> Returned for T {
    #[inline]
    fn reply(self, _: Call, declared: Oid) -> Reply {
        match self.into() {
            Value::Int(bigint) if declared == pg_sys::INT8OID => bigint.into(),
            value => Reply(value.to_datum(declared)),
        }
    }
}

impl Returned for Record {
    fn reply(self, call: Call, declared: Oid) -> Reply {
        let mut columns = null_mut();
        // SAFETY: the call is valid, and the datums are made for its result's columns.
        unsafe {
            pg_sys::get_call_result_type(call.0.as_ptr(), null_mut(), &mut columns);
            let columns =
                Option::<Columns>::from_c(columns).unwrap_or_else(|| value::mismatch(declared));
            let (mut datums, mut nulls) = columns.datums(&self.0);
            let columns = sys::BlessTupleDesc(columns).as_ptr();
            let tuple = pg_sys::heap_form_tuple(columns, datums.as_mut_ptr(), nulls.as_mut_ptr());
            Reply(Some(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)))
        }
    }
}

impl<I: IntoIterator<Item = Vec<Value>>> Returned for Rows<I> {
    fn reply(self, call: Call, _: Oid) -> Reply {
        let set = call.result_set();
        for row in self.0 {
            let (mut datums, mut nulls) = set.columns.datums(&row);
            set.put(&mut datums, &mut nulls);
        }
        Reply::NULL
    }
}

/// Where the rows of a function that returns a set go.
pub(super) struct ResultSet {
    pub store: *mut pg_sys::Tuplestorestate,
    pub columns: Columns<'static>,
}

impl ResultSet {
    /// Each datum is of its column's type.
    pub fn put(&self, datums: &mut [Datum], nulls: &mut [bool]) {
        let count = self.columns.natts as usize;
        assert!(
            datums.len() == count && nulls.len() == count,
            "a result is not as declared"
        );
        let (datums, nulls) = (datums.as_mut_ptr(), nulls.as_mut_ptr());
        // SAFETY: there is a value for each column, and the store copies them.
        unsafe { pg_sys::tuplestore_putvalues(self.store, self.columns.as_ptr(), datums, nulls) }
    }
}

impl Call<'_> {
    pub(super) fn result_set(self) -> ResultSet {
        use pg_sys::SetFunctionReturnMode::{SFRM_Materialize, SFRM_Materialize_Random};
        let result = self
            .0
            .resultinfo()
            .and_then(sys::Valid::cast::<pg_sys::ReturnSetInfo>);
        let result = result.filter(|result| result.allowedModes as u32 & SFRM_Materialize != 0);
        let Some((result, expected)) =
            result.and_then(|result| Some((result, result.expectedDesc()?)))
        else {
            let message = "set-valued function called in context that cannot accept a set";
            Report::new(b"0A000", message).throw();
        };
        let random_access = result.allowedModes as u32 & SFRM_Materialize_Random != 0;
        // SAFETY: the store and its columns are made in the query's memory, where the executor expects them.
        unsafe {
            let outer =
                pg_sys::MemoryContextSwitchTo(result.econtext().ecxt_per_query_memory().as_ptr());
            let columns = sys::CreateTupleDescCopy(expected);
            let store = pg_sys::tuplestore_begin_heap(random_access, false, pg_sys::work_mem);
            pg_sys::MemoryContextSwitchTo(outer);
            let result = &mut *result.as_ptr();
            (result.setDesc, result.setResult) = (columns.as_ptr(), store);
            result.returnMode = SFRM_Materialize;
            ResultSet { store, columns }
        }
    }
}
