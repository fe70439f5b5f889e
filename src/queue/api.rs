//! The SQL functions. Each checks the caller's rights, then the arguments, and then delegates.

use pgrx::pg_sys::Interval;

use super::at_commit::{self, Work};
use super::counter::{Counter, DRAW, MOVE};
use super::entries::{CONSUME, MOST_ENTRIES, PRODUCE, PURGE, Queue, READ};
use super::lease::Lease;
use super::push::Payloads;
use super::store::Result;
use super::{inspect, waiting};
use crate::model::text::Text;
use crate::pg::call::{Call, Reply};
use crate::pg::entry::{Returned, sql_function};
use crate::pg::param::{Bigints, Json, Jsons, Large, LongText, Param, Set, Time};
use crate::pg::report::Report;
use crate::pg::user_table::UserTable;
use crate::pg::waiters::Topic;
use crate::pg::{deferred, session};

const MOST_ERROR_BYTES: usize = 1 << 20;
const MOST_PAYLOAD_BYTES: usize = 64 << 20;
const MOST_BATCH_BYTES: usize = 256 << 20;

sql_function!(seg_gapless_next = next(name, key, count, nowait));
fn next(name: &[u8], key: &[u8], count: i64, nowait: bool) -> Result<i64> {
    let counter = Counter::open(name, &DRAW)?;
    counter
        .store
        .require(count > 0, "count must be at least 1")?;
    counter.next(key, count, nowait)
}

sql_function!(segseq_gapless_raise = raise(name, key, value));
fn raise(name: &[u8], key: &[u8], value: i64) -> Result<i64> {
    Counter::open(name, &MOVE)?.raise(key, value)
}

sql_function!(segseq_gapless_number_at_commit = number_at_commit(call));
fn number_at_commit(call: Call) -> Result<Reply> {
    if let Some((insertion, place)) = call.insertion() {
        let name = insertion.argument.clone();
        let Counter { store, table, .. } = Counter::open(&name.0, &DRAW)?;
        at_commit::defer(store, &table, Some(insertion), Work::Number(place))?;
    }
    Ok(deferred::NO_ROW)
}

sql_function!(seg_queue_push = push(queue, payload, delay));
fn push(queue: &[u8], payload: Json, delay: Interval) -> Result<i64> {
    let queue = Queue::open(queue, &PRODUCE)?;
    queue
        .store
        .limit("payload", payload.size(), MOST_PAYLOAD_BYTES, "bytes")?;
    queue.require_push_delay(&delay)?;
    Ok(queue.push(Payloads::One(payload.into()), &delay)?[0])
}

sql_function!(seg_queue_push_batch = push_batch(queue, payloads, delay));
fn push_batch(queue: &[u8], payloads: Jsons, delay: Interval) -> Result<impl Returned + use<>> {
    let queue = Queue::open(queue, &PRODUCE)?;
    let (payloads, count, _) = queue.batch("payloads", payloads)?;
    queue.require_push_delay(&delay)?;
    Ok(seqs(
        queue.push(Payloads::Several(payloads.into(), count), &delay)?,
    ))
}

sql_function!(seg_queue_push_at_commit = push_at_commit(queue, payload, delay));
fn push_at_commit(queue: &[u8], payload: Json, delay: Interval) -> Result<()> {
    let queue = Queue::open(queue, &PRODUCE)?;
    queue
        .store
        .limit("payload", payload.size(), MOST_PAYLOAD_BYTES, "bytes")?;
    queue.require_push_delay(&delay)?;
    at_commit::defer(
        queue.store,
        &queue.table,
        None,
        Work::Push(payload.keep(), delay),
    )
}

sql_function!(seg_queue_claim = claim(queue, lease, count, worker));
fn claim(
    queue: &[u8],
    lease: Interval,
    count: i32,
    worker: Option<&[u8]>,
) -> Result<impl Returned + use<>> {
    let queue = Queue::open(queue, &CONSUME)?;
    queue.store.require(count > 0, "count must be at least 1")?;
    let worker = worker.map_or_else(
        || format!("pid {}", session::pid()).as_bytes().into(),
        Into::into,
    );
    Ok(Set(queue.claim(&lease, count as usize, worker)?))
}

sql_function!(seg_queue_ack = ack(queue, seq, token));
fn ack(queue: &[u8], seq: i64, token: i64) -> Result<bool> {
    let finished = Queue::open(queue, &CONSUME)?.ack([Lease { seq, token }].into_iter())?;
    Ok(!finished.is_empty())
}

sql_function!(seg_queue_ack_batch = ack_batch(queue, seqs, tokens));
fn ack_batch(queue: &[u8], given: Bigints, tokens: Bigints) -> Result<impl Returned + use<>> {
    let queue = Queue::open(queue, &CONSUME)?;
    let ((_, count, given), (_, others, tokens)) =
        (queue.batch("seqs", given)?, queue.batch("tokens", tokens)?);
    queue
        .store
        .require(count == others, "seqs and tokens must have the same length")?;
    let leases = given
        .as_chunks()
        .0
        .iter()
        .zip(tokens.as_chunks().0)
        .map(|(&seq, &token)| Lease {
            seq: i64::from_ne_bytes(seq),
            token: i64::from_ne_bytes(token),
        });
    Ok(seqs(queue.ack(leases)?))
}

