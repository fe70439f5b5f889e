//! Who may draw, and who may move a mark.

use super::Config;
use crate::error::{Error, Result};
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::pg::roles::{self, Privilege};
use crate::pg::{Oid, session};

fn user_for_sql() -> Text {
    roles::name_of(session::user()).identifier()
}

/// Checks a privilege on the table, for one sequence or for all.
pub fn require(config: Config, privilege: Privilege, name: Option<&Text>) -> Result<()> {
    if roles::has_privilege(session::user(), config.table, privilege) {
        return Ok(());
    }
    let privilege = privilege.keyword();
    Err(Error::Denied {
        object: name.map_or("table increment_config".into(), |name| {
            format!("sequence \"{name}\"")
        }),
        needs: format!("This needs the {privilege} privilege on increment_config."),
        grant: format!(
            "GRANT {privilege} ON {} TO {};",
            config.qualified("increment_config"),
            user_for_sql()
        ),
    }
    .into())
}

/// Whether a role would pass both [`require`] and [`require_usage`] for a draw.
pub fn may_draw(config: Config, role: Oid, usage_role: Option<&Text>) -> bool {
    roles::has_privilege(role, config.table, Privilege::Select) && has_usage(role, usage_role)
}

/// Membership alone counts, so a `NOINHERIT` member passes.
pub fn has_usage(role: Oid, usage_role: Option<&Text>) -> bool {
    usage_role.is_none_or(|usage_role| roles::is_member(role, usage_role))
}

pub fn require_usage(config: Config, settings: &Settings) -> Result<()> {
    let Some(role) = settings
        .usage_role
        .as_ref()
        .filter(|role| !has_usage(session::user(), Some(role)))
    else {
        return Ok(());
    };
    let object = format!("sequence \"{}\"", settings.name);
    Err(if roles::named(role).is_some() {
        let grant = format!("GRANT {} TO {};", role.identifier(), user_for_sql());
        Error::Denied {
            object,
            needs: format!("Only members of role \"{role}\" may draw from it."),
            grant,
        }
    } else {
        let (table, name) = (
            config.qualified("increment_config"),
            settings.name.literal(),
        );
        Error::Denied {
            object,
            needs: format!(
                "Its usage_role \"{role}\" does not exist, so only superusers may draw from it."
            ),
            grant: format!("UPDATE {table} SET usage_role = NULL WHERE table_name = {name};"),
        }
    }
    .into())
}

/// Values may be handed out only where their refill could be written.
pub fn require_writable(function: &'static str) -> Result<()> {
    if session::is_read_only() {
        Err(Error::ReadOnly(function).into())
    } else if session::is_parallel() {
        Err(Error::Parallel(function).into())
    } else {
        Ok(())
    }
}
