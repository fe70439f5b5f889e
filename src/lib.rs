//! segseq: unique IDs for sharded PostgreSQL tables.
//!
//! One rule outranks all others: no value is ever handed out twice. Each module imports only from
//! those below it:
//!
//! - `api`: the functions that SQL calls
//! - `queue`: gapless counters and queues, which use nothing below but `pg` and `model`
//! - `draw`: the hot path, and the segments that it draws from
//! - `refill`: the worker, ticket servers, and waiting for either
//! - `shmem`: pools and segments in shared memory
//! - `catalog`: `increment_config`, rights, and the node id
//! - `error`, `settings`
//! - `pg`: safe wrappers over PostgreSQL
//! - `model`: the arithmetic, free of PostgreSQL

mod api;
mod catalog;
mod draw;
mod error;
mod model;
mod pg;
#[cfg(feature = "pg_test")]
#[path = "../pg_test/mod.rs"]
mod pg_test;
mod queue;
mod refill;
mod settings;
mod shmem;

use pg::hooks::{self, Event};
use pg::report::{self, Report};

pgrx::pg_module_magic!();

report::callback!(#[unsafe(no_mangle)] fn _PG_init() = initialise());

fn initialise() -> Result<(), Report> {
    settings::define(catalog::changes::note);
    catalog::changes::listen();
    hooks::on_transaction(on_transaction);
    shmem::on_detach(draw::end_segments);
    if pg::session::is_preloading() {
        refill::prewarm::start_with_server();
    }
    Ok(())
}

/// In this order, as each may leave the next something to do before the commit.
fn on_transaction(event: Event) -> Result<(), Report> {
    queue::on_transaction(event)?;
    draw::on_transaction(event)?;
    refill::private::on_transaction(event)?;
    api::config_trigger::on_transaction(event);
    Ok(())
}
