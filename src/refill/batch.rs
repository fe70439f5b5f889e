//! The refills that a worker has in hand: committed together, then published.

use super::grant;
use super::servers::fetch::Fetch;
use super::servers::{Exchange, link};
use crate::catalog::{Config, write};
use crate::error::Result;
use crate::model::grant::{Demand, Grant};
use crate::model::pool::Failure;
use crate::model::ticket::Ticket;
use crate::pg::clock::{SystemClock, steady_ms};
use crate::pg::latch::Socket;
use crate::pg::report::{Level, Report};
use crate::pg::{locks, process, xact};
use crate::shmem::Shared;
use crate::shmem::pools::PoolRef;

/// The most rows that one transaction refills.
const MOST_JOBS: usize = 256;
/// How long a connection to a ticket server stays open without use.
const IDLE_MS: i64 = 3000;

struct Job {
    pool: PoolRef,
    demand: Demand,
    /// How many refills the pool has had, which tells whose turn it is among servers.
    turn: usize,
    fetched: Option<Ticket>,
}

enum Outcome {
    Granted(Grant),
    /// The row is gone, or is no longer the one that the pool was made for.
    Outdated,
    Locked,
    Fetch(Box<Fetch>),
    Failed(Report),
}

pub struct Batch {
    shared: Shared,
    seat: usize,
    ready: Vec<Job>,
    /// Each with the steady time at which it began.
    fetching: Vec<(Job, Box<Fetch>, i64)>,
    revivals: Vec<Exchange>,
}

impl Batch {
    pub fn new(shared: Shared, seat: usize) -> Self {
        Self {
            shared,
            seat,
            ready: Vec::new(),
            fetching: Vec::new(),
            revivals: Vec::new(),
        }
    }

    /// Takes up the wishes of a database's pools.
    pub fn collect(&mut self, database: u32) {
        for pool in self.shared.take_wanted(database) {
            if self.fetching.iter().any(|(job, ..)| job.pool.is(&pool)) {
                continue;
            }
            let begun = pool.with(|state| {
                let demand = state.begin(&SystemClock)?;
                // The row's mark is never lower, unless it was lowered with the trigger off.
                Some((
                    Demand {
                        floor: demand.floor.max(state.mark()),
                        ..demand
                    },
                    state.stats.refills as usize,
                ))
            });
            self.ready.extend(begun.flatten().map(|(demand, turn)| Job {
                pool,
                demand,
                turn,
                fetched: None,
            }));
        }
    }

    /// Does all that needs no waiting for a server, and says whether there was anything.
    pub fn work(&mut self) -> bool {
        let was_polled = self.poll_servers();
        let mut jobs = std::mem::take(&mut self.ready);
        let has_jobs = !jobs.is_empty();
        while !jobs.is_empty() {
            process::show_activity(Some(c"refilling"));
            self.commit(jobs.drain(..jobs.len().min(MOST_JOBS)).collect());
            process::show_activity(None);
        }
        was_polled || has_jobs
    }

    fn poll_servers(&mut self) -> bool {
        let before = self.fetching.len();
        for (job, mut fetch, since) in std::mem::take(&mut self.fetching) {
            let Some(outcome) = fetch.poll() else {
                self.fetching.push((job, fetch, since));
                continue;
            };
            self.revivals.append(&mut fetch.take_revivals());
            match outcome {
                Ok(ticket) => self.ready.push(Job {
                    fetched: Some(ticket),
                    ..job
                }),
                Err(error) => self.settle(job, Outcome::Failed(error.into())),
            }
        }
        self.revivals.retain_mut(|exchange| !exchange.poll());
        link::close_idle(IDLE_MS);
        self.fetching.len() < before
    }

