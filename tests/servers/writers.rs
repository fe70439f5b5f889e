//! Connections that go on drawing while a test changes the world around them.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use segseq_tests::{Db, assert_distinct, wait_until};

use crate::fixture::assert_rising;

pub struct Writers {
    stop: AtomicBool,
    drawn: Vec<AtomicUsize>,
}

struct StopOnDrop<'a>(&'a Writers);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Relaxed);
    }
}

impl Writers {
    /// Repeats `statement`, which returns what it drew, on each database while `events` runs.
    /// Asserts that none failed, that each connection's values rose, and that all are distinct.
    pub fn around(dbs: &[&Db], statement: &str, events: impl FnOnce(&Writers)) -> Vec<i64> {
        let writers = &Writers {
            stop: AtomicBool::new(false),
            drawn: dbs.iter().map(|_| AtomicUsize::new(0)).collect(),
        };
        let values: Vec<_> = thread::scope(|scope| {
            let stop = StopOnDrop(writers);
            let threads: Vec<_> = (dbs.iter().zip(&writers.drawn))
                .map(|(db, drawn)| scope.spawn(move || writers.write(db, statement, drawn)))
                .collect();
            writers.let_each_draw(50);
            events(writers);
            writers.let_each_draw(50);
            drop(stop);
            (threads.into_iter())
                .flat_map(|thread| thread.join().unwrap())
                .collect()
        });
        assert_distinct(&values);
        values
    }

    fn write(&self, db: &Db, statement: &str, drawn: &AtomicUsize) -> Vec<i64> {
        let _stop = StopOnDrop(self);
        let (mut conn, mut values) = (db.connect(), Vec::new());
        while !self.stop.load(Relaxed) {
            values.extend(conn.ints(statement));
            drawn.store(values.len(), Relaxed);
            // Leaves processor time to the servers that the test is starting.
            thread::sleep(Duration::from_millis(1));
        }
        assert_rising(&values);
        values
    }

    /// Waits until every writer has drawn `count` more values.
    pub fn let_each_draw(&self, count: usize) {
        let goals: Vec<_> = self.drawn.iter().map(|n| n.load(Relaxed) + count).collect();
        wait_until("every writer has drawn more", || {
            assert!(!self.stop.load(Relaxed), "a writer has failed");
            (self.drawn.iter().zip(&goals)).all(|(drawn, &goal)| drawn.load(Relaxed) >= goal)
        });
    }
}
