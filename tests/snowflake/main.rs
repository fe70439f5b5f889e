//! Snowflake IDs on real servers.

mod bursts;
mod checks;
mod clock;
mod faketime;
mod fields;
mod layouts;
mod operations;
mod queries;
mod support;
mod timeliness;
