//! A row, its pool, a refiller and some backends, moved one atomic step at a time in any order.
//! Every value that leaves is checked against all the promises that the model must keep.

use std::collections::HashSet;

use proptest::prelude::*;

use crate::model::Clock;
use crate::model::grant::{Demand, Grant};
use crate::model::layout::Layout;
use crate::model::pool::{Failure, Pool, Request};
use crate::model::range::Range;
use crate::model::row::Row;
use crate::model::rules::HIGHEST_VALUE;
use crate::model::timed::Lack;
use crate::support::{SetClock, values};

const BACKENDS: usize = 3;

#[derive(Clone, Debug)]
pub enum Action {
    Draw {
        backend: usize,
        segment: i64,
    },
    EndStatement {
        backend: usize,
    },
    Reserve(i64),
    /// Moves the floor to this far from the lowest value still drawable.
    Advance(i64),
    /// The refiller's next step: begin, commit or publish.
    Refill,
    RefillFails,
    RefillerDies,
    /// A restart, an eviction or a change of the row.
    Reset,
    Pass(i64),
    Jump(i64),
}

pub fn actions() -> impl Strategy<Value = Vec<Action>> {
    let ahead = prop_oneof![20 => -20..60i64, 4 => 0..1i64 << 24, 1 => Just(i64::MAX)];
    let action = prop_oneof![
        40 => (0..BACKENDS, 1..9i64).prop_map(|(backend, segment)| Action::Draw { backend, segment }),
        10 => (0..BACKENDS).prop_map(|backend| Action::EndStatement { backend }),
        4 => (1..30i64).prop_map(Action::Reserve),
        3 => ahead.prop_map(Action::Advance),
        30 => Just(Action::Refill),
        1 => Just(Action::RefillFails),
        1 => Just(Action::RefillerDies),
        2 => Just(Action::Reset),
        6 => prop_oneof![0..5i64, 0..3000i64].prop_map(Action::Pass),
        2 => prop_oneof![-9..9i64, -3_600_000..3_600_000i64].prop_map(Action::Jump),
    ];
    prop::collection::vec(action, 20..200)
}

#[derive(Clone, Copy, Default)]
struct Backend {
    /// The generation that it was lent in, and what is left of it.
    segment: Option<(u64, Range)>,
    last: Option<i64>,
    waited: bool,
}

enum Refiller {
    Idle,
    Begun(Demand),
    Committed(Demand, Grant),
}

pub struct Machine {
    /// As it is on disk.
    pub row: Row,
    pub pool: Pool,
    pub clock: SetClock,
    seen: HashSet<i64>,
    layout: Option<Layout>,
    node: i64,
    refiller: Refiller,
    backends: [Backend; BACKENDS],
    /// What a caller has been told: no later value is below this.
    promised: i64,
}

impl Machine {
    pub fn new(row: Row, layout: Option<Layout>, node: i64) -> Self {
        Self {
            pool: Pool::new(
                row.mark,
                (row.settings.offset_value, row.settings.max_offset),
            ),
            promised: row.mark,
            row,
            clock: SetClock::default(),
            seen: HashSet::new(),
            layout,
            node,
            refiller: Refiller::Idle,
            backends: Default::default(),
        }
    }

    pub fn act(&mut self, action: &Action) {
        match *action {
            Action::Draw { backend, segment } => _ = self.try_draw(backend, segment),
            Action::EndStatement { backend } => self.end_statement(backend),
            Action::Reserve(count) => self.reserve(count),
            Action::Advance(ahead) => self.advance(self.pool.lowest().saturating_add(ahead)),
            Action::Refill => self.step_refiller(),
            Action::RefillFails => {
                if let Refiller::Begun(_) = self.refiller {
                    self.pool.fail(Failure::Locked, &self.clock);
                    self.refiller = Refiller::Idle;
                }
            }
            Action::RefillerDies => self.refiller = Refiller::Idle,
            Action::Reset => self.reset(),
            Action::Pass(ms) => self.clock.pass(ms),
            Action::Jump(ms) => self.clock.jump(ms),
        }
        assert!(
            self.pool.mark() <= self.row.mark,
            "the pool trusts a mark that is not durable"
        );
        // `seg_setval` returns this.
        self.promised = self.promised.max(self.pool.lowest());
    }

    /// Draws as a caller does, who waits for as long as it takes. `None` if none are left.
    pub fn draw(&mut self, backend: usize, segment: i64) -> Option<i64> {
        let mut is_refused = false;
        for _ in 0..10 {
            match self.try_draw(backend, segment) {
                Ok(value) => return Some(value),
                Err(Lack::Early(ms)) => self.clock.pass(ms),
                Err(Lack::Empty) if is_refused => return None,
                Err(Lack::Empty) => {
                    self.refill();
                    is_refused = self.pool.failure == Some(Failure::Exhausted);
                }
            }
        }
        panic!("a draw makes no progress: {:?}", self.pool);
    }

