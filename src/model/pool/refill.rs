//! How a pool asks for a refill, and takes it in.

use super::{Failure, Pool, Supply};
use crate::model::grant::{Demand, Grant, Values};
use crate::model::ticket::Fetched;
use crate::model::timed::{Timed, Upkeep};
use crate::model::{Clock, step};

/// How long after a failed refill a pool that still has values asks again.
const RETRY_MS: i64 = 1000;

/// How far the next range of a sequence with servers has come.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[repr(C)]
pub(super) enum FetchState {
    Idle,
    /// The request is lost if the mailbox is no longer in this round.
    Posted {
        round: u64,
        refill: u64,
    },
    /// It stays until a refill has committed it, however many workers come and go.
    Arrived(Fetched),
}

impl Pool {
    /// Asks for a step's worth of values, and `extra` more.
    pub fn ask_for_values(&mut self, extra: i64) {
        self.need = Some((true, self.need.map_or(extra, |(_, asked)| asked.max(extra))));
    }

    /// Asks for the floor to be made durable.
    pub fn ask_for_mark(&mut self) {
        self.need.get_or_insert((false, 0));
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

    /// Asks for a new fence if that is due.
    pub fn keep_fence(&mut self, clock: &impl Clock) -> Upkeep {
        let upkeep = match &self.supply {
            Supply::Timed(timed) if self.failure.is_none() => timed.upkeep(clock),
            _ => Upkeep::Never,
        };
        if upkeep == Upkeep::Due {
            self.ask_for_values(0);
        }
        upkeep
    }

    /// The number of the next refill to begin: the first that knows of what is asked now.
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

    /// Starts a refill, if one is needed. [`Pool::publish`] or [`Pool::fail`] ends it. If the
    /// refiller dies in between, those who wait simply ask again.
    pub fn begin(&mut self, clock: &impl Clock) -> Option<Demand> {
        let fetched = self.fetched();
        let (values, extra) = self.need.take().or(fetched.map(|_| (true, 0)))?;
        self.begun += 1;
        let (least, most) = self.step_limits;
        let step = match (fetched, self.refilled_at) {
            (Some(fetched), _) => fetched.step,
            _ if !values => 0,
            (_, Some(at)) if extra == 0 => {
                step::adapt(self.step, clock.steady_ms() - at, least, most)
            }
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
        self.need = None;
        let failure = (grant.values == Values::Exhausted).then_some(Failure::Exhausted);
        self.finish(self.begun, failure);
    }

    pub fn fail(&mut self, failure: Failure, clock: &impl Clock) {
        self.retry_at = clock.steady_ms() + RETRY_MS;
        self.finish(self.begun, Some(failure));
    }

    fn finish(&mut self, refill: u64, failure: Option<Failure>) {
        self.finished = self.finished.max(refill);
        self.asked_ahead = false;
        self.failure = failure;
    }

    fn note_refill(&mut self, step: i64, clock: &impl Clock) {
        let stats = &mut self.stats;
        let sample = (clock.steady_ms(), stats.draws);
        let before = if stats.refills == 0 {
            sample
        } else {
            stats.samples[0]
        };
        stats.samples = [sample, before];
        stats.refills += 1;
        stats.last_refill_wall_ms = clock.wall_ms();
        self.refilled_at = Some(sample.0);
        self.step = step;
    }
}

/// A sequence with servers gets its range from them first, and then has a worker commit it.
impl Pool {
    /// Whether the pool waits for values that no server has granted yet.
    pub fn needs_fetch(&self, max_value: i64) -> bool {
        matches!(self.need, Some((true, _)))
            && self.fetched().is_none()
            && self.mark.max(self.floor) <= max_value
    }

    /// Whether a request is on its way that the mailbox took in `round`.
    pub fn is_posted(&self, round: u64) -> bool {
        matches!(self.fetch, FetchState::Posted { round: posted, .. } if posted == round)
    }

    /// Starts a fetch unless one is under way, and gives its number. [`Pool::deliver`],
    /// [`Pool::fail_fetch`] or [`Pool::withdraw`] ends it.
    pub fn begin_fetch(&mut self, round: u64, clock: &impl Clock) -> Option<(u64, Demand)> {
        if !self.needs_fetch(i64::MAX) || self.is_posted(round) {
            return None;
        }
        let demand = self.begin(clock)?;
        let (refill, floor) = (self.begun, demand.floor.max(self.mark));
        self.fetch = FetchState::Posted { round, refill };
        Some((refill, Demand { floor, ..demand }))
    }

    pub fn is_fetching(&self, number: u64) -> bool {
        matches!(self.fetch, FetchState::Posted { refill, .. } if refill == number)
    }

    /// Ends a fetch that could not be posted. Those who wait ask again.
    pub fn withdraw(&mut self, number: u64) {
        if self.is_fetching(number) {
            self.fetch = FetchState::Idle;
        }
    }

    pub fn deliver(&mut self, fetched: Fetched) {
        if self.fetched().is_none() {
            self.fetch = FetchState::Arrived(fetched);
        }
    }

    /// Only those who asked before the fetch began get its failure. The others ask again.
    pub fn fail_fetch(&mut self, number: u64, failure: Failure, clock: &impl Clock) {
        if self.is_fetching(number) {
            (self.fetch, self.need) = (FetchState::Idle, None);
            self.retry_at = clock.steady_ms() + RETRY_MS;
            self.finish(number, Some(failure));
        }
    }

    pub fn fetched(&self) -> Option<Fetched> {
        match self.fetch {
            FetchState::Arrived(fetched) => Some(fetched),
            _ => None,
        }
    }

    /// Forgets a fetched range once a refill has dealt with it.
    pub fn spend(&mut self, fetched: Fetched) {
        if self.fetched() == Some(fetched) {
            self.fetch = FetchState::Idle;
        }
    }
}
