//! Appending entries.

use pgrx::pg_sys::Interval;

use super::counter;
use super::entries::{BY_SEQ, FINISHED, Queue, TIMED, WAITING};
use super::store::Result;
use crate::pg::names;
use crate::pg::param::{self, Param, Time};
use crate::pg::statement::Statement;
use crate::pg::waiters::Topic;

const INSERT: Statement =
    Statement::new("INSERT INTO {table} VALUES ($1, $3, $4, 0, 0, $5, false, NULL, $2)");
const INSERT_ALL: Statement = Statement::new(
    "INSERT INTO {table} SELECT unnest($1), $3, $4, 0, 0, $5, false, NULL, unnest($2)",
);
const HIGHEST: Statement = Statement::by(BY_SEQ, "SELECT max(seq) FROM ONLY {table}");

#[derive(Clone, Copy)]
pub enum Payloads {
    One(Param),
    /// An array, and its length.
    Several(Param, usize),
}

impl Queue<'_> {
    /// Returns the entries' seqs.
    pub fn push(&self, payloads: Payloads, delay: &Interval) -> Result<Vec<i64>> {
        let (statement, payloads, seqs, numbered) = match payloads {
            Payloads::Several(_, 0) => return Ok(Vec::new()),
            Payloads::Several(array, count) => {
                let seqs = self.number(count)?;
                let numbered = Param::array(seqs.iter().copied());
                (INSERT_ALL, array, seqs, numbered)
            }
            Payloads::One(payload) => {
                let seqs = self.number(1)?;
                let numbered = seqs[0].into();
                (INSERT, payload, seqs, numbered)
            }
        };
        // Read the clock only now, after the wait for other producers.
        let now = Time::now();
        let (lane, timeout) = match now.plus(delay) {
            _ if self.settings.log => (FINISHED, now),
            due if due > now => (TIMED, due),
            _ => (WAITING, Time::NEGATIVE_INFINITY),
        };
        self.table.run(
            statement,
            &[numbered, payloads, now.into(), timeout.into(), lane.into()],
        );
        if lane != TIMED {
            self.announce(seqs.len());
        }
        if self.settings.retain_us > 0 {
            self.wake_at_commit(Topic::Readers, usize::MAX);
        }
        if self.settings.log {
            self.trim(seqs.len())?;
        }
        Ok(seqs)
    }

    fn number(&self, count: usize) -> Result<Vec<i64>> {
        let (numbers, mut seqs) = (self.numbers(true)?, Vec::new());
        param::reserve(&mut seqs, count);
        if self.settings.gapless {
            let numbers = self.store.checked(numbers, &counter::SHAPE)?;
            // The counter has no row before the first push, or if only the entries were restored.
            let start = || self.highest_seq().saturating_add(1);
            let first = counter::advance(self.store, &numbers, b"", count as i64, start)?;
            seqs.extend((0..count as i64).map(|offset| first + offset));
        } else {
            seqs.extend((0..count).map(|_| names::nextval(numbers.oid)));
        }
        Ok(seqs)
    }

    /// Of the entries that the table holds; -1 if it has none.
    pub fn highest_seq(&self) -> i64 {
        self.table.run(HIGHEST, &[]).value().unwrap_or(-1)
    }
}
