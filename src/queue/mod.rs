//! Gapless counters and queues. They share nothing with sequences: all their state is in ordinary
//! tables, changed in the caller's transaction. `sql/queue` creates, reads and maintains those
//! tables; this module is what runs for each number and each entry.

mod api;
mod at_commit;
mod bookmark;
mod claim;
mod counter;
mod entries;
mod failures;
mod free;
mod inspect;
mod lease;
mod numbering;
mod push;
mod readers;
mod source;
mod store;
mod upkeep;
mod waiting;

use crate::pg::hooks::Event;

pub fn on_transaction(event: Event) -> store::Result<()> {
    waiting::on_transaction(event);
    at_commit::on_transaction(event)
}
