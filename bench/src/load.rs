//! Ways to run one round.

use std::thread;
use std::time::{Duration, Instant};

use segseq_tests::{CommandExt, Db, TempDir};

/// How long `work` takes.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// Items a second, where `work` does `count` of them.
pub fn rate(count: u64, work: impl FnOnce()) -> f64 {
    count as f64 / seconds(work)
}

/// A statement that evaluates `call` that many times, and stores nothing.
pub fn bulk_query(call: &str, count: u64) -> String {
    format!("SELECT max({call}) FROM (SELECT generate_series(1, {count})) g")
}

/// Runs `work`, and every process that it starts, on one core. Otherwise a lone client and its
/// backend each wait for an idle core to wake, which in a virtual machine dwarfs a short statement.
pub fn on_one_core(work: impl FnOnce()) {
    let size = size_of::<libc::cpu_set_t>();
    // SAFETY: zeroes are an empty set, both sets have that size, and 0 names this thread.
    unsafe {
        let (mut all, mut one) = (std::mem::zeroed(), std::mem::zeroed());
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
        assert_eq!(libc::sched_getaffinity(0, size, &mut all), 0);
        assert_eq!(libc::sched_setaffinity(0, size, &one), 0);
        work();
        assert_eq!(libc::sched_setaffinity(0, size, &all), 0);
    }
}

/// Transactions a second of pgbench with prepared statements. Each runs one of `scripts`.
pub fn pgbench(db: &Db, scripts: &[impl AsRef<str>], clients: u64, duration: Duration) -> f64 {
    let limit = format!("--time={}", duration.as_secs());
    run_pgbench(db, scripts, clients, &[&limit])
}

/// The same, where the clients run `script` `count` times between them.
pub fn pgbench_times(db: &Db, script: &str, clients: u64, count: u64) -> f64 {
    let limit = format!("--transactions={}", count / clients);
    run_pgbench(db, &[script], clients, &[&limit])
}

/// Connections a second, where each of `count` runs `script` once, unprepared, and leaves.
pub fn pgbench_connections(db: &Db, script: &str, count: u64) -> f64 {
    let limit = format!("--transactions={count}");
    run_pgbench(
        db,
        &[script],
        1,
        &[&limit, "--connect", "--protocol=simple"],
    )
}

fn run_pgbench(db: &Db, scripts: &[impl AsRef<str>], clients: u64, options: &[&str]) -> f64 {
    let directory = TempDir::create();
    let mut pgbench = db.tool("pgbench");
    pgbench.args(["--no-vacuum", "--protocol=prepared"]);
    pgbench.arg(format!("--client={clients}")).args(options);
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    pgbench.arg(format!("--jobs={}", clients.min(cores)));
    for (index, script) in scripts.iter().enumerate() {
        let path = directory.join(index.to_string());
        std::fs::write(&path, script.as_ref()).unwrap();
        pgbench.arg("--file").arg(path);
    }
    let output = pgbench.run();
    let tps = output
        .lines()
        .find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    tps.unwrap_or_else(|| panic!("pgbench printed no rate:\n{output}"))
}
