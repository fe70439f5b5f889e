//! What a refill takes from a row.

use super::layout::Layout;
use super::range::{Range, Stripe};
use super::row::{Row, Settings};
use super::step;
use super::timed::{FENCE_MS, Ticks};

/// What a pool asks of a refill.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Demand {
    /// The mark must reach this, and no value may be below it.
    pub floor: i64,
    /// 0 to move the mark and grant nothing.
    pub step: i64,
    /// Slots that a reservation needs on top of the step.
    pub extra: i64,
    /// Where the cursor of a time-based pool stands.
    pub tick: Option<i64>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Values {
    /// None were asked for.
    Unwanted,
    /// None are left.
    Exhausted,
    Counted(Range),
    Timed(Ticks),
}

/// Values, and the mark that must be durable before any of them is handed out.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Grant {
    pub mark: i64,
    pub values: Values,
}

/// Why this node cannot draw. Each reads as the detail of an error.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error("Its values depend on the node, but segseq.node_id is not set.")]
    NodeUnset,
    #[error("segseq.node_id is {node}, but must be from {least} to {most}.")]
    NodeOutOfRange { node: i64, least: i64, most: i64 },
    #[error("The epoch of its layout lies in the future.")]
    FutureEpoch,
}

fn node_within(node: Option<i64>, least: i64, most: i64) -> Result<i64, Unfit> {
    match node {
        None => Err(Unfit::NodeUnset),
        Some(node) if (least..=most).contains(&node) => Ok(node),
        Some(node) => Err(Unfit::NodeOutOfRange { node, least, most }),
    }
}

/// The stripe of a counted sequence on this node. Servers choose the stripe themselves.
pub fn stripe(settings: &Settings, node: Option<i64>) -> Result<Stripe, Unfit> {
    let width = settings.width();
    if !settings.uses_node_id() {
        return Ok(Stripe {
            width,
            node: 1,
            nodes: 1,
        });
    }
    let nodes = settings.node_total;
    Ok(Stripe {
        width,
        node: node_within(node, 1, nodes)?,
        nodes,
    })
}

/// What this node puts in the node field of a time-based ID.
pub fn node_bits(layout: Layout, node: Option<i64>) -> Result<i64, Unfit> {
    if layout.node.exists() {
        node_within(node, 0, layout.node.max())
    } else {
        Ok(0)
    }
}

impl Demand {
    /// The lowest value that the row may grant.
    pub fn start(&self, row: &Row) -> i64 {
        row.mark.max(self.floor)
    }

    /// How many of the slots `left` to grant.
    pub fn count(&self, left: i64) -> i64 {
        step::cut(self.step, left)
            .saturating_add(self.extra)
            .min(left)
    }
}

impl Grant {
    /// Moves the mark, and no more.
    pub fn mark_only(row: &Row, demand: &Demand) -> Self {
        let values = if demand.step == 0 {
            Values::Unwanted
        } else {
            Values::Exhausted
        };
        Self {
            mark: demand.start(row),
            values,
        }
    }

    /// Grants `range`, as far as it lies above the mark and within `max_value`.
    pub fn of_range(row: &Row, demand: &Demand, mut range: Range) -> Self {
        let width = row.settings.width();
        range.skip_to(demand.start(row));
        let last_start = row.settings.max_value - (width - 1);
        if range.is_empty() || range.first > last_start {
            return Self::mark_only(row, demand);
        }
        range.count = range
            .count
            .min((last_start - range.first) / range.increment + 1);
        Self {
            mark: range.last() + width,
            values: Values::Counted(range),
        }
    }

    pub fn counted(row: &Row, demand: &Demand, node: Option<i64>) -> Result<Self, Unfit> {
        let mut slots =
            stripe(&row.settings, node)?.slots(demand.start(row), row.settings.max_value);
        let range = slots.split_off_front(demand.count(slots.count));
        Ok(Self::of_range(row, demand, range))
    }

    pub fn timed(
        row: &Row,
        layout: Layout,
        demand: &Demand,
        node: Option<i64>,
        wall_ms: i64,
    ) -> Result<Self, Unfit> {
        let node = node_bits(layout, node)?;
        let now = layout.tick_at(wall_ms);
        if now < 0 && !row.is_drawn() {
            return Err(Unfit::FutureEpoch);
        }
        let first_tick = demand
            .tick
            .unwrap_or_else(|| layout.tick_from(demand.start(row)));
        let from = first_tick.max(now);
        let limit = layout.tick_limit(row.settings.max_value);
        if from >= limit {
            return Ok(Self::mark_only(row, demand));
        }
        let fence = (from + FENCE_MS / layout.tick_ms + 1).min(limit);
        Ok(Self {
            mark: layout.lowest_id(fence).max(demand.start(row)),
            values: Values::Timed(Ticks {
                layout,
                first_tick: from,
                node,
            }),
        })
    }

    pub fn has_values(&self) -> bool {
        matches!(self.values, Values::Counted(_) | Values::Timed(_))
    }
}
