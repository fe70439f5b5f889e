//! The values in memory of a time-based sequence: a cursor that never lags the clock and never
//! falls, and a fence that it may not pass.

use super::Clock;
use super::layout::Layout;
use super::range::Range;

/// How far ahead of the clock, or of the cursor, a refill sets the fence.
pub const FENCE_MS: i64 = 1000;

/// Draws that come no further apart than this have the fence kept ahead of the clock for them.
const STEADY_USE_MS: i64 = 5000;
/// It is renewed when this much of it is left, before a draw would ask.
const RENEW_MS: i64 = 650;

/// Whether a fence is to be renewed although no draw has asked.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Upkeep {
    Due,
    Later,
    Never,
}

/// What a refill grants: the ticks from `first_tick` up to the new mark, for this node.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Ticks {
    pub layout: Layout,
    pub first_tick: i64,
    pub node: i64,
}

/// Why no values can be taken now.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Lack {
    /// A refill is needed.
    Empty,
    /// The values are too far ahead of the clock, for this many milliseconds.
    Early(i64),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[repr(C)]
pub struct Timed {
    layout: Layout,
    node: i64,
    /// The next tick and counter, as one number: a full counter borrows from the next tick.
    cursor: i64,
    /// The first tick that is not granted.
    fence: i64,
    /// The time that the cursor's lead is measured from, as of the steady time `paced_at`. It is
    /// the wall clock, unless that is behind: then it runs on from the IDs at the steady rate.
    paced_ms: i64,
    paced_at: i64,
    /// The steady time until which a new pool waits for the clock to reach the old fence.
    hold_until: i64,
    /// The steady time until which the fence is kept ahead.
    kept_until: i64,
}

impl Timed {
    pub fn new(ticks: Ticks, mark: i64, clock: &impl Clock) -> Self {
        let Ticks {
            layout,
            first_tick,
            node,
        } = ticks;
        let (wall, steady) = (clock.wall_ms(), clock.steady_ms());
        let first_ms = layout.time_of(first_tick);
        let lead = first_ms.saturating_sub(wall);
        // A burst before the restart explains this much lead. More means that the clock is behind.
        let is_clock_right = lead <= longest_hold(&layout) + FENCE_MS;
        Self {
            layout,
            node,
            // Short-lived pools must not all start their counter at the same place.
            cursor: first_tick << layout.counter.bits | steady & layout.counter.max(),
            fence: mark >> layout.time.shift,
            paced_ms: if is_clock_right { wall } else { first_ms },
            paced_at: steady,
            kept_until: 0,
            hold_until: if is_clock_right {
                steady + lead.min(longest_hold(&layout))
            } else {
                steady
            },
        }
    }

    /// The cursor's tick.
    pub fn tick(&self) -> i64 {
        self.cursor >> self.layout.counter.bits
    }

    /// Moves the fence. The ticks between the old fence and the row's mark need no grant: with
    /// the row's settings unchanged only another node can have claimed them, under its node bits.
    pub fn extend(&mut self, node: i64, mark: i64) {
        if node != self.node {
            self.node = node;
            self.move_to(self.tick() + 1);
        }
        self.fence = self.fence.max(mark >> self.layout.time.shift);
    }

    /// The lowest ID that can still be drawn, without its shard.
    pub fn lowest(&self) -> i64 {
        let Layout { node, counter, .. } = self.layout;
        let low_bits = self.node << node.shift | (self.cursor & counter.max()) << counter.shift;
        self.layout.lowest_id(self.tick()) | low_bits
    }

    /// The lowest mark that covers all that was drawn.
    pub fn least_mark(&self) -> i64 {
        self.layout.lowest_id((self.tick() + 1).min(self.fence))
    }

    pub fn held(&self) -> i64 {
        ((self.fence << self.layout.counter.bits) - self.cursor).max(0)
    }

    pub fn is_low(&self) -> bool {
        (self.fence - self.tick()).saturating_mul(self.layout.tick_ms) <= FENCE_MS / 2
    }

    pub fn upkeep(&self, clock: &impl Clock) -> Upkeep {
        let left_ms = (self.layout.time_of(self.fence)).saturating_sub(clock.wall_ms());
        let is_kept = (1..=STEADY_USE_MS).contains(&(self.kept_until - clock.steady_ms()));
        match left_ms {
            ..=RENEW_MS if is_kept => Upkeep::Due,
            ..=0 => Upkeep::Never,
            _ => Upkeep::Later,
        }
    }

    /// Takes from `least` to `most` values of one tick.
    ///
    /// A caller that has `waited` for a refill takes what that granted even if the clock has
    /// passed it meanwhile, or refills slower than the fence would never let anybody draw.
    pub fn take(
        &mut self,
        (least, most): (i64, i64),
        waited: bool,
        max_lead_ms: i64,
        clock: &impl Clock,
    ) -> Result<Range, Lack> {
        let (wall, steady) = (clock.wall_ms(), clock.steady_ms());
        let hold = self.hold_until - steady;
        if (1..=longest_hold(&self.layout)).contains(&hold) {
            return Err(Lack::Early(hold));
        }
        let now = self.layout.tick_at(wall);
        if now >= self.fence && !waited {
            return Err(Lack::Empty);
        }
        self.move_to(now.min(self.fence - 1));
        if self.left_in_tick() < least {
            self.cursor = self.cursor.saturating_add(self.left_in_tick());
        }
        if self.tick() >= self.fence {
            return Err(Lack::Empty);
        }

        let cursor_ms = self.layout.time_of(self.tick());
        let elapsed = (steady - self.paced_at).max(0);
        self.paced_ms = self
            .paced_ms
            .saturating_add(elapsed)
            .min(cursor_ms)
            .max(wall);
        self.paced_at = steady;
        if (FENCE_MS / 2..=STEADY_USE_MS).contains(&elapsed) {
            self.kept_until = steady + STEADY_USE_MS;
        }
        let excess = cursor_ms - self.paced_ms - max_lead_ms;
        if excess > 0 {
            return Err(Lack::Early(excess));
        }

        let count = most.min(self.left_in_tick());
        let taken = Range {
            first: self.lowest(),
            increment: 1 << self.layout.counter.shift,
            count,
        };
        self.cursor += count;
        Ok(taken)
    }

    /// Takes back the unused end of a segment, unless somebody has drawn since.
    pub fn give_back(&mut self, rest: Range) -> bool {
        let Layout { time, counter, .. } = self.layout;
        let position = time.of(rest.first) << counter.bits | counter.of(rest.first);
        let untouched = position + rest.count == self.cursor;
        if untouched {
            self.cursor = position;
        }
        untouched
    }

    pub fn skip_to(&mut self, floor: i64) {
        if floor > self.lowest() {
            self.move_to(self.layout.tick_from(floor));
            self.paced_ms = self.paced_ms.max(self.layout.time_of(self.tick()));
        }
    }

    /// Moves forward only. The counter runs on instead of starting at 0, which keeps the low
    /// bits evenly spread at any rate.
    fn move_to(&mut self, tick: i64) {
        if tick > self.tick() {
            let counter = self.layout.counter;
            let tick = tick.min(i64::MAX >> counter.bits);
            self.cursor = tick << counter.bits | self.cursor & counter.max();
        }
    }

    fn left_in_tick(&self) -> i64 {
        let max = self.layout.counter.max();
        max - (self.cursor & max) + 1
    }
}

/// The lead that a fence has over a healthy clock.
fn longest_hold(layout: &Layout) -> i64 {
    FENCE_MS + 2 * layout.tick_ms
}
