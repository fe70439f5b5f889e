//! Snowflake layouts: which bits of an ID hold the time, node, shard and counter.

use serde::{Deserialize, Serialize};

/// The last millisecond of the year 9999.
const LATEST_EPOCH_MS: i64 = 253_402_300_799_999;
const LONGEST_TICK_MS: i64 = 1000;

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Time,
    Node,
    Shard,
    Counter,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct FieldSpec {
    pub kind: Kind,
    pub bits: i32,
}

/// A layout as it is stored, in JSON. The fields run from the highest bits to the lowest.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Spec {
    pub epoch_ms: i64,
    pub tick_ms: i64,
    pub fields: Vec<FieldSpec>,
}

#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum BadLayout {
    #[error("Its definition cannot be read: {0}.")]
    Unreadable(String),
    #[error("The first field must be the time, or IDs would not rise.")]
    TimeNotFirst,
    #[error("It needs a counter field.")]
    NoCounter,
    #[error("Each of time, node, shard and counter may appear only once.")]
    RepeatedField,
    #[error("A field must be 1 to 62 bits wide, not {0}.")]
    FieldWidth(i32),
    #[error("The fields have {0} bits. At most 64 fit, and at most 62 of them below the time.")]
    TooWide(i32),
    #[error("The tick must be 1 to {LONGEST_TICK_MS} milliseconds, not {0}.")]
    Tick(i64),
    #[error("The epoch must lie in the years 1970 to 9999.")]
    Epoch,
}

/// Where one field lies. A field that the layout lacks has no bits.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct Field {
    pub shift: u32,
    pub bits: u32,
}

impl Field {
    pub fn exists(self) -> bool {
        self.bits > 0
    }

    pub fn max(self) -> i64 {
        (1 << self.bits) - 1
    }

    pub fn of(self, id: i64) -> i64 {
        (id.cast_unsigned() >> self.shift).cast_signed() & self.max()
    }
}

/// A layout that has been checked.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct Layout {
    pub epoch_ms: i64,
    pub tick_ms: i64,
    pub time: Field,
    pub node: Field,
    pub shard: Field,
    pub counter: Field,
}

impl Layout {
    pub fn parse(json: &[u8]) -> Result<Self, BadLayout> {
        let spec =
            serde_json::from_slice(json).map_err(|e| BadLayout::Unreadable(e.to_string()))?;
        Self::new(&spec)
    }

    pub fn new(spec: &Spec) -> Result<Self, BadLayout> {
        if !(1..=LONGEST_TICK_MS).contains(&spec.tick_ms) {
            return Err(BadLayout::Tick(spec.tick_ms));
        }
        if !(0..=LATEST_EPOCH_MS).contains(&spec.epoch_ms) {
            return Err(BadLayout::Epoch);
        }
        if spec.fields.first().map(|field| field.kind) != Some(Kind::Time) {
            return Err(BadLayout::TimeNotFirst);
        }
        let mut layout = Self {
            epoch_ms: spec.epoch_ms,
            tick_ms: spec.tick_ms,
            ..Self::default()
        };
        let mut shift = 0;
        for &FieldSpec { kind, bits } in spec.fields.iter().rev() {
            let field = match kind {
                Kind::Time => &mut layout.time,
                Kind::Node => &mut layout.node,
                Kind::Shard => &mut layout.shard,
                Kind::Counter => &mut layout.counter,
            };
            if field.exists() {
                return Err(BadLayout::RepeatedField);
            }
            if !(1..=62).contains(&bits) {
                return Err(BadLayout::FieldWidth(bits));
            }
            *field = Field {
                shift,
                bits: bits.cast_unsigned(),
            };
            shift += field.bits;
        }
        if shift > 64 || layout.time.shift > 62 {
            return Err(BadLayout::TooWide(shift.cast_signed()));
        }
        if !layout.counter.exists() {
            return Err(BadLayout::NoCounter);
        }
        Ok(layout)
    }

    pub fn bits(&self) -> u32 {
        self.time.shift + self.time.bits
    }

    /// Whether an ID has no more bits than the layout. One of 64 bits may be negative.
    pub fn holds(&self, id: i64) -> bool {
        64 - id.leading_zeros() <= self.bits()
    }

    /// The lowest ID of an instant: 0 before the epoch, and above every ID after the end.
    pub fn id_at(&self, unix_ms: i64) -> i64 {
        self.lowest_id(self.tick_at(unix_ms).clamp(0, self.time.max() + 1))
    }

    /// When the tick of an ID begins, or the time bits run out if that is sooner.
    pub fn reaches_at(&self, id: i64) -> i64 {
        self.time_of((id >> self.time.shift).clamp(0, self.time.max() + 1))
    }

    /// The tick that holds an instant. Negative before the epoch.
    pub fn tick_at(&self, unix_ms: i64) -> i64 {
        unix_ms
            .saturating_sub(self.epoch_ms)
            .div_euclid(self.tick_ms)
    }

    /// When a tick begins.
    pub fn time_of(&self, tick: i64) -> i64 {
        tick.saturating_mul(self.tick_ms)
            .saturating_add(self.epoch_ms)
    }

    /// The first tick whose IDs are all at or above `floor`. Tick 0 is never used, so that
    /// no ID is 0.
    pub fn tick_from(&self, floor: i64) -> i64 {
        ((floor.max(1) - 1) >> self.time.shift) + 1
    }

    /// The first tick that does not fit the time bits, or has IDs above `max_value`.
    pub fn tick_limit(&self, max_value: i64) -> i64 {
        (max_value.saturating_add(1) >> self.time.shift).min(self.time.max() + 1)
    }

    /// The lowest ID of a tick, or `i64::MAX` if that is beyond bigint.
    pub fn lowest_id(&self, tick: i64) -> i64 {
        tick.saturating_mul(1 << self.time.shift)
    }
}
