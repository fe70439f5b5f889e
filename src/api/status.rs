//! What is in memory, for the views and checks.

use crate::catalog::{Config, blocker, node, rights};
use crate::error::{Error, Result};
use crate::model::pool::{Failure, Pool};
use crate::model::row::Row;
use crate::model::text::Text;
use crate::pg::clock::{SystemClock, steady_ms};
use crate::pg::entry::{Record, Returned, Rows, sql_function};
use crate::pg::process;
use crate::pg::roles::Privilege;
use crate::pg::value::Value;
use crate::refill::private;
use crate::shmem::Shared;
use crate::shmem::pools::YOUNG_MS;
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

sql_function!(segseq_pools = pools());
sql_function!(segseq_segments = segments());
sql_function!(segseq_workers = workers());
sql_function!(segseq_overflowed_pools = overflowed_pools());
sql_function!(segseq_prepared_lockers = prepared_lockers());
sql_function!(segseq_node_id = node_id());
sql_function!(segseq_shared_memory_size = shared_memory_size());

fn readable() -> Result<(Config, Shared)> {
    let config = Config::get()?;
    rights::require(config, Privilege::Select, None)?;
    Ok((config, Shared::get()?))
}

/// A copy of a row's pool. Of one made for an earlier state of the row, only the statistics count.
fn pool_of(config: Config, shared: Shared, row: &Row) -> Option<Pool> {
    let key = config.key(row);
    let (stamp, mut pool) = match private::find(key) {
        Some(private) => (private.stamp(), private.with(|pool| *pool)),
        None => match shared.find_pool(key) {
            Some(pool) => (pool.origin.stamp, pool.with(|pool| *pool)?),
            None => {
                let (stamp, rest) = shared.find_parked(key)?;
                let mut pool = Pool::new(row.mark, row.settings.step_limits());
                pool.restore(rest);
                (stamp, pool)
            }
        },
    };
    if stamp != row.stamp() {
        pool.reset(row.mark, row.settings.step_limits());
    }
    Some(pool)
}

fn describe(shared: Shared, row: &Row, failure: Failure) -> Option<Text> {
    let name = row.settings.name.clone();
    let text = match failure {
        Failure::Exhausted => Error::Exhausted {
            name,
            max_value: row.settings.max_value,
            ends_at: None,
        }
        .to_string(),
        Failure::Locked => "its row or the table was locked".into(),
        Failure::Error(note) => match shared.header().notes.lock().read(note) {
            Some(report) if !report.detail.is_empty() => {
                format!("{}: {}", report.message, report.detail)
            }
            Some(report) => report.message,
            None => "the refill failed; the server's log says why".into(),
        },
    };
    Some(text.as_str().into())
}

fn pools() -> Result<impl Returned> {
    let (config, shared) = readable()?;
    Ok(Rows(config.rows().into_iter().filter_map(move |row| {
        let pool = pool_of(config, shared, &row)?;
        let stats = pool.stats;
        let blocking_pid = (pool.failure == Some(Failure::Locked))
            .then(|| blocker::pid(config, &row))
            .flatten();
        Some(vec![
            row.settings.name.clone().into(),
            pool.next_value()
                .unwrap_or(pool.least_mark().max(row.mark))
                .into(),
            pool.held().into(),
            pool.step().into(),
            Value::Float(stats.rate(&SystemClock)),
            stats.draws.into(),
            stats.refills.into(),
            stats.waits.into(),
            if stats.refills == 0 {
                Value::Null
            } else {
                Value::timestamp(stats.last_refill_wall_ms)
            },
            pool.failure
                .and_then(|failure| describe(shared, &row, failure))
                .into(),
            blocking_pid.map(i64::from).into(),
        ])
    })))
}

fn segments() -> Result<impl Returned> {
    let (config, shared) = readable()?;
    let names = config.filter_rows(|row| Some((config.key(&row), row.settings.name)));
    let names: HashMap<_, _> = names.into_iter().collect();
    Ok(Rows(shared.sight_segments().filter_map(move |seen| {
        Some(vec![
            i64::from(seen.pid).into(),
            names.get(&seen.key)?.clone().into(),
            seen.next.into(),
            seen.end.into(),
        ])
    })))
}

fn workers() -> Result<Record> {
    let (_, shared) = readable()?;
    let running = shared.header().roster.lock().size() as i64;
    Ok(Record(vec![
        running.into(),
        process::has_free_worker_slot().into(),
    ]))
}

fn overflowed_pools() -> Result<Option<i64>> {
    let (_, shared) = readable()?;
    let at = shared.header().overflowed_at.load(Relaxed);
    Ok((at != 0 && steady_ms() - at < YOUNG_MS).then_some(shared.capacity() as i64))
}

fn prepared_lockers() -> Result<impl Returned> {
    let (config, _) = readable()?;
    Ok(Rows(config.rows().into_iter().flat_map(move |row| {
        let prepared =
            (blocker::lockers(config, &row).into_iter()).filter(|one| one.pid().is_none());
        prepared.map(move |one| {
            vec![
                row.settings.name.clone().into(),
                i64::from(one.top().into_inner()).into(),
            ]
        })
    })))
}

fn node_id() -> Result<Option<i64>> {
    node::forget();
    Ok(node::configured())
}

fn shared_memory_size() -> Result<i64> {
    Ok(Shared::get()?.size() as i64)
}
