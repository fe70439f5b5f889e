//! A sequence as one backend has found it: its row, and the pool that goes with that row.

use super::batch;
use super::private::{self, Private};
use crate::catalog::{Config, Stored, changes, node};
use crate::error::{Error, Result};
use crate::model::directory::Origin;
use crate::model::grant::{self, Unfit};
use crate::model::layout::Layout;
use crate::model::pool::Pool;
use crate::model::range::Stripe;
use crate::model::row::{Row, Settings};
use crate::model::rules;
use crate::model::text::Text;
use crate::pg::clock::steady_ms;
use crate::pg::latch::{self, WaitEvent};
use crate::pg::{session, value};
use crate::settings::REFILL_TIMEOUT;
use crate::shmem::Shared;
use crate::shmem::pools::PoolRef;
use std::rc::Rc;

pub enum Home {
    Shared(PoolRef),
    Private(Rc<Private>),
}

pub struct Sequence {
    pub config: Config,
    /// Its mark is as it was then.
    pub row: Row,
    pub layout: Option<Layout>,
    pub node: Option<i64>,
    pub home: Home,
}

impl Sequence {
    /// Finds a sequence that is fit for use. The caller checks rights.
    pub fn resolve(config: Config, name: &Text) -> Result<Self> {
        let mut deadline = None;
        loop {
            if let Some(sequence) = Self::open(config, config.require(name)?)? {
                return Ok(sequence);
            }
            let now = steady_ms();
            if now >= *deadline.get_or_insert(now + i64::from(REFILL_TIMEOUT.get())) {
                return Err(Error::NoPool(name.clone()).into());
            }
            latch::sleep(2, WaitEvent::Refill);
        }
    }

    /// `None` while shared memory has no room for its pool.
    pub fn open(config: Config, Stored { row, is_own }: Stored) -> Result<Option<Self>> {
        let name = || row.settings.name.clone();
        let layout = rules::check_row(&row).map_err(|why| Error::Invalid(name(), why))?;
        if row.settings.flag != 0 {
            return Err(Error::Void(name()).into());
        }
        if row.lacks_room_to_skip() {
            let (name, mark, max_value) = (name(), row.mark, row.settings.max_value);
            return Err(Error::NoRoomToSkip {
                name,
                mark,
                max_value,
            }
            .into());
        }
        let mut origin = Origin {
            key: config.key(&row),
            stamp: row.stamp(),
            node: node::of(config, &row.settings)?,
        };
        let is_fit = match layout {
            Some(layout) => grant::node_bits(layout, origin.node).is_ok(),
            None => grant::stripe(&row.settings, origin.node).is_ok(),
        };
        // Nothing announces the `ALTER DATABASE` that mends this, so it must not be remembered.
        if !is_fit {
            changes::note();
        }
        let home = if session::is_single_user() {
            Home::Private(private::open(config, origin, &row))
        } else if is_own && batch::is_writing() {
            // A private pool would retire the one that the worker is refilling.
            return Err(Error::ForTrigger(name()).into());
        } else if is_own {
            // A rewrite of the table leaves the stamp as it was. After the commit, this connection
            // would go back to the lower values of the shared pool.
            Shared::get()?.retire(origin.key, |stamp, _| stamp == origin.stamp);
            Home::Private(private::open(config, origin, &row))
        } else {
            private::forget(origin.key);
            let Some(pool) = open_shared(config, &mut origin, &row)? else {
                return Ok(None);
            };
            Home::Shared(pool)
        };
        Ok(Some(Self {
            config,
            row,
            layout,
            node: origin.node,
            home,
        }))
    }

    pub fn settings(&self) -> &Settings {
        &self.row.settings
    }

    pub fn name(&self) -> Text {
        self.row.settings.name.clone()
    }

    pub fn is_private(&self) -> bool {
        matches!(self.home, Home::Private(_))
    }

    /// One atomic step on the pool, which says whether the caller will wait. `None` if the pool
    /// is gone, and the sequence must be resolved again.
    #[inline]
    pub fn with_pool<R>(&self, body: impl FnOnce(&mut Pool) -> (R, bool)) -> Option<R> {
        match &self.home {
            Home::Shared(pool) => pool.with_caller(body),
            Home::Private(private) => Some(private.with(body).0),
        }
    }

    /// What each shard adds to a value: 0 if IDs do not carry their shard.
    pub fn shard_factor(&self) -> i64 {
        self.settings().shard_factor(self.layout)
    }

    /// Has no later draw lie below `floor`. `pool` is this sequence's. If that is private, other
    /// backends go on drawing from the shared one meanwhile, so it must move too.
    pub fn raise_floor(&self, pool: &mut Pool, floor: i64) {
        pool.advance(floor);
        if self.is_private()
            && !session::is_single_user()
            && let Ok(shared) = Shared::get()
        {
            shared.raise_floor(self.config.key(&self.row), floor);
        }
    }

    pub fn check_shard(&self, shard: Option<i64>) -> Result<()> {
        let shards = self.settings().table_total;
        match shard {
            None if self.shard_factor() != 0 => Err(Error::ShardMissing(self.name()).into()),
            Some(shard) if !(0..shards.max(1)).contains(&shard) => Err(Error::ShardRange {
                name: self.name(),
                shard,
                shards,
            }
            .into()),
            _ => Ok(()),
        }
    }

    /// The slots that this node draws from, as far as it knows. Servers may narrow them.
    pub fn stripe(&self) -> Result<Stripe> {
        grant::stripe(self.settings(), self.node)
            .map_err(|why: Unfit| Error::Unfit(self.name(), why).into())
    }

    pub fn exhausted(&self) -> Error {
        let max_value = self.settings().max_value;
        let end = |layout: Layout| value::show_instant(layout.reaches_at(max_value + 1));
        Error::Exhausted {
            name: self.name(),
            max_value: self.settings().last_value(self.layout),
            ends_at: self.layout.map(end),
        }
    }
}

fn open_shared(config: Config, origin: &mut Origin, row: &Row) -> Result<Option<PoolRef>> {
    let shared = Shared::get()?;
    let pool = (shared.find_pool(origin.key)).filter(|pool| pool.origin.stamp == origin.stamp);
    // A pool is made or replaced only under the node id of this moment.
    if pool.and_then(|pool| pool.origin.node) != origin.node {
        node::forget();
        origin.node = node::of(config, &row.settings)?;
    }
    if let Some(pool) = pool {
        // The last defence, against a pool that has outlived its row unnoticed. The row is read
        // after the pool, so a refill in between cannot make a good pool look bad.
        let end = pool.with(|pool| pool.mark()).unwrap_or(0);
        let mark_now = || {
            config
                .by_id(origin.key.id.into(), &row.settings.name)
                .map_or(0, |stored| stored.row.mark)
        };
        if end > row.mark && end > mark_now() {
            pool.retire();
        }
    }
    Ok(shared.open_pool(*origin, row))
}
