//! One call that draws, in one statement.

use super::handle::Handle;
use super::{explicit, segment};
use crate::catalog::{epoch, rights};
use crate::error::Result;
use crate::model::step;
use crate::pg::call::Call;
use crate::pg::session::{self, Position};
use crate::pg::{Oid, clock};
use crate::refill::obtain::Waiter;
use crate::refill::requests;
use crate::refill::sequence::{Home, Sequence};
use std::cell::Cell;

/// Keep it in [`Call::state`], alone or inside other state.
#[derive(Default)]
pub struct Site {
    handle: Cell<Option<&'static Handle>>,
    /// Whether the name is the same in every call, and need not be compared.
    has_one_name: bool,
    /// The statement that it last drew in, and how many values.
    statement: Cell<(Position, i64)>,
    drawn: Cell<i64>,
    /// The coarse time at which it last took time-based values.
    taken_at: Cell<Option<i64>>,
    ends_segments: Cell<bool>,
}

impl Handle {
    #[inline(always)]
    fn draw_from_segment(&self, user: Oid, shard: Option<i64>, reads_clock: bool) -> Option<i64> {
        let may_draw = self.user.get() == user
            && self.epoch.get() == epoch::current()
            && !session::is_read_only();
        let value = may_draw.then(|| self.lease.draw(shard, reads_clock))??;
        self.last.set(value);
        Some(value)
    }
}

impl Site {
    pub fn new(has_one_name: bool) -> Self {
        Self {
            has_one_name,
            ..Self::default()
        }
    }

    /// A counted value from the segment in hand, where the name need not be compared. It calls
    /// nothing, so its caller has no registers to save.
    #[inline(always)]
    pub fn draw_at_once(&self, user: Oid, shard: Option<i64>) -> Option<i64> {
        let handle = self.handle.get().filter(|_| self.has_one_name)?;
        handle.draw_from_segment(user, shard, false)
    }

    /// Any value from the segment in hand. It cannot fail or panic, and needs no guard.
    #[inline(always)]
    pub fn draw_quickly<'a>(
        &self,
        name: impl FnOnce() -> Option<&'a [u8]>,
        shard: Option<i64>,
    ) -> Option<i64> {
        let handle = self.handle.get()?;
        (self.has_one_name || name()? == handle.name.0)
            .then(|| handle.draw_from_segment(session::user(), shard, true))?
    }

    fn bind(&self, name: &[u8]) -> Result<&'static Handle> {
        if let Some(handle) = self.handle.get().filter(|handle| handle.name.0 == name) {
            return Ok(handle);
        }
        let handle = Handle::named(name)?;
        self.handle.set(Some(handle));
        Ok(handle)
    }

    /// The next value. `call` is the one whose state this is.
    pub fn draw(&self, call: Call, name: &[u8], shard: Option<i64>) -> Result<i64> {
        rights::require_writable("seg_nextval")?;
        let handle = self.bind(name)?;
        if let Some(value) = handle.draw_from_segment(session::user(), shard, true) {
            return Ok(value);
        }
        handle.lease.end();

        let position = session::position();
        let statement = (position, session::statement_start());
        // Time-based values expire, so their segments are sized by this moment's draws alone. Larger
        // ones would burn the counter, which skews the low bits and runs ahead of the clock.
        let now = self.taken_at.get().map(|_| clock::coarse_ms());
        if self.statement.replace(statement) != statement || now != self.taken_at.get() {
            self.drawn.set(0);
        }
        // A site that names many sequences has drawn only a part of its values from this one.
        if handle.drawn_in.get() != statement {
            handle.drawn.set(0);
        }
        // Nothing would tell the end of a statement that has no portal.
        let wanted = if position.portal == 0 || !handle.lease.may_begin() {
            1
        } else {
            step::segment(self.drawn.get().min(handle.drawn.get()), i64::MAX)
        };
        let size = |sequence: &Sequence| match sequence.home {
            Home::Shared(_) => wanted.min(sequence.settings().cache),
            Home::Private(_) => 1,
        };
        let find = |is_stale| {
            let sequence = handle.sequence(is_stale)?;
            sequence.check_shard(shard).map(|()| sequence)
        };
        let (sequence, (mut range, generation)) =
            Waiter::new().obtain(find, |sequence, pool, waited| {
                if handle.pending_floor.get() > 0 {
                    pool.advance(handle.pending_floor.get());
                }
                self.taken_at
                    .set(sequence.layout.map(|_| clock::coarse_ms()));
                requests::take(pool, (1, size(sequence)), size(sequence) > 1, waited, 0)
            })?;

        for drawn in [&self.drawn, &handle.drawn] {
            drawn.set(drawn.get().saturating_add(range.count));
        }
        let value = range.split_off_front(1).first + shard.unwrap_or(0) * sequence.shard_factor();
        if let (Home::Shared(pool), 2..) = (&sequence.home, size(&sequence)) {
            handle
                .lease
                .begin(&sequence, *pool, range, generation, self.taken_at.get());
            segment::end_with_portal(position.portal);
            if !self.ends_segments.replace(true) {
                call.on_site_end(segment::end_all);
            }
        }
        handle.last.set(value);
        handle.drawn_in.set(statement);
        handle.claimed.set(None);
        Ok(value)
    }

    /// Whether `value` is the one that this statement has just drawn. True once for each draw.
    pub fn claim(&self, name: &[u8], value: i64) -> Result<bool> {
        let handle = self.bind(name)?;
        Ok(handle.last.get() == value
            && handle.drawn_in.get() == (session::position(), session::statement_start())
            && handle.claimed.replace(Some(value)) != Some(value))
    }

    pub fn table_total(&self, name: &[u8]) -> Result<i64> {
        Ok(self.bind(name)?.sequence(false)?.settings().table_total)
    }

    /// Has every later value of this database lie above `value`, which a row is about to store.
    pub fn skip_past(&self, name: &[u8], value: i64) -> Result<()> {
        rights::require_writable("seg_setval")?;
        explicit::skip_past(self.bind(name)?, value)
    }
}
