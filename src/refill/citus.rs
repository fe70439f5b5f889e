//! Moving a distributed sequence, of which each Citus node has a mark of its own.

use super::sequence::Sequence;
use crate::catalog::node;
use crate::error::{Error, Result};
use crate::model::text::Text;
use crate::pg::roles;
use crate::pg::spi::{self, Argument};
use crate::pg::table::Table;
use crate::pg::tuple::Tuple;
use pgrx::pg_sys::ExtensionRelationId;

/// This node's Citus group, if a move to `floor` concerns other nodes.
fn group(sequence: &Sequence, floor: i64) -> Option<i64> {
    (floor > 0 && sequence.settings().citus_groups.is_some())
        .then(node::citus_group)
        .flatten()
}

pub fn require_coordinator(sequence: &Sequence, floor: i64) -> Result<()> {
    match group(sequence, floor) {
        None | Some(0) => Ok(()),
        Some(_) => Err(Error::Refused {
            name: sequence.name(),
            action: "move",
            reason: "It is distributed, and only the coordinator can move it on every node.".into(),
        }
        .into()),
    }
}

/// The caller has checked the user's rights.
pub fn raise_workers(sequence: &Sequence, floor: i64) {
    if group(sequence, floor) != Some(0) {
        return;
    }
    let function = sequence.config.qualified("segseq_citus_advance");
    let is_written = sequence.is_private();
    let sql = format!("SELECT {function}($1, $2, {is_written})");
    let arguments = [
        Argument::text(&sequence.name()),
        Argument::bigint(floor - 1),
    ];
    // Only its owner may call the function.
    let owner = |row: Tuple| row.get(c"extowner").oid();
    let owner =
        Table::catalog(ExtensionRelationId).find(c"extname", &Text::from("segseq").into(), owner);
    roles::as_role(owner.flatten().unwrap_or_default(), || {
        spi::run(&sql, &arguments, |_| ())
    });
}
