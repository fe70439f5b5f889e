//! Leasing entries.

use pgrx::pg_sys::Interval;

use super::entries::{BY_LANE, ENTRIES_AT_ONCE, MOST_ENTRIES, Queue};
use super::free::Free;
use super::store::Result;
use super::waiting;
use crate::pg::param::{self, Param, Time};
use crate::pg::scan;
use crate::pg::statement::Statement;

/// An entry's tokens rise whatever the clock does, on any server that its row is copied to. The
/// clock, in $3, sets apart the claims that left no trace in the row: those that rolled back or were
/// lost in a crash, and those of an earlier queue of the same name.
macro_rules! lease {
    ($row:literal) => {
        Statement::new(concat!(
            "UPDATE ONLY {table}
             SET timeout = $2, token = greatest(token + 1, $3 + seq % 2048), leased = true, worker = $4,
                 attempts = least(attempts, 2147483646) + 1,
                 lane = CASE WHEN attempts >= $5 THEN 'l'::\"char\" ELSE 't' END
             WHERE ", $row, " RETURNING seq, token, payload, attempts, timeout"
        ))
    };
}
// The caller's snapshot keeps each tid from being used again. If its row has changed since the
// scan, the statement does not see the row there.
const LEASE: Statement =
    lease!("ctid = (SELECT ctid FROM ONLY {table} WHERE ctid = $1 FOR NO KEY UPDATE SKIP LOCKED)");
const LEASE_ALL: Statement = lease!(
    "ctid = ANY (ARRAY(SELECT ctid FROM ONLY {table} WHERE ctid = ANY ($1) FOR NO KEY UPDATE SKIP LOCKED))"
);

/// A dirty scan takes no predicate locks. This takes those that stand for "nothing more is free".
const COUNT_FREE: Statement = Statement::by(
    BY_LANE,
    "SELECT count(*) FROM ONLY {table} WHERE lane IN ('w', 't') AND timeout <= $1",
);

impl Queue<'_> {
    /// At most `count` entries, in the order of seq.
    pub fn claim(&self, lease: &Interval, count: usize, worker: Param) -> Result<Vec<[Param; 5]>> {
        if self.settings.log {
            let error = self
                .store
                .is(b"55000", "is a log, whose entries cannot be claimed");
            return Err(error.hint("Read it with seg_queue_read or seg_queue_tail."));
        }
        let (count, mut claimed) = (count.min(MOST_ENTRIES), Vec::new());
        let before_last = (self.last_attempt() - 1).into();
        for thorough in [false, true] {
            let now = Time::now();
            let timeout = self.lease_end(now, lease)?.into();
            let mut free = Free::at(&self.table, now, count, thorough);
            loop {
                let wanted = (count - claimed.len()).min(ENTRIES_AT_ONCE);
                let tids: Vec<_> = std::iter::from_fn(|| free.next()).take(wanted).collect();
                let (statement, tids) = match &tids[..] {
                    [] => break,
                    [tid] => (LEASE, tid.into()),
                    several => (LEASE_ALL, Param::array(several.iter())),
                };
                // 52 bits of microseconds last until 2142.
                let clock = Time::now().0.wrapping_mul(2048).into();
                let params = [tids, timeout, clock, worker, before_last];
                param::reserve(&mut claimed, wanted);
                claimed.extend(self.table.run(statement, &params).all::<5>());
            }
            let done = !claimed.is_empty() || free.is_thorough();
            free.end();
            if done {
                break;
            }
        }
        if claimed.len() < count && scan::is_serializable() {
            self.table.run(COUNT_FREE, &[Time::now().into()]);
        }
        if !claimed.is_empty() {
            waiting::leave();
        }
        claimed.sort_unstable_by_key(|[seq, ..]| seq.int());
        Ok(claimed)
    }

    pub fn lease_end(&self, now: Time, lease: &Interval) -> Result<Time> {
        let end = now.plus(lease);
        self.store.require(end > now, "lease must be positive")?;
        Ok(end)
    }
}
