//! A backend's request for a range from ticket servers, as the fetcher finds it in the mailbox.

use super::sequence::Sequence;
use super::servers::Route;
use super::servers::fetch::FetchRequest;
use crate::error::{Error, Result};
use crate::pg::clock::SystemClock;
use crate::shmem::mailbox;
use crate::shmem::pools::{PoolId, PoolRef};
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize)]
pub(super) struct Letter {
    pub pool: PoolId,
    pub refill: u64,
    pub request: FetchRequest,
}

/// Posts a pool's request, unless it is on its way already.
pub(super) fn post(sequence: &Sequence, pool: &PoolRef) -> Result<()> {
    let mailbox = &pool.shared().header().mailbox;
    let round = mailbox.lock().round;
    if pool.with(|pool| pool.is_posted(round)) != Some(false) {
        return Ok(());
    }
    // This reads catalogs, so it comes first: no error may strike between beginning and posting.
    let routes = Route::all(sequence.settings());
    let begun =
        pool.with(|pool| Some((pool.begin_fetch(round, &SystemClock)?, pool.stats.refills)));
    let Some(((refill, demand), refills)) = begun.flatten() else {
        return Ok(());
    };
    let letter = Letter {
        pool: pool.id(),
        refill,
        request: FetchRequest::new(
            pool.shared(),
            &sequence.row,
            routes,
            &demand,
            refills as usize,
        ),
    };
    let line = serde_json::to_vec(&letter).unwrap_or_default();
    if !mailbox.lock().post(&line) {
        pool.with(|pool| pool.withdraw(refill));
    }
    if line.len() < mailbox::CAPACITY {
        return Ok(());
    }
    Err(Error::Refused {
        name: sequence.name(),
        action: "refill",
        reason: "The options of its servers and user mappings take more than 256 kB.".into(),
    }
    .into())
}
