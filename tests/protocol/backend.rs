//! A backend, which calls the protocol as `src/draw/site.rs` and `src/refill/requests.rs` do.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use crate::error::Result;
use crate::model::directory::Key;
use crate::model::directory::Origin;
use crate::model::pool::{Pool, Request};
use crate::model::range::Range;
use crate::pg::clock::SystemClock;
use crate::pg::latch::{self, WaitEvent};
use crate::pg::local::Local;
use crate::refill::obtain::{Attempt, Waiter};
use crate::refill::sequence::{Home, Sequence};
use crate::segment::{self, SegmentHold};
use crate::server::{DATABASE, server};
use crate::shmem::Shared;

pub struct Backend {
    /// The row that it draws from.
    pub id: usize,
    sequence: RefCell<Option<Rc<Sequence>>>,
    last: Option<i64>,
}

static LEASE: Local<OnceCell<SegmentHold>> = Local::new(OnceCell::new());

impl Backend {
    pub fn new() -> Self {
        Self {
            id: 0,
            sequence: RefCell::new(None),
            last: None,
        }
    }

    pub fn sequence(&self, is_stale: bool) -> Result<Rc<Sequence>> {
        if let (false, Some(known)) = (is_stale, self.sequence.borrow().clone()) {
            return Ok(known);
        }
        loop {
            let row = server().rows[self.id].lock().unwrap().clone();
            let origin = Origin {
                key: Key {
                    database: DATABASE,
                    table: 1,
                    id: self.id as i32,
                },
                stamp: row.stamp(),
                node: None,
            };
            let Some(pool) = Shared::get()?.open_pool(origin, &row) else {
                latch::sleep(2, WaitEvent::Refill);
                continue;
            };
            let sequence = Rc::new(Sequence {
                config: (),
                row,
                home: Home::Shared(pool),
            });
            self.sequence.replace(Some(sequence.clone()));
            return Ok(sequence);
        }
    }

    fn obtain<R>(
        &self,
        mut attempt: impl FnMut(&mut Pool, bool) -> Attempt<R>,
    ) -> (Rc<Sequence>, R) {
        let find = |is_stale| self.sequence(is_stale);
        let outcome = Waiter::new().obtain(find, |_, pool, waited| attempt(pool, waited));
        outcome.unwrap()
    }

    /// Draws one value, from a segment of `size` if that is above 1.
    pub fn draw(&mut self, size: i64) -> i64 {
        let lease = LEASE.get_or_init(SegmentHold::new);
        let value = lease.draw(None, true).unwrap_or_else(|| {
            lease.end();
            let (sequence, (mut range, generation)) =
                self.obtain(|pool, waited| take(pool, size, waited));
            let value = range.split_off_front(1).first;
            if size > 1 {
                lease.begin(&sequence, sequence.pool(), range, generation, None);
            }
            value
        });
        server().hand_out(self.id, value);
        let last = self.last.replace(value);
        assert!(last < Some(value), "{value} follows {last:?}");
        value
    }

    pub fn end_statement(&self) {
        segment::end_all();
    }

    /// As for an explicit `AUTO_INCREMENT` value, which does not wait for the mark.
    pub fn skip_to(&self, floor: i64) {
        self.obtain(|pool, _| {
            pool.advance(floor);
            Attempt::Done(())
        });
    }

    pub fn advance(&self, floor: i64) {
        self.obtain(|pool, _| {
            pool.advance(floor);
            match pool.mark() >= floor {
                true => Attempt::Done(()),
                false => Attempt::Mark,
            }
        });
    }
}

fn take(pool: &mut Pool, size: i64, waited: bool) -> Attempt<(Range, u64)> {
    let request = Request {
        least: 1,
        most: size,
        lend: size > 1,
        waited,
        max_lead_ms: 0,
    };
    match pool.take(&request, &SystemClock) {
        Ok(range) => Attempt::Took((range, pool.generation)),
        Err(_) => Attempt::Values(0),
    }
}
