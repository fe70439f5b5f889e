//! Rewriting a call, for a planner support function.

use super::call::{Call, Reply, signature};
use super::{session, sys, version};
use pgrx::pg_sys::{self, Datum, Oid};
use std::ptr::null_mut;

pub const NEXTVAL: Oid = Oid::from_u32(pg_sys::F_NEXTVAL);

/// A call that is being simplified outside any query, as a default is for `COPY`.
pub struct LoneCall<'a>(sys::Valid<'a, pg_sys::FuncExpr>);

impl<'a> Call<'a> {
    pub fn lone_call(self) -> Option<LoneCall<'a>> {
        let request = self.simplification()?;
        request.root.is_null().then(|| LoneCall(request.fcall()))
    }
}

impl Reply {
    /// A support function's answer that it has nothing to say.
    pub fn unsupported() -> Self {
        Self(Some(0.into()))
    }
}

pub fn may_execute(function: Oid) -> bool {
    version::may_execute(function, session::user())
}

impl LoneCall<'_> {
    pub fn function(&self) -> Oid {
        self.0.funcid
    }

    pub fn schema(&self) -> Oid {
        sys::get_func_namespace(self.0.funcid)
    }

    /// The function's argument types, and `internal` after them.
    pub fn twin_signature(&self) -> Vec<Oid> {
        [signature(self.0.funcid).0, vec![pg_sys::INTERNALOID]].concat()
    }

    /// `COALESCE(twin(arguments, internal), nextval(0))`.
    pub fn coalesce_with_nextval(&self, twin: Oid) -> Reply {
        // SAFETY: builds well-formed nodes in the planner's memory.
        unsafe {
            let zero = |kind, length: usize| {
                pg_sys::makeConst(
                    kind,
                    -1,
                    Oid::INVALID,
                    length as i32,
                    Datum::from(0),
                    false,
                    true,
                )
                .cast()
            };
            let call = |function, arguments| {
                let form = pg_sys::CoercionForm::COERCE_EXPLICIT_CALL;
                pg_sys::makeFuncExpr(
                    function,
                    pg_sys::INT8OID,
                    arguments,
                    Oid::INVALID,
                    self.0.inputcollid,
                    form,
                )
                .cast()
            };
            let arguments = pg_sys::lappend(
                pg_sys::list_copy(self.0.args),
                zero(pg_sys::INTERNALOID, size_of::<Datum>()),
            );
            let nextval = call(
                NEXTVAL,
                pg_sys::lappend(null_mut(), zero(pg_sys::REGCLASSOID, size_of::<Oid>())),
            );
            let node =
                pg_sys::palloc0(size_of::<pg_sys::CoalesceExpr>()).cast::<pg_sys::CoalesceExpr>();
            (*node).xpr.type_ = pg_sys::NodeTag::T_CoalesceExpr;
            (*node).coalescetype = pg_sys::INT8OID;
            (*node).args =
                pg_sys::lappend(pg_sys::lappend(null_mut(), call(twin, arguments)), nextval);
            (*node).location = -1;
            Reply(Some(node.into()))
        }
    }
}
