//! Which node this database is.

use super::Config;
use super::changes;
use crate::error::{Error, Result};
use crate::model::row::Settings;
use crate::pg::local::Local;
use crate::pg::table::Table;
use crate::pg::value::Value;
use crate::pg::{Oid, guc, names, roles, session, spi};
use crate::settings::NODE_ID;
use std::cell::Cell;
use std::ffi::CStr;

const PG_DB_ROLE_SETTING: Oid = Oid::from_u32(2964);

/// The count of changes when the setting was last found, and its value.
static KNOWN: Local<Cell<(u64, i64)>> = Local::new(Cell::new((0, 0)));

/// The node id that a sequence draws under, if it uses one and has one.
pub fn of(config: Config, settings: &Settings) -> Result<Option<i64>> {
    let groups = settings.citus_groups.as_deref();
    let node = (groups.is_some() || settings.uses_node_id())
        .then(|| among(groups))
        .flatten();
    let is_distributed_here = match groups {
        Some(groups) if has_lost_metadata(groups) => {
            return Err(Error::NoMetadata(settings.name.clone()).into());
        }
        Some(_) => node.is_some(),
        None => citus_group().is_none_or(|group| group == 0),
    };
    if !is_distributed_here {
        return Err(config.not_distributed(&settings.name).into());
    }
    Ok(node.filter(|_| settings.uses_node_id()))
}

/// This database's place among the Citus groups of a distributed sequence, or else its setting.
/// `ALTER DATABASE` reaches every node of a Citus cluster, so the setting cannot tell them apart.
pub fn among(citus_groups: Option<&[i64]>) -> Option<i64> {
    let Some(groups) = citus_groups else {
        return configured();
    };
    let own = citus_group().unwrap_or(0);
    Some(groups.iter().position(|&group| group == own)? as i64 + 1)
}

fn citus_table(name: &CStr) -> Option<Table> {
    Table::open(names::relation(names::CATALOG_SCHEMA, name)?)
}

/// 0 on a Citus coordinator, and `None` without Citus.
pub fn citus_group() -> Option<i64> {
    citus_table(c"pg_dist_local_group")?
        .all(|row| row.get(c"groupid").int())
        .pop()?
}

/// A worker whose metadata Citus has removed knows no nodes, and takes itself for the coordinator.
fn has_lost_metadata(groups: &[i64]) -> bool {
    groups.iter().any(|&group| group != 0)
        && citus_group() == Some(0)
        && citus_table(c"pg_dist_node").is_some_and(|nodes| nodes.all(|_| ()).is_empty())
}

/// `segseq.node_id` of the database or server, whatever this connection has set.
pub fn configured() -> Option<i64> {
    let count = changes::count();
    if KNOWN.get().0 != count {
        let of_server = || {
            guc::node_is_shadowed()
                .then(in_files)
                .flatten()
                .unwrap_or(NODE_ID.get().into())
        };
        let node = Some(of_database().unwrap_or_else(of_server)).filter(|&node| node >= 0)?;
        KNOWN.set((count, node));
    }
    Some(KNOWN.get().1)
}

/// Looks again next time. Nothing announces an `ALTER DATABASE … SET`.
pub fn forget() {
    KNOWN.set((0, 0));
}

/// A value that PostgreSQL would read otherwise, such as 010 or 0x8, counts as not set.
fn parse(text: &[u8]) -> i64 {
    let text = String::from_utf8_lossy(text);
    text.trim()
        .parse()
        .ok()
        .filter(|node: &i64| node.to_string() == text.trim())
        .unwrap_or(-1)
}

/// From the catalog, as connections that are older than the setting lack it.
fn of_database() -> Option<i64> {
    let prefix = b"segseq.node_id=";
    let rows = Table::open(PG_DB_ROLE_SETTING)?.all(|row| {
        let database = row.get(c"setdatabase").oid()?;
        let applies = row.get(c"setrole") == Value::Int(0)
            && [Oid::INVALID, session::database()].contains(&database);
        let mut settings = applies
            .then(|| row.get(c"setconfig").array())??
            .into_iter()
            .filter_map(Value::text);
        let setting =
            settings.find(|setting| setting.0.to_ascii_lowercase().starts_with(prefix))?;
        Some((database.to_u32(), parse(&setting.0[prefix.len()..])))
    });
    rows.into_iter().flatten().max().map(|(_, node)| node)
}

fn in_files() -> Option<i64> {
    let sql = "SELECT setting FROM pg_catalog.pg_file_settings \
        WHERE pg_catalog.lower(name) OPERATOR(pg_catalog.=) 'segseq.node_id' ORDER BY seqno";
    let settings = roles::as_superuser(|| spi::run(sql, &[], |row| row.get(c"setting").text()));
    settings
        .into_iter()
        .flatten()
        .next_back()
        .map(|setting| parse(&setting.0))
}
