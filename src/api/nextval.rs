//! `seg_nextval`, `seg_currval` and `seg_prewarm`.

use crate::catalog::{Config, rights};
use crate::draw::{self, Site};
use crate::error::{Error, Result};
use crate::pg::call::{Call, Reply, sql_function};
use crate::pg::roles::Privilege;
use crate::pg::session;
use crate::refill::prewarm;

sql_function!(
    seg_nextval = nextval::<false>,
    quick = nextval_at_once::<false>,
    quick = nextval_quickly::<false>
);
sql_function!(
    seg_nextval_of_shard = nextval::<true>,
    quick = nextval_at_once::<true>,
    quick = nextval_quickly::<true>
);
sql_function!(seg_currval = currval);
sql_function!(seg_prewarm = prewarm);

#[inline(always)]
fn nextval_at_once<const SHARDED: bool>(call: Call) -> Option<i64> {
    let user = session::user();
    let shard = if SHARDED { Some(call.bigint(1)?) } else { None };
    call.known_state::<Site>()?.draw_at_once(user, shard)
}

#[inline(always)]
fn nextval_quickly<const SHARDED: bool>(call: Call) -> Option<i64> {
    let shard = if SHARDED { Some(call.bigint(1)?) } else { None };
    call.known_state::<Site>()?
        .draw_quickly(|| call.plain_text(0), shard)
}

fn nextval<const SHARDED: bool>(call: Call) -> Result<Reply> {
    let name = call.text(0).ok_or(Error::Null("sequence name"))?;
    let shard = SHARDED
        .then(|| call.bigint(1).ok_or(Error::Null("shard")))
        .transpose()?;
    call.state(|| Site::new(call.is_constant(0)))
        .draw(call, name, shard)
        .map(Reply::from)
}

fn currval(call: Call) -> Result<Reply> {
    draw::last_drawn(&call.text(0).ok_or(Error::Null("sequence name"))?.into()).map(Reply::from)
}

fn prewarm(call: Call) -> Result<Reply> {
    rights::require_writable("seg_prewarm")?;
    let config = Config::get()?;
    rights::require(config, Privilege::Select, None)?;
    Ok(call.reply(prewarm::load(config)?))
}
