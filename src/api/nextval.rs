//! `seg_nextval`, `seg_currval` and `seg_prewarm`.

use crate::catalog::{Config, rights};
use crate::draw::{self, Site};
use crate::error::Result;
use crate::pg::call::Call;
use crate::pg::entry::{Name, sql_function};
use crate::pg::roles::Privilege;
use crate::pg::session;
use crate::refill::prewarm;

sql_function!(
    seg_nextval = nextval(call, name),
    quick = nextval_at_once::<false>,
    quick = nextval_quickly::<false>
);
sql_function!(
    seg_nextval_of_shard = nextval_of_shard(call, name, shard),
    quick = nextval_at_once::<true>,
    quick = nextval_quickly::<true>
);
sql_function!(seg_currval = currval(name));
sql_function!(seg_prewarm = prewarm());

#[inline(always)]
fn nextval_at_once<const SHARDED: bool>(call: Call) -> Option<i64> {
    let user = session::user();
    let shard = if SHARDED { Some(call.bigint(1)?) } else { None };
    call.known_state::<Site>()?.draw_at_once(user, shard)
}

#[inline(always)]
fn nextval_quickly<const SHARDED: bool>(call: Call) -> Option<i64> {
    let shard = if SHARDED { Some(call.bigint(1)?) } else { None };
    // SAFETY: only a call whose types were checked gives a site its state.
    let name = || unsafe { call.plain_text(0) };
    call.known_state::<Site>()?.draw_quickly(name, shard)
}

fn nextval(call: Call, Name(name): Name) -> Result<i64> {
    site(call).draw(call, name, None)
}

fn nextval_of_shard(call: Call, Name(name): Name, shard: i64) -> Result<i64> {
    site(call).draw(call, name, Some(shard))
}

fn site(call: Call<'_>) -> &Site {
    call.state(|| Site::new(call, call.is_constant(0)))
}

fn currval(Name(name): Name) -> Result<i64> {
    draw::last_drawn(&name.into())
}

fn prewarm() -> Result<i64> {
    rights::require_writable("seg_prewarm")?;
    let config = Config::get()?;
    rights::require(config, Privilege::Select, None)?;
    prewarm::load(config)
}
