//! The functions that SQL calls. Each reads its arguments, checks rights, and delegates.

mod as_owner;
mod auto_increment;
pub mod config_trigger;
mod copy;
mod layouts;
mod marks;
mod nextval;
mod require;
mod shard_of;
mod status;
mod tickets;

use crate::catalog::{Config, rights};
use crate::error::{Error, Result};
use crate::model::text::Text;
use crate::pg::call::Call;
use crate::pg::roles::Privilege;

/// The sequence that the first argument names, for a caller with a privilege on the table.
fn named(call: Call, privilege: Privilege) -> Result<(Config, Text)> {
    let name = call.text(0).ok_or(Error::Null("sequence name"))?.into();
    let config = Config::get()?;
    rights::require(config, privilege, Some(&name))?;
    Ok((config, name))
}
