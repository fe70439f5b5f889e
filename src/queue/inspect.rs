//! What views and checks ask of every queue. Planning a query runs code of the table's owner, so
//! these do not run as plain SQL, with the rights of whoever reads the view.

use super::entries::{BY_LANE, Queue, READ};
use super::readers::READERS;
use super::store::{Result, Store, StoreKind};
use crate::pg::param::{Param, Time};
use crate::pg::statement::Statement;

const COUNTS: Statement = Statement::new(
    "SELECT to_jsonb(counts) FROM (
         SELECT count(*) FILTER (WHERE state = 'ready') AS ready, count(*) FILTER (WHERE state = 'leased') AS leased,
                count(*) FILTER (WHERE state = 'dead') AS dead, count(*) FILTER (WHERE state = 'delayed') AS delayed,
                count(*) FILTER (WHERE state = 'finished') AS finished,
                clock_timestamp() - min(pushed_at) FILTER (WHERE state NOT IN ('dead', 'finished')) AS oldest_age,
                clock_timestamp() - min(pushed_at) FILTER (WHERE state = 'ready') AS oldest_ready_age
         FROM (SELECT pushed_at, segseq_internal.queue_state(lane, leased, timeout, $1) AS state FROM ONLY {table}) entries
     ) counts",
);
const DEAD: Statement = Statement::by(
    BY_LANE,
    "SELECT to_jsonb(count(*)) FROM ONLY {table} WHERE lane = 'l' AND timeout <= $1",
);
const LIST_READERS: Statement = Statement::new(
    "SELECT jsonb_agg(readers ORDER BY reader) FROM (SELECT *, greatest($1 - position, 0) AS lag FROM ONLY {table}) readers",
);

/// The answer is JSON.
pub fn inspect(name: &[u8], subject: &[u8]) -> Result<Option<Param>> {
    let store = Store(StoreKind::Queue, name);
    let queue = Queue::unchecked(store, store.open(&READ)?)?;
    let rows = match subject {
        b"slowest" => return Ok(queue.slowest()?.map(|[_, json]| json)),
        b"readers" => match queue.part("readers", &READERS, false)? {
            Some(readers) => readers.run(LIST_READERS, &[queue.checked()?.newest_seq()?.into()]),
            None => return Ok(None),
        },
        b"dead" => queue.checked()?.table.run(DEAD, &[Time::now().into()]),
        _ => queue.checked()?.table.run(COUNTS, &[Time::now().into()]),
    };
    Ok(rows.first().map(|[json]| json))
}
