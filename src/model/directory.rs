//! Which place holds which pool: a chained hash table over slices, so that it can lie in shared memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// The row, the state of it and the node that a pool's values were granted for.
#[derive(Clone, Copy, Eq, PartialEq)]
#[repr(C)]
pub struct Origin {
    pub key: Key,
    pub stamp: u64,
    pub node: Option<i64>,
}

/// The row that a pool belongs to.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[repr(C)]
pub struct Key {
    pub database: u32,
    pub table: u32,
    pub id: i32,
}

impl Key {
    pub fn hash_below(self, limit: usize) -> usize {
        BuildHasherDefault::<DefaultHasher>::new().hash_one(self) as usize % limit
    }
}

/// Entry `n` holds the key of place `n`, and the head of chain `n`. All zeroes is unused.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Entry {
    key: Key,
    /// A place's number plus one, or 0 for none.
    next: u32,
    head: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Usage {
    /// Places are given out in order, and never given back.
    pub used: usize,
    /// Where the search for a place to evict goes on.
    hand: usize,
}

pub struct Directory<'a> {
    pub usage: &'a mut Usage,
    pub entries: &'a mut [Entry],
}

impl Directory<'_> {
    fn chain(&self, key: Key) -> usize {
        key.hash_below(self.entries.len())
    }

    fn places_in(&self, chain: usize) -> impl Iterator<Item = usize> {
        let place = |link: u32| (link as usize).checked_sub(1);
        std::iter::successors(place(self.entries[chain].head), move |&at| {
            place(self.entries[at].next)
        })
    }

    pub fn find(&self, key: Key) -> Option<usize> {
        self.places_in(self.chain(key))
            .find(|&place| self.entries[place].key == key)
    }

    /// Gives a new key a place that has never been used.
    pub fn add(&mut self, key: Key) -> Option<usize> {
        let place = self.usage.used;
        (place < self.entries.len()).then(|| {
            self.usage.used += 1;
            self.link(place, key);
            place
        })
    }

    /// Gives a new key the first place, in rotation, that `take_over` succeeds on. Each place is
    /// tried twice, so that the first try may note that the place is being watched.
    pub fn evict(&mut self, key: Key, mut take_over: impl FnMut(usize) -> bool) -> Option<usize> {
        let used = self.usage.used;
        let place = (0..2 * used)
            .map(|i| (self.usage.hand + i) % used)
            .find(|&place| take_over(place))?;
        self.usage.hand = place + 1;
        self.unlink(place);
        self.link(place, key);
        Some(place)
    }

    fn link(&mut self, place: usize, key: Key) {
        let chain = self.chain(key);
        self.entries[place].key = key;
        self.entries[place].next = self.entries[chain].head;
        self.entries[chain].head = place as u32 + 1;
    }

    fn unlink(&mut self, place: usize) {
        let Entry { key, next, .. } = self.entries[place];
        let chain = self.chain(key);
        let before = self
            .places_in(chain)
            .take_while(|&other| other != place)
            .last();
        match before {
            Some(before) => self.entries[before].next = next,
            None => self.entries[chain].head = next,
        }
    }
}
