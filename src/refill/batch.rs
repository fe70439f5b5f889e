//! The refills of one database: committed together, then published.

use super::fences::Fences;
use super::grant;
use crate::catalog::{Config, write};
use crate::error::Result;
use crate::model::grant::{Demand, Grant, Values};
use crate::model::pool::Failure;
use crate::model::ticket::Fetched;
use crate::pg::clock::SystemClock;
use crate::pg::local::Local;
use crate::pg::report::{Level, Report, sqlstate};
use crate::pg::{locks, process, xact};
use crate::shmem::Shared;
use crate::shmem::pools::PoolRef;
use std::cell::Cell;

/// The most rows that one transaction refills.
const MOST_JOBS: usize = 256;

static IS_WRITING: Local<Cell<bool>> = Local::new(Cell::new(false));

/// Whether this process is a worker inside its refills. Only a user's trigger can draw there.
pub fn is_writing() -> bool {
    IS_WRITING.get()
}

struct Job {
    pool: PoolRef,
    demand: Demand,
    fetched: Option<Fetched>,
}

#[derive(Clone)]
enum Outcome {
    Granted(Grant),
    /// The row is gone, or is no longer the one that the pool was made for.
    Outdated,
    Locked,
    Failed(Report),
}

/// Refills the pools of a database that have asked, and says whether there were any.
/// `await_standbys` must return only once the standbys have the last commit.
pub fn refill(
    shared: Shared,
    database: u32,
    fences: &mut Fences,
    await_standbys: &impl Fn(),
) -> bool {
    fences.renew();
    let jobs: Vec<_> = (shared.take_flagged(database).into_iter())
        .filter_map(Job::begin)
        .collect();
    for jobs in jobs.chunks(MOST_JOBS) {
        process::show_activity(Some(c"refilling"));
        commit(jobs, fences, await_standbys);
        process::show_activity(None);
    }
    !jobs.is_empty()
}

fn commit(jobs: &[Job], fences: &mut Fences, await_standbys: &impl Fn()) {
    let write = |job: &Job| job.write().unwrap_or_else(|e| Outcome::Failed(e.into()));
    let write_all = || {
        let outcomes = Vec::from_iter(jobs.iter().map(write));
        xact::await_standbys_later();
        outcomes
    };
    let outcomes = match IS_WRITING.during(true, || xact::transaction(write_all)) {
        Ok(outcomes) => outcomes,
        // The worker's `lock_timeout`, on an index or a catalog. Callers do the waiting.
        Err(report) if report.code == sqlstate(b"55P03") => vec![Outcome::Locked; jobs.len()],
        Err(report) if jobs.len() == 1 => vec![Outcome::Failed(report)],
        Err(_) => {
            return jobs
                .chunks(1)
                .for_each(|job| commit(job, fences, await_standbys));
        }
    };
    // Publish only after the commit, and after the standbys have it: a crash or a failover
    // before then would grant these ranges again.
    if outcomes
        .iter()
        .any(|one| matches!(one, Outcome::Granted(_)))
    {
        await_standbys();
    }
    (jobs.iter().zip(outcomes)).for_each(|(job, outcome)| job.publish(outcome, fences));
}

/// Keeps an error for those who wait on a pool. Only the first of a series is logged.
pub(super) fn note_error(pool: &PoolRef, report: &Report) -> Failure {
    if pool.with(|pool| !matches!(pool.failure, Some(Failure::Error(_)))) == Some(true) {
        report.emit(Level::Log);
    }
    Failure::Error(pool.shared().header().notes.lock().keep(report))
}

impl Job {
    fn begin(pool: PoolRef) -> Option<Self> {
        pool.with(|state| {
            let mut demand = state.begin(&SystemClock)?;
            // The row's mark is never lower, unless it was lowered with the trigger off.
            demand.floor = demand.floor.max(state.mark());
            let fetched = state.fetched();
            Some(Self {
                pool,
                demand,
                fetched,
            })
        })?
    }

    /// Never waits for a lock, so that one locked row holds up no other sequence.
    fn write(&self) -> Result<Outcome> {
        let origin = self.pool.origin;
        let Some(config) =
            Config::find().filter(|config| config.table.to_u32() == origin.key.table)
        else {
            return Ok(Outcome::Outdated);
        };
        if !locks::try_lock_for_writing(config.table) {
            return Ok(Outcome::Locked);
        }
        let id = origin.key.id.into();
        let Some(row) = write::lock(config, id) else {
            let stored = config.by_id(id, &Default::default());
            return Ok(match stored {
                Some(stored) if stored.row.stamp() == origin.stamp => Outcome::Locked,
                _ => Outcome::Outdated,
            });
        };
        if row.stamp() != origin.stamp {
            return Ok(Outcome::Outdated);
        }
        // The mark or the floor may have passed a range that was on its way. Without a range only
        // the mark is published, and those who wait have a range fetched from above it.
        let mut demand = self.demand;
        let fetched = (self.fetched).filter(|fetched| fetched.range.last() >= demand.start(&row));
        if fetched.is_none() && grant::needs_servers(&row, &demand) {
            demand.step = 0;
        }
        grant::write(config, &row, origin.node, &demand, fetched).map(Outcome::Granted)
    }

    fn publish(&self, outcome: Outcome, fences: &mut Fences) {
        let pool = &self.pool;
        if let Outcome::Granted(Grant {
            values: Values::Timed(_),
            ..
        }) = outcome
        {
            fences.watch(*pool);
        }
        let fail = |failure| pool.with(|state| state.fail(failure, &SystemClock));
        match outcome {
            Outcome::Granted(grant) => pool.with(|state| {
                self.fetched.inspect(|&fetched| state.spend(fetched));
                state.publish(&self.demand, &grant, &SystemClock)
            }),
            Outcome::Outdated => return pool.retire(),
            Outcome::Locked => fail(Failure::Locked),
            Outcome::Failed(report) => fail(note_error(pool, &report)),
        };
        pool.wake_waiters();
    }
}
