//! Making sure that a worker comes to a database that needs one.

use crate::model::roster::Turn;
use crate::pg::latch;
use crate::pg::process::{self, Worker};
use crate::settings::MAX_WORKERS;
use crate::shmem::Shared;
use crate::shmem::pools::PoolRef;

pub const WORKER: Worker = Worker {
    name: c"segseq refill worker",
    symbol: c"segseq_worker_main",
};

/// Has a worker look at a pool's wish. It never waits and never fails: whoever needs the refill
/// calls again until it comes.
#[cold]
pub fn summon(pool: &PoolRef) {
    pool.flag();
    call(
        pool.shared(),
        Turn {
            database: pool.terms.key.database,
            prewarm: false,
        },
    );
}

pub(super) fn call(shared: Shared, turn: Turn) {
    let lock = &shared.header().roster;
    let mut roster = lock.lock();
    if let Some(seat) = roster.serving(turn.database) {
        return latch::wake(seat.latch);
    }
    roster.enqueue(turn);
    if roster.hire(MAX_WORKERS.get() as usize) {
        drop(roster);
        if WORKER.start() {
            return;
        }
        roster = lock.lock();
        roster.call_off();
    }
    // One that is free takes the turn. Failing that, one gives up its database.
    roster.seats().for_each(|seat| latch::wake(seat.latch));
    let is_one_coming = roster.size() > roster.seats().count();
    drop(roster);
    if is_one_coming {
        process::wake_postmaster();
    }
}
