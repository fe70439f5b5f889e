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
use std::time::Duration;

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
    let least = |name| setting(&format!("SEGSEQ_TORTURE_{name}")).unwrap_or(0);
    let goal = Goal {
        time: Duration::from_secs(least("MINUTES") * 60),
        crashes: least("CRASHES") as usize,
        power_cuts: least("POWER_CUTS") as usize,
        async_failovers: least("FAILOVERS") as usize,
    };
    campaign::run(setting("SEED").unwrap_or(1), &goal);
}

#[test]
fn the_sabotage_still_fits_the_source() {
    Command::new("patch")
        .args(["--dry-run", "--force", "--strip=1"])
        .arg("--input=tests/torture/publish-before-commit.patch")
        .current_dir(repository())
        .run();
}
