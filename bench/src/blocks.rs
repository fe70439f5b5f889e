//! Lending a block to a large schema.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;

use segseq_bench::{Bench, Target, seconds};
use segseq_tests::{Db, wait_until};

const LINE: &str = "lend to 1,000 sequences under live writes";
const WRITERS: u64 = 4;

#[derive(Default)]
struct Load {
    commits: AtomicU64,
    failures: AtomicU64,
    stop: AtomicBool,
}

impl Load {
    /// Each transaction inserts into a table, and then into one of two tables that all writers use.
    fn write(&self, db: &Db, tables: u64) {
        let mut conn = db.connect();
        while !self.stop.load(Relaxed) {
            let turn = self.commits.fetch_add(1, Relaxed);
            let inserts = [turn * 7919 % tables, turn % 2]
                .map(|table| format!("INSERT INTO t{table} DEFAULT VALUES;"));
            if conn.try_run(&inserts.concat()).is_err() {
                self.failures.fetch_add(1, Relaxed);
            }
        }
    }
}

pub fn run(bench: &Bench) {
    if !bench.wants(LINE) {
        return;
    }
    let cluster = bench.cluster();
    let cluster = (cluster.set("max_locks_per_transaction", bench.size(64))).start();
    let (db, tables, load) = (cluster.database(), bench.size(1000), Load::default());
    let mut conn = db.connect();
    for some in (0..tables).collect::<Vec<_>>().chunks(100) {
        let create = |n| {
            format!(
                "CREATE TABLE t{n} (id bigserial PRIMARY KEY); INSERT INTO t{n} DEFAULT VALUES;"
            )
        };
        conn.run(&some.iter().map(create).collect::<String>());
    }
    let mut times = thread::scope(|scope| {
        for _ in 0..WRITERS {
            scope.spawn(|| load.write(&db, tables));
        }
        let times = [1, 2, 3].map(|block| {
            let enough = load.commits.load(Relaxed) + 100;
            wait_until("the writers commit", || load.commits.load(Relaxed) > enough);
            let mut lent = Ok(0);
            let time = seconds(|| {
                lent = conn.try_int(&format!(
                    "SELECT count(*) FROM seg_lend('public', first_value => {block}000000000000)
                     WHERE action = 'lent'"
                ));
            });
            (time, lent)
        });
        load.stop.store(true, Relaxed);
        times.map(|(time, lent)| {
            assert_eq!(lent.unwrap(), tables as i64);
            time
        })
    });
    times.sort_by(f64::total_cmp);
    bench.report(LINE, times[1], "s", Target::AtMost(bench.size(5) as f64));
    let failures = load.failures.into_inner() as f64;
    bench.report(
        "writes that failed meanwhile",
        failures,
        "writes",
        Target::AtMost(0.0),
    );
}
