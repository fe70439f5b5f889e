//! Appending entries.

use pgrx::pg_sys::Interval;

use super::counter::{self, Request};
use super::entries::*;
use super::error::{Fault, Result};
use super::store::Kind;
use crate::pg::direct::{Found, Json, Sight, Text, Time, Wait};
use crate::pg::{names, roles};

impl Queue<'_> {
    /// Returns the entries' seqs.
    pub fn push(&self, payloads: &[Json], delay: &Interval) -> Result<Vec<i64>> {
        if payloads.is_empty() {
            return Ok(Vec::new());
        }
        let numbers = self.numbers()?;
        let first = match self.settings.gapless {
            true => Some(self.reserve(numbers, payloads.len() as i64)?),
            false => None,
        };
        // Read the clock only now, after the wait for other producers.
        let now = Time::now();
        let (lane, timeout) = match now.plus(delay) {
            due if due > now => (TIMED, due),
            _ => (WAITING, Time::NEGATIVE_INFINITY),
        };
        let mut writer = self.table.writer();
        let mut seqs = Vec::with_capacity(payloads.len());
        writer.insert_all((0..).zip(payloads).map(|(offset, &payload)| {
            let seq = first.map_or_else(|| names::nextval(numbers.oid()), |first| first + offset);
            seqs.push(seq);
            [
                SEQ.is(seq),
                PUSHED_AT.is(now),
                TIMEOUT.is(timeout),
                TOKEN.is(0),
                ATTEMPTS.is(0),
                LANE.is(lane),
                LEASED.is(false),
                PAYLOAD.is(payload),
            ]
        }));
        writer.finish();
        if lane == WAITING {
            self.announce();
        }
        Ok(seqs)
    }

    /// Pushing advances this without a check of rights, and the queue's owner could name any
    /// relation here. So it has to be that owner's own.
    fn numbers(&self) -> Result<Found> {
        let (name, owner) = (self.settings.numbers.as_bytes(), self.found.owner());
        Found::find(Kind::Queue.schema(), name)
            .filter(|numbers| numbers.owner() == owner)
            .ok_or_else(|| Fault::Unnumbered {
                numbers: name.into(),
                owner: roles::name_of(owner),
            })
    }

    fn reserve(&self, counter: Found, count: i64) -> Result<i64> {
        let request = Request {
            key: Text::copy_of(b""),
            count,
            wait: Wait::Block,
        };
        // The counter has no row before the first push, or if only the entries were restored.
        counter::advance(counter, &request, &|| {
            let mut scan = self.table.scan(BY_SEQ, Sight::Snapshot, &[]);
            let start = scan
                .previous()
                .map_or(0, |newest| newest.get(SEQ).saturating_add(1));
            scan.end();
            start
        })
    }
}
