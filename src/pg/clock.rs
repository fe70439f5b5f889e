//! The system's clocks.

use crate::model::Clock;

pub struct SystemClock;

#[inline]
fn read_ms(clock: libc::clockid_t) -> i64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: fills the struct that it is given.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

pub fn steady_ms() -> i64 {
    read_ms(libc::CLOCK_MONOTONIC)
}

/// A steady clock that is several times cheaper to read, and moves every few milliseconds.
#[inline]
pub fn coarse_ms() -> i64 {
    #[cfg(target_os = "linux")]
    return read_ms(libc::CLOCK_MONOTONIC_COARSE);
    #[cfg(not(target_os = "linux"))]
    steady_ms()
}

impl Clock for SystemClock {
    fn wall_ms(&self) -> i64 {
        read_ms(libc::CLOCK_REALTIME)
    }

    fn steady_ms(&self) -> i64 {
        steady_ms()
    }
}
