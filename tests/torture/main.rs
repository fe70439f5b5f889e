//! The fault campaign, which docs/torture.md describes. `scripts/torture` runs a long one.

mod campaign;
mod checker;
mod checker_tests;
mod clerk;
mod client;
mod counts;
mod crowd;
mod disk;
mod draws;
mod faults;
mod journal;
mod logs;
mod losses;
mod power;
mod report;
mod sequences;
mod server;
mod tasks;
mod world;

use std::process::Command;
use std::time::{Duration, Instant};

use segseq_tests::{CommandExt, repository};

use counts::Goal;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")),
    )
}

#[test]
fn no_fault_repeats_a_value_or_hangs_a_client() {
    let option = |name| setting(&format!("SEGSEQ_TORTURE_{name}")).unwrap_or(0);
    let (seed, jobs) = (setting("SEED").unwrap_or(1), option("JOBS").max(1));
    let share = |name| option(name).div_ceil(jobs) as usize;
    let goal = Goal {
        time: Duration::from_secs(option("MINUTES") * 60),
        crashes: share("CRASHES"),
        power_cuts: share("POWER_CUTS"),
        async_failovers: share("FAILOVERS"),
    };
    // Clients that never paused would take the processors from the servers of the other campaigns.
    let pause = Duration::from_millis(jobs * jobs);
    let (goal, started) = (&goal, Instant::now());
    let totals = std::thread::scope(|scope| {
        let start = |job| scope.spawn(move || campaign::run(seed + job, goal, pause));
        let campaigns: Vec<_> = (0..jobs).map(start).collect();
        campaigns
            .into_iter()
            .map(|campaign| campaign.join().unwrap())
            .collect()
    });
    report::summary(totals, started.elapsed());
}

#[test]
fn the_sabotage_still_fits_the_source() {
    Command::new("patch")
        .args(["--dry-run", "--force", "--strip=1"])
        .arg("--input=tests/torture/publish-before-commit.patch")
        .current_dir(repository())
        .run();
}
