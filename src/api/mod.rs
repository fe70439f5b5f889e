//! The functions that SQL calls. Each reads its arguments, checks rights, and delegates.

mod as_owner;
mod auto_increment;
pub mod config_trigger;
mod copy;
mod hold;
mod layouts;
mod marks;
mod nextval;
mod once;
mod rules;
mod shard_of;
mod status;
mod tickets;

use crate::catalog::{Config, rights};
use crate::error::Result;
use crate::model::text::Text;
use crate::pg::entry::Name;
use crate::pg::roles::Privilege;

/// The table and the name of a sequence, for a caller with a privilege on the table.
fn named(Name(name): Name, privilege: Privilege) -> Result<(Config, Text)> {
    let name = name.into();
    let config = Config::get()?;
    rights::require(config, privilege, Some(&name))?;
    Ok((config, name))
}
