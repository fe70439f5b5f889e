//! A pool: the values that one database holds in memory for one sequence, and its conversation
//! with whoever refills it. Every method is one atomic step under the pool's lock.

use super::Clock;
use super::counted::Counted;
use super::grant::{Demand, Grant, Values};
use super::range::Range;
use super::step;
use super::timed::{Lack, Timed};

/// How long after a failed refill a pool that still has values asks again.
const RETRY_MS: i64 = 1000;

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
    wish: Option<(bool, i64)>,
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
            wish: None,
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

    /// Asks for a step's worth of values, and `extra` more.
    pub fn ask_for_values(&mut self, extra: i64) {
        self.wish = Some((true, self.wish.map_or(extra, |(_, asked)| asked.max(extra))));
    }

    /// Asks for the floor to be made durable.
    pub fn ask_for_mark(&mut self) {
        self.wish.get_or_insert((false, 0));
    }

    /// Asks for values if half of the last range is gone. True if the refiller must be told.
    pub fn ask_ahead(&mut self, clock: &impl Clock) -> bool {
        let low = match &self.supply {
            Supply::Counted(counted) => counted.held() <= self.low_water,
            Supply::Timed(timed) => timed.is_low(),
        };
        let due = low
            && match self.failure {
                _ if self.asked_ahead => false,
                None => true,
                Some(Failure::Exhausted) => false,
                Some(_) => !(1..=RETRY_MS).contains(&(self.retry_at - clock.steady_ms())),
            };
        if due {
            self.asked_ahead = true;
            self.ask_for_values(0);
        }
        due
    }

    pub fn has_wish(&self) -> bool {
        self.wish.is_some()
    }

    /// The number of the next refill to begin: the first that knows of a wish made now.
    pub fn next_refill(&self) -> u64 {
        self.begun + 1
    }

    /// Changes whenever a refill ends, well or badly.
    pub fn last_finished(&self) -> u64 {
        self.finished
    }

    pub fn has_finished(&self, refill: u64) -> bool {
        self.finished >= refill
    }

    /// Starts a refill, if one is wished for. [`Pool::publish`] or [`Pool::fail`] ends it. If the
    /// refiller dies in between, those who wait simply ask again.
    pub fn begin(&mut self, clock: &impl Clock) -> Option<Demand> {
        let (values, extra) = self.wish.take()?;
        self.begun += 1;
        let (least, most) = self.step_limits;
        let step = match self.refilled_at {
            _ if !values => 0,
            Some(at) if extra == 0 => step::adapt(self.step, clock.steady_ms() - at, least, most),
            _ => self.step,
        };
        let tick = match &self.supply {
            Supply::Counted(_) => None,
            Supply::Timed(timed) => Some(timed.tick()),
        };
        Some(Demand {
            floor: self.floor,
            step,
            extra,
            tick,
        })
    }

    /// Takes in a grant. Its mark must be durable by now.
    pub fn publish(&mut self, demand: &Demand, grant: &Grant, clock: &impl Clock) {
        match (grant.values, &mut self.supply) {
            (Values::Counted(mut range), Supply::Counted(counted)) => {
                range.skip_to(self.mark.max(self.floor));
                self.low_water = range.count.min(demand.step) / 2;
                counted.add(range);
            }
            (Values::Timed(ticks), Supply::Timed(timed)) => timed.extend(ticks.node, grant.mark),
            (Values::Timed(ticks), supply) => {
                let mut timed = Timed::new(ticks, grant.mark, clock);
                timed.skip_to(self.mark.max(self.floor));
                *supply = Supply::Timed(timed);
            }
            _ => {}
        }
        self.mark = self.mark.max(grant.mark);
        if grant.has_values() {
            self.note_refill(demand.step, clock);
        }
        // Those who wait are woken now, and ask again if this was not enough.
        self.wish = None;
        self.finish((grant.values == Values::Exhausted).then_some(Failure::Exhausted));
    }

    pub fn fail(&mut self, failure: Failure, clock: &impl Clock) {
        self.retry_at = clock.steady_ms() + RETRY_MS;
        self.finish(Some(failure));
    }

    fn finish(&mut self, failure: Option<Failure>) {
        self.finished = self.begun;
        self.asked_ahead = false;
        self.failure = failure;
    }

    fn note_refill(&mut self, step: i64, clock: &impl Clock) {
        let stats = &mut self.stats;
        let sample = (clock.steady_ms(), stats.draws);
        stats.samples = [
            sample,
            if stats.refills == 0 {
                sample
            } else {
                stats.samples[0]
            },
        ];
        stats.refills += 1;
        stats.last_refill_wall_ms = clock.wall_ms();
        self.refilled_at = Some(sample.0);
        self.step = step;
    }
}
