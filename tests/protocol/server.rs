//! One execution: the rows, a refill worker, some backends, and the check of all that they draw.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use loom::sync::{Condvar, Mutex};

use crate::backend::Backend;
use crate::model::grant::Grant;
use crate::model::row::{Row, Settings};
use crate::model::rules::HIGHEST_VALUE;
use crate::pg::clock::SystemClock;
use crate::pg::dsm;
use crate::pg::machine::{Machine, machine};
use crate::shmem::Shared;
use crate::shmem::pools::PoolRef;

pub const DATABASE: u32 = 1;
/// Row `n` starts at `n * ROW_SPAN`, so a value shows whose it is.
pub const ROW_SPAN: i64 = 1000;

#[derive(Default)]
struct Latch {
    is_set: bool,
    backends: usize,
}

#[derive(Default)]
pub struct Server {
    /// As committed.
    pub rows: [Mutex<Row>; 2],
    /// Whether the worker's next commit is its last act.
    pub worker_dies: Cell<bool>,
    /// No draw that begins from now on may be below this.
    pub promised: loom::sync::atomic::AtomicI64,
    latch: Mutex<Latch>,
    latch_set: Condvar,
    // The checker's own, which must not order the threads.
    marks: [Cell<i64>; 2],
    drawn: RefCell<BTreeSet<i64>>,
}

thread_local! {
    static SERVER: RefCell<Option<Rc<Server>>> = const { RefCell::new(None) };
}

pub fn server() -> Rc<Server> {
    SERVER.with_borrow(|server| server.clone().expect("an execution is running"))
}

/// Runs `prepare`, then `backends` side by side, in every interleaving with up to `preemptions`
/// forced switches. `LOOM_MAX_PREEMPTIONS` replaces that bound. Refills grant `step` values.
pub fn explore(preemptions: usize, step: i64, prepare: fn(), backends: &'static [fn(Backend)]) {
    loom::model(|| assert!(Shared::get().is_ok()));
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    let executions = Arc::new(AtomicU64::new(0));
    let counter = executions.clone();
    builder.check(move || {
        counter.fetch_add(1, Relaxed);
        dsm::reset();
        Machine::boot();
        SERVER.set(Some(Rc::new(Server::new(step))));
        prepare();
        server().run(backends);
    });
    println!("{} interleavings", executions.load(Relaxed));
}

impl Server {
    fn new(step: i64) -> Self {
        let row = |id: i64| Row {
            id: Some(id),
            mark: id * ROW_SPAN,
            settings: Settings {
                offset_value: step,
                max_value: HIGHEST_VALUE,
                ..Settings::default()
            },
            ..Row::default()
        };
        Self {
            rows: [0, 1].map(row).map(Mutex::new),
            ..Self::default()
        }
    }

    fn run(&self, backends: &[fn(Backend)]) {
        self.latch.lock().unwrap().backends = backends.len();
        for &backend in backends {
            loom::thread::spawn(move || {
                backend(Backend::new());
                let server = server();
                server.latch.lock().unwrap().backends -= 1;
                server.latch_set.notify_one();
            });
        }
        while self.await_work() {
            self.serve();
        }
        assert!(!self.drawn.borrow().is_empty());
    }

    pub fn wake_worker(&self) {
        self.latch.lock().unwrap().is_set = true;
        self.latch_set.notify_one();
    }

    fn await_work(&self) -> bool {
        let mut latch = self.latch.lock().unwrap();
        while !latch.is_set && latch.backends > 0 {
            latch = self.latch_set.wait(latch).unwrap();
        }
        std::mem::take(&mut latch.is_set) && latch.backends > 0
    }

    pub fn serve(&self) {
        for pool in Shared::get().unwrap().take_flagged(DATABASE) {
            self.refill(pool);
        }
    }

    /// The steps of `src/refill/batch.rs`, with a mutex for its transaction.
    fn refill(&self, pool: PoolRef) {
        let Some(demand) = pool.with(|state| state.begin(&SystemClock)).flatten() else {
            return;
        };
        let id = pool.origin.key.id as usize;
        let mut row = self.rows[id].lock().unwrap();
        if row.stamp() != pool.origin.stamp {
            drop(row);
            return pool.retire();
        }
        let grant = match demand.step {
            0 => Grant::mark_only(&row, &demand),
            _ => Grant::counted(&row, &demand, None).unwrap(),
        };
        row.mark = grant.mark;
        self.commit_mark(&row);
        drop(row);
        if self.worker_dies.take() {
            return machine().pass_a_second();
        }
        pool.with(|state| state.publish(&demand, &grant, &SystemClock));
        pool.wake_waiters();
    }

    pub fn commit_mark(&self, row: &Row) {
        self.marks[row.id.unwrap() as usize].set(row.mark);
    }

    pub fn hand_out(&self, id: usize, value: i64) {
        assert_eq!(value / ROW_SPAN, id as i64, "{value} is another row's");
        assert!(value < self.marks[id].get(), "{value} is not durable");
        assert!(self.drawn.borrow_mut().insert(value), "{value} came twice");
    }
}
