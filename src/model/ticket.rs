//! What a ticket server is asked and answers, and when to believe it.

use super::range::{Range, Stripe};
use super::rules::{HIGHEST_VALUE, MOST_NODES};
use super::text::Text;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| text.as_str().into())
    }
}

/// A request to `segseq_ticket`. With no `count` it only looks, and raises the mark to `floor`.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Ask {
    /// The step. The server cuts it as its own limit nears.
    pub count: i64,
    pub extra: i64,
    pub floor: i64,
    /// The databases that the request has passed, by which a cycle is found.
    pub path: Vec<String>,
    /// How long the server may wait for a refill of its own.
    pub patience_ms: i64,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Answer {
    pub stripe: Stripe,
    pub range: Option<Range>,
    pub table_total: i64,
    pub mark: i64,
    pub max_value: i64,
    /// Where the server's drawn IDs begin. A server of 0.1.0 leaves it out.
    pub first_value: Option<i64>,
}

/// What a ticket server has granted. It may be drawn once the row's mark lies above it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[repr(C)]
pub struct Fetched {
    pub range: Range,
    /// Where the drawn IDs begin in all databases, if a server has told.
    pub first_value: Option<i64>,
    /// The step that was asked for.
    pub step: i64,
}

/// Why an answer cannot be used.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Nonsense {
    #[error("its answer is not a range that was asked for")]
    Range,
    #[error("routable or table_total is different there")]
    Width,
}

/// How two servers of one sequence could hand out the same value.
#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Clash {
    #[error("Their node_total is {0} and {1}.")]
    Totals(i64, i64),
    #[error("Neither has a stripe of its own: their node_total is 1.")]
    Unstriped,
    #[error("Both have segseq.node_id {0}.")]
    SameNode(i64),
}

impl Answer {
    pub fn check(&self, ask: &Ask, width: i64) -> Result<(), Nonsense> {
        let stripe = self.stripe;
        if stripe.width != width {
            return Err(Nonsense::Width);
        }
        if !(1..=MOST_NODES).contains(&stripe.nodes) || !(1..=stripe.nodes).contains(&stripe.node) {
            return Err(Nonsense::Range);
        }
        match self.range {
            None if ask.count == 0 => Ok(()),
            Some(range) if fits(range, stripe, ask) => Ok(()),
            _ => Err(Nonsense::Range),
        }
    }
}

/// A server that has servers of its own passes their ranges on, so the increment may be any
/// multiple of its stripe's.
fn fits(range: Range, stripe: Stripe, ask: &Ask) -> bool {
    if range.first < ask.floor.max(0) || range.increment < 1 {
        return false;
    }
    let slots = stripe.slots(range.first, HIGHEST_VALUE);
    !slots.is_empty()
        && slots.first == range.first
        && range.increment % slots.increment == 0
        && (1..=ask.count.saturating_add(ask.extra)).contains(&range.count)
        && range.count - 1 <= (slots.last() - range.first) / range.increment
}

pub fn clash(a: Stripe, b: Stripe) -> Option<Clash> {
    if a.nodes != b.nodes {
        Some(Clash::Totals(a.nodes, b.nodes))
    } else if a.nodes == 1 {
        Some(Clash::Unstriped)
    } else {
        (a.node == b.node).then_some(Clash::SameNode(a.node))
    }
}
