//! Short ways to use the queue `q`.

use std::thread;

use segseq_tests::{Cluster, Conn, Db, SqlError};

pub const HOUR: &str = "1 hour";
/// A lease that has run out by the time of the next statement.
pub const INSTANT: &str = "1 microsecond";

#[derive(Clone, Copy, Debug)]
pub struct Lease {
    pub seq: i64,
    pub token: i64,
}

impl Lease {
    pub fn ack(self) -> String {
        format!("SELECT seg_queue_ack('q', {}, {})", self.seq, self.token)
    }

    pub fn extend(self, lease: &str) -> String {
        format!(
            "SELECT seg_queue_extend('q', {}, {}, '{lease}')",
            self.seq, self.token
        )
    }

    pub fn release(self) -> String {
        format!(
            "SELECT seg_queue_release('q', {}, {})",
            self.seq, self.token
        )
    }
}

/// A database whose queue `q` was created with these further arguments, and has that many entries.
pub fn queue(arguments: &str, entries: i64) -> Db {
    let db = Cluster::shared().database();
    create(&db, arguments, entries);
    db
}

pub fn create(db: &Db, arguments: &str, entries: i64) {
    let comma = if arguments.is_empty() { "" } else { ", " };
    db.run(&format!("SELECT seg_queue_create('q'{comma}{arguments})"));
    db.run(&push(entries));
}

pub fn push(entries: i64) -> String {
    format!(
        "SELECT seg_queue_push_batch('q', ARRAY(SELECT to_jsonb(n) FROM generate_series(1, {entries}) n))"
    )
}

pub fn try_claim(conn: &mut Conn, lease: &str, count: i64) -> Result<Vec<Lease>, SqlError> {
    let rows = conn.try_rows(&format!(
        "SELECT seq, token FROM seg_queue_claim('q', '{lease}', {count})"
    ))?;
    let lease = |row: &Vec<String>| Lease {
        seq: row[0].parse().unwrap(),
        token: row[1].parse().unwrap(),
    };
    Ok(rows.iter().map(lease).collect())
}

pub fn claim_one(conn: &mut Conn, lease: &str) -> Lease {
    let leases = try_claim(conn, lease, 1).unwrap();
    assert_eq!(leases.len(), 1);
    leases[0]
}

/// Claims for an hour, and returns the seqs.
pub fn claim(conn: &mut Conn, count: i64) -> Vec<i64> {
    try_claim(conn, HOUR, count)
        .unwrap()
        .iter()
        .map(|lease| lease.seq)
        .collect()
}

/// Runs `sql` on `conn`, waits until it is blocked by a lock, calls `unblock`, and returns its rows.
pub fn after_waiting(
    db: &Db,
    conn: &mut Conn,
    sql: &str,
    unblock: impl FnOnce(),
) -> Result<Vec<String>, SqlError> {
    let pid = conn.pid();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| conn.try_rows(sql));
        let mut observer = db.connect();
        segseq_tests::wait_until("the statement waits for a lock", || {
            assert!(!waiter.is_finished(), "{sql}\ndid not wait");
            observer.bool(&format!("SELECT pg_blocking_pids({pid}) <> '{{}}'"))
        });
        unblock();
        Ok(waiter.join().unwrap()?.concat())
    })
}

/// How many pages a statement visits: a measure of its work that no load on the machine affects.
pub fn buffers(conn: &mut Conn, sql: &str) -> i64 {
    let plan = conn.text(&format!("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {sql}"));
    let plan: serde_json::Value = serde_json::from_str(&plan).unwrap();
    let count = |name: &str| plan[0]["Plan"][name].as_i64().unwrap();
    count("Shared Hit Blocks") + count("Shared Read Blocks")
}
