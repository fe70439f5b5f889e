//! What the holder of a token can do: ack, extend and release.

use pgrx::pg_sys::Interval;

use super::entries::*;
use super::error::{Fault, Result};
use super::free::Lane;
use crate::pg::direct::{Bound, Busy, Locked, Place, Row, Sight, Time, Wait, Writer};

#[derive(Clone, Copy)]
pub struct Lease {
    pub seq: i64,
    pub token: i64,
}

impl Lease {
    /// A lease that has run out still holds until another claim replaces it.
    fn holds(self, entry: &Row) -> bool {
        entry.get(LEASED) && entry.get(TOKEN) == self.token
    }

    /// `None` if the lease was ended or replaced while this waited.
    fn lock<'a>(self, writer: &'a mut Writer, place: Place) -> Result<Option<Locked<'a>>> {
        match writer.lock(place, Wait::Block) {
            Err(Busy::Conflict) => Err(Fault::Conflict),
            locked => Ok(locked.ok().filter(|entry| self.holds(entry))),
        }
    }
}

pub fn lease_end(now: Time, lease: &Interval) -> Result<Time> {
    Some(now.plus(lease))
        .filter(|&end| end > now)
        .ok_or(Fault::Invalid("lease must be positive"))
}

impl Queue<'_> {
    /// Returns the seqs of the entries that it finished.
    pub fn ack(&self, leases: &[Lease]) -> Result<Vec<i64>> {
        let retains = self.settings.retain_us > 0;
        let mut writer = self.table.writer();
        let finished = self.for_each_held(leases, |lease, place| {
            if !retains && writer.delete_unlocked(place) {
                return Ok(true);
            }
            let Some(entry) = lease.lock(&mut writer, place)? else {
                return Ok(false);
            };
            if retains {
                entry.update(&[LANE.is(FINISHED), LEASED.is(false), TIMEOUT.is(Time::now())]);
            } else {
                entry.delete();
            }
            Ok(true)
        })?;
        if retains && !finished.is_empty() {
            // Removing more than was added lets retention catch up after a burst.
            self.trim(&mut writer, 2 * finished.len() + 8);
        }
        writer.finish();
        Ok(finished)
    }

    pub fn extend(&self, lease: Lease, duration: &Interval) -> Result<bool> {
        lease_end(Time::now(), duration)?;
        self.if_held(lease, |entry| {
            entry.update(&[TIMEOUT.is(lease_end(Time::now(), duration)?)]);
            Ok(())
        })
    }

    pub fn release(&self, lease: Lease, delay: &Interval) -> Result<bool> {
        self.if_held(lease, |entry| {
            let now = Time::now();
            let is_dead = entry.get(LANE) == LAST;
            let timeout = if is_dead { now } else { now.plus(delay) };
            entry.update(&[LEASED.is(false), TIMEOUT.is(timeout)]);
            if !is_dead && timeout == now {
                self.announce();
            }
            Ok(())
        })
    }

    fn if_held(&self, lease: Lease, change: impl Fn(Locked) -> Result<()>) -> Result<bool> {
        let mut writer = self.table.writer();
        let changed = self.for_each_held(&[lease], |lease, place| {
            let entry = lease.lock(&mut writer, place)?;
            Ok(entry.map(&change).transpose()?.is_some())
        })?;
        writer.finish();
        Ok(!changed.is_empty())
    }

    /// Calls `change` for each entry whose lease holds in this call's snapshot, and returns the
    /// seqs of those that it did change.
    fn for_each_held(
        &self,
        leases: &[Lease],
        mut change: impl FnMut(Lease, Place) -> Result<bool>,
    ) -> Result<Vec<i64>> {
        let mut changed = Vec::with_capacity(leases.len());
        // A claim's entries are mostly consecutive, and one descent of the index finds such a run.
        for run in leases.chunk_by(|a, b| a.seq.checked_add(1) == Some(b.seq)) {
            let (first, last) = (run[0].seq, run[run.len() - 1].seq);
            let bounds = [Bound::AtLeast(SEQ.is(first)), Bound::AtMost(SEQ.is(last))];
            let mut scan = self.table.scan(BY_SEQ, Sight::Snapshot, &bounds);
            while let Some(entry) = scan.next() {
                let lease = run[(entry.get(SEQ) - first) as usize];
                if lease.holds(&entry) && change(lease, entry.place())? {
                    changed.push(lease.seq);
                }
                if lease.seq == last {
                    break;
                }
            }
            scan.end();
        }
        Ok(changed)
    }

    /// Deletes up to `most` entries that are past retention.
    fn trim(&self, writer: &mut Writer, most: usize) {
        let horizon = Time(Time::now().0.saturating_sub(self.settings.retain_us));
        let mut expired = Lane::until(&self.table, FINISHED, horizon, false);
        for (_, place) in std::iter::from_fn(|| expired.next()).take(most) {
            if let Ok(entry) = writer.lock(place, Wait::Skip) {
                entry.delete();
            }
        }
        expired.end();
    }
}
