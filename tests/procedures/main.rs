//! Dumps, upgrades, failover and other standard procedures.
