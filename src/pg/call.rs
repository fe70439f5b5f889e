//! One call of a function from SQL, and the place in a statement that it comes from.

mod repeated;

use super::hooks;
use super::sys::{self, Received, Valid, Varlena};
use pgrx::pg_catalog::pg_proc::PgProc;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid};

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Call<'a>(pub(super) Valid<'a, pg_sys::FunctionCallInfoBaseData>);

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
    let function = PgProc::new(function).expect("a function that is called exists");
    (function.proargtypes(), function.prorettype())
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn site(self) -> Valid<'a, pg_sys::FmgrInfo> {
        self.0.flinfo()
    }

    #[inline]
    pub(super) fn datum(self, n: usize) -> Option<Datum> {
        // SAFETY: the call is valid, and has `nargs` arguments.
        let argument = unsafe {
            let arguments = (&raw const (*self.0.as_ptr()).args).cast::<pg_sys::NullableDatum>();
            (n < self.0.nargs as usize).then(|| *arguments.add(n))?
        };
        (!argument.isnull).then_some(argument.value)
    }

    #[inline]
    pub fn bigint(self, n: usize) -> Option<i64> {
        self.datum(n).map(|datum| datum.value() as i64)
    }

    /// A text argument, unless it is toasted. It cannot fail.
    ///
    /// # Safety
    /// The argument must be text.
    #[inline]
    pub unsafe fn plain_text(self, n: usize) -> Option<&'a [u8]> {
        // SAFETY: the caller vouches for the type, and the argument lives as long as the call.
        unsafe { Varlena::from_c(self.datum(n)?.cast_mut_ptr()) }.plain_bytes()
    }

    /// The schema of the function that is called.
    pub fn schema(self) -> Oid {
        sys::get_func_namespace(self.site().fn_oid)
    }

    /// The request that a planner support function is called with, if it is to simplify a call.
    pub(super) fn simplification(self) -> Option<Valid<'a, pg_sys::SupportRequestSimplify>> {
        // SAFETY: only a support function asks, and it is passed a node.
        unsafe { Valid::<pg_sys::Node>::from_c(self.datum(0)?.cast_mut_ptr()) }.cast()
    }

    /// Whether an argument is the same in every call from this place. A parameter is not: PL/pgSQL
    /// changes its variables under one call site.
    pub fn is_constant(self, n: usize) -> bool {
        let call = self
            .site()
            .fn_expr()
            .and_then(Valid::cast::<pg_sys::FuncExpr>);
        call.and_then(|call| call.args().get(n))
            .is_some_and(|argument| argument.type_ == NodeTag::T_Const)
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
                let memory = sys::MemoryContextAlloc(self.site().fn_mcxt(), size_of::<T>());
                memory.cast::<T>().write(value);
                (*self.site().as_ptr()).fn_extra = memory;
                &*memory.cast()
            }
        })
    }

    /// Calls back when the call site's memory is freed.
    pub fn on_site_end(self, callback: impl Fn() + Copy + 'static) {
        hooks::on_reset(self.site().fn_mcxt(), callback)
    }
}
