//! Where this backend last found the head of a lane.
//!
//! A lane's head is littered with the index entries of rows that have left it, until vacuum comes,
//! and for as long as any old transaction holds vacuum back. A scan from a bookmark passes none of
//! that twice. Nothing is normally added behind a bookmark, but a stalled writer, a clock step or
//! plain SQL can do it. So a bookmark is only a hint: it lapses after about a second, and a claim
//! that finds nothing looks again without it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use pgrx::pg_sys::{Oid, TransactionId};

use crate::pg::local::Local;
use crate::pg::xact::{self, Fate};

/// An entry's place in its lane: its timeout, then its seq.
pub type LaneKey = (i64, i64);

/// Entries with one timeout and nearby seqs.
#[derive(Clone, Copy)]
pub struct Span {
    pub timeout: i64,
    pub first: i64,
    pub last: i64,
}

/// Where a lane may hold entries.
#[derive(Clone)]
pub struct Head {
    /// Before `from`, in order. An entry of an open transaction can stay behind for long, and must
    /// not hold the bookmark back.
    pub behind: Vec<Span>,
    pub from: LaneKey,
}

const LANE_START: Head = Head {
    behind: Vec::new(),
    from: (i64::MIN, i64::MIN),
};

const LIFETIME: Duration = Duration::from_secs(1);
/// A bookmark also lasts this many times as long as the scan that renewed it, which bounds the
/// share of time that renewals take.
const PAYBACK: u32 = 20;
const MOST_BOOKMARKS: usize = 4096;

#[derive(Clone)]
struct SavedHead {
    settled: Head,
    /// A head further on, past rows that come back if that subtransaction rolls back.
    tentative: Option<(TransactionId, Head)>,
    lapses: Instant,
}

static SAVED: Local<RefCell<BTreeMap<(u32, u8), SavedHead>>> =
    Local::new(RefCell::new(BTreeMap::new()));

pub struct Bookmark {
    key: (u32, u8),
    pub head: Head,
    /// Where the lane began before, also if this scan goes back to its start.
    pub known_from: LaneKey,
    /// `None` while it is renewed by a scan from the lane's start.
    saved: Option<SavedHead>,
    opened: Instant,
}

impl Bookmark {
    pub fn open(table: Oid, lane: u8, renew: bool) -> Bookmark {
        let (key, opened) = ((table.to_u32(), lane), Instant::now());
        let saved = SAVED.borrow().get(&key).cloned();
        let known_from = saved
            .as_ref()
            .map_or(LANE_START.from, |saved| saved.settled.from);
        // The fate of a transaction that is long past can no longer be looked up.
        let mut saved = saved.filter(|saved| opened < saved.lapses && !renew);
        let head = saved.as_mut().map_or(LANE_START, |saved| {
            match saved
                .tentative
                .take()
                .map(|(xid, head)| (xact::fate(xid), head))
            {
                Some((Fate::Ours, further)) => return further,
                Some((Fate::Committed, further)) => saved.settled = further,
                Some((Fate::Other, _)) | None => {}
            }
            saved.settled.clone()
        });
        Bookmark {
            key,
            head,
            known_from,
            saved,
            opened,
        }
    }

    pub fn is_renewing(&self) -> bool {
        self.saved.is_none()
    }

    /// `head` is what a dirty scan from the bookmark has found.
    pub fn save(self, head: Head) {
        let mut saved = self.saved.unwrap_or_else(|| SavedHead {
            settled: LANE_START,
            tentative: None,
            lapses: Instant::now() + LIFETIME + self.opened.elapsed() * PAYBACK,
        });
        // Every change that hid a row from the scan is undone only together with the current
        // subtransaction, since a rollback takes back all that came later too.
        match (xact::top_transaction(), xact::subtransaction()) {
            (None, _) => saved.settled = head,
            (Some(_), current) => saved.tentative = current.map(|xid| (xid, head)),
        }
        let mut all = SAVED.borrow_mut();
        if all.len() >= MOST_BOOKMARKS {
            all.clear();
        }
        all.insert(self.key, saved);
    }
}
