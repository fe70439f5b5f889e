//! The life of a worker.
//!
//! It enters the roster, and becomes the fetcher or connects to a database that waits. It refills
//! until somebody wants that database to themselves, or another database needs a worker. A process
//! can connect only once, so it then starts a successor and exits.

use super::fences::Fences;
use super::fetcher::Fetcher;
use super::{batch, dispatch, prewarm};
use crate::model::roster::{Roster, Waiting};
use crate::pg::clock::steady_ms;
use crate::pg::latch::{self, WaitEvent};
use crate::pg::local::Local;
use crate::pg::lwlock::Guard;
use crate::pg::process::{self, worker_main};
use crate::pg::report::{Level, Report};
use crate::pg::{Oid, database, guc, spi};
use crate::settings::{MAX_WORKERS, WAIT_FOR_STANDBY};
use crate::shmem::Shared;
use std::cell::Cell;
use std::ffi::CStr;

/// How often it looks whether somebody wants its database to themselves.
const LOOK_MS: i64 = 100;
const RETIRE_MS: i64 = 10_000;

/// What a database or role may have set, and a refill must not inherit.
const OVERRIDES: [(&CStr, &CStr); 14] = [
    (c"default_transaction_read_only", c"off"),
    (c"default_transaction_isolation", c"read committed"),
    (c"statement_timeout", c"0"),
    // Tables and rows are only tried. This is for the rest: indexes, TOAST tables and catalogs.
    (c"lock_timeout", c"10ms"),
    (c"transaction_timeout", c"0"),
    // It waits for standbys by itself, after the commit.
    (c"synchronous_commit", c"local"),
    (c"search_path", c"pg_catalog"),
    (c"role", c"none"),
    (c"session_replication_role", c"replica"),
    (c"row_security", c"off"),
    (c"max_parallel_workers_per_gather", c"0"),
    // Plans are kept, and the table may grow.
    (c"enable_seqscan", c"off"),
    (c"jit", c"off"),
    (c"exit_on_error", c"off"),
];

/// This process, until it has left the roster.
static WORKER: Local<Cell<Option<Worker>>> = Local::new(Cell::new(None));
/// Whether it may have requests for ticket servers in hand.
static IS_FETCHING: Local<Cell<bool>> = Local::new(Cell::new(false));

worker_main!(segseq_worker_main = main);

fn main() -> Result<(), Report> {
    process::accept_signals();
    let shared = Shared::get().unwrap_or_else(|error| {
        Report::from(error).emit(Level::Log);
        process::exit(false)
    });
    let Some(index) = shared.header().roster.lock().arrive(latch::address()) else {
        process::exit(false)
    };
    let worker = Worker { shared, index };
    WORKER.set(Some(worker));
    // For a worker that is terminated, or meets an error.
    process::on_exit(|| {
        if let Some(worker) = WORKER.get() {
            worker.leave(worker.roster(), None);
        }
    });
    // While it connects it may have to wait for a catalog, but not for long.
    guc::force(c"lock_timeout", c"1s");
    if prewarm::is_due(shared) {
        database::connect(None);
        prewarm::line_up_databases(shared);
        worker.leave(worker.roster(), None);
    }
    worker.run()
}

#[derive(Clone, Copy)]
struct Worker {
    shared: Shared,
    index: usize,
}

