//! Functions that SQL calls.
//!
//! pgrx's own entry points switch memory contexts on each call and take text for UTF-8. These do
//! neither. The accessors trust that a function's declaration in `sql/` gives the types it reads.

use super::hooks;
use super::report::{self, Report};
use super::tuple::row_datums;
use super::value::{self, Value};
use pgrx::pg_sys::{self, Datum};
use std::marker::PhantomData;
use std::ptr::null_mut;

/// Exports `fn(Call) -> Result<Reply, E>` under a C symbol. Optional `quick` functions of the call
/// are tried first, in turn and unguarded: each may return a bigint, and must neither fail nor
/// panic. Each has its own frame, so none pays for the registers of the next.
macro_rules! sql_function {
    (@try $call:ident, $body:expr,) => {
        // SAFETY: no outer Rust frame has anything to drop.
        unsafe { $call.enter($body) }
    };
    (@try $call:ident, $body:expr, $quick:expr, $($later:expr,)*) => {{
        #[inline(never)]
        extern "C-unwind" fn otherwise(call: $crate::pg::call::Call) -> Datum {
            sql_function!(@try call, $body, $($later,)*)
        }
        $quick($call).map_or_else(|| otherwise($call), |value: i64| Datum::from(value))
    }};
    ($symbol:ident = $body:expr $(, quick = $quick:expr)*) => {
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_", stringify!($symbol)))]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = stringify!($symbol))]
            unsafe extern "C-unwind" fn entry(info: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL passes a valid call.
                let call = unsafe { $crate::pg::call::Call::new(info) };
                sql_function!(@try call, $body, $($quick,)*)
            }
        };
    };
}
pub(crate) use sql_function;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Call<'a> {
    pub(super) info: pg_sys::FunctionCallInfo,
    lifetime: PhantomData<&'a ()>,
}

/// A function's result.
#[derive(Clone, Copy)]
pub struct Reply(pub(super) Option<Datum>);

impl Reply {
    pub const NULL: Self = Self(None);
    pub const VOID: Self = Self(Some(Datum::null()));
}

impl From<i64> for Reply {
    fn from(bigint: i64) -> Self {
        Self(Some(bigint.into()))
    }
}

impl<'a> Call<'a> {
    /// # Safety
    /// `info` must be a call from SQL that lasts for `'a`.
    #[inline]
    pub unsafe fn new(info: pg_sys::FunctionCallInfo) -> Self {
        Self {
            info,
            lifetime: PhantomData,
        }
    }

    /// # Safety
    /// Only for the outermost Rust frame.
    #[inline(never)]
    pub unsafe fn enter<E: Into<Report>>(
        self,
        body: impl FnOnce(Self) -> Result<Reply, E>,
    ) -> Datum {
        // SAFETY: the caller vouches for its frame, and the call is valid.
        unsafe {
            let Reply(datum) = report::guard(|| body(self).map_err(Into::into));
            (*self.info).isnull = datum.is_none();
            datum.unwrap_or(Datum::from(0))
        }
    }

    #[inline]
    pub(super) fn datum(self, n: usize) -> Option<Datum> {
        // SAFETY: the call is valid, and has `nargs` arguments.
        let argument = unsafe {
            let arguments = (&raw const (*self.info).args).cast::<pg_sys::NullableDatum>();
            (n < (*self.info).nargs as usize).then(|| *arguments.add(n))?
        };
        (!argument.isnull).then_some(argument.value)
    }

    #[inline]
    pub fn bigint(self, n: usize) -> Option<i64> {
        self.datum(n).map(|datum| datum.value() as i64)
    }

