//! Dumps, upgrades, failover, pooling, and a move from MySQL.
//!
//! The commands under test are read from the manual's pages, so the two cannot drift apart.

mod app;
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
