//! Drawing: the hot path.
//!
//! A [`Site`] is one call in one statement. It leads to the backend's [`Handle`] for a name, which
//! holds a segment while a statement draws in bulk. A draw from a segment checks that nothing it
//! relies on has changed, and adds one.

mod explicit;
mod handle;
mod segment;
mod site;

pub use explicit::{forget_explicit, pending_floor};
pub use handle::last_drawn;
pub use segment::end_all as end_segments;
pub use site::Site;

use crate::error::Result;
use crate::pg::hooks::Event;

pub fn on_transaction(event: Event) -> Result<()> {
    segment::end_all();
    explicit::on_transaction(event)
}
