//! Gapless counters and queues, with several connections.

mod claims;
mod counters;
mod exactly_once;
mod example;
mod leases;
mod moving;
mod names;
mod producers;
mod support;
