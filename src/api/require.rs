//! The checks of the functions here, for those that are written in SQL.

use super::named;
use crate::error::{Error, Result};
use crate::pg::entry::{Name, sql_function};
use crate::pg::roles::Privilege;

sql_function!(segseq_require = require(name, privilege, must_exist));

fn require(name: Name, keyword: &[u8], must_exist: bool) -> Result<()> {
    let privilege = Privilege::ALL
        .into_iter()
        .find(|privilege| keyword == privilege.keyword().as_bytes());
    let (config, name) = named(name, privilege.ok_or(Error::Null("privilege"))?)?;
    if must_exist {
        config.require(&name)?;
    }
    Ok(())
}
