//! The `segseq.*` settings.

use crate::model::roster::MOST_WORKERS;
use crate::pg::guc::{self, Scope, Setting};

pub static REFILL_TIMEOUT: Setting<i32> = Setting::new(
    c"segseq.refill_timeout",
    30_000,
    c"How long a draw may wait for a refill.",
);
pub static SERVER_TIMEOUT: Setting<i32> = Setting::new(
    c"segseq.server_timeout",
    2000,
    c"How long a ticket server may take before the next is tried.",
);
pub static WAIT_FOR_STANDBY: Setting<bool> = Setting::new(
    c"segseq.wait_for_standby",
    true,
    c"Whether a refill waits for synchronous standbys.",
);
pub static MAX_WORKERS: Setting<i32> = Setting::new(
    c"segseq.max_workers",
    4,
    c"The most background workers that refill pools at once.",
);
pub static MAX_POOLS: Setting<i32> = Setting::new(
    c"segseq.max_pools",
    16_384,
    c"The most sequences with values in memory. Read once after each server start.",
);
pub static BATCH_COPY: Setting<bool> = Setting::new(
    c"segseq.batch_copy",
    true,
    c"Whether COPY inserts in batches although a default draws values.",
);
pub static MAX_CLOCK_LEAD: Setting<i32> = Setting::new(
    c"segseq.max_clock_lead",
    1000,
    c"How far a burst of time-based IDs may run ahead of the clock.",
);
pub static NODE_ID: Setting<i32> = Setting::new(
    c"segseq.node_id",
    -1,
    c"This node's stripe, and the node bits of its time-based IDs. -1 is not set.",
);

pub fn define(node_changed: fn()) {
    REFILL_TIMEOUT.define_ms(Scope::User, 1..=i32::MAX);
    SERVER_TIMEOUT.define_ms(Scope::Reload, 1..=i32::MAX);
    WAIT_FOR_STANDBY.define(Scope::Reload);
    MAX_WORKERS.define(Scope::Reload, 1..=MOST_WORKERS as i32);
    // Only a preloaded library may define a setting that needs a restart.
    MAX_POOLS.define(Scope::Reload, 1..=1 << 20);
    BATCH_COPY.define(Scope::User);
    MAX_CLOCK_LEAD.define_ms(Scope::Superuser, 0..=i32::MAX);
    NODE_ID.define_for_node(-1..=i32::MAX, node_changed);
    guc::reserve_prefix(c"segseq");
}
