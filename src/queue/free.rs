//! The free entries of a queue, lowest seq first: the waiting lane merged with what is due in the
//! timed lane.

use std::collections::BTreeMap;

use super::bookmark::{Bookmark, LANE_START};
use super::entries::*;
use crate::pg::direct::{Bound, Place, Scan, Sight, Table, Time};

/// Due entries come in the order of their timeouts, so finding the lowest seq means reading them
/// all. A claim reads this many ahead, which keeps its cost flat when a million fall due.
const LOOKAHEAD: usize = 256;

/// An index scan tests every entry that is in range on a page before it returns the first. So the
/// waiting lane is first read only this far beyond what the claim wants.
const SPARE: i64 = 16;

/// A writer reads the clock a moment before its row reaches the index.
const WRITER_LAG_US: i64 = 10_000;

/// One lane, from its bookmark on.
pub struct Lane<'a> {
    scan: Scan<'a>,
    bookmark: Bookmark,
    /// The latest timeout to read, in a lane that is ordered by time.
    until: Option<Time>,
    /// The seq from which to go on, once the scan has ended.
    rest: Option<i64>,
    head: Option<i64>,
    ended: bool,
}

impl<'a> Lane<'a> {
    fn waiting(table: &'a Table, wanted: usize, renew: bool) -> Self {
        let bookmark = Bookmark::open(table.oid(), WAITING, renew);
        let first = bookmark.position;
        let last = match first {
            LANE_START => i64::MAX,
            _ => first.saturating_add(wanted as i64 + SPARE),
        };
        Lane {
            rest: last.checked_add(1),
            ..Lane::new(table, bookmark, None, &waiting_between(first, last))
        }
    }

    pub fn until(table: &'a Table, lane: u8, until: Time, renew: bool) -> Self {
        let bookmark = Bookmark::open(table.oid(), lane, renew);
        let bounds = [
            Bound::Equal(LANE.is(lane)),
            Bound::AtLeast(TIMEOUT.is(Time(bookmark.position))),
            Bound::AtMost(TIMEOUT.is(until)),
        ];
        Lane::new(table, bookmark, Some(until), &bounds)
    }

    fn new(table: &'a Table, bookmark: Bookmark, until: Option<Time>, bounds: &[Bound]) -> Self {
        let scan = table.scan(BY_LANE, Sight::Dirty, bounds);
        Lane {
            scan,
            bookmark,
            until,
            rest: None,
            head: None,
            ended: false,
        }
    }

    /// The next entry that the caller can see and that nobody is changing, with its seq.
    pub fn next(&mut self) -> Option<(i64, Place)> {
        // An index scan that has ended would start again.
        while !self.ended {
            let Some(row) = self.scan.next() else {
                let Some(rest) = self.rest.take() else { break };
                self.scan.restart(&waiting_between(rest, i64::MAX));
                continue;
            };
            let (seq, place) = (row.get(SEQ), row.place());
            self.head
                .get_or_insert(self.until.map_or(seq, |_| row.get(TIMEOUT).0));
            if self.scan.is_settled() {
                return Some((seq, place));
            }
        }
        self.ended = true;
        None
    }

    /// Call `next` at least once first.
    pub fn end(self) {
        self.scan.end();
        let head = match self.until {
            Some(Time(until)) => Some(
                self.head
                    .unwrap_or(until)
                    .min(until.saturating_sub(WRITER_LAG_US)),
            ),
            None => self.head,
        };
        self.bookmark.save(head);
    }
}

fn waiting_between(first: i64, last: i64) -> [Bound; 4] {
    [
        Bound::Equal(LANE.is(WAITING)),
        Bound::Equal(TIMEOUT.is(Time::NEGATIVE_INFINITY)),
        Bound::AtLeast(SEQ.is(first)),
        Bound::AtMost(SEQ.is(last)),
    ]
}

pub struct Free<'a> {
    waiting: Lane<'a>,
    timed: Lane<'a>,
    next_waiting: Option<(i64, Place)>,
    due: BTreeMap<i64, Place>,
}

impl<'a> Free<'a> {
    /// With `thorough`, it uses no bookmarks.
    pub fn at(table: &'a Table, now: Time, wanted: usize, thorough: bool) -> Self {
        Free {
            waiting: Lane::waiting(table, wanted, thorough),
            timed: Lane::until(table, TIMED, now, thorough),
            next_waiting: None,
            due: BTreeMap::new(),
        }
    }

    pub fn is_thorough(&self) -> bool {
        self.waiting.bookmark.is_renewing() && self.timed.bookmark.is_renewing()
    }

    pub fn next(&mut self) -> Option<Place> {
        while self.due.len() < LOOKAHEAD
            && let Some((seq, place)) = self.timed.next()
        {
            self.due.insert(seq, place);
        }
        self.next_waiting = self.next_waiting.or_else(|| self.waiting.next());
        let lowest = match (self.next_waiting, self.due.first_key_value()) {
            (Some((waiting, _)), Some((&due, _))) if due < waiting => self.due.pop_first(),
            (Some(_), _) => self.next_waiting.take(),
            (None, _) => self.due.pop_first(),
        };
        lowest.map(|(_, place)| place)
    }

    pub fn end(self) {
        self.waiting.end();
        self.timed.end();
    }
}