    pub fn text(self, n: usize) -> Option<&'a [u8]> {
        // SAFETY: the argument is declared as text, and lives as long as the call.
        self.datum(n)
            .map(|datum| unsafe { value::text_bytes(datum) })
    }

    /// Like [`Call::text`], but `None` for a toasted value, so that it cannot fail.
    #[inline]
    pub fn plain_text(self, n: usize) -> Option<&'a [u8]> {
        // SAFETY: the argument is declared as text, and lives as long as the call.
        self.datum(n)
            .and_then(|datum| unsafe { value::plain_text_bytes(datum) })
    }

    /// Any argument, by its declared type. Slower than the typed accessors.
    pub fn value(self, n: usize) -> Value {
        let (mut kinds, mut count) = (null_mut(), 0);
        // SAFETY: the catalog gives `count` argument types, and the argument is read as its own.
        unsafe {
            pg_sys::get_func_signature((*(*self.info).flinfo).fn_oid, &mut kinds, &mut count);
            assert!(
                n < count as usize,
                "a function's arguments are not as declared"
            );
            Value::from_datum(*kinds.add(n), self.datum(n))
        }
    }

    /// Whether an argument is the same in every call from this place. A parameter is not: PL/pgSQL
    /// changes its variables under one call site.
    pub fn is_constant(self, n: usize) -> bool {
        // SAFETY: the expression is null or a node, and each node is cast by its tag.
        unsafe {
            let expression = (*(*self.info).flinfo).fn_expr;
            pgrx::is_a(expression, pg_sys::NodeTag::T_FuncExpr)
                && (*expression.cast::<pg_sys::FuncExpr>())
                    .args
                    .as_ref()
                    .is_some_and(|arguments| {
                        n < arguments.length as usize
                            && pgrx::is_a(
                                (*arguments.elements.add(n)).ptr_value.cast(),
                                pg_sys::NodeTag::T_Const,
                            )
                    })
        }
    }

    /// The call site's state, if it has one yet. A function must always use the same `T`.
    #[inline]
    pub fn known_state<T>(self) -> Option<&'a T> {
        // SAFETY: each function keeps one type of state, in memory that outlives the call.
        unsafe { (*(*self.info).flinfo).fn_extra.cast::<T>().as_ref() }
    }

    /// State that lasts as long as the call site: usually one execution of a statement.
    pub fn state<T>(self, first: impl FnOnce() -> T) -> &'a T {
        const { assert!(!std::mem::needs_drop::<T>() && align_of::<T>() <= 8) };
        self.known_state().unwrap_or_else(|| {
            let value = first();
            // SAFETY: the memory is aligned, large enough, and lives as long as the call site.
            unsafe {
                let site = (*self.info).flinfo;
                let memory =
                    pg_sys::MemoryContextAlloc((*site).fn_mcxt, size_of::<T>()).cast::<T>();
                memory.write(value);
                (*site).fn_extra = memory.cast();
                &*memory
            }
        })
    }

    /// Calls back when the call site's memory is freed.
    pub fn on_site_end(self, callback: fn()) {
        // SAFETY: the call site has a context.
        unsafe { hooks::on_reset((*(*self.info).flinfo).fn_mcxt, callback) }
    }

    /// A single value, as the function's declared type.
    pub fn reply(self, value: impl Into<Value>) -> Reply {
        // SAFETY: a catalog lookup.
        Reply(
            value
                .into()
                .to_datum(unsafe { pg_sys::get_func_rettype((*(*self.info).flinfo).fn_oid) }),
        )
    }

    fn result_columns(self) -> pg_sys::TupleDesc {
        let mut descriptor = null_mut();
        // SAFETY: the call is valid.
        let class = unsafe { pg_sys::get_call_result_type(self.info, null_mut(), &mut descriptor) };
        assert_eq!(
            class,
            pg_sys::TypeFuncClass::TYPEFUNC_COMPOSITE,
            "a function's result is not as declared"
        );
        descriptor
    }

    /// One row of the function's `OUT` arguments.
    pub fn reply_row(self, values: &[Value]) -> Reply {
        // SAFETY: the datums are made for this descriptor.
        unsafe {
            let descriptor = pg_sys::BlessTupleDesc(self.result_columns());
            let (mut datums, mut nulls) = row_datums(descriptor, values);
            let tuple =
                pg_sys::heap_form_tuple(descriptor, datums.as_mut_ptr(), nulls.as_mut_ptr());
            Reply(Some(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)))
        }
    }

    /// All rows of a function that `RETURNS TABLE`.
    pub fn reply_rows(self, rows: impl IntoIterator<Item = Vec<Value>>) -> Reply {
        let (store, columns) = self.result_store();
        for row in rows {
            // SAFETY: the datums are made for the store's columns.
            unsafe {
                let (mut datums, mut nulls) = row_datums(columns, &row);
                pg_sys::tuplestore_putvalues(
                    store,
                    columns,
                    datums.as_mut_ptr(),
                    nulls.as_mut_ptr(),
                );
            }
        }
        Reply::NULL
    }

    /// Makes an empty store the result of a function that returns a set.
    pub(super) fn result_store(self) -> (*mut pg_sys::Tuplestorestate, pg_sys::TupleDesc) {
        use pg_sys::SetFunctionReturnMode::{SFRM_Materialize, SFRM_Materialize_Random};
        // SAFETY: the result node is checked by its tag, and the store and its descriptor are made
        // in the query's memory, where the executor expects them.
        unsafe {
            let result = (*self.info).resultinfo;
            let allows =
                |mode| (*result.cast::<pg_sys::ReturnSetInfo>()).allowedModes & mode as i32 != 0;
            if !pgrx::is_a(result, pg_sys::NodeTag::T_ReturnSetInfo)
                || !allows(SFRM_Materialize)
                || (*result.cast::<pg_sys::ReturnSetInfo>())
                    .expectedDesc
                    .is_null()
            {
                Report::new(
                    b"0A000",
                    "set-valued function called in context that cannot accept a set",
                )
                .throw();
            }
            let random_access = allows(SFRM_Materialize_Random);
            let result = &mut *result.cast::<pg_sys::ReturnSetInfo>();
            let outer = pg_sys::MemoryContextSwitchTo((*result.econtext).ecxt_per_query_memory);
            result.setDesc = pg_sys::CreateTupleDescCopy(result.expectedDesc);
            result.setResult =
                pg_sys::tuplestore_begin_heap(random_access, false, pg_sys::work_mem);
            result.returnMode = SFRM_Materialize;
            pg_sys::MemoryContextSwitchTo(outer);
            (result.setResult, result.setDesc)
        }
    }
}
