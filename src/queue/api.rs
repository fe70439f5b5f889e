//! The SQL functions. Each checks the caller's rights, then the arguments, and then delegates.

use pgrx::pg_sys::Interval;

use super::counter::Counter;
use super::entries::{CONSUME, MOST_ENTRIES, PRODUCE, Queue};
use super::lease::Lease;
use super::push::Payloads;
use super::store::Result;
use crate::pg::entry::{Returned, sql_function};
use crate::pg::param::{Bigints, Json, Jsons, Large, Set, Time};
use crate::pg::session;

const MOST_PAYLOAD_BYTES: usize = 64 << 20;
const MOST_BATCH_BYTES: usize = 256 << 20;

sql_function!(seg_gapless_next = next(name, key, count, nowait));
fn next(name: &[u8], key: &[u8], count: i64, nowait: bool) -> Result<i64> {
    let counter = Counter::open(name)?;
    counter
        .store
        .require(count > 0, "count must be at least 1")?;
    counter.next(key, count, nowait)
}

sql_function!(seg_queue_push = push(queue, payload, delay));
fn push(queue: &[u8], payload: Json, delay: Interval) -> Result<i64> {
    let queue = Queue::open(queue, &PRODUCE)?;
    queue
        .store
        .limit("payload", payload.size(), MOST_PAYLOAD_BYTES, "bytes")?;
    queue.require_delay("delay", &delay)?;
    Ok(queue.push(Payloads::One(payload.into()), &delay)?[0])
}

sql_function!(seg_queue_push_batch = push_batch(queue, payloads, delay));
fn push_batch(queue: &[u8], payloads: Jsons, delay: Interval) -> Result<impl Returned + use<>> {
    let queue = Queue::open(queue, &PRODUCE)?;
    let (payloads, count, _) = queue.batch("payloads", payloads)?;
    queue.require_delay("delay", &delay)?;
    Ok(seqs(
        queue.push(Payloads::Several(payloads.into(), count), &delay)?,
    ))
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

    /// An array within the limits, with the number and the bytes of its items.
    fn batch<'a, const TYPE: u32>(
        &self,
        argument: &str,
        array: Large<'a, TYPE>,
    ) -> Result<(Large<'a, TYPE>, usize, &'a [u8])> {
        let split = |error: crate::pg::report::Report| error.hint("Pass them in several calls.");
        self.store
            .limit(argument, array.size(), MOST_BATCH_BYTES, "bytes")
            .map_err(split)?;
        let null = || {
            self.store
                .refuses(b"22004", format!("{argument} must not contain a null"))
        };
        let unpacked = array.unpack().ok_or_else(null)?;
        self.store
            .limit(argument, unpacked.1, MOST_ENTRIES, "items")
            .map_err(split)?;
        Ok(unpacked)
    }
}
