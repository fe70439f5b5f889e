//! Draws, inserts and memory.

use segseq_bench::Bench;

pub fn run(_bench: &Bench) {}
