//! The values in memory of a counted sequence: the current range and the next.

use super::range::Range;

/// `next` is empty whenever `current` is, and lies above it otherwise. A `current` that is used up
/// still tells where it ended, so that the segment which emptied it can come back.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct Counted {
    current: Range,
    next: Range,
}

impl Counted {
    pub fn held(&self) -> i64 {
        self.current.count + self.next.count
    }

    pub fn lowest(&self) -> Option<i64> {
        (!self.current.is_empty()).then_some(self.current.first)
    }

    /// The size of the range that a refill may extend.
    pub fn tail(&self) -> i64 {
        if self.next.is_empty() {
            self.current.count
        } else {
            self.next.count
        }
    }

    /// Takes from `least` to `most` values of one range, passing over a range that is too short.
    pub fn take(&mut self, least: i64, most: i64) -> Option<Range> {
        if self.current.count < least {
            if self.next.count < least {
                return None;
            }
            self.current = std::mem::take(&mut self.next);
        }
        let taken = self.current.split_off_front(most);
        self.promote();
        Some(taken)
    }

    /// Takes back the unused end of a segment, unless somebody has drawn since.
    pub fn give_back(&mut self, mut rest: Range) -> bool {
        if !rest.join(self.current) {
            return false;
        }
        self.current = rest;
        true
    }

    pub fn skip_to(&mut self, floor: i64) {
        self.current.skip_to(floor);
        self.next.skip_to(floor);
        self.promote();
    }

    /// Adds a range that lies above all held. Of three separate ranges the lowest becomes a gap.
    pub fn add(&mut self, range: Range) {
        if range.is_empty() {
            return;
        }
        if self.current.is_empty() {
            self.current = range;
        } else if self.next.is_empty() {
            if !self.current.join(range) {
                self.next = range;
            }
        } else if !self.next.join(range) {
            self.current = std::mem::replace(&mut self.next, range);
        }
    }

    fn promote(&mut self) {
        if self.current.is_empty() && !self.next.is_empty() {
            self.current = std::mem::take(&mut self.next);
        }
    }
}
