//! Work that takes its counters only as the transaction commits or is prepared.
//!
//! It runs after deferred triggers, and in one order everywhere, so that it cannot deadlock with
//! itself: counters by name and key, then queues by name. It holds the counters until the commit is
//! flushed, as any draw does, so nobody sees a number that a crash could take back.

use std::cell::RefCell;

use pgrx::pg_sys::{Interval, Oid};

use super::counter::Counter;
use super::entries::Queue;
use super::numbering;
use super::push::Payloads;
use super::store::{Result, Store, StoreKind};
use crate::model::text::Text;
use crate::pg::deferred::{self, Insertion};
use crate::pg::hooks::Event;
use crate::pg::identity::Identity;
use crate::pg::local::Local;
use crate::pg::param::{self, Param, Place};
use crate::pg::user_table::UserTable;
use crate::pg::{guc, xact};

/// What many pieces of work share.
#[derive(Clone, PartialEq)]
pub struct Source {
    kind: StoreKind,
    name: Text,
    table: Oid,
    /// Triggers run as whoever asked for the work, and find what they would have found then.
    caller: Identity,
    search_path: Text,
    pub insertion: Option<Insertion>,
}

#[derive(Clone, Copy)]
pub enum Work {
    Push(Param, Interval),
    Number(Place),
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
    let (Store(kind, name), caller) = (store, Identity::current());
    if caller.is_restricted() {
        let error = store.is(
            b"42501",
            "cannot be used at commit from a security-restricted operation",
        );
        return Err(error.detail("The work would run after the restriction has ended."));
    }
    let source = Source {
        kind,
        name: name.into(),
        table: table.oid,
        caller,
        search_path: guc::search_path(),
        insertion,
    };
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
        &mut PENDING.borrow_mut()[kind as usize],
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
            Work::Number(place) => Some((&sources[it.source], place)),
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

impl Source {
    pub fn name(&self) -> &[u8] {
        &self.name.0
    }

    pub fn store(&self) -> Store<'_> {
        Store(self.kind, self.name())
    }

    pub fn counter(&self) -> Result<Counter<'_>> {
        let table = UserTable::of_locked(self.table, true);
        Counter::of(self.store(), table.ok_or_else(|| self.store().missing())?)
    }

    pub fn step<R>(&self, body: impl FnOnce() -> R) -> R {
        let body = || self.caller.during(|| deferred::step(body));
        if guc::search_path() == self.search_path {
            return body();
        }
        guc::on_path(&self.search_path.to_c(), body)
    }
}
