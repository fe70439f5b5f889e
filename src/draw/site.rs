//! One call that draws, in one statement.

use super::handle::Handle;
use super::{explicit, segment};
use crate::catalog::{Config, changes, rights};
use crate::error::Result;
use crate::model::range::Range;
use crate::model::step;
use crate::pg::call::Call;
use crate::pg::session::{self, Position};
use crate::pg::{Oid, clock};
use crate::refill::obtain::Waiter;
use crate::refill::requests;
use crate::refill::sequence::{Home, Sequence};
use std::cell::Cell;
use std::rc::Rc;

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
            && self.checked_at.get() == changes::count()
            && !session::is_read_only();
        let value = may_draw.then(|| self.segment.draw(shard, reads_clock))??;
        self.last.set(value);
        Some(value)
    }
}

/// Only a shared pool lends segments.
fn segment_size(sequence: &Sequence, wanted: i64) -> i64 {
    match sequence.home {
        Home::Shared(_) => wanted.min(sequence.settings().cache),
        Home::Private(_) => 1,
    }
}

impl Site {
    pub fn new(call: Call, has_one_name: bool) -> Self {
        Config::find_beside(call);
        Self {
            has_one_name,
            ..Self::default()
        }
    }

    /// Draws the next value. `call` is the one whose state this is.
    ///
    /// This is the whole order of a draw. At no step does a crash repeat a value, because memory
    /// holds only values below a durable mark, and after a crash the sequence goes on at that mark.
    ///
    /// 1. Take the value from the statement's segment, if that is still good. Nothing is written.
    ///    A backend that dies here loses the rest of its segment. A server that crashes loses the
    ///    pool too: a gap of at most two ranges.
    /// 2. Otherwise give the segment's rest back, and decide how many values to take next.
    /// 3. Read the row and check the caller's rights, if either may have changed. Then take the
    ///    values from the pool, in one step under its lock. An empty pool needs a refill first:
    ///    - A worker raises the mark, in a transaction of its own. A crash before the commit costs
    ///      nothing: nobody has seen the range, so it is simply granted again.
    ///    - The commit reaches the disk and the synchronous standbys. A crash from now on, even of
    ///      the worker alone, costs that range as a gap. The caller asks for another.
    ///    - Only then does the worker publish the range, and wake the caller.
    /// 4. Keep all but the first value as the statement's new segment, and return that one. The
    ///    caller's rollback leaves a gap, as the mark was never part of its transaction.
    ///
    /// A row that the caller's own transaction wrote is refilled in that transaction instead, so
    /// its values are durable only with the commit: see `refill::private`.
    pub fn draw(&self, call: Call, name: &[u8], shard: Option<i64>) -> Result<i64> {
        rights::require_writable("seg_nextval")?;
        let handle = self.bind(name)?;
        if let Some(value) = handle.draw_from_segment(session::user(), shard, true) {
            return Ok(value);
        }

        handle.segment.end();
        let statement = (session::position(), session::statement_start());
        let wanted = self.values_wanted(handle, statement);

        let (sequence, (mut range, generation)) = self.take_from_pool(handle, shard, wanted)?;
        for drawn in [&self.drawn, &handle.drawn] {
            drawn.set(drawn.get().saturating_add(range.count));
        }

        let value = range.split_off_front(1).first + shard.unwrap_or(0) * sequence.shard_factor();
        if segment_size(&sequence, wanted) > 1 {
            self.keep_segment(call, handle, &sequence, range, generation);
        }
        handle.last.set(value);
        handle.drawn_in.set(statement);
        handle.claimed.set(None);
        Ok(value)
    }

    /// Step 1 alone, for a counted value whose name need not be compared. It calls nothing, so its
    /// caller has no registers to save.
    #[inline(always)]
    pub fn draw_at_once(&self, user: Oid, shard: Option<i64>) -> Option<i64> {
        let handle = self.handle.get().filter(|_| self.has_one_name)?;
        handle.draw_from_segment(user, shard, false)
    }

    /// Step 1 alone, for any value. It cannot fail or panic, and needs no guard.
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

    #[inline]
    fn bind(&self, name: &[u8]) -> Result<&'static Handle> {
        let is_named = |handle: &&Handle| self.has_one_name || handle.name.0 == name;
        if let Some(handle) = self.handle.get().filter(is_named) {
            return Ok(handle);
        }
        let handle = Handle::named(name)?;
        self.handle.set(Some(handle));
        Ok(handle)
    }

    /// The more a statement has drawn, the more it takes at once.
    #[inline]
    fn values_wanted(&self, handle: &Handle, statement: (Position, i64)) -> i64 {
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
        if statement.0.portal == 0 || !handle.segment.may_begin() {
            return 1;
        }
        step::segment(self.drawn.get().min(handle.drawn.get()), i64::MAX)
    }

    /// At least one value, with the pool's generation. It waits for as many refills as that takes.
    #[inline]
    fn take_from_pool(
        &self,
        handle: &Handle,
        shard: Option<i64>,
        wanted: i64,
    ) -> Result<(Rc<Sequence>, (Range, u64))> {
        let find = |is_stale| {
            let sequence = handle.sequence(is_stale)?;
            sequence.check_shard(shard).map(|()| sequence)
        };
        Waiter::new().obtain(find, |sequence, pool, waited| {
            // A pool that has been replaced knows nothing of this transaction's explicit values.
            if let Some(floor) = explicit::pending_floor(handle.key()) {
                pool.advance(floor);
            }
            self.taken_at
                .set(sequence.layout.map(|_| clock::coarse_ms()));
            let size = segment_size(sequence, wanted);
            requests::take(pool, (1, size), size > 1, waited, 0)
        })
    }

    /// The segment ends with this site or with its portal, whichever goes first.
    fn keep_segment(
        &self,
        call: Call,
        handle: &'static Handle,
        sequence: &Sequence,
        rest: Range,
        generation: u64,
    ) {
        let Home::Shared(pool) = sequence.home else {
            return;
        };
        handle
            .segment
            .begin(sequence, pool, rest, generation, self.taken_at.get());
        segment::end_with_portal(session::position().portal);
        if !self.ends_segments.replace(true) {
            call.on_site_end(segment::end_all);
        }
    }

    /// Whether `value` is the one that this statement has just drawn. True once for each draw.
    pub fn claim(&self, name: &[u8], value: i64) -> Result<bool> {
        let handle = self.bind(name)?;
        // The draw may have been taken back together with its row.
        if handle.checked_at.get() != changes::count() {
            handle.sequence(false)?;
        }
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
