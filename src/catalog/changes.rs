//! Knowing when what this backend remembers of rows and rights may be out of date.
//!
//! The trigger announces each change of a row as a change of the table. PostgreSQL delivers that
//! with the commit, and before any later transaction starts.

use super::Config;
use crate::pg::local::Local;
use crate::pg::{Oid, hooks};
use std::cell::Cell;

static COUNT: Local<Cell<u64>> = Local::new(Cell::new(1));
static CONFIG: Local<Cell<Option<Config>>> = Local::new(Cell::new(None));

/// How many changes this backend has been told of. It is never 0.
/// Read it before whatever it is to vouch for.
#[inline]
pub fn count() -> u64 {
    COUNT.get()
}

pub fn note() {
    COUNT.set(COUNT.get() + 1);
}

pub fn listen() {
    hooks::on_catalog_change(|relation: Option<Oid>| {
        if relation.is_none()
            || CONFIG
                .get()
                .is_none_or(|config| Some(config.table) == relation)
        {
            CONFIG.set(None);
            note();
        }
    });
}

pub(super) fn config(find: impl FnOnce() -> Option<Config>) -> Option<Config> {
    CONFIG.get().or_else(|| {
        let before = count();
        let config = find();
        CONFIG.set(config.filter(|_| count() == before));
        config
    })
}
