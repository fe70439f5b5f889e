//! Gapless counters and queues, with several connections.

mod at_commit;
mod claims;
mod counters;
mod exactly_once;
mod example;
mod executor;
mod hosts;
mod leases;
mod limits;
mod moving;
mod names;
mod numbering;
mod producers;
mod readers;
mod support;
mod waiting;