    /// Lets the refiller finish what it is doing, or else do what is wished for.
    pub fn refill(&mut self) {
        self.step_refiller();
        while !matches!(self.refiller, Refiller::Idle) {
            self.step_refiller();
        }
    }

    pub fn end_statement(&mut self, backend: usize) {
        if let Some((generation, rest)) = self.backends[backend].segment.take() {
            self.pool.give_back(generation, rest);
        }
    }

    pub fn advance(&mut self, floor: i64) {
        self.pool.advance(floor);
        if floor > self.pool.mark() {
            self.pool.ask_for_mark();
        }
        self.promised = self.promised.max(floor);
    }

    pub fn reset(&mut self) {
        let settings = &self.row.settings;
        self.pool
            .reset(self.row.mark, (settings.offset_value, settings.max_offset));
        self.refiller = Refiller::Idle;
        // A floor that was not durable yet is lost, and its caller was not answered.
        self.promised = self.row.mark;
    }

    pub fn try_draw(&mut self, index: usize, most: i64) -> Result<i64, Lack> {
        let generation = self.pool.generation;
        let mut segment = match self.backends[index].segment {
            Some((lent_in, rest)) if lent_in == generation && !rest.is_empty() => rest,
            _ => {
                self.end_statement(index);
                let waited = self.backends[index].waited;
                let request = Request {
                    least: 1,
                    most,
                    lend: true,
                    waited,
                    max_lead_ms: 1000,
                };
                let taken = self.take(&request);
                self.backends[index].waited = taken.is_err();
                taken?
            }
        };
        let value = segment.split_off_front(1).first;
        self.hand_out(value);
        let backend = &mut self.backends[index];
        assert!(
            backend.last < Some(value),
            "{value} follows {:?}",
            backend.last
        );
        backend.last = Some(value);
        backend.segment = Some((generation, segment));
        Ok(value)
    }

    fn reserve(&mut self, count: i64) {
        let count = self
            .layout
            .map_or(count, |layout| count.min(layout.counter.max() + 1));
        let request = Request {
            least: count,
            most: count,
            lend: false,
            waited: true,
            max_lead_ms: 1000,
        };
        if let Ok(range) = self.take(&request) {
            assert_eq!(range.count, count);
            values(range)
                .into_iter()
                .for_each(|value| self.hand_out(value));
        }
    }

    fn take(&mut self, request: &Request) -> Result<Range, Lack> {
        let taken = self.pool.take(request, &self.clock);
        match taken {
            Ok(_) => _ = self.pool.ask_ahead(&self.clock),
            Err(Lack::Empty) => self
                .pool
                .ask_for_values(self.pool.shortfall(request.least - 1)),
            Err(Lack::Early(ms)) => assert!(ms > 0),
        }
        taken
    }

    fn hand_out(&mut self, value: i64) {
        let settings = &self.row.settings;
        let highest_shard = match self.layout {
            Some(layout) => {
                assert!(
                    value > 0 && layout.node.of(value) == self.node && layout.shard.of(value) == 0
                );
                layout.shard.max() << layout.shard.shift
            }
            None => {
                let (width, nodes) = (settings.width(), settings.node_total);
                assert_eq!(
                    value % (width * nodes),
                    self.node % nodes * width,
                    "off the stripe"
                );
                width - 1
            }
        };
        let top = value + highest_shard;
        assert!(self.seen.insert(value), "{value} came twice");
        assert!(
            top < self.row.mark,
            "{top} left before a mark above it was durable"
        );
        assert!(
            top < self.pool.least_mark(),
            "{top} is not below the least mark"
        );
        assert!(
            top <= settings.max_value.min(HIGHEST_VALUE),
            "{top} is above max_value"
        );
        assert!(value >= self.promised, "{value} is below {}", self.promised);
    }

    fn step_refiller(&mut self) {
        self.refiller = match self.refiller {
            Refiller::Idle => self
                .pool
                .begin(&self.clock)
                .map_or(Refiller::Idle, Refiller::Begun),
            Refiller::Begun(demand) => Refiller::Committed(demand, self.commit(&demand)),
            Refiller::Committed(demand, grant) => {
                self.pool.publish(&demand, &grant, &self.clock);
                Refiller::Idle
            }
        };
    }

    fn commit(&mut self, demand: &Demand) -> Grant {
        let (row, node) = (&mut self.row, Some(self.node));
        row.first_value.get_or_insert(row.mark);
        let grant = match self.layout {
            _ if demand.step == 0 => Grant::mark_only(row, demand),
            Some(layout) => Grant::timed(row, layout, demand, node, self.clock.wall_ms()).unwrap(),
            None => Grant::counted(row, demand, node).unwrap(),
        };
        assert!(
            grant.mark >= row.mark.max(demand.floor),
            "the mark falls short"
        );
        row.mark = grant.mark;
        grant
    }
}
