//! What becomes of a row when another of its name arrives by restore or replication.

use super::row::{Row, Settings};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Arrival {
    /// A whole row, whose settings are the ones to have.
    Copy,
    /// A change made elsewhere, perhaps before one made here. The later settings win.
    Change,
}

/// The merged row. It keeps its version only if the values in memory are still its own.
pub fn merge(local: &Row, arriving: &Row, arrival: Arrival) -> Row {
    let arriving_wins = arrival == Arrival::Copy || arriving.configured_at >= local.configured_at;
    let winner = if arriving_wins { arriving } else { local };
    let mut settings = winner.settings.clone();
    if local.is_drawn() {
        keep_what_sets_apart(&mut settings, local, arriving);
    }
    // Stripes and servers keep this database's ranges apart from the ones that moved the mark.
    let apart = settings.uses_node_id() || settings.servers.is_some();
    let keeps_pool = settings == local.settings && (apart || arriving.mark <= local.mark);
    Row {
        mark: local.mark.max(arriving.mark),
        first_value: local
            .first_value
            .into_iter()
            .chain(arriving.first_value)
            .min(),
        configured_at: winner.configured_at,
        version: local
            .version
            .filter(|_| keeps_pool && arrival == Arrival::Change),
        settings,
        ..*local
    }
}

/// No arrival takes back what keeps this database's values apart from those of others.
fn keep_what_sets_apart(settings: &mut Settings, local: &Row, arriving: &Row) {
    // A restripe adds stripes and raises the mark. The old stripes are safe only below that mark.
    for (after, before) in [(local, arriving), (arriving, local)] {
        if after.mark >= before.mark && after.settings.node_total > before.settings.node_total {
            settings.node_total = after.settings.node_total;
            settings.citus_groups = after.settings.citus_groups.clone();
        }
    }
    if settings.layout.is_none() {
        settings.layout = local.settings.layout.clone();
        settings.layout_spec = local.settings.layout_spec.clone();
    }
    if settings.servers.is_none() && settings.layout.is_none() {
        settings.servers.clone_from(&local.settings.servers);
        settings
            .servers_role
            .clone_from(&local.settings.servers_role);
    }
}
