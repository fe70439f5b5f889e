//! Listing, requeueing and deleting entries. Planning a query runs code of the table's owner, so
//! these do not run as plain SQL. sql/queue checks their arguments.
//!
//! They ask of a table only what reading does, so that upkeep goes on despite a `BEFORE` trigger.

use pgrx::pg_sys::{ACL_DELETE, ACL_SELECT, ACL_UPDATE};

use super::entries::{BY_LANE, BY_SEQ, Queue};
use super::store::{Access, Result};
use crate::pg::entry::sql_function;
use crate::pg::param::{Bigints, Param, Time};
use crate::pg::statement::{Query, Statement};
use crate::pg::user_table::{Right, WHOLE_TABLE};

const SELECT: Right = Right(ACL_SELECT, WHOLE_TABLE);
const MAY_LIST: Access = Access {
    name: "read",
    rights: &[SELECT],
    writes: false,
};
const MAY_UPDATE: Access = Access {
    name: "SELECT, UPDATE",
    rights: &[SELECT, Right(ACL_UPDATE, WHOLE_TABLE)],
    writes: false,
};
const MAY_DELETE: Access = Access {
    name: "SELECT, DELETE",
    rights: &[SELECT, Right(ACL_DELETE, WHOLE_TABLE)],
    writes: false,
};

macro_rules! list {
    ($index:ident, $condition:literal) => {
        Statement::by($index, concat!(
            "SELECT seq, state, payload, attempts, worker, pushed_at, nullif(timeout, '-infinity')
             FROM (SELECT *, segseq_internal.queue_state(lane, leased, timeout, $1) AS state FROM ONLY {table}) entries
             WHERE $2 IN ('', state) AND seq > $3 AND ", $condition, " ORDER BY seq LIMIT $4"
        ))
    };
}
const LIST: Statement = list!(BY_SEQ, "(lane <> 'f' OR timeout > $5 OR seq > $6)");
const LIST_DEAD: Statement = list!(BY_LANE, "lane = 'l'");

// A subquery is hashed, where `= ANY ($2)` would walk the array for each entry.
const REQUEUE: Statement = Statement::by(
    BY_LANE,
    "WITH revived AS (
         UPDATE ONLY {table} SET lane = 't', leased = false, attempts = 0, timeout = clock_timestamp()
         WHERE lane = 'l' AND timeout <= $1 AND ($3 OR seq IN (SELECT unnest($2))) RETURNING seq)
     SELECT seq FROM revived ORDER BY seq",
);

const PURGE: Statement = Statement::new(
    "WITH gone AS (
         DELETE FROM ONLY {table}
         WHERE $2 IN ('', segseq_internal.queue_state(lane, leased, timeout, $1)) AND pushed_at <= $3 AND seq <= $4 RETURNING 1)
     SELECT count(*) FROM gone",
);
const TRIM: Statement = Statement::by(
    BY_LANE,
    "WITH gone AS (DELETE FROM ONLY {table} WHERE lane = 'f' AND timeout <= $3 AND seq <= $4 RETURNING 1)
     SELECT count(*) FROM gone",
);

sql_function!(segseq_queue_list = list(queue, state, after, count, horizon, slowest));
fn list(
    queue: &[u8],
    state: &[u8],
    after: i64,
    count: i64,
    horizon: Time,
    slowest: i64,
) -> Result<Query<6>> {
    let table = Queue::open(queue, &MAY_LIST)?.table;
    let statement = if state == b"dead" { LIST_DEAD } else { LIST };
    let [after, count, slowest] = [after, count, slowest].map(Param::from);
    let (now, horizon) = (Time::now().into(), horizon.into());
    let params = [now, state.into(), after, count, horizon, slowest];
    Ok(Query(table, statement, params))
}

sql_function!(segseq_queue_newest = newest(queue));
fn newest(queue: &[u8]) -> Result<i64> {
    Queue::open(queue, &MAY_LIST)?.newest_seq()
}

sql_function!(segseq_queue_revive = revive(queue, seqs, all));
fn revive(queue: &[u8], seqs: Bigints, all: bool) -> Result<Query<3>> {
    let queue = Queue::open(queue, &MAY_UPDATE)?;
    queue.forget_errors_of_finished();
    let params = [Time::now().into(), seqs.into(), all.into()];
    Ok(Query(queue.table, REQUEUE, params))
}

sql_function!(segseq_queue_delete = delete(queue, state, until));
fn delete(queue: &[u8], state: &[u8], until: Time) -> Result<i64> {
    let queue = Queue::open(queue, &MAY_DELETE)?;
    let statement = if state == b"expired" { TRIM } else { PURGE };
    let slowest = queue.slowest()?.and_then(|[seq, _]| seq.get());
    let highest = slowest.unwrap_or(i64::MAX).into();
    let params = [Time::now().into(), state.into(), until.into(), highest];
    let removed = queue.table.run(statement, &params).value();
    queue.forget_errors_of_finished();
    Ok(removed.unwrap_or(0))
}
