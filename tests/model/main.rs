//! Seeded property tests of `src/model`, which needs no server.
//!
//! `SEED=n` tries other cases, and `PROPTEST_CASES=n` more of them.

#[allow(dead_code)]
#[path = "../../src/model/mod.rs"]
mod model;

mod directories;
mod failovers;
mod grants;
mod imports;
mod layouts;
mod machine;
mod merges;
mod pools;
mod ranges;
mod rosters;
mod rules;
mod shared_layout;
mod steps;
mod support;
mod texts;
mod tickets;
mod timed;
