//! The free entries of a queue, lowest seq first: the waiting lane merged with what is due in the
//! timed lane.

use std::collections::BTreeMap;

use super::bookmark::{Bookmark, Head, LaneKey, Span};
use super::entries::{BY_LANE, SEQ, TIMED, TIMEOUT, WAITING};
use crate::pg::param::{Tid, Time};
use crate::pg::scan::{Bound, DirtyScan};
use crate::pg::user_table::UserTable;

/// Due entries come in the order of their timeouts, so finding the lowest seq means reading them
/// all. A claim reads this many ahead, which keeps its cost flat when a million fall due.
const LOOKAHEAD: usize = 256;

/// An index scan tests every entry that is in range on a page before it returns the first. So the
/// waiting lane is first read only this far beyond what the claim wants.
const SPARE: i64 = 16;

/// A writer reads the clock a moment before its row reaches the index.
const WRITER_LAG_US: i64 = 10_000;

/// Each span behind a bookmark costs a descent of the index. Past this many, the bookmark stays back.
const MOST_SPANS: usize = 32;

/// One lane up to a timeout, from its bookmark on.
pub struct Lane {
    scan: DirtyScan<5>,
    bookmark: Bookmark,
    /// The parts of the index that are still to be read, the last one first.
    parts: Vec<[Bound; 5]>,
    /// No entry is added any more with this timeout or an earlier one, but at the waiting lane's end.
    horizon: i64,
    seen: Vec<Span>,
    /// The latest entry that was read.
    reached: Option<LaneKey>,
    ended: bool,
}

impl Lane {
    pub fn new(table: &UserTable, lane: u8, Time(until): Time, wanted: usize, renew: bool) -> Self {
        let bookmark = Bookmark::open(table.oid, lane, renew);
        let part = |earliest, latest, first: i64, last: i64| {
            let time = |time| Time(time).into();
            // Only after an equality does a B-tree stop at the last seq.
            let start = if earliest == latest {
                Bound::Equal
            } else {
                Bound::AtLeast
            };
            [
                Bound::Equal(1, lane.into()),
                start(2, time(earliest)),
                Bound::AtMost(2, time(latest)),
                Bound::AtLeast(3, first.into()),
                Bound::AtMost(3, last.into()),
            ]
        };
        let Head {
            behind,
            from: (timeout, seq),
        } = bookmark.head.clone();
        let behind = behind
            .iter()
            .map(|span| part(span.timeout, span.timeout, span.first, span.last));
        let mut parts: Vec<_> = behind.collect();
        if seq == i64::MIN {
            parts.push(part(timeout, until, seq, i64::MAX));
        } else {
            let near = seq.saturating_add(wanted as i64 + SPARE);
            parts.push(part(timeout, timeout, seq, near));
            parts.extend(
                near.checked_add(1)
                    .map(|far| part(timeout, timeout, far, i64::MAX)),
            );
            parts.extend((timeout < until).then(|| part(timeout + 1, until, i64::MIN, i64::MAX)));
        }
        parts.reverse();
        Self {
            scan: DirtyScan::new(table, BY_LANE, parts.pop().expect("there is a part")),
            bookmark,
            parts,
            horizon: until.saturating_sub(WRITER_LAG_US),
            seen: Vec::new(),
            reached: None,
            ended: false,
        }
    }

    /// The next entry that the caller can see and that nobody is changing, with its seq.
    pub fn next(&mut self) -> Option<(i64, Tid)> {
        // An index scan that has ended would start again.
        while !self.ended {
            let Some(row) = self.scan.next([TIMEOUT.into(), SEQ.into()]) else {
                match self.parts.pop() {
                    Some(part) => self.scan.restart(part),
                    None => self.ended = true,
                }
                continue;
            };
            let [timeout, seq] = row.values;
            self.reached = Some((timeout, seq));
            let has_room = self.seen.len() <= MOST_SPANS && timeout <= self.horizon;
            match self.seen.last_mut() {
                Some(span) if span.timeout == timeout && seq <= span.last.saturating_add(SPARE) => {
                    span.last = seq
                }
                _ if has_room => self.seen.push(Span {
                    timeout,
                    first: seq,
                    last: seq,
                }),
                _ => {}
            }
            if row.is_visible {
                return Some((seq, row.tid));
            }
        }
        None
    }

    /// Moves the bookmark past all that was read, and keeps behind it the entries that were seen.
    pub fn end(self) {
        self.scan.end();
        let (old, mut behind) = (&self.bookmark.head, self.seen);
        let after = |span: &Span| (span.timeout, span.last.saturating_add(1));
        let mut from = old.from.max(behind.last().map_or(old.from, after));
        match self
            .reached
            .filter(|&(timeout, _)| !self.ended && timeout <= self.horizon)
        {
            // The rest of the old spans is still unread.
            Some((timeout, seq)) => {
                let unread = old
                    .behind
                    .iter()
                    .filter(|span| (span.timeout, span.last) > (timeout, seq));
                behind.extend(unread.map(|&span| match span.timeout == timeout {
                    true => Span {
                        first: span.first.max(seq + 1),
                        ..span
                    },
                    false => span,
                }));
            }
            None if self.horizon == i64::MIN => from = from.max(self.bookmark.known_from),
            None => from = from.max((self.horizon + 1, i64::MIN)),
        }
        behind.truncate(MOST_SPANS + 1);
        if let Some(&span) = behind
            .last()
            .filter(|span| behind.len() > MOST_SPANS || after(span) == from)
        {
            from = (span.timeout, span.first);
            behind.pop();
        }
        self.bookmark.save(Head { behind, from });
    }
}

pub struct Free {
    waiting: Lane,
    timed: Lane,
    next_waiting: Option<(i64, Tid)>,
    due: BTreeMap<i64, Tid>,
}

impl Free {
    /// With `thorough`, it uses no bookmarks.
    pub fn at(table: &UserTable, now: Time, wanted: usize, thorough: bool) -> Self {
        Free {
            waiting: Lane::new(table, WAITING, Time::NEGATIVE_INFINITY, wanted, thorough),
            timed: Lane::new(table, TIMED, now, wanted, thorough),
            next_waiting: None,
            due: BTreeMap::new(),
        }
    }

    pub fn is_thorough(&self) -> bool {
        self.waiting.bookmark.is_renewing() && self.timed.bookmark.is_renewing()
    }

    /// Call it at least once before `end`.
    pub fn next(&mut self) -> Option<Tid> {
        while self.due.len() < LOOKAHEAD
            && let Some((seq, tid)) = self.timed.next()
        {
            self.due.insert(seq, tid);
        }
        self.next_waiting = self.next_waiting.or_else(|| self.waiting.next());
        let lowest = match (self.next_waiting, self.due.first_key_value()) {
            (Some((waiting, _)), Some((&due, _))) if due < waiting => self.due.pop_first(),
            (Some(_), _) => self.next_waiting.take(),
            (None, _) => self.due.pop_first(),
        };
        lowest.map(|(_, tid)| tid)
    }

    pub fn end(self) {
        self.waiting.end();
        self.timed.end();
    }
}
