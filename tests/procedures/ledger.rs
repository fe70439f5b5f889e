//! What the application's clients have received, kept outside the database.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use segseq_tests::{Conn, Db, SqlError, wait_until};

/// Each statement gives the kind of value, and the value.
const DRAWS: &str = "
    INSERT INTO msg_0 DEFAULT VALUES RETURNING 'msg', id;
    INSERT INTO msg_1 DEFAULT VALUES RETURNING 'msg', id;
    INSERT INTO account VALUES (NULL) RETURNING 'account', id;
    INSERT INTO post_0 DEFAULT VALUES RETURNING 'post', id;
    INSERT INTO post_1 DEFAULT VALUES RETURNING 'post', id;
    INSERT INTO visit DEFAULT VALUES RETURNING 'visit', id;
    INSERT INTO event DEFAULT VALUES RETURNING 'event', id;";

/// These numbers belong to a client only once it has committed.
const COUNTS: &str = "
    INSERT INTO invoice VALUES (seg_gapless_next('invoice', key => 'shop')) RETURNING 'invoice', id;
    SELECT 'jobs', seg_queue_push('jobs', '{}');
    SELECT 'mail', seg_queue_push('mail', '{}');";

/// Enough to use up several ranges of each sequence.
const ROUNDS: usize = 12;

#[derive(Default)]
pub struct Ledger(Mutex<BTreeMap<String, Vec<i64>>>);

impl Ledger {
    /// Writes rows of every kind. The highest values go to a transaction that rolls back, so
    /// that only the marks know of them.
    pub fn write(&self, db: &Db) {
        let mut conn = db.as_user("app").connect();
        conn.run("SET segseq.refill_timeout = '120s'");
        for _ in 0..ROUNDS {
            self.record(&mut conn, &format!("{DRAWS}{COUNTS}")).unwrap();
        }
        self.record(
            &mut conn,
            &format!("BEGIN; {} ROLLBACK", DRAWS.repeat(ROUNDS)),
        )
        .unwrap();
    }

    /// Runs `procedure` while two clients write. A client ends early if its server goes away.
    pub fn write_during(&self, db: &Db, procedure: impl FnOnce()) {
        let stop = AtomicBool::new(false);
        let before = self.len();
        std::thread::scope(|scope| {
            let _stop = SetOnDrop(&stop);
            for _ in 0..2 {
                scope.spawn(|| self.write_until(db, &stop));
            }
            wait_until("the clients write", || self.len() > before + 30);
            procedure();
        });
    }

    fn write_until(&self, db: &Db, stop: &AtomicBool) {
        let mut conn = db.as_user("app").connect();
        while !stop.load(Ordering::Relaxed) {
            // The values of DRAWS reach the client before the commit.
            let round = self
                .record(&mut conn, &format!("BEGIN; {DRAWS}"))
                .and_then(|()| self.record(&mut conn, &format!("{COUNTS} COMMIT")));
            match round {
                // Leaves the processors to the procedure.
                Ok(()) => std::thread::sleep(std::time::Duration::from_millis(5)),
                Err(error) if error.code.is_empty() || error.code.starts_with("57P") => return,
                Err(error) => panic!("a client failed with {error}"),
            }
        }
    }

    fn record(&self, conn: &mut Conn, sql: &str) -> Result<(), SqlError> {
        let rows = conn.try_rows(sql)?;
        let mut values = self.0.lock().unwrap();
        for row in rows {
            values
                .entry(row[0].clone())
                .or_default()
                .push(row[1].parse().unwrap());
        }
        Ok(())
    }

    fn len(&self) -> usize {
        self.0.lock().unwrap().values().map(Vec::len).sum()
    }

    pub fn values(&self, kind: &str) -> Vec<i64> {
        self.0.lock().unwrap()[kind].clone()
    }

    /// Writes on `db`, and asserts that each new value is above all of its kind so far.
    #[track_caller]
    pub fn assert_continued_by(&self, db: &Db, kinds: &[&str]) {
        let new = Ledger::default();
        new.write(db);
        for kind in kinds {
            let (before, after) = (self.values(kind), new.values(kind));
            let (highest, lowest) = (before.iter().max(), after.iter().min());
            assert!(
                lowest > highest,
                "{kind} went on at {lowest:?}, after {highest:?}"
            );
            segseq_tests::assert_distinct(before.iter().chain(&after));
            self.0.lock().unwrap().get_mut(*kind).unwrap().extend(after);
        }
    }
}

/// Ends the clients also when the procedure panics.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
