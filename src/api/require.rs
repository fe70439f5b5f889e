//! The checks of the functions here, for those that are written in SQL.

use super::named;
use crate::error::{Error, Result};
use crate::pg::call::{Call, Reply, sql_function};
use crate::pg::roles::Privilege;

sql_function!(segseq_require = require);

fn require(call: Call) -> Result<Reply> {
    let privilege = Privilege::ALL
        .into_iter()
        .find(|privilege| call.text(1) == Some(privilege.keyword().as_bytes()));
    let (config, name) = named(call, privilege.ok_or(Error::Null("privilege"))?)?;
    if call.value(2) == true.into() {
        config.require(&name)?;
    }
    Ok(Reply::VOID)
}
