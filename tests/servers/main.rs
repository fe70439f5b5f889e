//! One sequence across many databases and servers.

mod central;
mod check;
mod citus;
mod features;
mod fixture;
mod outages;
mod partitions;
mod replication;
mod rights;
mod slow;
mod stripes;
mod switching;
mod tickets;
mod writers;
