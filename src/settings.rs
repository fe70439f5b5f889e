//! The `segseq.*` settings.

use crate::model::roster::MOST_WORKERS;
use crate::pg::guc;
use pgrx::GucContext::{self, Sighup, Suset, Userset};
use pgrx::{GucFlags, GucRegistry, GucSetting};
use std::ffi::CStr;
use std::ops::RangeInclusive;

pub static REFILL_TIMEOUT: GucSetting<i32> = GucSetting::<i32>::new(30_000);
pub static SERVER_TIMEOUT: GucSetting<i32> = GucSetting::<i32>::new(2000);
pub static WAIT_FOR_STANDBY: GucSetting<bool> = GucSetting::<bool>::new(true);
pub static MAX_WORKERS: GucSetting<i32> = GucSetting::<i32>::new(4);
pub static MAX_POOLS: GucSetting<i32> = GucSetting::<i32>::new(16_384);
pub static BATCH_COPY: GucSetting<bool> = GucSetting::<bool>::new(true);
pub static MAX_CLOCK_LEAD: GucSetting<i32> = GucSetting::<i32>::new(1000);
pub static NODE_ID: GucSetting<i32> = GucSetting::<i32>::new(-1);

pub fn define(node_changed: fn()) {
    let (ms, count) = (GucFlags::UNIT_MS, GucFlags::empty());
    let int = |name, setting, context: GucContext, unit, range: RangeInclusive<i32>, about| {
        let (least, most) = range.into_inner();
        guc::define(name, |name| {
            GucRegistry::define_int_guc(name, about, c"", setting, least, most, context, unit)
        });
    };
    let bool = |name, setting, context, about: &'static CStr| {
        guc::define(name, |name| {
            GucRegistry::define_bool_guc(name, about, c"", setting, context, GucFlags::empty())
        });
    };
    int(
        c"segseq.refill_timeout",
        &REFILL_TIMEOUT,
        Userset,
        ms,
        1..=i32::MAX,
        c"How long a draw may wait for a refill.",
    );
    int(
        c"segseq.server_timeout",
        &SERVER_TIMEOUT,
        Sighup,
        ms,
        1..=i32::MAX,
        c"How long a ticket server may take before the next is tried.",
    );
    bool(
        c"segseq.wait_for_standby",
        &WAIT_FOR_STANDBY,
        Sighup,
        c"Whether a refill waits for synchronous standbys.",
    );
    int(
        c"segseq.max_workers",
        &MAX_WORKERS,
        Sighup,
        count,
        1..=MOST_WORKERS as i32,
        c"The most background workers that refill pools at once.",
    );
    // Only a preloaded library may define a setting that needs a restart.
    int(
        c"segseq.max_pools",
        &MAX_POOLS,
        Sighup,
        count,
        1..=1 << 20,
        c"The most sequences with values in memory. Read once after each server start.",
    );
    bool(
        c"segseq.batch_copy",
        &BATCH_COPY,
        Userset,
        c"Whether COPY inserts in batches although a default draws values.",
    );
    int(
        c"segseq.max_clock_lead",
        &MAX_CLOCK_LEAD,
        Suset,
        ms,
        0..=i32::MAX,
        c"How far a burst of time-based IDs may run ahead of the clock.",
    );
    guc::define_for_node(
        c"segseq.node_id",
        c"This node's stripe, and the node bits of its time-based IDs. -1 is not set.",
        &NODE_ID,
        node_changed,
    );
    guc::reserve_prefix(c"segseq");
}
