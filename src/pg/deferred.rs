//! What work needs that is put off until the commit.

use super::call::{Call, Reply};
use super::local::Local;
use super::param::{Large, Param, Tid};
use super::relation::{NO_LOCK, Relation};
use super::report::{self, Report};
use super::user_table::UserTable;
use super::{sys, xact};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid};
use std::cell::Cell;
use std::ffi::CStr;

pub use sys::AfterTriggerFireDeferred as fire_triggers;

type Finish = fn() -> Result<(), Report>;
static FINISH: Local<Cell<Finish>> = Local::new(Cell::new(|| Ok(())));

/// Has `finish` run as the transaction commits or is prepared, unless the present savepoint is
/// rolled back.
///
/// A transaction callback is too late for users' triggers. postgres_fdw may have closed its remote
/// transactions by then, and stops the server if it finds a new one after the commit. PostgreSQL
/// expects users' code for the last time when it drops the portals, after the deferred triggers.
/// So a hidden portal's cleanup does the work.
pub fn before_commit(finish: Finish) {
    const PORTAL: &CStr = c"<segseq at commit>";
    report::callback!(fn cleanup(_portal: pg_sys::Portal) = dropped());
    fn dropped() -> Result<(), Report> {
        let Some(portal) = sys::GetPortalByName(PORTAL).filter(|_| sys::IsTransactionState())
        else {
            return Ok(());
        };
        if sys::ActiveSnapshotSet() || sys::GetCurrentTransactionNestLevel() > 1 {
            let message = "cannot close all cursors while segseq has work for the commit";
            return Err(Report::new(b"55000", message).hint("Close the cursors by name."));
        }
        // A trigger must not drop it a second time. An abort takes the pin away too.
        sys::PinPortal(portal);
        FINISH.get()()?;
        sys::UnpinPortal(portal);
        Ok(())
    }
    if sys::GetPortalByName(PORTAL).is_none() {
        FINISH.set(finish);
        let portal = sys::CreatePortal(PORTAL, false, false).as_ptr();
        // SAFETY: the portal is new, and its maker is meant to set these. One that is done
        // cannot be run, and can be dropped.
        unsafe {
            (*portal).status = pg_sys::PortalStatus::PORTAL_DONE;
            (*portal).visible = false;
            (*portal).cleanup = Some(cleanup);
        }
    }
}

/// What a trigger function returns after a row.
pub const NO_ROW: Reply = Reply::VOID;

/// The table of a row that has been inserted, and what the trigger that fired for it says.
#[derive(Clone, PartialEq)]
pub struct Insertion {
    pub table: Oid,
    /// It changes when the table is rewritten, which moves its rows.
    file: Oid,
    /// The trigger's `UPDATE OF` list, and its first argument.
    pub columns: Vec<i16>,
    pub argument: Text,
}

impl Call<'_> {
    /// `None` unless this is a call of a row trigger with an argument, after an insert into a table.
    pub fn insertion(self) -> Option<(Insertion, Tid)> {
        use pg_sys::{TRIGGER_EVENT_AFTER, TRIGGER_EVENT_INSERT, TRIGGER_EVENT_ROW};
        let data = self.trigger()?;
        let (trigger, table) = (data.tg_trigger(), data.tg_relation());
        let fits = data.tg_event == TRIGGER_EVENT_AFTER | TRIGGER_EVENT_INSERT | TRIGGER_EVENT_ROW
            && table.rd_rel().relkind as u8 == pg_sys::RELKIND_RELATION
            && trigger.tgnattr > 0;
        let argument = trigger.tgargs(0).filter(|_| fits)?;
        let insertion = Insertion {
            table: table.rd_id,
            file: table.rd_rel().relfilenode,
            columns: (0..).map_while(|n| trigger.tgattr(n)).collect(),
            argument: sys::copy_text(argument),
        };
        Some((insertion, Tid(data.tg_trigslot()?.tts_tid)))
    }
}

impl Insertion {
    /// Where the row is after any updates. `None` if the table has been rewritten or emptied.
    pub fn follow(&self, table: &UserTable, Tid(mut tid): Tid) -> Option<Tid> {
        let relation = Relation::lock(table.oid, NO_LOCK)?;
        let table = Some(relation.get()).filter(|it| it.rd_rel().relfilenode == self.file)?;
        // SAFETY: the table is open, the snapshot outlives the scan, and the place is checked.
        xact::with_snapshot(|| unsafe {
            sys::CommandCounterIncrement();
            let snapshot = pg_sys::RegisterSnapshot(sys::GetTransactionSnapshot());
            let scan = pg_sys::table_beginscan_tid(table.as_ptr(), snapshot);
            let is_valid = pg_sys::table_tuple_tid_valid(scan, &mut tid);
            if is_valid {
                pg_sys::table_tuple_get_latest_tid(scan, &mut tid);
            }
            pg_sys::table_endscan(scan);
            pg_sys::UnregisterSnapshot(snapshot);
            is_valid.then_some(Tid(tid))
        })
    }
}

impl<const TYPE: u32> Large<'_, TYPE> {
    /// A whole copy, which lasts until the transaction ends or the present savepoint is rolled back.
    pub fn keep(self) -> Param {
        let copy = || sys::pg_detoast_datum_copy(self.0).into();
        let datum = Some(sys::CurrentMemoryContext.during(sys::CurTransactionContext.get(), copy));
        Param {
            datum,
            ..self.into()
        }
    }
}

/// Frees what PostgreSQL allocates during one step of a long job.
pub fn step<R>(body: impl FnOnce() -> R) -> R {
    xact::in_scratch_memory(body)
}
