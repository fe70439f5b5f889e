//! How each ticket server fared when any database last asked it.
//!
//! A server that hangs is recorded under its address. A refusal is recorded under the login that
//! got it, so that one database's wrong password tells nothing to the others.

use crate::model::text::FixedText;

const KEPT: usize = 512;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Health {
    /// Empty if it answered.
    pub error: FixedText<512>,
    pub asked_wall_ms: i64,
    /// How long it is left alone after it was asked.
    pub rest_ms: i64,
    /// Which of an address's hosts is tried first.
    pub first_host: usize,
}

impl Health {
    pub fn is_down(&self) -> bool {
        !self.error.bytes().is_empty()
    }
}

/// All zeroes is the empty table.
#[repr(C)]
pub struct HealthTable {
    len: usize,
    /// The hash of an address or a login.
    keys: [u64; KEPT],
    records: [Health; KEPT],
}

impl HealthTable {
    fn place(&self, key: u64) -> Option<usize> {
        self.keys[..self.len].iter().position(|&other| other == key)
    }

    pub fn get(&self, key: u64) -> Option<Health> {
        self.place(key).map(|place| self.records[place])
    }

    /// Once the table is full, a new key takes the place of the one asked longest ago.
    pub fn record(&mut self, key: u64, health: Health) {
        let place = self.place(key).unwrap_or_else(|| match self.len {
            KEPT => (0..KEPT)
                .min_by_key(|&place| self.records[place].asked_wall_ms)
                .unwrap_or(0),
            len => std::mem::replace(&mut self.len, len + 1),
        });
        (self.keys[place], self.records[place]) = (key, health);
    }
}
