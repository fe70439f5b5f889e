//! The library's rules, for the functions that are written in SQL: rights, and the choice of a node.

use super::named;
use crate::catalog::{Config, node, rights};
use crate::error::{Error, Result};
use crate::model::text::Text;
use crate::pg::Oid;
use crate::pg::entry::{Name, sql_function};
use crate::pg::roles::Privilege;

sql_function!(segseq_require = require(name, privilege, must_exist));
sql_function!(segseq_require_privilege = require_privilege(privilege));
sql_function!(segseq_may_draw = may_draw(role, usage_role));
sql_function!(segseq_has_usage = has_usage(role, usage_role));
sql_function!(segseq_node_among = node_among(citus_groups));
sql_function!(segseq_citus_group = citus_group());

fn privilege(keyword: &[u8]) -> Result<Privilege> {
    let is_meant = |privilege: &Privilege| privilege.keyword().as_bytes() == keyword;
    Ok(Privilege::ALL
        .into_iter()
        .find(is_meant)
        .ok_or(Error::Null("privilege"))?)
}

fn require(name: Name, keyword: &[u8], must_exist: bool) -> Result<()> {
    let (config, name) = named(name, privilege(keyword)?)?;
    if must_exist {
        config.require(&name)?;
    }
    Ok(())
}

fn require_privilege(keyword: &[u8]) -> Result<()> {
    rights::require(Config::get()?, privilege(keyword)?, None)
}

fn may_draw(role: Oid, usage_role: Option<Text>) -> Result<bool> {
    Ok(rights::may_draw(Config::get()?, role, usage_role.as_ref()))
}

fn has_usage(role: Oid, usage_role: Option<Text>) -> Result<bool> {
    Ok(rights::has_usage(role, usage_role.as_ref()))
}

fn node_among(citus_groups: Option<Vec<i64>>) -> Result<Option<i64>> {
    node::forget();
    Ok(node::among(citus_groups.as_deref()))
}

fn citus_group() -> Result<Option<i64>> {
    Ok(node::citus_group())
}
