//! Keeping the fence of a Snowflake sequence ahead of the clock between draws.
//!
//! A fence lasts a second. Draws that come further apart would each wait for a refill, so while
//! they keep coming the worker renews it unasked.

use crate::model::timed::Upkeep;
use crate::pg::clock::{SystemClock, steady_ms};
use crate::shmem::pools::{PoolId, PoolRef};
use std::collections::BTreeMap;

const LOOK_MS: i64 = 50;

/// The time-based pools that this worker has refilled lately.
#[derive(Default)]
pub struct Fences {
    pools: BTreeMap<PoolId, PoolRef>,
    looked_at: i64,
}

impl Fences {
    pub fn watch(&mut self, pool: PoolRef) {
        self.pools.insert(pool.id(), pool);
    }

    /// Flags the pools whose fence is due.
    pub fn renew(&mut self) {
        if self.pools.is_empty() || steady_ms() - self.looked_at < LOOK_MS {
            return;
        }
        self.looked_at = steady_ms();
        self.pools.retain(|_, pool| {
            let upkeep = pool.with(|pool| pool.keep_fence(&SystemClock));
            if upkeep == Some(Upkeep::Due) {
                pool.flag();
            }
            upkeep == Some(Upkeep::Later)
        });
    }
}
