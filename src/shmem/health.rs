//! How each ticket server fared when it was last asked.

use crate::model::text::{FixedText, Text};

const KEPT: usize = 256;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Health {
    database: u32,
    server: FixedText<64>,
    /// Empty if it answered.
    error: FixedText<512>,
    pub asked_wall_ms: i64,
    /// How often it has not answered in time. This picks the host that is tried first.
    pub timeouts: usize,
    /// How long it is left alone after it was asked.
    pub rest_ms: i64,
}

impl Health {
    const UNKNOWN: Self = Self {
        database: 0,
        server: FixedText::EMPTY,
        error: FixedText::EMPTY,
        asked_wall_ms: 0,
        timeouts: 0,
        rest_ms: 0,
    };

    pub fn error(&self) -> Option<Text> {
        Some(self.error.bytes())
            .filter(|error| !error.is_empty())
            .map(Text::from)
    }
}

#[repr(C)]
pub struct HealthTable([Health; KEPT]);

impl Default for HealthTable {
    fn default() -> Self {
        Self([Health::UNKNOWN; KEPT])
    }
}

impl HealthTable {
    fn place(&self, database: u32, server: &Text) -> Option<usize> {
        self.0
            .iter()
            .position(|health| health.database == database && health.server.bytes() == server.0)
    }

    pub fn get(&self, database: u32, server: &Text) -> Option<Health> {
        self.place(database, server).map(|place| self.0[place])
    }

    /// A server that is new takes the place of the one asked longest ago.
    pub fn record(
        &mut self,
        database: u32,
        server: &Text,
        error: &Text,
        timeouts: Option<usize>,
        wall_ms: i64,
        rest_ms: i64,
    ) {
        let known = self.place(database, server);
        let oldest = || {
            (0..KEPT)
                .min_by_key(|&place| self.0[place].asked_wall_ms)
                .unwrap_or(0)
        };
        let place = known.unwrap_or_else(oldest);
        self.0[place] = Health {
            database,
            server: FixedText::new(&server.0),
            error: FixedText::new(&error.0),
            asked_wall_ms: wall_ms,
            rest_ms,
            timeouts: timeouts
                .or(known.map(|place| self.0[place].timeouts))
                .unwrap_or(0),
        };
    }
}
