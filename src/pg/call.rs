//! One call of a function from SQL, and the place in a statement that it comes from.

mod repeated;

use super::value;
use super::{hooks, sys};
use pgrx::pg_sys::{self, Datum, NodeTag, Oid};
use std::marker::PhantomData;
use std::ptr::null_mut;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Call<'a> {
    pub(super) info: pg_sys::FunctionCallInfo,
    lifetime: PhantomData<&'a ()>,
}

/// A result that is a datum already.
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

/// A function's argument types and result type.
pub(super) fn signature(function: Oid) -> (Vec<Oid>, Oid) {
    let (mut kinds, mut count) = (null_mut(), 0);
    // SAFETY: the catalog gives `count` argument types.
    unsafe {
        let result = pg_sys::get_func_signature(function, &mut kinds, &mut count);
        let kinds = std::slice::from_raw_parts(kinds, count as usize);
        (kinds.to_vec(), result)
    }
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn site(self) -> pg_sys::FmgrInfo {
        // SAFETY: only PostgreSQL makes a `Call`, and every call from SQL has a site.
        unsafe { *(*self.info).flinfo }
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

    /// A text argument, unless it is toasted. It cannot fail.
    ///
    /// # Safety
    /// The argument must be text.
    #[inline]
    pub unsafe fn plain_text(self, n: usize) -> Option<&'a [u8]> {
        // SAFETY: the caller vouches for the type, and the argument lives as long as the call.
        unsafe { value::plain_text_bytes(self.datum(n)?) }
    }

    /// The schema of the function that is called.
    pub fn schema(self) -> Oid {
        sys::get_func_namespace(self.site().fn_oid)
    }

    /// The expression that makes this call, if a query does.
    pub(super) fn expression(self) -> Option<&'a pg_sys::FuncExpr> {
        // SAFETY: it is null or a node of the plan.
        unsafe { sys::node(self.site().fn_expr, NodeTag::T_FuncExpr) }
    }

    /// Whether an argument is the same in every call from this place. A parameter is not: PL/pgSQL
    /// changes its variables under one call site.
    pub fn is_constant(self, n: usize) -> bool {
        // SAFETY: the arguments are a list of nodes.
        self.expression().is_some_and(|call| unsafe {
            let argument = sys::cells(call.args).get(n);
            argument.is_some_and(|cell| pgrx::is_a(cell.ptr_value.cast(), NodeTag::T_Const))
        })
    }

    /// The call site's state, if it has one yet. A function must always use the same `T`.
    #[inline]
    pub fn known_state<T>(self) -> Option<&'a T> {
        // SAFETY: each function keeps one type of state, in memory that outlives the call.
        unsafe { self.site().fn_extra.cast::<T>().as_ref() }
    }

    /// State that lasts as long as the call site: usually one execution of a statement.
    pub fn state<T>(self, first: impl FnOnce() -> T) -> &'a T {
        const { assert!(!std::mem::needs_drop::<T>() && align_of::<T>() <= 8) };
        self.known_state().unwrap_or_else(|| {
            let value = first();
            // SAFETY: the memory is aligned, large enough, and lives as long as the call site.
            unsafe {
                let memory = hooks::allocate(self.site().fn_mcxt, size_of::<T>());
                memory.cast::<T>().write(value);
                (*(*self.info).flinfo).fn_extra = memory;
                &*memory.cast()
            }
        })
    }

    /// Calls back when the call site's memory is freed.
    pub fn on_site_end(self, callback: fn()) {
        // SAFETY: the call site has a context.
        unsafe { hooks::on_reset(self.site().fn_mcxt, callback) }
    }
}