sql_function!(seg_queue_extend = extend(queue, seq, token, lease));
fn extend(queue: &[u8], seq: i64, token: i64, lease: Interval) -> Result<bool> {
    Queue::open(queue, &CONSUME)?.extend(Lease { seq, token }, &lease)
}

sql_function!(seg_queue_release = release(queue, seq, token, delay));
fn release(queue: &[u8], seq: i64, token: i64, delay: Interval) -> Result<bool> {
    let queue = Queue::open(queue, &CONSUME)?;
    queue.require_delay("delay", &delay)?;
    Ok(queue.give_back(Lease { seq, token }, true, &delay, &delay))
}

sql_function!(seg_queue_fail = fail(queue, seq, token, error, retry, backoff, max_backoff));
fn fail(
    queue: &[u8],
    seq: i64,
    token: i64,
    error: LongText,
    retry: bool,
    backoff: Interval,
    longest: Interval,
) -> Result<bool> {
    let queue = Queue::open(queue, &CONSUME)?;
    queue
        .store
        .limit("error", error.size(), MOST_ERROR_BYTES, "bytes")?;
    queue.require_delay("backoff", &backoff)?;
    queue.require_delay("max_backoff", &longest)?;
    let was_held = queue.give_back(Lease { seq, token }, retry, &backoff, &longest);
    if was_held {
        queue.record_error(seq, error.into())?;
    }
    Ok(was_held)
}

sql_function!(seg_queue_errors = errors(queue));
fn errors(queue: &[u8]) -> Result<impl Returned + use<>> {
    Ok(Set(Queue::open(queue, &READ)?.errors()?))
}

sql_function!(seg_queue_cancel = cancel(queue, seq));
fn cancel(queue: &[u8], seq: i64) -> Result<bool> {
    Ok(Queue::open(queue, &PURGE)?.cancel(seq))
}

sql_function!(segseq_queue_read = read(queue, reader, count, is_last_attempt));
fn read(queue: &[u8], reader: &[u8], count: i32, is_last: bool) -> Result<impl Returned + use<>> {
    let queue = Queue::open(queue, &CONSUME)?;
    queue.store.require(count > 0, "count must be at least 1")?;
    let mut entries = queue.read(reader, count as usize, is_last)?.peekable();
    if entries.peek().is_some() {
        waiting::leave();
    }
    Ok(Set(entries))
}

sql_function!(segseq_queue_set_reader = set_reader(queue, reader, action, after));
fn set_reader(queue: &[u8], reader: &[u8], action: &[u8], after: Option<i64>) -> Result<bool> {
    let queue = Queue::open(queue, &CONSUME)?;
    match action {
        b"subscribe" => queue.subscribe(reader, after),
        b"seek" => queue.seek(reader, after),
        _ => queue.unsubscribe(reader),
    }
}

sql_function!(segseq_queue_sleep = sleep(queue, deadline, as_reader));
fn sleep(queue: &[u8], deadline: Time, as_reader: bool) -> Result<Option<i64>> {
    let topic = [Topic::Consumers, Topic::Readers][usize::from(as_reader)];
    Ok(waiting::sleep(queue, deadline, topic)?.then_some(deadline.0))
}

sql_function!(segseq_queue_inspect = inspect(queue, subject));
fn inspect(queue: &[u8], subject: &[u8]) -> Result<Param> {
    Ok(inspect::inspect(queue, subject)?.unwrap_or(Param::NULL_JSON))
}

sql_function!(segseq_queue_apply_max_attempts = apply_max_attempts(queue));
fn apply_max_attempts(queue: &[u8]) -> Result<()> {
    Queue::open(queue, &CONSUME).map(|queue| queue.apply_max_attempts())
}

sql_function!(segseq_store_settings = store_settings(schema, name));
fn store_settings(schema: Text, name: &[u8]) -> Result<Option<Text>> {
    let table = UserTable::find(&schema.to_c(), name, false).inspect(UserTable::unlock);
    Ok(table
        .and_then(|table| table.settings)
        .filter(|_| !name.starts_with(b"segseq_")))
}

fn seqs(seqs: Vec<i64>) -> impl Returned {
    Set(seqs.into_iter().map(|seq| [seq.into()]))
}

impl Queue<'_> {
    fn require_delay(&self, argument: &str, delay: &Interval) -> Result<()> {
        let now = Time::now();
        self.store.require(
            now.plus(delay) >= now,
            format_args!("{argument} must not be negative"),
        )
    }

    fn require_push_delay(&self, delay: &Interval) -> Result<()> {
        let (now, rule) = (
            Time::now(),
            "delay must be 0, as the entries of a log are never claimed,",
        );
        self.store
            .require(!self.settings.log || now.plus(delay) == now, rule)?;
        self.require_delay("delay", delay)
    }

    /// An array within the limits, with the number and the bytes of its items.
    fn batch<'a, const TYPE: u32>(
        &self,
        argument: &str,
        array: Large<'a, TYPE>,
    ) -> Result<(Large<'a, TYPE>, usize, &'a [u8])> {
        let split = |error: Report| error.hint("Pass them in several calls.");
        self.store
            .limit(argument, array.size(), MOST_BATCH_BYTES, "bytes")
            .map_err(split)?;
        let count = array.count();
        self.store
            .limit(argument, count, MOST_ENTRIES, "items")
            .map_err(split)?;
        let null = || {
            self.store
                .refuses(b"22004", format!("{argument} must not contain a null"))
        };
        let (array, items) = array.unpack().ok_or_else(null)?;
        Ok((array, count, items))
    }
}
