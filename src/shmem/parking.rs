//! What is left of the ranges of evicted pools. A range takes a tenth of a pool's memory, and
//! spares its sequence a refill and a gap when it comes back.

use crate::model::directory::{Key, Origin};
use crate::model::range::Range;

/// How many ranges can be parked for each pool.
pub const PER_POOL: usize = 3;
/// A key may lie in any of this many places, from the one that it hashes to.
const NEIGHBOURS: usize = 16;

/// All zeroes is a free place.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Parked {
    key: Key,
    has_node: bool,
    stamp: u64,
    node: i64,
    range: Range,
}

impl Parked {
    pub fn origin(&self) -> Origin {
        Origin {
            key: self.key,
            stamp: self.stamp,
            node: self.has_node.then_some(self.node),
        }
    }
}

/// A key has a pool or a parked range, never both. The directory's lock guards the two.
pub struct Parking<'a>(pub &'a mut [Parked]);

impl Parking<'_> {
    fn places(&self, key: Key) -> impl Iterator<Item = usize> + use<> {
        let (first, len) = (key.hash_below(self.0.len()), self.0.len());
        (first..first + NEIGHBOURS.min(len)).map(move |place| place % len)
    }

    fn find(&self, key: Key) -> Option<usize> {
        self.places(key).find(|&place| self.0[place].key == key)
    }

    /// Without a free place, another range becomes a gap.
    pub fn park(&mut self, origin: Origin, range: Range) {
        let free = (self.places(origin.key)).find(|&place| self.0[place].range.is_empty());
        let place = free.unwrap_or_else(|| origin.key.hash_below(self.0.len()));
        self.0[place] = Parked {
            key: origin.key,
            has_node: origin.node.is_some(),
            stamp: origin.stamp,
            node: origin.node.unwrap_or(0),
            range,
        };
    }

    pub fn peek(&self, key: Key) -> Option<(Origin, Range)> {
        let parked = self.0[self.find(key)?];
        Some((parked.origin(), parked.range))
    }

    pub fn take(&mut self, key: Key) -> Option<(Origin, Range)> {
        let parked = std::mem::take(&mut self.0[self.find(key)?]);
        Some((parked.origin(), parked.range))
    }
}
