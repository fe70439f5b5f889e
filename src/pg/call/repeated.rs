//! Finding a call that a query makes once for each column of its result.
//!
//! The parser turns `(f()).*` into `(f()).a, (f()).b`, and a stored view keeps it so. What marks
//! that is equal calls in one query, of which different fields are taken.

use super::Call;
use crate::model::text::Text;
use crate::pg::local::Local;
use crate::pg::sys::{self, Received, Valid};
use crate::pg::{hooks, report};
use pgrx::pg_sys::{self, FieldSelect, FuncExpr, Node, Oid};
use std::cell::Cell;
use std::ffi::{c_int, c_void};

/// The planning and the function that were last searched. A query may call it thousands of times.
static SEARCHED: Local<Cell<Option<(usize, Oid)>>> = Local::new(Cell::new(None));

struct Search<'a> {
    function: Oid,
    fields: Vec<Valid<'a, FieldSelect>>,
}

unsafe extern "C-unwind" fn visit(node: *mut Node, context: *mut c_void) -> bool {
    // SAFETY: the walker passes nodes, and the context is the search. This is the outermost Rust
    // frame since the walker's.
    unsafe {
        report::guard(|| {
            let search = &mut *context.cast::<Search>();
            if let Some(field) =
                Option::<Valid<Node>>::from_c(node).and_then(Valid::cast::<FieldSelect>)
                && let Some(call) = field.arg().node().cast::<FuncExpr>()
                && call.funcid == search.function
            {
                let repeats = |other: &Valid<FieldSelect>| {
                    other.fieldnum != field.fieldnum
                        && pg_sys::equal(other.arg.cast(), field.arg.cast())
                };
                if search.fields.iter().any(repeats) {
                    return Ok(true);
                }
                search.fields.push(field);
            }
            Ok(pg_sys::expression_tree_walker(node, Some(visit), context))
        })
    }
}

impl Call<'_> {
    /// For a planner support function: the name of the function that it supports, if the query
    /// that is being planned would call that once for each field.
    pub fn repeated_function(self) -> Option<Text> {
        let request = self.simplification()?;
        let (root, function) = (request.root()?, request.fcall().funcid);
        let (query, planning) = (root.parse()?, Some((root.as_ptr().addr(), function)));
        // Without a context, the state is a stand-in on the stack, and its address means nothing.
        if let Some(memory) = root.planner_cxt() {
            if SEARCHED.get() == planning {
                return None;
            }
            hooks::on_reset(memory, || SEARCHED.set(None));
            SEARCHED.set(planning);
        }
        let mut search = Search {
            function,
            fields: Vec::new(),
        };
        // Each subquery is planned by itself.
        let flags = (pg_sys::QTW_IGNORE_RC_SUBQUERIES | pg_sys::QTW_IGNORE_JOINALIASES) as c_int;
        // SAFETY: the context is what `visit` takes it for.
        unsafe {
            pg_sys::query_tree_walker(query.as_ptr(), Some(visit), (&raw mut search).cast(), flags)
        }
        .then(|| sys::get_func_name(function))?
    }
}
