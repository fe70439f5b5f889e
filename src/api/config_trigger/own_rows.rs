//! Changes of a row that this transaction has drawn from, by refilling it itself.
//!
//! An application may take a range by reading the mark and then raising it. That range must not
//! hold values that the same transaction has drawn.

use crate::catalog::write::Purpose;
use crate::error::{Error, Result};
use crate::model::directory::Key;
use crate::model::row::Row;
use crate::pg::call::Call;
use crate::pg::local::Local;
use crate::pg::session;
use crate::pg::tuple::Tuple;
use crate::refill::private;
use std::cell::RefCell;
use std::collections::BTreeMap;

/// The marks that this transaction has read by `SELECT … FOR UPDATE`, and not raised yet. Any
/// update hides that lock, so it is noted when the first one comes.
static READ: Local<RefCell<BTreeMap<Key, i64>>> = Local::new(RefCell::new(BTreeMap::new()));

pub fn forget_reads() {
    READ.take();
}

/// Follows each update of a stored row, and refuses to raise a mark that has moved since it was read.
pub fn follow_reads(call: Call, key: Key, stored: Tuple, by_user: bool) -> Result<()> {
    let is_read =
        stored.is_locked_for_update() && !call.assigns(c"table_name") && !call.assigns(c"id");
    if !is_read && READ.borrow().is_empty() {
        return Ok(());
    }
    let mark = stored.get(c"start_value").int().unwrap_or_default();
    if is_read && (stored.is_newly_locked() || !READ.borrow().contains_key(&key)) {
        READ.borrow_mut().insert(key, mark);
    }
    if !(by_user && call.assigns(c"start_value")) {
        return Ok(());
    }
    let read = READ.borrow().get(&key).copied();
    if read.is_some_and(|read| read < mark) && private::find(key).is_some() {
        let name = stored.get(c"table_name").text().unwrap_or_default();
        let reason = "This transaction has drawn from it since it read the mark FOR UPDATE.";
        return Err(Error::refused(&name, "move the mark of", reason));
    }
    READ.borrow_mut().remove(&key);
    Ok(())
}

/// The mark that a changed row must have, to cover what has left its private pool.
pub fn covering_mark(
    key: Key,
    stored: Tuple,
    old: &Row,
    mark: i64,
    purpose: Option<&Purpose>,
) -> Result<i64> {
    if !(stored.is_own() || session::is_single_user()) {
        private::forget(key);
    } else if matches!(purpose, Some(Purpose::Restart)) {
        private::restart(key);
    } else if let Some(private) = private::find(key) {
        let drawn_below = private.with(|pool| pool.least_mark());
        if old.mark < drawn_below && mark > old.mark && purpose.is_none() {
            let reason = "This transaction has drawn values above the mark, in a savepoint that it rolled back.";
            return Err(Error::refused(
                &old.settings.name,
                "move the mark of",
                reason,
            ));
        }
        return Ok(mark.max(drawn_below));
    }
    Ok(mark)
}
