//! Leasing entries.

use pgrx::pg_sys::Interval;

use super::entries::*;
use super::error::Result;
use super::free::Free;
use super::lease::lease_end;
use crate::pg::direct::{Json, Locked, Text, Time, Wait};

pub struct Claimed {
    pub seq: i64,
    pub token: i64,
    pub payload: Option<Json>,
    pub attempts: i32,
    pub timeout: Time,
}

impl Queue<'_> {
    /// At most `count` entries, in the order of seq.
    pub fn claim(&self, lease: &Interval, count: usize, worker: Text) -> Result<Vec<Claimed>> {
        let mut claimed = Vec::new();
        let mut writer = None;
        for thorough in [false, true] {
            let now = Time::now();
            let timeout = lease_end(now, lease)?;
            let mut free = Free::at(&self.table, now, count, thorough);
            while claimed.len() < count
                && let Some(place) = free.next()
            {
                let writer = writer.get_or_insert_with(|| self.table.writer());
                if let Ok(entry) = writer.lock(place, Wait::Skip) {
                    let instant = Time(now.0 + claimed.len() as i64);
                    claimed.push(self.lease(entry, instant, timeout, worker));
                }
            }
            let done = !claimed.is_empty() || free.is_thorough();
            free.end();
            if done {
                break;
            }
        }
        if let Some(writer) = writer {
            writer.finish();
        }
        claimed.sort_by_key(|entry| entry.seq);
        Ok(claimed)
    }

    fn lease(&self, entry: Locked, instant: Time, timeout: Time, worker: Text) -> Claimed {
        let seq = entry.get(SEQ);
        let token = next_token(entry.get(TOKEN), instant, seq);
        let attempts = entry.get(ATTEMPTS).saturating_add(1);
        let payload = entry.copy(PAYLOAD);
        let is_last = (1..=attempts).contains(&self.settings.max_attempts);
        entry.update(&[
            TIMEOUT.is(timeout),
            TOKEN.is(token),
            ATTEMPTS.is(attempts),
            LANE.is(if is_last { LAST } else { TIMED }),
            LEASED.is(true),
            WORKER.is(worker),
        ]);
        Claimed {
            seq,
            token,
            payload,
            attempts,
            timeout,
        }
    }
}

/// An entry's tokens rise whatever the clock does, on any server that its row is copied to. The
/// clock sets apart the claims that left no trace in the row: those that rolled back or were lost
/// in a crash, and those of an earlier queue of the same name.
fn next_token(previous: i64, Time(microseconds): Time, seq: i64) -> i64 {
    // 52 bits of microseconds last until 2142.
    const SEQ_VALUES: i64 = 1 << 11;
    let by_clock = microseconds.wrapping_mul(SEQ_VALUES) | seq.rem_euclid(SEQ_VALUES);
    by_clock.max(previous.wrapping_add(1))
}
