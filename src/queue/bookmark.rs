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

pub const LANE_START: i64 = i64::MIN;

const LIFETIME: Duration = Duration::from_secs(1);
/// A bookmark also lasts this many times as long as the scan that renewed it, which bounds the
/// share of time that renewals take.
const PAYBACK: u32 = 20;
const MOST_BOOKMARKS: usize = 4096;

#[derive(Clone, Copy)]
struct Saved {
    settled: i64,
    /// A position further on, past rows that come back if that subtransaction rolls back.
    tentative: Option<(TransactionId, i64)>,
    lapses: Instant,
}

static SAVED: Local<RefCell<BTreeMap<(u32, u8), Saved>>> =
    Local::new(RefCell::new(BTreeMap::new()));

pub struct Bookmark {
    key: (u32, u8),
    /// The seq or timeout to scan from.
    pub position: i64,
    saved: Option<Saved>,
    renewing: bool,
    opened: Instant,
}

impl Bookmark {
    pub fn open(table: Oid, lane: u8, renew: bool) -> Bookmark {
        let (key, opened) = ((table.to_u32(), lane), Instant::now());
        let mut saved = SAVED.borrow().get(&key).copied();
        let mut position = LANE_START;
        // The fate of a transaction that is long past can no longer be looked up.
        let valid = saved
            .as_mut()
            .filter(|saved| opened < saved.lapses && !renew);
        let renewing = valid.is_none();
        if let Some(saved) = valid {
            position = saved.settled;
            match saved
                .tentative
                .take()
                .map(|(xid, further)| (xact::fate(xid), further))
            {
                Some((Fate::Committed, further)) => (saved.settled, position) = (further, further),
                Some((Fate::Ours, further)) => position = further,
                Some((Fate::Other, _)) | None => {}
            }
        }
        Bookmark {
            key,
            position,
            saved,
            renewing,
            opened,
        }
    }

    pub fn is_renewing(&self) -> bool {
        self.renewing
    }

    /// `head` is the first row of a dirty scan from the bookmark; `None` if the lane was empty.
    pub fn save(self, head: Option<i64>) {
        let mut saved = match self.saved {
            Some(saved) if !self.renewing => saved,
            before => Saved {
                // An empty lane has no head to go by, and nothing behind the old bookmark either.
                settled: before
                    .filter(|_| head.is_none())
                    .map_or(LANE_START, |before| before.settled),
                tentative: None,
                lapses: Instant::now() + LIFETIME + self.opened.elapsed() * PAYBACK,
            },
        };
        // Every change that hid a row from the scan is undone only together with the current
        // subtransaction, since a rollback takes back all that came later too.
        let head = head.unwrap_or(self.position.max(saved.settled));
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
