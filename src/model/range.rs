//! Ranges of values, and the stripes that they are cut from.

use serde::{Deserialize, Serialize};

/// `count` evenly spaced values. Each starts a slot, to which a draw may add its shard.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[repr(C)]
pub struct Range {
    pub first: i64,
    pub increment: i64,
    pub count: i64,
}

impl Range {
    pub const EMPTY: Self = Self {
        first: 0,
        increment: 0,
        count: 0,
    };

    pub fn is_empty(&self) -> bool {
        self.count <= 0
    }

    pub fn last(&self) -> i64 {
        self.first + (self.count - 1) * self.increment
    }

    /// Where a range that continues this one would start. At the top of bigint that is
    /// `i64::MAX`, which is never a value.
    pub fn end(&self) -> i64 {
        self.first
            .saturating_add(self.count.saturating_mul(self.increment))
    }

    /// Removes and returns the lowest `count` values, or all if there are fewer.
    pub fn split_off_front(&mut self, count: i64) -> Self {
        let front = Self {
            count: count.min(self.count),
            ..*self
        };
        self.first = front.end();
        self.count -= front.count;
        front
    }

    /// Removes the values below `floor`.
    pub fn skip_to(&mut self, floor: i64) {
        if !self.is_empty() && floor > self.first {
            self.split_off_front((floor - self.first - 1) / self.increment + 1);
        }
    }

    /// Appends `other` if it continues this range exactly.
    pub fn join(&mut self, other: Self) -> bool {
        let continues = self.increment == other.increment && self.end() == other.first;
        if continues {
            self.count += other.count;
        }
        continues
    }
}

/// The slots that belong to one node: every `nodes`-th, each `width` values wide.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Stripe {
    pub width: i64,
    /// From 1 to `nodes`.
    pub node: i64,
    pub nodes: i64,
}

impl Stripe {
    /// Every slot whose values all lie within `floor ..= max_value`.
    pub fn slots(&self, floor: i64, max_value: i64) -> Range {
        let increment = self.width * self.nodes;
        let offset = self.node % self.nodes * self.width;
        let last_start = max_value - (self.width - 1);
        match floor.checked_add((offset - floor).rem_euclid(increment)) {
            Some(first) if first <= last_start => Range {
                first,
                increment,
                count: (last_start - first) / increment + 1,
            },
            _ => Range::EMPTY,
        }
    }
}
