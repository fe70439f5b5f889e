//! Pushing at commit, waiting for entries, and named readers.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use segseq_bench::{Bench, Target, pgbench_times, rate};
use segseq_tests::Db;

use super::{PAYLOAD, payloads};

const AT_COMMIT: &str = "push, then 10 ms of work, 4 producers at commit";
const LATENCY: &str = "from a push's commit to a waiting claim's return";
const IDLE: &str = "50 idle consumers that wait";
const WOKEN: &str = "of 50 consumers that wait, those that one push wakes";
const READER: &str = "a named reader, batches of 100";

const WAIT: &str = "SELECT seq FROM seg_queue_claim_wait('idle', '1 day', '1 min')";

pub fn run(bench: &Bench, db: &Db) {
    db.run("SELECT seg_queue_create('idle')");
    if bench.wants(AT_COMMIT) {
        at_commit(bench, db);
    }
    if bench.wants(LATENCY) {
        latency(bench, db);
    }
    if bench.wants(IDLE) || bench.wants(WOKEN) {
        idle(bench, db);
    }
    if bench.wants(READER) {
        reader(bench, db);
    }
}

fn at_commit(bench: &Bench, db: &Db) {
    db.run("SELECT seg_queue_create('ordered'), seg_queue_create('loose', gapless => false)");
    let measure = |call: &str| {
        let script = format!("BEGIN;\nSELECT {call}, {PAYLOAD});\n\\sleep 10 ms\nCOMMIT;");
        pgbench_times(db, &script, 4, bench.work(160))
    };
    bench
        .compare(AT_COMMIT, "commits/s", || {
            measure("seg_queue_push_at_commit('ordered'")
        })
        .against("gapless => false", Target::AtLeast(0.9), || {
            measure("seg_queue_push('loose'")
        })
        .run();
}

/// The time includes both commits: it runs from sending the producer's `COMMIT`.
fn latency(bench: &Bench, db: &Db) {
    let (rounds, (returned, returns)) = (bench.work(200), mpsc::channel());
    let (mut producer, mut consumer) = (db.connect(), db.connect());
    let mut times: Vec<_> = thread::scope(|scope| {
        scope.spawn(move || {
            for _ in 0..rounds {
                consumer.int(WAIT);
                returned.send(Instant::now()).unwrap();
            }
        });
        let round = |_| {
            producer.run(&format!("BEGIN; SELECT seg_queue_push('idle', {PAYLOAD})"));
            thread::sleep(Duration::from_millis(7));
            let sent = Instant::now();
            producer.run("COMMIT");
            returns.recv().unwrap() - sent
        };
        (0..rounds).map(round).collect()
    });
    times.sort();
    let median = times[times.len() / 2].as_secs_f64() * 1e3;
    bench.report(LATENCY, median, "ms", Target::AtMost(5.0));
}

fn idle(bench: &Bench, db: &Db) {
    let mut consumers: Vec<_> = (0..50).map(|_| db.connect()).collect();
    let pids: Vec<_> = consumers.iter_mut().map(|conn| conn.pid()).collect();
    let nanoseconds = || -> Vec<u64> {
        let of = |pid| std::fs::read_to_string(format!("/proc/{pid}/schedstat")).unwrap();
        let first = |text: String| text.split(' ').next().unwrap().parse().unwrap();
        pids.iter().map(of).map(first).collect()
    };
    let used_in = |time: Duration, start: &mut dyn FnMut()| -> Vec<u64> {
        let before = nanoseconds();
        start();
        thread::sleep(time);
        nanoseconds()
            .iter()
            .zip(before)
            .map(|(after, before)| after - before)
            .collect()
    };
    let mut producer = db.connect();
    let push = |count| format!("SELECT seg_queue_push_batch('idle', {})", payloads(count));
    thread::scope(|scope| {
        for conn in &mut consumers {
            scope.spawn(|| conn.int(WAIT));
        }
        producer.wait_until("SELECT count(*) = 50 FROM pg_stat_activity WHERE wait_event_type = 'Extension' AND query ~ 'claim_wait'");
        // A consumer that was first in line when it came looks again after 50 ms, without any push.
        thread::sleep(Duration::from_millis(200));
        let used = used_in(Duration::from_millis(100), &mut || producer.run(&push(1)));
        let woken = used.iter().filter(|&&time| time > 0).count();
        bench.report(WOKEN, woken as f64, "consumers", Target::AtMost(5.0));
        let time = Duration::from_secs(6);
        let used: u64 = used_in(time, &mut || ()).iter().sum();
        let share = 100.0 * used as f64 / time.as_nanos() as f64;
        bench.report(IDLE, share, "% of a core", Target::AtMost(2.0));
        producer.run(&push(49));
    });
}

fn reader(bench: &Bench, db: &Db) {
    let entries = bench.work(30_000);
    db.run(&format!(
        "SELECT seg_queue_create_log('events', '1 day'), seg_queue_subscribe('events', 'bench');
         SELECT count(*) FROM seg_queue_push_batch('events', {})",
        payloads(entries)
    ));
    db.run("VACUUM ANALYZE seg_queue.events");
    let measure = |call: &dyn Fn(i64) -> String| {
        let mut conn = db.connect();
        conn.run("SELECT seg_queue_seek('events', 'bench', -1)");
        rate(entries, || {
            for after in (-1..entries as i64 - 1).step_by(100) {
                assert_eq!(
                    conn.rows(&format!("SELECT * FROM {}", call(after))).len(),
                    100
                );
            }
        })
    };
    bench
        .compare(READER, "entries/s", || {
            measure(&|_| "seg_queue_read('events', 'bench')".into())
        })
        .against("seg_queue_tail", Target::AtLeast(0.9), || {
            measure(&|after| format!("seg_queue_tail('events', {after})"))
        })
        .rounds(15)
        .run();
}
