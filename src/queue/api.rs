//! The SQL functions: read and check the arguments, then delegate.

use pgrx::pg_sys::Interval;

use super::counter::{self, Request};
use super::entries::{CONSUME, PRODUCE, Queue};
use super::error::{Fault, Result};
use super::lease::Lease;
use super::store::Kind;
use crate::pg::call::{Call, Reply, sql_function};
use crate::pg::direct::{Output, Text, Time, Wait};
use crate::pg::report::Report;
use crate::pg::session;

sql_function!(seg_gapless_next = |call| on(Kind::Counter, call, next));
sql_function!(seg_queue_push = |call| on(Kind::Queue, call, push));
sql_function!(seg_queue_push_batch = |call| on(Kind::Queue, call, push_batch));
sql_function!(seg_queue_claim = |call| on(Kind::Queue, call, claim));
sql_function!(seg_queue_ack = |call| on(Kind::Queue, call, ack));
sql_function!(seg_queue_ack_batch = |call| on(Kind::Queue, call, ack_batch));
sql_function!(seg_queue_extend = |call| on(Kind::Queue, call, extend));
sql_function!(seg_queue_release = |call| on(Kind::Queue, call, release));

/// Runs `body` on the counter or queue that the first argument names.
fn on(kind: Kind, call: Call, body: fn(&[u8], Call) -> Result<Reply>) -> Result<Reply, Report> {
    let name = call
        .text(0)
        .ok_or_else(|| Report::new(b"22004", format!("{kind} name must not be null")))?;
    body(name, call).map_err(|fault| fault.report(kind, &name.into()))
}

fn next(name: &[u8], call: Call) -> Result<Reply> {
    let key = Text::copy_of(required(call.text(1), "key")?);
    let count = positive_count(call.bigint(2))?;
    let wait = if required(call.scalar(3), "nowait")? {
        Wait::Never
    } else {
        Wait::Block
    };
    Ok(counter::next(name, &Request { key, count, wait })?.into())
}

fn push(name: &[u8], call: Call) -> Result<Reply> {
    let (payload, delay) = (required(call.json(1), "payload")?, delay(call, 2)?);
    Ok(Queue::with(name, &PRODUCE, |queue| queue.push(&[payload], &delay))?[0].into())
}

fn push_batch(name: &[u8], call: Call) -> Result<Reply> {
    let (payloads, delay) = (all_required(call.jsons(1), "payloads")?, delay(call, 2)?);
    Ok(call.reply_bigints(Queue::with(name, &PRODUCE, |queue| {
        queue.push(&payloads, &delay)
    })?))
}

fn claim(name: &[u8], call: Call) -> Result<Reply> {
    let lease = required(call.interval(1), "lease")?;
    let count = positive_count(call.scalar::<i32>(2).map(i64::from))? as usize;
    let worker = match call.text(3) {
        Some(worker) => Text::copy_of(worker),
        None => Text::copy_of(format!("pid {}", session::pid()).as_bytes()),
    };
    let claimed = Queue::with(name, &CONSUME, |queue| queue.claim(&lease, count, worker))?;
    Ok(call.reply_outputs(claimed.into_iter().map(|entry| {
        [
            entry.seq.into(),
            entry.token.into(),
            entry.payload.into(),
            entry.attempts.into(),
            entry.timeout.into(),
        ]
    })))
}

fn ack(name: &[u8], call: Call) -> Result<Reply> {
    let lease = lease(call)?;
    let finished = Queue::with(name, &CONSUME, |queue| queue.ack(&[lease]))?;
    Ok(Output::from(!finished.is_empty()).into())
}

fn ack_batch(name: &[u8], call: Call) -> Result<Reply> {
    let (seqs, tokens) = (
        all_required(call.bigints(1), "seqs")?,
        all_required(call.bigints(2), "tokens")?,
    );
    if seqs.len() != tokens.len() {
        return Err(Fault::Invalid("seqs and tokens must have the same length"));
    }
    let leases: Vec<_> = seqs
        .into_iter()
        .zip(tokens)
        .map(|(seq, token)| Lease { seq, token })
        .collect();
    Ok(call.reply_bigints(Queue::with(name, &CONSUME, |queue| queue.ack(&leases))?))
}

fn extend(name: &[u8], call: Call) -> Result<Reply> {
    let (lease, duration) = (lease(call)?, required(call.interval(3), "lease")?);
    Ok(Output::from(Queue::with(name, &CONSUME, |queue| {
        queue.extend(lease, &duration)
    })?)
    .into())
}

fn release(name: &[u8], call: Call) -> Result<Reply> {
    let (lease, delay) = (lease(call)?, delay(call, 3)?);
    Ok(Output::from(Queue::with(name, &CONSUME, |queue| {
        queue.release(lease, &delay)
    })?)
    .into())
}

fn required<T>(argument: Option<T>, name: &'static str) -> Result<T> {
    argument.ok_or(Fault::Null(name))
}

fn all_required<T>(array: Option<Vec<Option<T>>>, name: &'static str) -> Result<Vec<T>> {
    let items = required(array, name)?;
    items
        .into_iter()
        .collect::<Option<_>>()
        .ok_or(Fault::NullItem(name))
}

fn positive_count(count: Option<i64>) -> Result<i64> {
    Some(required(count, "count")?)
        .filter(|&count| count > 0)
        .ok_or(Fault::Invalid("count must be at least 1"))
}

fn lease(call: Call) -> Result<Lease> {
    Ok(Lease {
        seq: required(call.bigint(1), "seq")?,
        token: required(call.bigint(2), "token")?,
    })
}

fn delay(call: Call, n: usize) -> Result<Interval> {
    let (delay, now) = (required(call.interval(n), "delay")?, Time::now());
    (now.plus(&delay) >= now)
        .then_some(delay)
        .ok_or(Fault::Invalid("delay must not be negative"))
}
