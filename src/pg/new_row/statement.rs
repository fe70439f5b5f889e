//! The statement that a row trigger runs in, and what became of the trigger's row.

use super::NewRow;
use crate::pg::call::Call;
use crate::pg::sys::{self, Received, Valid};
use crate::pg::version;
use pgrx::pg_sys::{self, CommandTag, Oid};

/// One execution of a statement, over all its tables, for as long as its call sites last.
#[derive(Clone, Copy, Eq, PartialEq)]
pub struct Execution(usize);

impl Call<'_> {
    pub fn statement(self) -> Execution {
        Execution(self.site().fn_mcxt.addr())
    }

    /// Calls back when the statement is freed, after its last trigger or by an abort.
    pub fn on_statement_end(self, callback: fn(Execution)) {
        let statement = self.statement();
        self.on_site_end(move || callback(statement))
    }

    /// Whether a function, a procedure or a `DO` block runs this statement.
    pub fn is_nested(self) -> bool {
        std::iter::successors(Some(self.site().fn_mcxt()), |memory| memory.parent()).any(|memory| {
            let name = memory.name().unwrap_or_default().to_bytes();
            name == b"SPI Exec" || name.starts_with(b"SQL function")
        })
    }
}

/// Whether the client's own statement is running, and is neither `CALL` nor `DO`. Then a nested
/// statement belongs to a function.
pub fn runs_only_functions() -> bool {
    sys::ActivePortal.get().is_some_and(|portal| {
        let is_clients = portal.name() == Some(c"");
        is_clients && ![CommandTag::CMDTAG_CALL, CommandTag::CMDTAG_DO].contains(&portal.commandTag)
    })
}

/// Tells whether a row went into its table after all, or `ON CONFLICT` or a later trigger kept it
/// out. It reads the table's statistics, where an `AFTER` trigger would slow every insert.
#[derive(Clone, Copy)]
pub struct Watch {
    table: Oid,
    trigger: Oid,
    /// Null where the statistics do not tell.
    counters: *mut pg_sys::PgStat_TableStatus,
    before: (usize, i64),
}

impl NewRow<'_> {
    pub fn watch(self) -> Watch {
        let class = self.table().rd_rel();
        // A later trigger may move the row to a child table.
        let keeps_its_rows =
            class.relkind as u8 == pg_sys::RELKIND_RELATION && !class.relhassubclass;
        let counters = keeps_its_rows
            .then(|| version::table_counters(self.table()))
            .flatten();
        Watch {
            table: self.table().rd_id,
            trigger: self.0.tg_trigger().tgoid,
            counters: counters.map_or(std::ptr::null_mut(), Valid::as_ptr),
            before: counters.map_or((0, 0), inserted),
        }
    }
}

impl Watch {
    /// Whether `row` may still be the watched one, which a trigger for another column now sees.
    pub fn is_open(self, row: NewRow) -> bool {
        self.table == row.table().rd_id && self.trigger != row.0.tg_trigger().tgoid
    }

    /// True also where that cannot be known.
    ///
    /// # Safety
    /// The transaction that began watching must still be running.
    pub unsafe fn was_inserted(self) -> bool {
        // SAFETY: PostgreSQL frees a table's counters only between transactions.
        let counters = unsafe { Option::<Valid<_>>::from_c(self.counters) };
        counters.is_none_or(|counters| inserted(counters) != self.before)
    }
}

/// The innermost savepoint that has written to the table, and how many rows it has inserted.
fn inserted(counters: Valid<pg_sys::PgStat_TableStatus>) -> (usize, i64) {
    let level = counters.trans().filter(|level| level.tuples_inserted > 0);
    level.map_or((0, 0), |level| {
        (level.as_ptr().addr(), level.tuples_inserted)
    })
}
