//! Pointers to PostgreSQL's structures, and which of their fields lead to other valid ones.
//!
//! Each of those facts is stated once, here, so that following a pointer needs no `unsafe`.

use super::{Passed, Received};
use crate::model::text::Text;
use pgrx::pg_sys::{self, NodeTag};
use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char};
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};

/// A structure that PostgreSQL has made, and keeps for `'a`. From a function or a variable it
/// comes as `'static`, and then lasts only as long as its memory context or its lock.
#[repr(transparent)]
pub struct Valid<'a, T>(NonNull<T>, PhantomData<&'a T>);

pub type Memory<'a> = Valid<'a, pg_sys::MemoryContextData>;
pub type Columns<'a> = Valid<'a, pg_sys::TupleDescData>;
pub type OpenRelation<'a> = Valid<'a, pg_sys::RelationData>;
/// A value of variable length, which may be compressed or stored out of line.
pub type Varlena<'a> = Valid<'a, pg_sys::varlena>;

impl<T> Copy for Valid<'_, T> {}

impl<T> Clone for Valid<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> std::ops::Deref for Valid<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: whoever made this vouched for it.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Valid<'_, T> {
    #[inline(always)]
    pub fn as_ptr(self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<'a> From<&'a CStr> for Valid<'a, c_char> {
    fn from(text: &'a CStr) -> Self {
        Self(NonNull::from(text).cast(), PhantomData)
    }
}

impl<'a, T> From<&'a UnsafeCell<T>> for Valid<'a, T> {
    fn from(cell: &'a UnsafeCell<T>) -> Self {
        Self(NonNull::from(cell).cast(), PhantomData)
    }
}

impl<T> From<Valid<'_, T>> for pg_sys::Datum {
    fn from(value: Valid<T>) -> Self {
        value.as_ptr().into()
    }
}

impl<T> Passed for Valid<'_, T> {
    type C = *mut T;
    fn to_c(self) -> *mut T {
        self.as_ptr()
    }
}

impl<T> Passed for Option<Valid<'_, T>> {
    type C = *mut T;
    fn to_c(self) -> *mut T {
        self.map_or(null_mut(), Valid::as_ptr)
    }
}

impl<T> Received for Valid<'_, T> {
    type C = *const T;
    #[inline(always)]
    unsafe fn from_c(pointer: *const T) -> Self {
        // SAFETY: the caller vouches for the pointer.
        Self(
            unsafe { NonNull::new_unchecked(pointer.cast_mut()) },
            PhantomData,
        )
    }
}

impl<T> Received for Option<Valid<'_, T>> {
    type C = *const T;
    #[inline(always)]
    unsafe fn from_c(pointer: *const T) -> Self {
        NonNull::new(pointer.cast_mut()).map(|pointer| Valid(pointer, PhantomData))
    }
}

impl Received for Option<&CStr> {
    type C = *const c_char;
    unsafe fn from_c(text: *const c_char) -> Self {
        // SAFETY: the caller vouches for the string.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
    }
}

/// A list of pointers. Each of its cells is as large as one.
impl<T> Received for &[Valid<'_, T>] {
    type C = *const pg_sys::List;
    unsafe fn from_c(list: *const pg_sys::List) -> Self {
        // SAFETY: the caller vouches for the list and for the type of its items.
        unsafe {
            list.as_ref().map_or(&[], |list| {
                std::slice::from_raw_parts(list.elements.cast(), list.length as usize)
            })
        }
    }
}

/// The structure that a node with one tag has.
pub trait Tagged {
    const TAG: NodeTag;
}

macro_rules! tags {
    ($($node:ident: $tag:ident,)*) => {$(
        impl Tagged for pg_sys::$node {
            const TAG: NodeTag = NodeTag::$tag;
        }
    )*};
}

tags! {
    FieldSelect: T_FieldSelect,
    FuncExpr: T_FuncExpr,
    ReturnSetInfo: T_ReturnSetInfo,
    SupportRequestSimplify: T_SupportRequestSimplify,
    TriggerData: T_TriggerData,
}

impl<'a> Valid<'a, pg_sys::Node> {
    #[inline]
    pub fn cast<T: Tagged>(self) -> Option<Valid<'a, T>> {
        (self.type_ == T::TAG).then(|| Valid(self.0.cast(), PhantomData))
    }
}

impl<'a> Valid<'a, pg_sys::Expr> {
    pub fn node(self) -> Valid<'a, pg_sys::Node> {
        Valid(self.0.cast(), PhantomData)
    }
}