impl Worker {
    fn roster(self) -> Guard<'static, Roster> {
        self.shared.header().roster.lock()
    }

    fn run(self) -> ! {
        let (mut fetcher, mut database) = (Fetcher::new(self.shared), None);
        let (mut fences, mut idle_since) = (Fences::default(), steady_ms());
        loop {
            process::reload_if_asked();
            if self.roster().take_fetching(self.index) {
                IS_FETCHING.set(true);
                fetcher.collect();
            }
            let mut has_worked = fetcher.poll();
            IS_FETCHING.set(fetcher.is_busy());

            database = database.or_else(|| self.connect());
            if let Some(database) = database {
                let await_standbys = || self.await_standbys(database);
                has_worked |= batch::refill(self.shared, database, &mut fences, &await_standbys);
                process::report_statistics();
                self.make_way(database);
            }
            if has_worked || fetcher.is_busy() {
                idle_since = steady_ms();
            } else if !process::is_library_installed() {
                // After a crash the postmaster would try to start it for ever.
                self.leave(self.roster(), None);
            }

            // Deciding and leaving under one lock, only as many workers leave as must.
            let roster = self.roster();
            let is_needed_elsewhere = database.is_some() && roster.is_short();
            let is_spare = steady_ms() - idle_since >= RETIRE_MS && roster.can_spare(self.index);
            if !fetcher.is_busy() && (is_needed_elsewhere || is_spare) {
                self.leave(roster, database);
            }
            drop(roster);

            let event = match fetcher.is_busy() {
                true => WaitEvent::Server,
                false => WaitEvent::WorkerIdle,
            };
            let limit_ms = if has_worked { 0 } else { LOOK_MS };
            latch::sleep_on(&fetcher.sockets(), limit_ms, event);
        }
    }

    /// Connects to a database that waits. One that is being dropped, copied or renamed is passed
    /// over: whoever still needs it calls again.
    fn connect(self) -> Option<u32> {
        let call = loop {
            let call = self.roster().take_database(self.index)?;
            if database::hold(Oid::from_u32(call.database)) {
                break call;
            }
            self.roster().worker(self.index).database = 0;
        };
        database::connect(Some(Oid::from_u32(call.database)));
        (OVERRIDES.iter()).for_each(|(name, value)| guc::force(name, value));
        spi::keep_plans();
        if call.prewarm {
            prewarm::ask_at_start_up();
        }
        // It may have been the fetcher until now.
        if !self.shared.header().mailbox.lock().is_empty() {
            dispatch::call_fetcher(self.shared);
        }
        Some(call.database)
    }

    /// Exits if somebody is dropping, copying, renaming or moving the database.
    fn make_way(self, database: u32) {
        if !database::hold(Oid::from_u32(database)) {
            self.leave(self.roster(), None);
        }
    }

    fn await_standbys(self, database: u32) {
        let since = steady_ms();
        while WAIT_FOR_STANDBY.get() && !process::standbys_have_last_commit() {
            self.roster().worker(self.index).awaits_standby = true;
            // Nothing wakes it. A standby that is near answers within the first sleep.
            let limit_ms = ((steady_ms() - since) / 8).clamp(1, LOOK_MS);
            latch::sleep(limit_ms, WaitEvent::Standby);
            process::reload_if_asked();
            self.make_way(database);
        }
        self.roster().worker(self.index).awaits_standby = false;
    }

    /// Exits, and passes on what is left to do, also for `database` if that is given.
    ///
    /// The postmaster logs every exit but one with code 0, after which it forgets the worker. So a
    /// successor is registered anew. Only if `max_worker_processes` has no room for that, and nobody
    /// else refills, does the worker exit with 1, to be started again a second later.
    fn leave(self, mut roster: Guard<Roster>, database: Option<u32>) -> ! {
        let (shared, header) = (self.shared, self.shared.header());
        let has_successor = roster.leave(self.index, MAX_WORKERS.get() as usize);
        drop(roster);
        WORKER.set(None);
        header.mailbox.lock().round += u64::from(IS_FETCHING.get());

        let mut restarts = false;
        if has_successor && !process::start_worker() {
            let is_installed = process::is_library_installed();
            let mut roster = self.roster();
            restarts = is_installed && roster.refillers() == 1;
            if !restarts {
                roster.cancel_start();
            }
        }
        if let Some(database) = database.filter(|&database| shared.has_flagged(database)) {
            let call = Waiting {
                database,
                ..Waiting::default()
            };
            dispatch::call_worker(shared, call);
        }
        if !header.mailbox.lock().is_empty() {
            dispatch::call_fetcher(shared);
        }
        process::exit(restarts)
    }
}
