//! Asking ticket servers for ranges, on behalf of every database.
//!
//! The backend that needs a range looks up its servers, and posts a request. A worker that is
//! connected to no database takes it, and leaves the range in the pool. Only then is the database's
//! own worker called, to commit the mark. So a slow server holds no database's worker.

use super::letter::Letter;
use super::servers::fetch::Fetch;
use super::servers::{Exchange, link};
use super::{batch, dispatch};
use crate::error::Result;
use crate::model::ticket::Fetched;
use crate::pg::clock::SystemClock;
use crate::pg::latch::Socket;
use crate::shmem::Shared;
use crate::shmem::pools::PoolRef;
use std::collections::VecDeque;

/// How long a connection to a ticket server stays open without use.
const IDLE_MS: i64 = 3000;
/// Each fetch is polled at every wake-up, so further ones wait unopened.
const MOST_FETCHES: usize = 512;

/// The requests that one worker has in hand.
pub(super) struct Fetcher {
    shared: Shared,
    unopened: VecDeque<Letter>,
    fetches: Vec<(PoolRef, u64, Fetch)>,
    /// Questions to servers that were down, which no range waits for.
    rechecks: Vec<Exchange>,
}

impl Fetcher {
    pub fn new(shared: Shared) -> Self {
        Self {
            shared,
            unopened: VecDeque::new(),
            fetches: Vec::new(),
            rechecks: Vec::new(),
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.fetches.is_empty() || !self.unopened.is_empty()
    }

    pub fn collect(&mut self) {
        let lines = self.shared.header().mailbox.lock().take();
        let letters = lines.split(|&byte| byte == b'\n');
        self.unopened
            .extend(letters.filter_map(|line| serde_json::from_slice(line).ok()));
    }

    /// Does all that needs no waiting, and says whether a fetch has ended.
    pub fn poll(&mut self) -> bool {
        while self.fetches.len() < MOST_FETCHES
            && let Some(letter) = self.unopened.pop_front()
        {
            if let Some(pool) = self.shared.pool(letter.pool)
                && pool.with(|pool| pool.is_fetching(letter.refill)) == Some(true)
            {
                let fetch = Fetch::new(self.shared, letter.request);
                self.fetches.push((pool, letter.refill, fetch));
            }
        }
        let before = self.fetches.len();
        self.fetches.retain_mut(|(pool, refill, fetch)| {
            let Some(outcome) = fetch.poll() else {
                return true;
            };
            self.rechecks.append(&mut fetch.take_rechecks());
            deliver(pool, *refill, outcome);
            false
        });
        self.rechecks.retain_mut(|exchange| !exchange.poll());
        link::close_idle(IDLE_MS);
        self.fetches.len() < before
    }

    pub fn sockets(&self) -> Vec<Socket> {
        let fetches = self.fetches.iter().flat_map(|(.., fetch)| fetch.sockets());
        fetches
            .chain(self.rechecks.iter().flat_map(Exchange::sockets))
            .collect()
    }
}

fn deliver(pool: &PoolRef, refill: u64, outcome: Result<Fetched>) {
    match outcome {
        Ok(fetched) => {
            if pool.with(|pool| pool.deliver(fetched)).is_some() {
                dispatch::request_commit(pool, false);
            }
        }
        Err(error) => {
            let failure = batch::note_error(pool, &error.into());
            pool.with(|pool| pool.fail_fetch(refill, failure, &SystemClock));
            pool.wake_waiters();
        }
    }
}
