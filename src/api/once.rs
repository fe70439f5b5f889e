//! Refusing `(f()).*` of a function that hands out values: each column would come from another call.

use crate::pg::call::{Call, Reply};
use crate::pg::entry::sql_function;
use crate::pg::report::Report;

sql_function!(segseq_call_once = support(call));

fn support(call: Call) -> Result<Reply, Report> {
    let Some(function) = call.repeated_function() else {
        return Ok(Reply::unsupported());
    };
    Err(Report::new(
        b"0A000",
        format!("{function}() would be called once for each column of its result"),
    )
    .detail("The columns would come from different calls, so they would not belong together.")
    .hint(format!("Call it in FROM: SELECT * FROM {function}(...).")))
}
