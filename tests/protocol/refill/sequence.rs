//! A plain sequence with a shared pool.

use crate::error::{Error, Result};
use crate::model::pool::Pool;
use crate::model::row::{Row, Settings};
use crate::model::text::Text;
use crate::shmem::pools::PoolRef;

pub enum Private {}

impl Private {
    pub fn refill(&self) -> Result<bool> {
        match *self {}
    }
}

pub enum Home {
    Shared(PoolRef),
    Private(Private),
}

pub struct Sequence {
    pub config: (),
    pub row: Row,
    pub home: Home,
}

impl Sequence {
    pub fn pool(&self) -> PoolRef {
        match self.home {
            Home::Shared(pool) => pool,
            Home::Private(ref private) => match *private {},
        }
    }

    pub fn with_pool<R>(&self, body: impl FnOnce(&mut Pool) -> (R, bool)) -> Option<R> {
        self.pool().with_caller(body)
    }

    pub fn settings(&self) -> &Settings {
        &self.row.settings
    }

    pub fn name(&self) -> Text {
        self.row.settings.name.clone()
    }

    pub fn shard_factor(&self) -> i64 {
        0
    }

    pub fn exhausted(&self) -> Error {
        unreachable!("no scenario draws that much")
    }
}
