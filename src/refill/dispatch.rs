//! Getting a worker to a pool that needs one.

use super::letter;
use super::sequence::{Home, Sequence};
use crate::catalog::{Config, Stored};
use crate::error::Result;
use crate::model::roster::{Roster, Waiting};
use crate::pg::latch;
use crate::pg::lwlock::Guard;
use crate::pg::process;
use crate::settings::MAX_WORKERS;
use crate::shmem::Shared;
use crate::shmem::pools::PoolRef;

/// Sets a pool's refill going. It never waits: whoever needs the refill calls again until it comes.
#[cold]
pub fn request_refill(sequence: &Sequence, pool: &PoolRef) -> Result<()> {
    let settings = sequence.settings();
    let is_local = settings.servers.is_none();
    if !is_local && pool.with(|pool| pool.needs_fetch(settings.max_value)) == Some(true) {
        letter::post(sequence, pool)?;
        call_fetcher(pool.shared());
    } else {
        request_commit(pool, is_local);
    }
    Ok(())
}

/// Asks for a range for a sequence whose pool is empty, without waiting for it. What is wrong with
/// the sequence shows when it is drawn from.
pub(super) fn request_if_empty(config: Config, stored: Stored) {
    if let Ok(Some(sequence)) = Sequence::open(config, stored)
        && let Home::Shared(pool) = &sequence.home
        && pool.with(|pool| (pool.held() == 0).then(|| pool.ask_for_values(0))) == Some(Some(()))
    {
        _ = request_refill(&sequence, pool);
    }
}

/// Has the worker of a pool's database look at it.
pub(super) fn request_commit(pool: &PoolRef, is_local: bool) {
    pool.flag();
    let call = Waiting {
        database: pool.origin.key.database,
        prewarm: false,
        is_local,
    };
    call_worker(pool.shared(), call);
}

pub(super) fn call_worker(shared: Shared, call: Waiting) {
    let mut roster = shared.header().roster.lock();
    if let Some(worker) = roster.serving(call.database) {
        return latch::wake(worker.latch);
    }
    roster.enqueue(call);
    find_worker(shared, roster);
}

pub(super) fn call_fetcher(shared: Shared) {
    let mut roster = shared.header().roster.lock();
    if let Some(fetcher) = roster.fetcher() {
        return latch::wake(fetcher.latch);
    }
    roster.ask_for_fetcher();
    find_worker(shared, roster);
}

fn find_worker(shared: Shared, mut roster: Guard<Roster>) {
    if roster.plan_start(MAX_WORKERS.get() as usize) {
        drop(roster);
        if process::start_worker() {
            return;
        }
        roster = shared.header().roster.lock();
        roster.cancel_start();
    }
    // One that is free takes the call. Failing that, one gives up its database.
    roster
        .running()
        .for_each(|worker| latch::wake(worker.latch));
    let is_none_running = roster.running().next().is_none();
    drop(roster);
    if is_none_running {
        process::wake_postmaster();
    }
}
