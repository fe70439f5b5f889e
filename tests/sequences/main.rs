//! Sequences on real servers, under concurrency, changes and crashes.

mod changes;
mod copy;
mod crashes;
mod databases;
mod drawing_triggers;
mod errors;
mod hosts;
mod limits;
mod locks;
mod names;
mod ordering;
mod own_ranges;
mod own_rows;
mod privileges;
mod scale;
mod segments;
mod slots;
mod standbys;
mod statements;
mod support;
mod triggers;
mod uniqueness;
mod waits;
mod worker;
