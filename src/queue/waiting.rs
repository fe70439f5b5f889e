//! Sleeping until a queue has something, and waking those who do. The loop is in
//! sql/queue/45_waiting.sql.
//!
//! A commit wakes as many consumers as it has freed entries, and every reader. Nothing announces the
//! end of a delay or a lease, a rollback, `COMMIT PREPARED` or a replicated entry. For those the first
//! sleeper looks often, and wakes the next to take its place when it leaves. The others look seldom.

use std::cell::{Cell, RefCell};

use super::entries::{CONSUME, Queue};
use super::store::{Result, Store, StoreKind};
use crate::pg::hooks::Event;
use crate::pg::local::Local;
use crate::pg::param::Time;
use crate::pg::waiters::{Topic, TopicLock};

const FIRST_SLEEPS_MS: i64 = 50;
const OTHERS_SLEEP_MS: i64 = 3000;
/// Dead rows make an attempt slow. A sleep lasts at least this many times as long as the last one took.
const IDLE_FACTOR: i64 = 100;

/// Whom this transaction's commit wakes, and how many of them.
static NEWS: Local<RefCell<Vec<(TopicLock, usize)>>> = Local::new(RefCell::new(Vec::new()));
/// Where this backend is in the middle of a wait, and when it last woke.
static WAITING: Local<Cell<Option<(TopicLock, Time)>>> = Local::new(Cell::new(None));

impl Queue<'_> {
    pub fn wake_at_commit(&self, topic: Topic, count: usize) {
        let (sleepers, mut news) = (TopicLock(self.table.oid, topic), NEWS.borrow_mut());
        match news.iter_mut().find(|(known, _)| *known == sleepers) {
            Some((_, earlier)) => *earlier = earlier.saturating_add(count),
            None => news.push((sleepers, count)),
        }
    }
}

/// False once the deadline has passed.
pub fn sleep(name: &[u8], deadline: Time, topic: Topic) -> Result<bool> {
    let table = Store(StoreKind::Queue, name).open(&CONSUME)?;
    table.unlock();
    let (sleepers, now) = (TopicLock(table.oid, topic), Time::now());
    let attempt_us = WAITING
        .replace(Some((sleepers, now)))
        .map_or(0, |(_, woke)| now.0 - woke.0);
    sleepers.sleep(|is_first| {
        let first_ms = (attempt_us * IDLE_FACTOR / 1000).clamp(FIRST_SLEEPS_MS, OTHERS_SLEEP_MS);
        let left_ms = deadline.0.saturating_sub(now.0) / 1000 + 1;
        left_ms.min(if is_first { first_ms } else { OTHERS_SLEEP_MS })
    });
    let now = Time::now();
    WAITING.set(Some((sleepers, now)));
    if now >= deadline {
        leave();
    }
    Ok(now < deadline)
}

/// Ends this backend's wait, if it is in one.
pub fn leave() {
    if let Some((sleepers, _)) = WAITING.take() {
        sleepers.wake(1);
    }
}

pub fn on_transaction(event: Event) {
    if matches!(event, Event::Closed | Event::Aborted) {
        leave();
        for (sleepers, count) in NEWS.take() {
            if event == Event::Closed {
                sleepers.wake(count);
            }
        }
    }
}
