//! A row of `increment_config`.

use super::layout::{BadLayout, Layout};
use super::text::Text;
use super::timeline::Timeline;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The columns that a refill never changes.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Settings {
    pub name: Text,
    pub table_total: i64,
    pub column_name: Text,
    pub offset_value: i64,
    pub flag: i64,
    pub max_value: i64,
    pub max_offset: i64,
    pub cache: i64,
    pub routable: bool,
    pub usage_role: Option<Text>,
    pub node_total: i64,
    pub servers: Option<Vec<Text>>,
    pub servers_role: Option<Text>,
    pub layout: Option<Text>,
    pub layout_spec: Option<Text>,
    pub citus_groups: Option<Vec<i64>>,
    pub failover_skip: Option<i64>,
}

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Row {
    pub id: Option<i64>,
    pub mark: i64,
    /// Where the first refill began.
    pub first_value: Option<i64>,
    pub configured_at: Option<i64>,
    pub version: Option<i64>,
    /// Where it was last written, if it has `failover_skip`.
    pub timeline: Option<Timeline>,
    /// Whether `mark` includes a skip that the stored row still lacks.
    pub is_skip_due: bool,
    pub settings: Settings,
}

impl Settings {
    /// How many values a slot has.
    pub fn width(&self) -> i64 {
        if self.routable { self.table_total } else { 1 }
    }

    /// What each shard adds to a value: 0 if IDs do not carry their shard.
    #[inline]
    pub fn shard_factor(&self, layout: Option<Layout>) -> i64 {
        match layout {
            Some(layout) if layout.shard.exists() && self.table_total > 0 => {
                1 << layout.shard.shift
            }
            _ => self.routable.into(),
        }
    }

    /// The highest value that `max_value` and the layout allow.
    pub fn last_value(&self, layout: Option<Layout>) -> i64 {
        let end = layout.map_or(i64::MAX, |layout| layout.id_at(i64::MAX));
        self.max_value.min(end - 1)
    }

    /// How much memory its texts and arrays take.
    pub fn bytes(&self) -> usize {
        let texts = [
            &self.usage_role,
            &self.servers_role,
            &self.layout,
            &self.layout_spec,
        ];
        let texts = texts.into_iter().flatten().chain(self.servers());
        texts.map(|text| text.0.len()).sum::<usize>()
            + 4 * self.citus_groups.as_ref().map_or(0, Vec::len)
    }

    pub fn largest_step(&self) -> i64 {
        self.offset_value.max(self.max_offset)
    }

    pub fn step_limits(&self) -> (i64, i64) {
        (self.offset_value, self.largest_step())
    }

    pub fn servers(&self) -> &[Text] {
        self.servers.as_deref().unwrap_or_default()
    }

    pub fn parsed_layout(&self) -> Result<Option<Layout>, BadLayout> {
        self.layout_spec
            .as_ref()
            .map(|spec| Layout::parse(&spec.0))
            .transpose()
    }

    /// Whether the node id keeps this database's values apart from those of other databases.
    pub fn uses_node_id(&self) -> bool {
        match self.parsed_layout() {
            Ok(Some(layout)) => layout.node.exists(),
            _ => self.node_total > 1 && self.servers.is_none(),
        }
    }
}

impl Row {
    pub fn is_drawn(&self) -> bool {
        self.first_value.is_some()
    }

    /// Tells this state of the row from every other, refills aside. The settings count too,
    /// for a change that was made while the trigger was disabled.
    pub fn stamp(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.version, &self.settings).hash(&mut hasher);
        hasher.finish()
    }
}
