//! The statement that a row trigger runs in, and what became of the trigger's row.

use super::NewRow;
use crate::pg::call::Call;
use crate::pg::{hooks, session, version};
use pgrx::pg_sys::{self, CommandTag, Oid};
use std::ffi::CStr;

/// One execution of a statement, over all its tables, for as long as its call sites last.
#[derive(Clone, Copy, Eq, PartialEq)]
pub struct Statement(usize);

impl Call<'_> {
    pub fn statement(self) -> Statement {
        Statement(self.site().fn_mcxt.addr())
    }

    /// Calls back when the statement is freed, after its last trigger or by an abort.
    pub fn on_statement_end(self, callback: fn(Statement)) {
        let statement = self.statement();
        // SAFETY: a site has a context.
        unsafe { hooks::on_reset(self.site().fn_mcxt, move || callback(statement)) }
    }

    /// Whether a function, a procedure or a `DO` block runs this statement.
    pub fn is_nested(self) -> bool {
        // SAFETY: a site has a context, and each context has a name, and a parent or null.
        unsafe {
            let first = self.site().fn_mcxt.as_ref();
            std::iter::successors(first, |context| context.parent.as_ref()).any(|context| {
                let name = CStr::from_ptr(context.name).to_bytes();
                name == b"SPI Exec" || name.starts_with(b"SQL function")
            })
        }
    }
}

/// Whether the client's own statement is running, and is neither `CALL` nor `DO`. Then a nested
/// statement belongs to a function.
pub fn runs_only_functions() -> bool {
    session::with_portal(|portal| {
        // SAFETY: a portal has a name.
        let is_clients = unsafe { CStr::from_ptr(portal.name) }.is_empty();
        is_clients && ![CommandTag::CMDTAG_CALL, CommandTag::CMDTAG_DO].contains(&portal.commandTag)
    })
    .unwrap_or(false)
}

/// Tells whether a row went into its table after all, or `ON CONFLICT` or a later trigger kept it
/// out. It reads the table's statistics, where an `AFTER` trigger would slow every insert.
#[derive(Clone, Copy)]
pub struct Outcome {
    table: Oid,
    trigger: Oid,
    /// Null where the statistics do not tell.
    counters: *const pg_sys::PgStat_TableStatus,
    before: (usize, i64),
}

impl NewRow<'_> {
    pub fn watch(self) -> Outcome {
        // SAFETY: the table is open, and has its catalog row.
        let counters = unsafe {
            let form = &*self.table().rd_rel;
            // A later trigger may move the row to a child table.
            let keeps_its_rows =
                form.relkind as u8 == pg_sys::RELKIND_RELATION && !form.relhassubclass;
            if keeps_its_rows {
                version::table_counters(self.0.tg_relation)
            } else {
                std::ptr::null()
            }
        };
        let mut outcome = Outcome {
            table: self.table().rd_id,
            trigger: self.trigger().tgoid,
            counters,
            before: (0, 0),
        };
        // SAFETY: the counters are of this transaction.
        outcome.before = unsafe { outcome.inserted() };
        outcome
    }
}

impl Outcome {
    /// Whether `row` may still be the watched one, which a trigger for another column now sees.
    pub fn is_open(self, row: NewRow) -> bool {
        self.table == row.table().rd_id && self.trigger != row.trigger().tgoid
    }

    /// True also where that cannot be known.
    ///
    /// # Safety
    /// The transaction that began watching must still be running.
    pub unsafe fn was_inserted(self) -> bool {
        // SAFETY: the caller vouches for the transaction.
        self.counters.is_null() || unsafe { self.inserted() } != self.before
    }

    /// The innermost savepoint that has written to the table, and how many rows it has inserted.
    unsafe fn inserted(self) -> (usize, i64) {
        // SAFETY: PostgreSQL frees a table's counters only between transactions.
        let level = unsafe {
            self.counters
                .as_ref()
                .and_then(|counters| counters.trans.as_ref())
        };
        let level = level.filter(|level| level.tuples_inserted > 0);
        level.map_or((0, 0), |level| {
            (std::ptr::from_ref(level).addr(), level.tuples_inserted)
        })
    }
}
