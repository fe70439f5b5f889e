//! Sleeping and waking. A sleep that is not woken ends in the runner's statement timeout.

use super::int;
use crate::pg::latch::{self, Socket, WaitEvent};
use crate::pg::lwlock::{Condition, LwLock, Tranche};
use pgrx::pg_test;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

const HOUR_MS: i64 = 3_600_000;

#[pg_test]
fn a_wake_before_the_sleep_is_not_lost() {
    latch::wake(latch::address());
    latch::sleep(HOUR_MS, WaitEvent::Refill);
    // PostgreSQL 17 began to list an extension's events.
    if int("SELECT current_setting('server_version_num')::integer") >= 170_000 {
        assert_eq!(
            int("SELECT count(*) FROM pg_wait_events WHERE name = 'SegseqRefill'"),
            1
        );
    }
}

#[pg_test]
fn a_ready_socket_ends_a_sleep_and_no_descriptor_leaks() {
    let (ours, mut theirs) = UnixStream::pair().unwrap();
    let sleep = |wants_write| {
        let descriptor = ours.as_raw_fd();
        latch::sleep_on(
            &[Socket {
                descriptor,
                wants_write,
            }],
            HOUR_MS,
            WaitEvent::Server,
        )
    };
    let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
    let before = descriptors();
    (0..10).for_each(|_| sleep(true));
    theirs.write_all(b"x").unwrap();
    (0..10).for_each(|_| sleep(false));
    assert_eq!(descriptors(), before);
}

#[pg_test]
fn a_lock_ends_with_its_guard_and_a_ready_condition_never_sleeps() {
    let locked = LwLock::new(Tranche::allocate(), 0);
    *locked.lock() += 1;
    Condition::new().wait(HOUR_MS, WaitEvent::Refill, || {
        *locked.lock() += 1;
        true
    });
    assert_eq!(*locked.lock(), 2);
}
