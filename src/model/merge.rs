//! What becomes of a row when another of its name arrives by restore or replication.

use super::row::Row;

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
    let settings = winner.settings.clone();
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
