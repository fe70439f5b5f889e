//! Gapless counters and queues. They share nothing with sequences: all their state is in ordinary
//! tables, changed in the caller's transaction. `sql/queue` creates, reads and maintains those
//! tables; this module is what runs for each number and each entry.

mod api;
mod bookmark;
mod claim;
mod counter;
mod entries;
mod free;
mod lease;
mod push;
mod store;
