//! Loading ranges ahead of a statement that goes through many sequences that have none.
//!
//! Each first draw waits for a commit. Once a statement has waited for a run of sequences in the
//! order of their rows, the next ones are refilled together, as a file is read ahead.

use super::dispatch;
use super::sequence::Sequence;
use crate::catalog::rights;
use crate::pg::local::Local;
use crate::pg::session;
use crate::shmem::pools::PoolRef;
use std::cell::Cell;

/// How long a run must be. As many again are loaded, so at most half are loaded in vain.
const LEAST_RUN: i64 = 32;
const MOST_AHEAD: i64 = 512;
/// How many rows a run may pass over.
const SLACK: i64 = 4;

/// The start of the statement, the first id of its run, and the last that has been asked for.
static RUN: Local<Cell<(i64, i64, i64)>> = Local::new(Cell::new((0, 0, 0)));

/// For a draw that is about to wait for `pool`.
#[cold]
pub fn before_waiting(sequence: &Sequence, pool: &PoolRef) {
    let (config, id) = (sequence.config, i64::from(pool.origin.key.id));
    let (statement, first, last) = RUN.get();
    if pool.with(|pool| pool.stats.refills) != Some(0) {
        return;
    } else if statement != session::statement_start() || !(first..=last + SLACK).contains(&id) {
        return RUN.set((session::statement_start(), id, id));
    } else if id <= last {
        return;
    }
    let most = MOST_AHEAD.min(pool.shared().capacity() as i64 / 8);
    let count = Some(id - first)
        .filter(|&run| run >= LEAST_RUN)
        .unwrap_or(0)
        .min(most);
    RUN.set((statement, first, id + count));
    for id in id + 1..=(id + count).min(i32::MAX.into()) {
        // A fence would be out of date by then, and a range from a server is a gap for all its users.
        if let Some(stored) = config.by_id(id, &sequence.settings().name)
            && let settings = &stored.row.settings
            && !stored.is_own
            && settings.layout.is_none()
            && settings.servers.is_none()
            && rights::require_usage(config, settings).is_ok()
        {
            dispatch::request_if_empty(config, stored);
        }
    }
}
