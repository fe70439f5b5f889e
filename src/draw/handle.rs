//! What a backend remembers of a sequence between statements.

use super::segment::SegmentHold;
use crate::catalog::{Config, changes, rights};
use crate::error::{Error, Result};
use crate::model::directory::Key;
use crate::model::text::Text;
use crate::pg::local::Local;
use crate::pg::roles::Privilege;
use crate::pg::session::Position;
use crate::pg::{Oid, session, value};
use crate::refill::sequence::Sequence;
use rustc_hash::FxBuildHasher;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// No value is negative.
const NONE: i64 = -1;

/// Call sites point to handles, so one lives as long as its backend, like the entry that
/// PostgreSQL keeps for each sequence that a backend has used.
pub(super) struct Handle {
    pub segment: SegmentHold,
    /// The count of changes when the sequence was resolved, and the user whose rights were checked since.
    pub checked_at: Cell<u64>,
    pub user: Cell<Oid>,
    pub last: Cell<i64>,
    /// The statement that drew `last`, and the last value that a row trigger has claimed in it.
    pub drawn_in: Cell<(Position, i64)>,
    /// How many values that statement has taken.
    pub drawn: Cell<i64>,
    pub claimed: Cell<Option<i64>>,
    pub name: Text,
    key: Cell<Key>,
    sequence: RefCell<Option<Rc<Sequence>>>,
}

type Handles = HashMap<&'static [u8], &'static Handle, FxBuildHasher>;
static HANDLES: Local<RefCell<Handles>> =
    Local::new(RefCell::new(HashMap::with_hasher(FxBuildHasher)));

impl Handle {
    pub fn known(name: &[u8]) -> Option<&'static Self> {
        HANDLES.borrow().get(name).copied()
    }

    /// A name gets a handle only if it has a sequence, so wrong names cost no memory.
    pub fn named(name: &[u8]) -> Result<&'static Self> {
        if let Some(handle) = Self::known(name) {
            return Ok(handle);
        }
        // A trigger's argument has met no limit yet.
        value::require_size(
            name.len(),
            "sequence name",
            value::MOST_TEXT_BYTES,
            b"42704",
        );
        let handle = Self {
            segment: SegmentHold::new(),
            checked_at: Cell::new(0),
            user: Cell::new(Oid::INVALID),
            last: Cell::new(NONE),
            drawn_in: Cell::default(),
            drawn: Cell::new(0),
            claimed: Cell::new(None),
            name: name.into(),
            key: Cell::default(),
            sequence: RefCell::new(None),
        };
        handle.sequence(false)?;
        let handle: &'static Self = Box::leak(Box::new(handle));
        HANDLES.borrow_mut().insert(&handle.name.0, handle);
        Ok(handle)
    }

    /// The sequence, for a user who may draw from it.
    #[inline]
    pub fn sequence(&self, is_stale: bool) -> Result<Rc<Sequence>> {
        let known = self
            .sequence
            .borrow()
            .clone()
            .filter(|_| !is_stale && self.checked_at.get() == changes::count());
        match known {
            Some(sequence) if self.user.get() == session::user() => Ok(sequence),
            known => self.renew(known),
        }
    }

    #[cold]
    fn renew(&self, known: Option<Rc<Sequence>>) -> Result<Rc<Sequence>> {
        self.segment.end();
        self.checked_at.set(0);
        let count = changes::count();
        let config = Config::get()?;
        rights::require(config, Privilege::Select, Some(&self.name))?;
        let sequence =
            known.map_or_else(|| Sequence::resolve(config, &self.name).map(Rc::new), Ok)?;
        rights::require_usage(config, sequence.settings())?;
        let key = config.key(&sequence.row);
        if self.key.replace(key) != key {
            self.last.set(NONE);
        }
        let before = self.sequence.replace(Some(sequence.clone()));
        if before.is_some_and(|it| it.is_private() && it.row.stamp() != sequence.row.stamp()) {
            self.drawn_in.take();
        }
        self.checked_at.set(count);
        self.user.set(session::user());
        Ok(sequence)
    }

    pub fn key(&self) -> Key {
        self.key.get()
    }
}

/// The last value that this connection drew. Unlike a draw, this needs no pool.
pub fn last_drawn(name: &Text) -> Result<i64> {
    let is_checked = |handle: &&Handle| {
        handle.checked_at.get() == changes::count() && handle.user.get() == session::user()
    };
    let mut handle = Handle::known(&name.0);
    if handle.filter(is_checked).is_none() {
        let config = Config::get()?;
        rights::require(config, Privilege::Select, Some(name))?;
        let row = config.require(name)?.row;
        rights::require_usage(config, &row.settings)?;
        handle = handle.filter(|handle| handle.key() == config.key(&row));
    }
    handle
        .map(|handle| handle.last.get())
        .filter(|&last| last != NONE)
        .ok_or_else(|| Error::NotDrawn(name.clone()).into())
}
