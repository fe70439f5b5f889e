//! `seg_shard_of`.

use super::named;
use crate::catalog::changes;
use crate::error::{Error, Result};
use crate::model::layout::Field;
use crate::pg::call::Call;
use crate::pg::entry::{Name, sql_function};
use crate::pg::roles::Privilege;
use crate::pg::session;
use std::cell::Cell;

sql_function!(seg_shard_of = shard_of(call, name, id));

/// How the IDs of a sequence carry their shard.
#[derive(Clone, Copy)]
struct Routing {
    /// Lower IDs were adopted, and carry nothing.
    from: i64,
    shards: i64,
    bits: Option<Field>,
}

fn shard_of(call: Call, name: Name, id: Option<i64>) -> Result<Option<i64>> {
    let known = call.state(|| Cell::new(None::<(u64, Routing)>));
    let routing = match known.get() {
        Some((seen_in, routing)) if seen_in == changes::count() => routing,
        _ => {
            let count = changes::count();
            let (config, name) = named(name, Privilege::Select)?;
            // A `CHECK` must let in the rows that a restore loads before their sequence.
            if session::is_restoring() && config.by_name(&name).is_none() {
                return Ok(None);
            }
            let row = config.require(&name)?.row;
            let bits = row
                .settings
                .parsed_layout()
                .ok()
                .flatten()
                .map(|layout| layout.shard)
                .filter(|bits| bits.exists());
            if !row.settings.routable && bits.is_none() {
                return Err(Error::NotRoutable(name).into());
            }
            let routing = Routing {
                from: row.first_value.unwrap_or(row.mark),
                shards: row.settings.table_total.max(1),
                bits,
            };
            // The first refill, which fixes where adopted IDs end, is not announced.
            known.set((row.is_drawn() && call.is_constant(0)).then_some((count, routing)));
            routing
        }
    };
    let shard = |id| routing.bits.map_or(id % routing.shards, |bits| bits.of(id));
    Ok(id.filter(|&id| id >= routing.from).map(shard))
}
