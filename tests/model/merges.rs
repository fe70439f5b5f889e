//! Rows that meet by restore or replication.

use proptest::prelude::*;

use crate::model::merge::{Arrival, merge};
use crate::model::row::Row;
use crate::support::{plain_row, seeded};

fn row(id: i64) -> impl Strategy<Value = Row> {
    (0..5i64, 1..3i64, 1..3i64, 0..3i64).prop_map(move |(mark, cache, nodes, configured_at)| {
        let mut row = plain_row();
        (row.id, row.version, row.mark) = (Some(id), Some(id), mark);
        (row.settings.cache, row.settings.node_total) = (cache, nodes);
        Row {
            configured_at: Some(configured_at),
            ..row
        }
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_greater_mark_stays_and_a_pool_survives_only_if_nothing_can_overlap_it(
        local in row(1), arriving in row(2), is_copy: bool,
    ) {
        let merged = merge(&local, &arriving, if is_copy { Arrival::Copy } else { Arrival::Change });
        prop_assert_eq!((merged.id, merged.mark), (local.id, local.mark.max(arriving.mark)));
        let is_outdated = !is_copy && arriving.configured_at < local.configured_at;
        prop_assert_eq!(&merged.settings, if is_outdated { &local.settings } else { &arriving.settings });
        if merged.version == local.version {
            prop_assert!(!is_copy && merged.settings == local.settings);
            prop_assert!(local.settings.node_total > 1 || merged.mark == local.mark);
        }
    }

    #[test]
    fn a_restripe_survives_whichever_row_has_the_later_settings(
        mut before in row(1), mut after in row(2), is_copy: bool, skip in 0..2i64,
    ) {
        (before.first_value, after.first_value) = (Some(0), Some(0));
        (after.mark, after.settings.node_total) = (before.mark + skip, 3);
        let arrival = if is_copy { Arrival::Copy } else { Arrival::Change };
        for merged in [merge(&before, &after, arrival), merge(&after, &before, arrival)] {
            prop_assert_eq!((merged.mark, merged.settings.node_total), (after.mark, 3));
        }
    }

    #[test]
    fn a_drawn_row_keeps_its_layout(mut local in row(1), arriving in row(2), is_copy: bool) {
        local.first_value = Some(0);
        (local.settings.layout, local.settings.layout_spec) = (Some("name".into()), Some("spec".into()));
        let merged = merge(&local, &arriving, if is_copy { Arrival::Copy } else { Arrival::Change }).settings;
        prop_assert_eq!((merged.layout, merged.layout_spec), (local.settings.layout, local.settings.layout_spec));
    }
}
