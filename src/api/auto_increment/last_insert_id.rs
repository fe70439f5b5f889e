//! `seg_last_insert_id`, by MySQL's rules.
//!
//! A statement's first generated value whose row was inserted becomes the last insert id when the
//! statement has succeeded. A function or trigger sees what its own statements set, and its caller
//! gets its own value back. What a procedure sets stays.

use crate::error::Result;
use crate::pg::call::Call;
use crate::pg::entry::sql_function;
use crate::pg::local::Local;
use crate::pg::new_row::NewRow;
use crate::pg::new_row::statement::{self, Execution, Watch};
use crate::pg::{hooks, session};
use std::cell::{Cell, RefCell};

sql_function!(seg_last_insert_id = last_insert_id());

static LAST: Local<Cell<i64>> = Local::new(Cell::new(0));
/// The running statements that have generated a value, innermost last.
static RUNNING: Local<RefCell<Vec<Generating>>> = Local::new(RefCell::new(Vec::new()));
/// Whether only a function has set `LAST` so far, which began before functions were watched.
static IS_BORROWED: Local<Cell<bool>> = Local::new(Cell::new(false));

struct Generating {
    statement: Execution,
    first: Option<i64>,
    /// Until the next row shows whether the row of `first` was inserted.
    outcome: Option<Watch>,
    /// Whether it is the client's own statement, and `IS_BORROWED` was set.
    ends_borrowing: bool,
}

impl Generating {
    fn settle(&mut self) {
        // SAFETY: a statement ends within its transaction.
        let was_inserted = |outcome: Watch| unsafe { outcome.was_inserted() };
        if self.outcome.take().map(was_inserted) == Some(false) {
            self.first = None;
        }
    }
}

fn last_insert_id() -> Result<i64> {
    Ok(LAST.get())
}

/// Takes note of a row, and of its value if that was generated. Returns whether the statement's
/// last insert id is known, so that later rows need no note.
#[inline]
pub fn note(call: Call, row: NewRow, generated: Option<i64>) -> bool {
    let statement = call.statement();
    let mut running = RUNNING.borrow_mut();
    match running.iter_mut().rfind(|each| each.statement == statement) {
        Some(known) if known.outcome.is_some_and(|outcome| outcome.is_open(row)) => {}
        Some(known) => {
            known.settle();
            if known.first.is_some() {
                return true;
            }
            (known.outcome, known.first) = (generated.map(|_| row.watch()), generated);
        }
        None if generated.is_some() => {
            watch_functions(call);
            let outcome = Some(row.watch());
            call.on_statement_end(finish);
            let ends_borrowing = IS_BORROWED.get() && !call.is_nested();
            running.push(Generating {
                statement,
                first: generated,
                outcome,
                ends_borrowing,
            });
        }
        None => {}
    }
    false
}

/// Only from the first generated value on, so that other connections pay nothing for it.
fn watch_functions(call: Call) {
    let is_new = hooks::functions::around_functions(|| LAST.get(), |kept| LAST.set(kept));
    if is_new && call.is_nested() && statement::runs_only_functions() {
        hooks::on_portal_end(|| {
            if IS_BORROWED.take() {
                LAST.set(0);
            }
        });
        IS_BORROWED.set(true);
    }
}

fn finish(statement: Execution) {
    let mut running = RUNNING.borrow_mut();
    let place = running.iter().rposition(|each| each.statement == statement);
    let finished = place.map(|place| running.remove(place));
    // A statement that has failed is freed by the abort.
    if let Some(mut finished) = finished.filter(|_| session::is_in_transaction()) {
        finished.settle();
        if let Some(first) = finished.first {
            LAST.set(first);
            IS_BORROWED.set(IS_BORROWED.get() && !finished.ends_borrowing);
        }
    }
}
