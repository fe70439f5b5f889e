//! A pool: the values that one database holds in memory for one sequence. Every method is one
//! atomic step under the pool's lock.

mod refill;

use super::Clock;
use super::counted::Counted;
use super::range::Range;
use super::timed::{Lack, Timed};
use refill::FetchState;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[repr(C)]
enum Supply {
    Counted(Counted),
    Timed(Timed),
}

/// Why a refill brought nothing.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[repr(C)]
pub enum Failure {
    Exhausted,
    /// Another transaction holds the row or the table.
    Locked,
    /// An error, kept under this number.
    Error(u64),
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Request {
    pub least: i64,
    pub most: i64,
    /// Whether the caller will use the values one by one, and must [`Pool::give_back`] the rest.
    pub lend: bool,
    /// Whether the caller has seen a refill finish since it began to wait.
    pub waited: bool,
    pub max_lead_ms: i64,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct Stats {
    pub draws: i64,
    pub refills: i64,
    pub waits: i64,
    pub last_refill_wall_ms: i64,
    /// The steady time and `draws` at the last refill, and at the one before.
    samples: [(i64, i64); 2],
}

impl Stats {
    /// Draws a second since the refill before the last.
    pub fn rate(&self, clock: &impl Clock) -> f64 {
        let (since, draws) = self.samples[1];
        (self.draws - draws) as f64 * 1000.0 / (clock.steady_ms() - since).max(1000) as f64
    }
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[repr(C)]
pub struct Pool {
    /// Changes whenever the segments that backends hold become void.
    pub generation: u64,
    supply: Supply,
    /// A durable mark. Every value held lies below it.
    mark: i64,
    /// No value below this may be drawn. Only in memory while it is above `mark`.
    floor: i64,
    /// How many segments are out, and a value that none of them goes below.
    lent: u32,
    lent_from: i64,

    step: i64,
    step_limits: (i64, i64),
    /// The pool asks for a refill when it holds no more than this.
    low_water: i64,
    /// The steady time of the last refill since the pool was made.
    refilled_at: Option<i64>,

    /// What the next refill is asked for: values or only a mark, and how many extra.
    need: Option<(bool, i64)>,
    fetch: FetchState,
    /// Whether the pool has asked ahead of need since its last refill.
    asked_ahead: bool,
    retry_at: i64,
    /// How many refills have begun, and the number of the last that finished.
    begun: u64,
    finished: u64,
    /// How the last refill ended, if badly.
    pub failure: Option<Failure>,
    pub stats: Stats,
}

impl Pool {
    /// An empty pool for a row whose mark is at least `mark`.
    pub fn new(mark: i64, step_limits: (i64, i64)) -> Self {
        Self {
            generation: 0,
            supply: Supply::Counted(Counted::default()),
            mark,
            floor: 0,
            lent: 0,
            lent_from: 0,
            step: step_limits.0,
            step_limits,
            low_water: 0,
            refilled_at: None,
            need: None,
            fetch: FetchState::Idle,
            asked_ahead: false,
            retry_at: 0,
            begun: 0,
            finished: 0,
            failure: None,
            stats: Stats::default(),
        }
    }

    /// Forgets all values and voids all segments. The statistics stay.
    pub fn reset(&mut self, mark: i64, step_limits: (i64, i64)) {
        let generation = self.generation + 1;
        *self = Self {
            generation,
            stats: self.stats,
            ..Self::new(mark, step_limits)
        };
    }

    /// The same for a row that has not changed, whose explicit values still count.
    pub fn reset_but_for_floor(&mut self, mark: i64, step_limits: (i64, i64)) {
        let floor = self.floor;
        self.reset(mark, step_limits);
        self.floor = floor;
    }

    /// The lowest range of a counted pool that is about to be reset, to be [`Pool::restore`]d later.
    pub fn rest(&self) -> Option<Range> {
        match self.supply {
            Supply::Counted(mut counted) => counted.take(1, i64::MAX),
            Supply::Timed(_) => None,
        }
    }

    /// Gives a new pool what was left of its last, unless the row's mark does not cover that.
    pub fn restore(&mut self, rest: Range) {
        if let (Supply::Counted(counted), true) = (&mut self.supply, rest.last() < self.mark) {
            counted.add(rest);
        }
    }

    pub fn mark(&self) -> i64 {
        self.mark
    }

    pub fn step(&self) -> i64 {
        self.step
    }

    pub fn held(&self) -> i64 {
        match &self.supply {
            Supply::Counted(counted) => counted.held(),
            Supply::Timed(timed) => timed.held(),
        }
    }

    /// The next value, if the pool holds any.
    pub fn next_value(&self) -> Option<i64> {
        match &self.supply {
            Supply::Counted(counted) => counted.lowest(),
            Supply::Timed(timed) => (timed.held() > 0).then(|| timed.lowest()),
        }
    }

    /// No value below this can still be drawn, from the pool or from a segment.
    pub fn lowest(&self) -> i64 {
        if self.lent > 0 {
            return self.lent_from;
        }
        let next = match &self.supply {
            Supply::Counted(counted) => counted.lowest().unwrap_or(self.mark),
            // A refill lets the cursor go on where it stands, also below the mark.
            Supply::Timed(timed) => timed.lowest(),
        };
        next.max(self.floor)
    }

    /// The lowest mark that covers all that has left the pool.
    pub fn least_mark(&self) -> i64 {
        let drawn_below = match &self.supply {
            Supply::Counted(counted) => counted.lowest().unwrap_or(self.mark),
            Supply::Timed(timed) => timed.least_mark(),
        };
        drawn_below.max(self.floor)
    }

    pub fn take(&mut self, request: &Request, clock: &impl Clock) -> Result<Range, Lack> {
        let Request {
            least,
            most,
            waited,
            max_lead_ms,
            ..
        } = *request;
        // After a failed refill, what is left below the fence may be of any age.
        let waited = waited && self.failure.is_none();
        let taken = match &mut self.supply {
            Supply::Counted(counted) => counted.take(least, most).ok_or(Lack::Empty),
            Supply::Timed(timed) => timed.take((least, most), waited, max_lead_ms, clock),
        }?;
        self.stats.draws = self.stats.draws.saturating_add(taken.count);
        if request.lend {
            if self.lent == 0 {
                self.lent_from = taken.first;
            }
            self.lent += 1;
        }
        Ok(taken)
    }

    /// Ends a segment that was lent in `generation`. `rest` is what is left of it.
    pub fn give_back(&mut self, generation: u64, rest: Range) {
        self.stats.draws -= rest.count;
        if generation != self.generation {
            return;
        }
        self.lent -= 1;
        if !rest.is_empty() {
            match &mut self.supply {
                Supply::Counted(counted) => counted.give_back(rest),
                Supply::Timed(timed) => timed.give_back(rest),
            };
        }
    }

    /// From now on no value below `floor` is drawn. That is durable once the mark reaches it.
    pub fn advance(&mut self, floor: i64) {
        if self.lent > 0 && floor > self.lent_from {
            self.void_segments();
        }
        self.floor = self.floor.max(floor);
        match &mut self.supply {
            Supply::Counted(counted) => counted.skip_to(floor),
            Supply::Timed(timed) => timed.skip_to(floor),
        }
    }

    fn void_segments(&mut self) {
        self.generation += 1;
        self.lent = 0;
    }

    /// How many values a refill must add to the last range for it to hold `count`.
    pub fn shortfall(&self, count: i64) -> i64 {
        match &self.supply {
            Supply::Counted(counted) => (count - counted.tail()).max(0),
            Supply::Timed(_) => 0,
        }
    }
}
