//! The transactions on the gapless counter and the queues. All that they get is provisional.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::client::{Outcome, Session};
use crate::journal::{Promise, Run};

pub const SETUP: &str = "SELECT seg_gapless_create('invoice');
    SELECT seg_queue_create('jobs'); SELECT seg_queue_create('bulk', gapless => false)";

pub const INVOICES: &str = "gapless counter";

/// Its name, and the series of its pushes and of its acks.
#[derive(Clone, Copy)]
pub struct Queue {
    name: &'static str,
    pub pushed: &'static str,
    pub acked: &'static str,
}

pub const GAPLESS: Queue = Queue {
    name: "jobs",
    pushed: "pushes to the gapless queue",
    acked: "acks on the gapless queue",
};
pub const QUEUES: [Queue; 2] = [
    GAPLESS,
    Queue {
        name: "bulk",
        pushed: "pushes to the queue with gaps",
        acked: "acks on the queue with gaps",
    },
];

impl Session<'_> {
    pub fn clerical_task(&mut self) -> Outcome {
        self.conn.try_run("BEGIN")?;
        let queue = *QUEUES.choose(&mut self.rng).unwrap();
        match self.rng.random_range(0..4) {
            0 => drop(self.take_numbers()?),
            1 => drop(self.push(queue)?),
            _ => drop(self.consume(queue, 8)?),
        }
        self.end_somehow()
    }

    fn hold(&mut self, series: &'static str, values: impl IntoIterator<Item = i64>) {
        let receipts = self.receipts(series, Promise::Owned, Run::pack(values));
        self.provisional.extend(receipts);
    }

    /// Returns the last of the numbers.
    pub fn take_numbers(&mut self) -> Outcome<i64> {
        self.begin_task("gapless numbers", INVOICES);
        if self.rng.random_bool(0.3) {
            self.conn
                .try_run("SAVEPOINT s; SELECT seg_gapless_next('invoice'); ROLLBACK TO s")?;
        }
        let count = self.rng.random_range(1..5);
        let first = self.conn.try_int(&format!(
            "SELECT seg_gapless_next('invoice', count => {count})"
        ))?;
        self.hold(INVOICES, first..first + count);
        Ok(first + count - 1)
    }

    /// Returns the last entry's `seq`.
    pub fn push(&mut self, Queue { name, pushed, .. }: Queue) -> Outcome<i64> {
        self.begin_task("queue push", pushed);
        let seqs = self.conn.try_ints(&match self.rng.random() {
            true => format!("SELECT seg_queue_push('{name}', '0')"),
            false => format!("SELECT seg_queue_push_batch('{name}', '{{1,2,3,4}}')"),
        })?;
        let last = seqs[seqs.len() - 1];
        self.hold(pushed, seqs);
        Ok(last)
    }

    /// Claims entries in the open transaction, acks them in a new one, and returns their number.
    /// The lease is so short that others often take them over in between.
    pub fn consume(&mut self, queue: Queue, count: i64) -> Outcome<usize> {
        let name = queue.name;
        self.begin_task("queue claim and ack", queue.acked);
        let lease = self.rng.random_range(1..20);
        let claims = self.conn.try_rows(&format!(
            "SELECT seq, token FROM seg_queue_claim('{name}', '{lease} ms', {count}); COMMIT; BEGIN"
        ))?;
        if claims.is_empty() {
            return Ok(0);
        }
        let column = |index: usize| {
            claims
                .iter()
                .map(|claim| &*claim[index])
                .collect::<Vec<_>>()
                .join(",")
        };
        let acked = self.conn.try_ints(&format!(
            "SELECT seg_queue_ack_batch('{name}', '{{{}}}', '{{{}}}')",
            column(0),
            column(1)
        ))?;
        self.hold(queue.acked, acked);
        Ok(claims.len())
    }
}
