//! Waiting for conditions.

use std::time::{Duration, Instant};

/// Long enough for a heavily loaded machine: running out of it means a hang.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `attempt` gives a value. `what` completes "timed out waiting until".
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(start.elapsed() < PATIENCE, "timed out waiting until {what}");
        let pause = start.elapsed() / 8;
        std::thread::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
