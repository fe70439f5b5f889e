//! Skipping the values that a failover may have lost.
//!
//! A promotion and a point-in-time recovery both start a later timeline. A row with
//! `failover_skip` names the timeline on which it was last written, so it shows how many of those
//! have come since.

use super::row::{Row, Settings};
use super::timeline::Timeline;

/// How far one failover moves the mark. The clock does that for a time-based sequence.
fn distance(settings: &Settings) -> i64 {
    let skip = settings.failover_skip.filter(|_| settings.layout.is_none());
    let slot = settings.width().saturating_mul(settings.node_total);
    skip.unwrap_or(0).saturating_mul(slot).max(0)
}

impl Row {
    /// The row as it must be written on timeline `now`.
    pub fn written_on(self, now: Timeline) -> Self {
        Self {
            timeline: self.settings.failover_skip.and(Some(now)),
            ..self
        }
    }

    /// A stored row as it is once any skip that is due has been made.
    pub fn after_skip(mut self, now: Timeline) -> Self {
        let skip = distance(&self.settings).saturating_mul(now.failovers_since(self.timeline));
        self.mark = self.mark.saturating_add(skip);
        self.is_skip_due = skip > 0;
        self.written_on(now)
    }

    pub fn lacks_room_to_skip(&self) -> bool {
        self.is_skip_due && self.mark > self.settings.max_value
    }
}

/// Makes the skip that is due in `stored`, as part of a change that turns it into `changed`.
///
/// The skip is made under the old settings, so that no change forgets it, but a greater
/// `failover_skip` counts. A skip without room stays due: it can then still be lowered.
pub fn skip_with_change(stored: &Row, changed: Row, now: Timeline) -> Row {
    let mut skipped = stored.clone();
    let settings = &mut skipped.settings;
    settings.failover_skip = settings
        .failover_skip
        .map(|skip| skip.max(changed.settings.failover_skip.unwrap_or(0)));
    settings.max_value = changed.settings.max_value;
    let skipped = skipped.after_skip(now);
    if skipped.lacks_room_to_skip() {
        let timeline = changed.settings.failover_skip.and(stored.timeline);
        return Row {
            timeline,
            ..changed
        };
    }
    Row {
        mark: skipped.mark.max(changed.mark),
        ..changed.written_on(now)
    }
}
