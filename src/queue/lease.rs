//! What the holder of a token can do. A lease that has run out still holds until another claim
//! replaces it.

use pgrx::pg_sys::Interval;

use super::entries::{BY_SEQ, ENTRIES_AT_ONCE, FINISHED, Queue};
use super::free::Lane;
use super::store::Result;
use crate::pg::param::{self, Param, Time};
use crate::pg::statement::Statement;

#[derive(Clone, Copy)]
pub struct Lease {
    pub seq: i64,
    pub token: i64,
}

/// For one entry, for consecutive ones, which take one descent of the index, and for any others.
/// Their seqs ascend, so `width_bucket` finds each one's token by a binary search, where a join
/// could be planned badly.
macro_rules! for_leases {
    ($change:literal) => {
        [
            Statement::by(BY_SEQ, concat!($change, " WHERE seq = $1 AND token = $2 AND leased RETURNING seq, attempts")),
            Statement::by(BY_SEQ, concat!($change, " WHERE seq BETWEEN $1 AND $3 AND token = $2[seq - $1 + 1] AND leased RETURNING seq, attempts")),
            Statement::by(BY_SEQ, concat!($change, " WHERE seq = ANY ($1) AND token = $2[width_bucket(seq, $1)] AND leased RETURNING seq, attempts")),
        ]
    };
}
const DELETE: [Statement; 3] = for_leases!("DELETE FROM ONLY {table}");
const RETAIN: [Statement; 3] =
    for_leases!("UPDATE ONLY {table} SET lane = 'f', leased = false, timeout = clock_timestamp()");

const EXTEND: Statement = Statement::by(
    BY_SEQ,
    "UPDATE ONLY {table} SET timeout = $3 WHERE seq = $1 AND token = $2 AND leased RETURNING true",
);

/// The entry is dead after $4 attempts. Otherwise it is free after $5 microseconds, doubled for each
/// earlier attempt, or else at $6.
const GIVE_BACK: Statement = Statement::by(
    BY_SEQ,
    "UPDATE ONLY {table}
     SET leased = false, lane = CASE WHEN attempts >= $4 THEN 'l' ELSE 't' END::\"char\",
         timeout = CASE WHEN attempts >= $4 THEN $3
                   ELSE least($3 + least($5 * 2 ^ least(attempts - 1, 62), 1e17) * interval '1 microsecond', $6) END
     WHERE seq = $1 AND token = $2 AND leased RETURNING lane = 't' AND timeout = $3",
);

const DELETE_EXPIRED: Statement = Statement::new(
    "DELETE FROM ONLY {table} WHERE ctid = ANY (ARRAY(
         SELECT ctid FROM ONLY {table} WHERE ctid = ANY ($1) AND lane = 'f' AND timeout <= $2 FOR UPDATE SKIP LOCKED))",
);

impl Queue<'_> {
    /// Returns the seqs of the entries that it finished, in the order of `leases`.
    pub fn ack(&self, leases: impl Iterator<Item = Lease>) -> Result<Vec<i64>> {
        let retains = self.settings.retain_us > 0;
        let [one, consecutive, several] = if retains { RETAIN } else { DELETE };
        let (mut leases, mut finished) = (leases.peekable(), Vec::new());
        while let Some(first) = leases.next() {
            let mut run = vec![first];
            while run.len() < ENTRIES_AT_ONCE
                && let Some(next) = leases.next_if(|next| next.seq > run[run.len() - 1].seq)
            {
                run.push(next);
            }
            let column = |part: fn(&Lease) -> i64| Param::array(run.iter().map(part));
            let (from, to) = (first.seq, run[run.len() - 1].seq);
            let tokens = || column(|it| it.token);
            let rows = match to.abs_diff(from) {
                0 => self.table.run(one, &[from.into(), first.token.into()]),
                span if span < run.len() as u64 => self
                    .table
                    .run(consecutive, &[from.into(), tokens(), to.into()]),
                _ => self.table.run(several, &[column(|it| it.seq), tokens()]),
            };
            param::reserve(&mut finished, run.len());
            finished.extend(rows.all().map(|[seq, _]| seq.int()));
            // An entry on its first attempt has not failed, unless it was requeued.
            let retried = rows.all().filter(|[_, attempts]| attempts.get() > Some(1));
            self.forget_errors(&retried.map(|[seq, _]| seq.int()).collect::<Vec<_>>());
        }
        if retains && !finished.is_empty() {
            self.trim(finished.len())?;
        }
        Ok(finished)
    }

    pub fn extend(&self, Lease { seq, token }: Lease, lease: &Interval) -> Result<bool> {
        let params = [
            seq.into(),
            token.into(),
            self.lease_end(Time::now(), lease)?.into(),
        ];
        Ok(self.table.run(EXTEND, &params).value() == Some(true))
    }

    /// Makes the entry free after `delay`, doubled for each earlier attempt up to `longest`. It is
    /// dead instead after its last attempt, or without `retry`.
    pub fn give_back(
        &self,
        lease: Lease,
        retry: bool,
        delay: &Interval,
        longest: &Interval,
    ) -> bool {
        let last_attempt = if retry { self.last_attempt() } else { 0 };
        let now = Time::now();
        let params = [
            lease.seq.into(),
            lease.token.into(),
            now.into(),
            last_attempt.into(),
            now.plus(delay).0.saturating_sub(now.0).into(),
            now.plus(longest).into(),
        ];
        let is_free = self.table.run(GIVE_BACK, &params).value();
        if is_free == Some(true) {
            self.announce(1);
        }
        is_free.is_some()
    }

    /// Deletes some entries that are past retention and every reader. Removing more than were `added` lets retention
    /// catch up after a burst.
    pub fn trim(&self, added: usize) -> Result<()> {
        let (most, now) = (2 * added + 8, Time::now());
        let horizon = Time(now.0.saturating_sub(self.settings.retain_us));
        let mut lane = Lane::new(&self.table, FINISHED, horizon, most, false);
        let mut expired = std::iter::from_fn(|| lane.next()).take(most).peekable();
        let highest = expired.peek().map(|_| self.trimmable()).transpose()?;
        let mut expired = expired.filter(|&(seq, _)| Some(seq) <= highest).peekable();
        while expired.peek().is_some() {
            let some: Vec<_> = expired.by_ref().take(ENTRIES_AT_ONCE).collect();
            let tids = Param::array(some.iter().map(|(_, tid)| tid));
            self.table.run(DELETE_EXPIRED, &[tids, horizon.into()]);
        }
        lane.end();
        Ok(())
    }
}
