//! Who has asked for work at commit, and on which counter or queue.

use pgrx::pg_sys::Oid;

use super::counter::Counter;
use super::store::{Result, Store, StoreKind};
use crate::model::text::Text;
use crate::pg::deferred::{self, Insertion};
use crate::pg::guc;
use crate::pg::identity::Identity;
use crate::pg::user_table::UserTable;

/// What many pieces of work share.
#[derive(Clone, PartialEq)]
pub struct Source {
    kind: StoreKind,
    name: Text,
    pub table: Oid,
    /// Triggers run as whoever asked for the work, and find what they would have found then.
    caller: Identity,
    search_path: Text,
    pub insertion: Option<Insertion>,
}

impl Source {
    pub fn new(store: Store, table: &UserTable, insertion: Option<Insertion>) -> Result<Self> {
        let (Store(kind, name), caller) = (store, Identity::current());
        if caller.is_restricted() {
            let error = store.is(
                b"42501",
                "cannot be used at commit from a security-restricted operation",
            );
            return Err(error.detail("The work would run after the restriction has ended."));
        }
        Ok(Self {
            kind,
            name: name.into(),
            table: table.oid,
            caller,
            search_path: guc::search_path(),
            insertion,
        })
    }

    pub fn name(&self) -> &[u8] {
        &self.name.0
    }

    pub fn store(&self) -> Store<'_> {
        Store(self.kind, self.name())
    }

    pub fn counter(&self) -> Result<Counter<'_>> {
        let table = UserTable::of_locked(self.table, true);
        Counter::of(self.store(), table.ok_or_else(|| self.store().missing())?)
    }

    pub fn step<R>(&self, body: impl FnOnce() -> R) -> R {
        let body = || self.caller.during(|| deferred::step(body));
        if guc::search_path() == self.search_path {
            return body();
        }
        guc::on_path(&self.search_path.to_c(), body)
    }
}
