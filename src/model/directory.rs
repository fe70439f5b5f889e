//! Which slot holds which pool: a chained hash table over slices, so that it can lie in shared memory.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The row that a pool belongs to.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[repr(C)]
pub struct Key {
    pub database: u32,
    pub table: u32,
    pub id: i32,
}

/// Entry `n` holds the key of slot `n`, and the head of chain `n`. All zeroes is unused.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Entry {
    key: Key,
    /// A slot's number plus one, or 0 for none.
    next: u32,
    head: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Usage {
    /// Slots are given out in order, and never given back.
    pub used: usize,
    /// Where the search for a slot to evict goes on.
    hand: usize,
}

pub struct Directory<'a> {
    pub usage: &'a mut Usage,
    pub entries: &'a mut [Entry],
}

impl Directory<'_> {
    fn chain(&self, key: Key) -> usize {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        hasher.finish() as usize % self.entries.len()
    }

    fn slots_in(&self, chain: usize) -> impl Iterator<Item = usize> {
        let slot = |link: u32| (link as usize).checked_sub(1);
        std::iter::successors(slot(self.entries[chain].head), move |&at| {
            slot(self.entries[at].next)
        })
    }

    pub fn find(&self, key: Key) -> Option<usize> {
        self.slots_in(self.chain(key))
            .find(|&slot| self.entries[slot].key == key)
    }

    /// Gives a new key a slot that has never been used.
    pub fn add(&mut self, key: Key) -> Option<usize> {
        let slot = self.usage.used;
        (slot < self.entries.len()).then(|| {
            self.usage.used += 1;
            self.link(slot, key);
            slot
        })
    }

    /// Gives a new key the first slot, in rotation, that `take_over` succeeds on. Each slot is
    /// tried twice, so that the first try may note that the slot is being watched.
    pub fn evict(&mut self, key: Key, mut take_over: impl FnMut(usize) -> bool) -> Option<usize> {
        let used = self.usage.used;
        let slot = (0..2 * used)
            .map(|i| (self.usage.hand + i) % used)
            .find(|&slot| take_over(slot))?;
        self.usage.hand = slot + 1;
        self.unlink(slot);
        self.link(slot, key);
        Some(slot)
    }

    fn link(&mut self, slot: usize, key: Key) {
        let chain = self.chain(key);
        self.entries[slot].key = key;
        self.entries[slot].next = self.entries[chain].head;
        self.entries[chain].head = slot as u32 + 1;
    }

    fn unlink(&mut self, slot: usize) {
        let Entry { key, next, .. } = self.entries[slot];
        let chain = self.chain(key);
        let before = self
            .slots_in(chain)
            .take_while(|&other| other != slot)
            .last();
        match before {
            Some(before) => self.entries[before].next = next,
            None => self.entries[chain].head = next,
        }
    }
}
