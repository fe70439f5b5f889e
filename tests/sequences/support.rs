//! Short ways to make the sequence `s`, draw from it, and watch others wait for it.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use segseq_tests::{Cluster, Conn, Db, SqlError, wait_for, wait_until};

pub const NEXT: &str = "SELECT seg_nextval('s')";
pub const WORKER: &str = "backend_type = 'segseq refill worker'";
/// Arguments for a sequence that refills at every tenth value.
pub const STEP_10: &str = "step => 10, max_offset => 0";

/// A new database on the shared cluster, with the sequence `s` and a table `t` that draws from it.
pub fn sequence(arguments: &str) -> Db {
    sequence_on(Cluster::shared(), arguments)
}

pub fn sequence_on(cluster: &Cluster, arguments: &str) -> Db {
    let db = cluster.database();
    db.run(&create(arguments));
    db.run("CREATE TABLE t (id bigint PRIMARY KEY DEFAULT seg_nextval('s'), n int)");
    db
}

pub fn create(arguments: &str) -> String {
    let comma = if arguments.is_empty() { "" } else { ", " };
    format!("SELECT seg_create('s'{comma}{arguments})")
}

/// A new role that may log in, and has these rights on `increment_config`.
pub fn role(db: &Db, rights: &str) -> String {
    static NEXT_ROLE: AtomicU32 = AtomicU32::new(1);
    let role = format!("role{}", NEXT_ROLE.fetch_add(1, Relaxed));
    db.run(&format!(
        "CREATE ROLE {role} LOGIN;
         GRANT ALL ON t TO {role};
         GRANT CREATE ON SCHEMA public TO {role};
         GRANT {rights} ON increment_config TO {role}"
    ));
    role
}

pub fn draws(count: i64) -> String {
    format!("{NEXT} FROM generate_series(1, {count})")
}

pub trait Sequence {
    /// Draws `count` values in one statement.
    fn draw(&mut self, count: i64) -> Vec<i64>;
    fn mark(&mut self) -> i64;
    /// Changes the row: `assignments` is what follows `SET`.
    fn change(&mut self, assignments: &str);
    /// The pid of this database's refill worker.
    fn worker(&mut self) -> i32;
}

impl Sequence for Conn {
    #[track_caller]
    fn draw(&mut self, count: i64) -> Vec<i64> {
        self.ints(&draws(count))
    }

    #[track_caller]
    fn mark(&mut self) -> i64 {
        self.int("SELECT start_value FROM increment_config WHERE table_name = 's'")
    }

    #[track_caller]
    fn change(&mut self, assignments: &str) {
        self.run(&format!(
            "UPDATE increment_config SET {assignments} WHERE table_name = 's'"
        ));
    }

    fn worker(&mut self) -> i32 {
        let sql = format!(
            "SELECT pid FROM pg_stat_activity WHERE {WORKER} AND datname = current_database()"
        );
        wait_for("a refill worker runs", || self.ints(&sql).pop()) as i32
    }
}

#[track_caller]
pub fn assert_rising(values: &[i64]) {
    assert!(values.len() > 1, "there are no values to compare");
    if let Some(pair) = values.windows(2).find(|pair| pair[0] >= pair[1]) {
        panic!("{} follows {}", pair[1], pair[0]);
    }
}

/// A statement that is running on another thread.
pub struct Pending {
    pub pid: i32,
    thread: JoinHandle<(Conn, Result<Vec<i64>, SqlError>)>,
}

impl Pending {
    pub fn start(mut conn: Conn, sql: &str) -> Self {
        let (pid, sql) = (conn.pid(), sql.to_owned());
        let thread = thread::spawn(move || {
            let outcome = conn.try_ints(&sql);
            (conn, outcome)
        });
        Self { pid, thread }
    }

    /// Returns once the statement shows a wait event of this type.
    #[track_caller]
    pub fn waiting(self, db: &Db, event_type: &str) -> Self {
        let mut observer = db.connect();
        let sql = format!(
            "SELECT wait_event_type FROM pg_stat_activity WHERE pid = {}",
            self.pid
        );
        wait_until(
            &format!("the statement shows a wait of type {event_type}"),
            || self.thread.is_finished() || observer.texts(&sql) == [event_type],
        );
        if self.thread.is_finished() {
            panic!("the statement did not wait, but gave {:?}", self.outcome());
        }
        self
    }

    pub fn finish(self) -> (Conn, Result<Vec<i64>, SqlError>) {
        wait_until("the statement ends", || self.thread.is_finished());
        self.thread.join().unwrap()
    }

    pub fn outcome(self) -> Result<Vec<i64>, SqlError> {
        self.finish().1
    }
}

/// Clients that draw without pause.
#[derive(Default)]
pub struct Load {
    statements: AtomicUsize,
    stopped: AtomicBool,
}

/// What one client received, and the error that ended it early.
pub type Received = (Vec<i64>, Option<SqlError>);

impl Load {
    /// Runs each statement in a loop on a connection of its own, until `meanwhile` returns.
    pub fn run(db: &Db, statements: &[&str], meanwhile: impl FnOnce(&Load)) -> Vec<Received> {
        struct StopOnDrop<'a>(&'a Load);
        impl Drop for StopOnDrop<'_> {
            fn drop(&mut self) {
                self.0.stopped.store(true, Relaxed);
            }
        }
        let load = &Load::default();
        thread::scope(|scope| {
            let stop = StopOnDrop(load);
            let start = |sql| {
                let conn = db.connect();
                scope.spawn(move || load.client(conn, sql))
            };
            let clients: Vec<_> = statements.iter().copied().map(start).collect();
            load.progress();
            meanwhile(load);
            drop(stop);
            clients
                .into_iter()
                .map(|client| client.join().unwrap())
                .collect()
        })
    }

    /// Like `run` for single and bulk draws, none of which may fail. Each client's values rise.
    pub fn steady(db: &Db, meanwhile: impl FnOnce(&Load)) -> Vec<i64> {
        let mut all = Vec::new();
        for (values, error) in Load::run(db, &[NEXT, &draws(7), &draws(60)], meanwhile) {
            assert!(error.is_none(), "a draw failed with {error:?}");
            assert!(values.is_sorted(), "a connection's values fell");
            all.extend(values);
        }
        all
    }

    /// Waits until the clients have finished a few more statements.
    pub fn progress(&self) {
        let goal = self.statements.load(Relaxed) + 6;
        wait_until("the clients make progress", || {
            self.statements.load(Relaxed) >= goal || self.stopped.load(Relaxed)
        });
    }

    fn client(&self, mut conn: Conn, sql: &str) -> Received {
        let mut received = Vec::new();
        while !self.stopped.load(Relaxed) {
            match conn.try_ints(sql) {
                Ok(values) => received.extend(values),
                Err(error) => {
                    self.stopped.store(true, Relaxed);
                    return (received, Some(error));
                }
            }
            self.statements.fetch_add(1, Relaxed);
        }
        (received, None)
    }
}
