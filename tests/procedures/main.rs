//! Dumps, upgrades, failover, pooling, a move from MySQL, and ORMs.
//!
//! The commands under test are read from the manual's pages, so the two cannot drift apart.

mod app;
mod clients;
mod dump;
mod failover;
mod ledger;
mod logical;
mod merge;
mod monitoring;
mod mysql;
mod page;
mod pooler;
mod skips;
mod split;
mod upgrade;
