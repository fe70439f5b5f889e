//! The transactions on the gapless counter and the queues. All that they get is provisional.

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::client::{Outcome, Session};
use crate::journal::{Promise, Run};

pub const SETUP: &str = "SELECT seg_gapless_create('invoice');
    SELECT seg_queue_create('jobs'); SELECT seg_queue_create('bulk', gapless => false);
    CREATE TABLE sales (id bigint, shop integer, number bigint);
    SELECT seg_gapless_create('sale'), seg_gapless_attach('sale', 'sales', 'number', '{shop}', at_commit => true);
    SELECT seg_queue_create_log('events', retain => '1 ms');
    CREATE TABLE seen (reader text, seq bigint, sale bigint);
    SELECT seg_queue_subscribe('events', 'the first reader'), seg_queue_subscribe('events', 'the second reader')";

/// Each is also the series of the entries that it has read.
const READERS: [&str; 2] = ["the first reader", "the second reader"];

/// What is wrong with the work at commit, the readers and the errors, once all is read and acked.
const FLAWS: &str = "
    SELECT format('shop %s has %s sales, but %s numbers up to %s', shop, count(*), count(DISTINCT number), max(number))
    FROM sales GROUP BY shop HAVING count(DISTINCT number) <> count(*) OR max(number) <> count(*)
    UNION ALL
    SELECT format('%s has read %s entries, but %s seqs up to %s', reader, count(*), count(DISTINCT seq), max(seq))
    FROM seen GROUP BY reader HAVING count(DISTINCT seq) <> count(*) OR max(seq) + 1 <> count(*)
    UNION ALL
    SELECT format('sale %s was made %s times and seen by %s', coalesce(id, sale), count(DISTINCT sales.ctid), array_agg(reader))
    FROM sales FULL JOIN seen ON sale = id GROUP BY id, sale HAVING id IS NULL OR count(*) <> 2 OR count(DISTINCT reader) <> 2
    UNION ALL
    SELECT format('entry %s of %s still has an error', seq, queue) FROM seg_queues, seg_queue_errors(queue)";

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
        match self.rng.random_range(0..7) {
            0 => drop(self.take_numbers()?),
            1 => drop(self.push(queue)?),
            2 | 3 => self.sell()?,
            4 => drop(self.read_for_any()?),
            _ => drop(self.consume(queue, 8)?),
        }
        self.end_somehow()
    }

    fn hold(&mut self, series: &'static str, values: impl IntoIterator<Item = i64>) {
        let receipts = self.receipts(series, Promise::Owned, Run::pack(values));
        self.provisional.extend(receipts);
    }

    /// Makes sales, whose numbers and events come at the commit. Some are taken back before.
    fn sell(&mut self) -> Outcome {
        self.begin_task("work at commit", "sales");
        for _ in 0..self.rng.random_range(1..4) {
            let (id, shop) = (self.rng.random::<i64>(), self.rng.random_range(0..3));
            let end = ["RELEASE s", "RELEASE s", "ROLLBACK TO s"]
                .choose(&mut self.rng)
                .unwrap();
            self.conn.try_run(&format!(
                "SAVEPOINT s; SELECT seg_queue_push_at_commit('events', '{id}'); INSERT INTO sales VALUES ({id}, {shop}); {end}"
            ))?;
        }
        Ok(())
    }

    fn read_for_any(&mut self) -> Outcome<usize> {
        let reader = READERS.choose(&mut self.rng).unwrap();
        if self.rng.random_bool(0.3) {
            self.conn.try_run(&format!(
                "SAVEPOINT s; SELECT seg_queue_read('events', '{reader}', 3); ROLLBACK TO s"
            ))?;
        }
        self.read(reader, 10)
    }

    /// Returns the number of entries. The log keeps none that both readers have passed.
    fn read(&mut self, reader: &'static str, count: i64) -> Outcome<usize> {
        self.begin_task("named reader", reader);
        let seqs = self.conn.try_ints(&format!(
            "INSERT INTO seen SELECT '{reader}', seq, payload::bigint FROM seg_queue_read('events', '{reader}', {count}, '2 ms') RETURNING seq"
        ))?;
        let count = seqs.len();
        self.hold(reader, seqs);
        Ok(count)
    }

    /// Makes a last sale and has the readers catch up. Call it once the queues are empty.
    pub fn check_the_outbox(&mut self) -> Outcome {
        self.conn.try_run("BEGIN; SELECT seg_queue_push_at_commit('events', '0'); INSERT INTO sales VALUES (0, 0); COMMIT")?;
        for reader in READERS {
            self.conn.try_run("BEGIN")?;
            while self.read(reader, 100_000)? > 0 {}
            self.commit("COMMIT")?;
        }
        assert_eq!(self.conn.texts(FLAWS), [""; 0]);
        Ok(())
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
        // The ack that follows must not finish an entry whose token this has made void.
        let mut failed = Vec::new();
        if self.rng.random_bool(0.3) {
            self.count("task", "queue fail");
            let (seq, token) = (&claims[0][0], &claims[0][1]);
            let end = ["RELEASE s", "ROLLBACK TO s"]
                .choose(&mut self.rng)
                .unwrap();
            failed = self.conn.try_ints(&format!(
                "SAVEPOINT s; SELECT {seq} WHERE seg_queue_fail('{name}', {seq}, {token}, 'on purpose', true, '1 ms', '5 ms'); {end}"
            ))?;
            failed.retain(|_| end.starts_with("RELEASE"));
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
        if failed.iter().any(|seq| acked.contains(seq)) {
            self.surprise(format!(
                "entry {failed:?} of {name} was acked after it had failed"
            ));
        }
        self.hold(queue.acked, acked);
        Ok(claims.len())
    }
}
