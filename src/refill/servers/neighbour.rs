//! Granting a range to another database of this server, without a worker.
//!
//! The worker that asks may be the only one, and then none could refill the pool here. But the
//! request is a transaction of its own, whose answer counts only after its commit, so it can move
//! the mark itself. That commit need not wait for a standby: the asker's later commit
//! to the same WAL waits for both.

use crate::catalog::{blocker, write};
use crate::error::{Error, Holder, Result};
use crate::model::grant::{Demand, Values};
use crate::model::range::Range;
use crate::model::row::Row;
use crate::model::ticket::Ask;
use crate::pg::clock::steady_ms;
use crate::pg::{latch, locks, xact};
use crate::refill::grant;
use crate::refill::requests::Target;
use crate::refill::sequence::Sequence;

/// `None` if the range must come from the pool.
pub fn grant(
    target: &mut Target,
    ask: &Ask,
    mut check: impl FnMut(&Sequence) -> Result<()>,
) -> Result<Option<Range>> {
    let settings = target.settings();
    let left = target
        .stripe()?
        .slots(target.row.mark.max(ask.floor), settings.max_value);
    if settings.servers.is_some() || left.count <= ask.extra || xact::keeps_snapshot() {
        return Ok(None);
    }
    let row = lock(target, ask.patience_ms)?;
    if row.stamp() != target.row.stamp() {
        *target = Target::find(target.config, &row.settings.name)?;
        check(target)?;
    }
    if row.settings.servers.is_some() {
        return Ok(None);
    }
    let pool_floor = target.with_pool(|pool| (pool.least_mark(), false));
    let demand = Demand {
        floor: ask.floor.max(pool_floor.unwrap_or(0)),
        step: ask.count,
        extra: ask.extra,
        tick: None,
    };
    xact::await_standbys_later();
    match grant::write(target.config, &row, target.node, &demand, None)?.values {
        Values::Counted(range) => Ok(Some(range)),
        _ => Err(target.exhausted().into()),
    }
}

fn lock(sequence: &Sequence, limit_ms: i64) -> Result<Row> {
    let (config, deadline) = (sequence.config, steady_ms() + limit_ms);
    let mut row = sequence.row.clone();
    loop {
        if locks::try_lock_for_writing(config.table)
            && let Some(locked) = write::lock(config, row.id.unwrap_or_default())
            && locked.settings.name == row.settings.name
        {
            return Ok(locked);
        }
        let left = deadline - steady_ms();
        if left <= 0 {
            return Err(Error::RowLocked(sequence.name(), Holder::Unknown).into());
        }
        blocker::wait(config, &row, left)?;
        latch::check_for_interrupts();
        row = config.require(&row.settings.name)?.row;
    }
}
