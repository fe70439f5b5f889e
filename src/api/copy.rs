//! Keeping `COPY` fast.
//!
//! `COPY` inserts rows one by one if a default is volatile, with an exception for `nextval` alone.
//! So for `COPY` a draw becomes `COALESCE(twin(…), nextval(0))`. The twin is the same code, declared
//! stable. It is never null, so the `nextval` never runs, and the whole is exactly as volatile as
//! `nextval`.

use crate::catalog::node;
use crate::error::Result;
use crate::pg::call::{Call, Reply};
use crate::pg::entry::sql_function;
use crate::pg::{names, planner, session};
use crate::settings::BATCH_COPY;

sql_function!(segseq_nextval_support = support(call));

fn support(call: Call) -> Result<Reply> {
    Ok(rewrite(call).unwrap_or_else(Reply::unsupported))
}

fn rewrite(call: Call) -> Option<Reply> {
    let draw = call
        .lone_call()
        .filter(|_| BATCH_COPY.get() && session::is_copying())?;
    // Citus evaluates every function of a default, the `nextval` too.
    if node::citus_group().is_some() {
        return None;
    }
    let twin = names::function(
        draw.schema(),
        c"segseq_nextval_in_copy",
        &draw.twin_signature(),
    )?;
    // Otherwise COPY would need other rights than INSERT.
    [draw.function(), twin, planner::NEXTVAL]
        .into_iter()
        .all(planner::may_execute)
        .then(|| draw.coalesce_with_nextval(twin))
}
