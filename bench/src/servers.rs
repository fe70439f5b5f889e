//! Ticket servers.

use segseq_bench::Bench;

pub fn run(_bench: &Bench) {}