    fn commit(&mut self, jobs: Vec<Job>) {
        let set_committing = |committing| {
            self.shared
                .header()
                .roster
                .lock()
                .set_committing(self.seat, committing)
        };
        let outcomes = xact::transaction(|| {
            let refill =
                |job| job_outcome(job).unwrap_or_else(|error| Outcome::Failed(error.into()));
            let outcomes: Vec<_> = jobs.iter().map(refill).collect();
            set_committing(true);
            outcomes
        });
        set_committing(false);
        // Publish only after the commit: a crash before it would grant these ranges again. So
        // would a failover, if being terminated cut short the wait for a standby.
        process::exit_if_terminated();
        match outcomes {
            Ok(outcomes) => jobs
                .into_iter()
                .zip(outcomes)
                .for_each(|(job, outcome)| self.settle(job, outcome)),
            Err(_) if jobs.len() > 1 => jobs.into_iter().for_each(|job| self.commit(vec![job])),
            Err(report) => jobs
                .into_iter()
                .for_each(|job| self.settle(job, Outcome::Failed(report.clone()))),
        }
    }

    fn settle(&mut self, job: Job, outcome: Outcome) {
        let pool = job.pool;
        let fail = |failure| pool.with(|state| state.fail(failure, &SystemClock));
        match outcome {
            Outcome::Granted(grant) => {
                pool.with(|state| state.publish(&job.demand, &grant, &SystemClock))
            }
            Outcome::Outdated => return pool.retire(),
            Outcome::Locked => fail(Failure::Locked),
            Outcome::Fetch(fetch) => return self.fetching.push((job, fetch, steady_ms())),
            Outcome::Failed(report) => {
                if pool.with(|state| !matches!(state.failure, Some(Failure::Error(_))))
                    == Some(true)
                {
                    report.emit(Level::Log);
                }
                let note = self.shared.header().notes.lock().keep(&report);
                fail(Failure::Error(note))
            }
        };
        // A wish that came during a fetch was passed over.
        if pool.with(|state| state.has_wish()) == Some(true) {
            pool.flag();
        }
        pool.wake_waiters();
    }

    pub fn sockets(&self) -> Vec<Socket> {
        let fetches = self
            .fetching
            .iter()
            .flat_map(|(_, fetch, _)| fetch.sockets());
        fetches
            .chain(self.revivals.iter().filter_map(Exchange::socket))
            .collect()
    }

    /// How long the oldest request to a server has been open.
    pub fn fetching_for_ms(&self) -> Option<i64> {
        self.fetching
            .iter()
            .map(|(.., since)| steady_ms() - since)
            .max()
    }

    /// Hands the open requests back to their pools, for the next worker.
    pub fn give_up(&mut self) {
        for (job, mut fetch, _) in self.fetching.drain(..) {
            fetch.give_up();
            job.pool
                .with(|state| state.ask_for_values(job.demand.extra));
            job.pool.flag();
        }
    }
}

/// Never waits for a lock, so that one locked row holds up no other sequence.
fn job_outcome(job: &Job) -> Result<Outcome> {
    let terms = job.pool.terms;
    let Some(config) = Config::find().filter(|config| config.table.to_u32() == terms.key.table)
    else {
        return Ok(Outcome::Outdated);
    };
    if !locks::try_lock_for_writing(config.table) {
        return Ok(Outcome::Locked);
    }
    let id = terms.key.id.into();
    let Some(row) = write::lock(config, id) else {
        let is_current = config
            .by_id(id, &Default::default())
            .is_some_and(|stored| stored.row.stamp() == terms.stamp);
        return Ok(if is_current {
            Outcome::Locked
        } else {
            Outcome::Outdated
        });
    };
    // Replication may have moved the mark past a range that was on its way.
    let fetched = job.fetched.filter(|ticket| ticket.range.last() >= row.mark);
    Ok(if row.stamp() != terms.stamp {
        Outcome::Outdated
    } else if fetched.is_none() && grant::needs_servers(&row, &job.demand) {
        Outcome::Fetch(Box::new(Fetch::new(&row, &job.demand, job.turn)?))
    } else {
        Outcome::Granted(grant::write(
            config,
            &row,
            terms.node,
            &job.demand,
            fetched,
        )?)
    })
}
