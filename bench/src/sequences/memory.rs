//! What the extension takes of shared memory, and of a backend's own.

use std::time::Duration;
use std::{fs, thread};

use segseq_bench::Target::AtMost;
use segseq_bench::{Bench, bulk_query};
use segseq_tests::Conn;

use super::{OURS, database};

const MB: f64 = 1024.0 * 1024.0;

pub fn shared(bench: &Bench, line: &str) {
    let cluster = bench.cluster().start();
    let mut conn = database(&cluster).connect();
    conn.run(&format!("SELECT {OURS}"));
    let size = conn.float("SELECT segseq_internal.shared_memory_size()");
    bench.report(line, size / MB, "MB", AtMost(16.0));
}

pub fn backend(bench: &Bench, line: &str) {
    let cluster = bench.cluster().start();
    let mut conn = database(&cluster).connect();
    // Compiling a long query would load LLVM, which is none of the extension's memory.
    conn.run("SET jit = off");
    let transactions = |count: u64| {
        format!("DO $$BEGIN FOR i IN 1..{count} LOOP PERFORM {OURS}; COMMIT; END LOOP; END$$")
    };
    conn.run(&bulk_query(OURS, 1000));
    conn.run(&transactions(1000));

    let (draws, commits) = (bench.work(100_000_000), bench.work(1_000_000));
    for (work, sql) in [
        (format!("{draws} draws"), bulk_query(OURS, draws)),
        (format!("{commits} transactions"), transactions(commits)),
    ] {
        let growth = peak_growth(&mut conn, &sql) / MB;
        bench.report(
            &format!("{line}: growth over {work}"),
            growth,
            "MB",
            AtMost(1.0),
        );
    }
}

/// Watches while it runs: memory that a statement piles up is freed at its end.
fn peak_growth(conn: &mut Conn, sql: &str) -> f64 {
    let pid = conn.pid();
    let before = private_bytes(pid);
    let mut peak = before;
    thread::scope(|scope| {
        let statement = scope.spawn(|| conn.run(sql));
        while !statement.is_finished() {
            thread::sleep(Duration::from_millis(20));
            peak = peak.max(private_bytes(pid));
        }
    });
    peak - before
}

pub fn private_bytes(pid: i32) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"));
    let kilobytes = line.unwrap().trim().trim_end_matches(" kB");
    kilobytes.parse::<f64>().unwrap() * 1024.0
}