/// Gives each field a method of its name. `Option` marks a field that may be null.
macro_rules! links {
    ($($parent:ident { $($field:ident: $kind:ty),* })*) => {$(
        impl<'a> Valid<'a, pg_sys::$parent> {$(
            #[inline(always)]
            pub fn $field(self) -> $kind {
                // SAFETY: PostgreSQL keeps what the field points to as long as its structure.
                unsafe { <$kind>::from_c(self.$field) }
            }
        )*}
    )*};
}

links! {
    CachedPlan { stmt_list: &'a [Valid<'a, pg_sys::PlannedStmt>] }
    DefElem { defname: Option<Text> }
    ExprContext { ecxt_per_query_memory: Memory<'a> }
    FieldSelect { arg: Valid<'a, pg_sys::Expr> }
    FmgrInfo { fn_mcxt: Memory<'a>, fn_expr: Option<Valid<'a, pg_sys::Node>> }
    ForeignDataWrapper { fdwname: Option<&'a CStr> }
    ForeignServer { options: &'a [Valid<'a, pg_sys::DefElem>] }
    FuncExpr { args: &'a [Valid<'a, pg_sys::Node>] }
    FunctionCallInfoBaseData {
        flinfo: Valid<'a, pg_sys::FmgrInfo>,
        context: Option<Valid<'a, pg_sys::Node>>,
        resultinfo: Option<Valid<'a, pg_sys::Node>>
    }
    HeapTupleData { t_data: Valid<'a, pg_sys::HeapTupleHeaderData> }
    MemoryContextData { name: Option<&'a CStr>, parent: Option<Memory<'a>> }
    PgStat_TableStatus { trans: Option<Valid<'a, pg_sys::PgStat_TableXactStatus>> }
    PlannedStmt { planTree: Valid<'a, pg_sys::Plan>, rtable: &'a [Valid<'a, pg_sys::RangeTblEntry>] }
    PlannerInfo { parse: Option<Valid<'a, pg_sys::Query>>, planner_cxt: Option<Memory<'a>> }
    PortalData { name: Option<&'a CStr>, portalContext: Memory<'a> }
    RelationData {
        pgstat_info: Option<Valid<'a, pg_sys::PgStat_TableStatus>>,
        rd_att: Columns<'a>,
        rd_index: Option<Valid<'a, pg_sys::FormData_pg_index>>,
        rd_rel: Valid<'a, pg_sys::FormData_pg_class>,
        trigdesc: Option<Valid<'a, pg_sys::TriggerDesc>>
    }
    ReturnSetInfo { econtext: Valid<'a, pg_sys::ExprContext>, expectedDesc: Option<Columns<'a>> }
    SupportRequestSimplify { fcall: Valid<'a, pg_sys::FuncExpr>, root: Option<Valid<'a, pg_sys::PlannerInfo>> }
    TriggerData {
        tg_newtuple: Option<Valid<'a, pg_sys::HeapTupleData>>,
        tg_relation: OpenRelation<'a>,
        tg_trigger: Valid<'a, pg_sys::Trigger>,
        tg_trigslot: Option<Valid<'a, pg_sys::TupleTableSlot>>,
        tg_trigtuple: Option<Valid<'a, pg_sys::HeapTupleData>>,
        tg_updatedcols: Option<Valid<'a, pg_sys::Bitmapset>>
    }
    Trigger { tgname: Option<&'a CStr> }
    UserMapping { options: &'a [Valid<'a, pg_sys::DefElem>] }
}

/// The same for a field that points to an array, whose length is in another field.
macro_rules! arrays {
    ($($parent:ident { $field:ident[$length:ident]: $kind:ty = |$item:ident| $read:expr })*) => {$(
        impl<'a> Valid<'a, pg_sys::$parent> {
            #[inline]
            pub fn $field(self, n: usize) -> Option<$kind> {
                // SAFETY: the array has that many items, and lasts as long as its structure.
                (n < self.$length as usize).then(|| unsafe {
                    let $item = self.$field.add(n);
                    $read
                })
            }
        }
    )*};
}

arrays! {
    Trigger { tgargs[tgnargs]: &'a CStr = |argument| CStr::from_ptr(*argument) }
    Trigger { tgattr[tgnattr]: i16 = |column| *column }
    TriggerDesc { triggers[numtriggers]: Valid<'a, pg_sys::Trigger> = |it| Valid::from_c(it) }
}
