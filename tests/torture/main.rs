//! The fault campaign, which docs/torture.md describes. `scripts/torture` runs a long one.

mod campaign;
mod checker;
mod checker_tests;
mod clerk;
mod client;
mod disk;
mod draws;
mod faults;
mod journal;
mod logs;
mod report;
mod sequences;
mod server;
mod tasks;
mod world;

use std::process::Command;
use std::time::Duration;

use segseq_tests::{CommandExt, repository};

use campaign::Length;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok().filter(|text| !text.is_empty())?;
    Some(
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")),
    )
}

#[test]
fn no_fault_repeats_a_value_or_hangs_a_client() {
    let length = match setting("SEGSEQ_TORTURE_MINUTES") {
        Some(minutes) => Length::AtLeast(Duration::from_secs(minutes * 60)),
        None => Length::Short,
    };
    campaign::run(setting("SEED").unwrap_or(1), length);
}

#[test]
fn the_sabotage_still_fits_the_source() {
    Command::new("patch")
        .args(["--dry-run", "--force", "--strip=1"])
        .arg("--input=tests/torture/publish-before-commit.patch")
        .current_dir(repository())
        .run();
}
