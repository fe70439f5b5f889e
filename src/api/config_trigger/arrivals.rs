//! Rows that a restore or replication brings.

use super::{announce, checked};
use crate::catalog::{Config, write};
use crate::error::Result;
use crate::model::merge::{Arrival, merge};
use crate::model::pool::Pool;
use crate::model::row::{Row, Settings};
use crate::pg::{roles, session};
use crate::shmem::Shared;

/// `None` if the row has merged with one that is there.
pub fn copied(config: Config, mut row: Row) -> Result<Option<Row>> {
    vouch_for_role(&mut row.settings);
    let mut row = checked(row)?;
    let Some(local) = config.by_name(&row.settings.name) else {
        return Ok(Some(row));
    };
    row.settings = merge(&local.row, &row, Arrival::Copy).settings;
    write::merge(config, &local.row, checked(row)?)?;
    announce(config);
    Ok(None)
}

pub fn is_replicated(old: &Row, new: &Row) -> bool {
    session::is_subscriber() || (session::is_replica() && new.version != old.version)
}

/// `None` if the change brings nothing new. Writing it all the same could echo for ever.
pub fn changed(config: Config, old: &Row, mut new: Row) -> Option<Row> {
    vouch_for_role(&mut new.settings);
    // The other database may have granted itself the very range that is in memory here. It has
    // another node id if both draw, but the same one before a cutover.
    if old.settings.servers.is_none()
        && let Ok(shared) = Shared::get()
    {
        let uses_node_id = old.settings.uses_node_id();
        let is_apart = |pool: &Pool| uses_node_id && pool.stats.draws > 0;
        shared.retire(config.key(old), |_, pool| !is_apart(pool));
    }
    Some(merge(old, &new, Arrival::Change)).filter(|merged| merged != old)
}

/// A row that arrives may name only a role whose user mappings its writer could use anyway.
fn vouch_for_role(settings: &mut Settings) {
    if settings.servers.is_some()
        && !settings
            .servers_role
            .as_ref()
            .is_some_and(|role| roles::inherits(session::user(), role))
    {
        settings.servers_role = Some(roles::name_of(session::user()));
    }
}
