//! How much a campaign has done, and how much it must do.

use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// Power cuts are not among them.
    pub crashes: usize,
    pub power_cuts: usize,
    /// The power cuts that took back a write.
    pub cuts_before_a_sync: usize,
    /// The power cuts after which the control repeated a value.
    pub nextval_repeats: usize,
    pub sync_failovers: usize,
    pub async_failovers: usize,
    /// The asynchronous failovers after which the control repeated a value.
    pub unskipped_repeats: usize,
}

/// A campaign runs until it has reached all of these.
#[derive(Default, PartialEq)]
pub struct Goal {
    pub time: Duration,
    pub crashes: usize,
    pub power_cuts: usize,
    pub async_failovers: usize,
}

impl Goal {
    /// Whether it asks for nothing. The campaign then injects every fault once.
    pub fn is_short(&self) -> bool {
        *self == Goal::default()
    }

    pub fn is_reached(&self, counts: Counts, elapsed: Duration) -> bool {
        elapsed >= self.time
            && counts.crashes >= self.crashes
            && counts.power_cuts >= self.power_cuts
            && counts.async_failovers >= self.async_failovers
    }
}

impl Counts {
    pub fn assert_controls_failed(&self) {
        assert!(
            self.nextval_repeats > 0,
            "the run is void: no power cut made nextval repeat a value"
        );
        assert!(
            self.unskipped_repeats > 0,
            "the run is void: no failover made a sequence without failover_skip repeat a value"
        );
    }
}
