//! Work that takes its counters only as the transaction commits or is prepared.
//!
//! It runs after deferred triggers, and in one order everywhere, so that it cannot deadlock with
//! itself: counters by name and key, then queues by name. It holds the counters until the commit is
//! flushed, as any draw does, so nobody sees a number that a crash could take back.

use std::cell::RefCell;

use pgrx::pg_sys::Interval;

use super::entries::Queue;
use super::numbering;
use super::push::Payloads;
use super::source::Source;
use super::store::{Result, Store, StoreKind};
use crate::pg::deferred::{self, Insertion};
use crate::pg::hooks::Event;
use crate::pg::local::Local;
use crate::pg::param::{self, Param, Tid};
use crate::pg::user_table::UserTable;
use crate::pg::xact;

#[derive(Clone, Copy)]
pub enum Work {
    Push(Param, Interval),
    Number(Tid),
}

#[derive(Clone, Copy)]
struct Pending {
    subtransaction: u32,
    source: usize,
    work: Work,
}

static SOURCES: Local<RefCell<Vec<Source>>> = Local::new(RefCell::new(Vec::new()));
/// For counters and for queues, each in the order of the calls.
static PENDING: Local<RefCell<[Vec<Pending>; 2]>> =
    Local::new(RefCell::new([Vec::new(), Vec::new()]));

/// The caller's rights on `table` have been checked.
pub fn defer(
    store: Store,
    table: &UserTable,
    insertion: Option<Insertion>,
    work: Work,
) -> Result<()> {
    let source = Source::new(store, table, insertion)?;
    deferred::before_commit(|| xact::at_commit(|| xact::despite_read_only(finish)));
    let mut sources = SOURCES.borrow_mut();
    let source = sources
        .iter()
        .rposition(|known| *known == source)
        .unwrap_or_else(|| {
            sources.push(source);
            sources.len() - 1
        });
    let (pending, subtransaction) = (
        &mut PENDING.borrow_mut()[store.0 as usize],
        xact::subtransaction_number(),
    );
    param::reserve(pending, 1);
    pending.push(Pending {
        subtransaction,
        source,
        work,
    });
    Ok(())
}

pub fn on_transaction(event: Event) -> Result<()> {
    match event {
        Event::Closing => {
            if let Some(late) = PENDING.borrow().iter().flatten().next() {
                let source = &SOURCES.borrow()[late.source];
                let why = "cannot be used this late in a commit";
                return Err(source.store().is(b"55000", why));
            }
        }
        Event::Closed | Event::Aborted => drop((PENDING.take(), SOURCES.take())),
        Event::SavepointAborted => {
            let aborted = xact::subtransaction_number();
            for pending in PENDING.borrow_mut().iter_mut() {
                while pending.pop_if(|it| it.subtransaction >= aborted).is_some() {}
            }
        }
    }
    Ok(())
}

/// The triggers that the work fires may ask for more, as when a numbered invoice goes to an outbox.
fn finish() -> Result<()> {
    let take = |kind| {
        Some(std::mem::take(&mut PENDING.borrow_mut()[kind as usize])).filter(|it| !it.is_empty())
    };
    while let Some(pending) = take(StoreKind::Counter).or_else(|| take(StoreKind::Queue)) {
        let sources = SOURCES.borrow().clone();
        let rows = pending.iter().filter_map(|it| match it.work {
            Work::Number(tid) => Some((&sources[it.source], tid)),
            Work::Push(..) => None,
        });
        numbering::number(rows)?;
        push(&pending, &sources)?;
        // What these ask for joins the work that is left, in the same order.
        deferred::fire_triggers();
    }
    Ok(())
}

fn push(pending: &[Pending], sources: &[Source]) -> Result<()> {
    let mut order = Vec::new();
    param::reserve(&mut order, pending.len());
    order.extend(0..pending.len());
    order.sort_unstable_by_key(|&n| (sources[pending[n].source].name(), n));
    for Pending { source, work, .. } in order.into_iter().map(|n| pending[n]) {
        let source = &sources[source];
        // If this transaction has dropped the queue, the entry would have gone with it.
        if let (Work::Push(payload, delay), Some(table)) =
            (work, UserTable::of_locked(source.table, true))
        {
            source
                .step(|| Queue::of(source.store(), table)?.push(Payloads::One(payload), &delay))?;
        }
    }
    Ok(())
}
