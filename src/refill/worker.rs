//! The life of a refill worker.
//!
//! It takes a seat in the roster, waits for a database's turn, connects, and refills until the
//! database is locked or another needs it. Then it exits with 1, and the postmaster starts it again
//! in the same slot, so parallel queries can never take that slot. Only a worker that is idle
//! and not the last exits for good.

use super::batch::Batch;
use super::{crew, prewarm};
use crate::model::roster::{Roster, Turn};
use crate::pg::clock::steady_ms;
use crate::pg::latch::{self, WaitEvent};
use crate::pg::local::Local;
use crate::pg::process::{self, worker_main};
use crate::pg::report::{Level, Report};
use crate::pg::table::Table;
use crate::pg::{Oid, guc, locks, xact};
use crate::settings::{SERVER_TIMEOUT, WAIT_FOR_STANDBY};
use crate::shmem::Shared;
use pgrx::pg_sys::DatabaseRelationId;
use std::cell::Cell;
use std::ffi::CStr;

/// How often it looks whether somebody wants its database to themselves.
const LOOK_MS: i64 = 100;
const RETIRE_MS: i64 = 10_000;

/// What a database or role may have set, and a refill must not inherit.
const OVERRIDES: [(&CStr, &CStr); 12] = [
    (c"default_transaction_read_only", c"off"),
    (c"default_transaction_isolation", c"read committed"),
    (c"statement_timeout", c"0"),
    (c"lock_timeout", c"0"),
    (c"transaction_timeout", c"0"),
    (c"search_path", c"pg_catalog"),
    (c"role", c"none"),
    (c"session_replication_role", c"replica"),
    (c"row_security", c"off"),
    (c"max_parallel_workers_per_gather", c"0"),
    (c"jit", c"off"),
    (c"exit_on_error", c"off"),
];

/// Until it has left the roster.
static SEAT: Local<Cell<Option<usize>>> = Local::new(Cell::new(None));

worker_main!(segseq_worker_main = main);

fn main() -> Result<(), Report> {
    process::accept_signals();
    let shared = Shared::get().unwrap_or_else(|error| {
        Report::from(error).emit(Level::Log);
        process::exit(false)
    });
    let Some(seat) = shared.header().roster.lock().arrive(latch::address()) else {
        process::exit(false)
    };
    SEAT.set(Some(seat));
    process::on_exit(|| {
        if let (Some(seat), Ok(shared)) = (SEAT.take(), Shared::get()) {
            shared.header().roster.lock().leave(seat, true);
        }
    });
    let worker = Worker {
        shared,
        seat,
        idle_since: steady_ms(),
    };
    if prewarm::is_due(shared) {
        process::connect(None);
        prewarm::line_up_databases(shared);
        process::exit(true);
    }
    let turn = worker.await_turn();
    worker.serve(turn)
}

struct Worker {
    shared: Shared,
    seat: usize,
    idle_since: i64,
}

impl Worker {
    /// Exits if the roster, under the same lock, says so: of several workers only one then does.
    fn leave_if(
        &self,
        should: impl FnOnce(&Roster) -> bool,
        returns: bool,
        before_exit: impl FnOnce(),
    ) {
        let mut roster = self.shared.header().roster.lock();
        if should(&roster) {
            // A restart without the library would fail, and be tried again without end.
            let returns = returns && process::is_library_installed();
            roster.leave(self.seat, returns);
            drop(roster);
            SEAT.set(None);
            before_exit();
            process::exit(returns);
        }
    }

    fn retire_if_spare(&self, before_exit: impl FnOnce()) {
        if steady_ms() - self.idle_since >= RETIRE_MS {
            self.leave_if(Roster::can_spare_one, false, before_exit);
        }
    }

    fn await_turn(&self) -> Turn {
        loop {
            process::reload_if_asked();
            if let Some(turn) = self.shared.header().roster.lock().take_turn(self.seat) {
                return turn;
            }
            self.retire_if_spare(|| ());
            latch::sleep(RETIRE_MS, WaitEvent::WorkerIdle);
        }
    }

    fn serve(mut self, turn: Turn) -> ! {
        let (shared, database) = (self.shared, turn.database);
        process::connect(Some(Oid::from_u32(database)));
        OVERRIDES
            .iter()
            .for_each(|(name, value)| guc::force(name, value));
        force_durability();
        answer_to_owner(database);
        if turn.prewarm {
            prewarm::ask_at_start_up();
        }
        let hand_over = || {
            if shared.is_wanted(database) {
                crew::call(
                    shared,
                    Turn {
                        database,
                        prewarm: false,
                    },
                );
            }
        };
        let mut batch = Batch::new(shared, self.seat);
        let mut is_needed_elsewhere = false;
        loop {
            if process::reload_if_asked() {
                force_durability();
            }
            if !is_needed_elsewhere {
                batch.collect(database);
            }
            let has_worked = batch.work();
            if has_worked {
                self.idle_since = steady_ms();
            }
            process::report_statistics();

            if locks::is_database_locked() {
                self.leave_if(|_| true, true, || ());
            }
            // The server that it waits for may be the very database that needs a worker.
            let fetching_ms = batch.fetching_for_ms();
            if fetching_ms.is_none_or(|ms| ms >= i64::from(SERVER_TIMEOUT.get()) / 2) {
                self.leave_if(Roster::is_short, true, || {
                    batch.give_up();
                    hand_over();
                });
            }
            if fetching_ms.is_none() {
                self.retire_if_spare(hand_over);
            }
            is_needed_elsewhere = fetching_ms.is_some() && shared.header().roster.lock().is_short();

            let event = if fetching_ms.is_some() {
                WaitEvent::Server
            } else {
                WaitEvent::WorkerIdle
            };
            latch::sleep_on(
                &batch.sockets(),
                if has_worked { 0 } else { LOOK_MS },
                event,
            );
        }
    }
}

/// `DROP DATABASE … FORCE` refuses an owner who may not terminate every process in the database.
fn answer_to_owner(database: u32) {
    let owners = xact::transaction(|| {
        Table::catalog(DatabaseRelationId).all(|row| {
            let is_ours = row.get(c"oid").oid()?.to_u32() == database;
            row.get(c"datdba").oid().filter(|_| is_ours)
        })
    });
    owners
        .into_iter()
        .flatten()
        .flatten()
        .for_each(process::answer_to);
}

fn force_durability() {
    guc::force(
        c"synchronous_commit",
        if WAIT_FOR_STANDBY.get() {
            c"on"
        } else {
            c"local"
        },
    );
}
