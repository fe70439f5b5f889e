//! Runs clients and faults side by side, and checks what came of it.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use segseq_tests::wait_until;

use crate::checker::{Violation, each_client_rising, no_gap, nothing_lost, nothing_twice};
use crate::clerk::{GAPLESS, INVOICES, QUEUES};
use crate::client::{Client, Outcome, Role, Session};
use crate::counts::{Counts, Goal};
use crate::faults::FAULTS;
use crate::journal::Receipt;
use crate::report;
use crate::sequences::Site;
use crate::server::Server;
use crate::world::World;

/// A task that takes longer has hung: no fault lasts a tenth of this.
const PATIENCE: Duration = Duration::from_secs(90);

const CAST: [(Site, Role); 13] = [
    (Site::Main, Role::Reader),
    (Site::Main, Role::Reader),
    (Site::Main, Role::Reader),
    (Site::Main, Role::Writer),
    (Site::Main, Role::Writer),
    (Site::Main, Role::Timed),
    (Site::Main, Role::Timed),
    (Site::Main, Role::Clerk),
    (Site::Main, Role::Clerk),
    (Site::Branch, Role::Writer),
    (Site::Branch, Role::Timed),
    (Site::TicketA, Role::Writer),
    (Site::TicketB, Role::Writer),
];

pub struct Campaign<'a> {
    pub world: &'a World,
    pub seed: u64,
    pub rng: StdRng,
    pub counts: Counts,
    /// The latest time that any clock showed before a step.
    pub latest_ms: i64,
    pub history: Vec<&'static str>,
    /// On each kind of fault, and on recovering from it.
    pub time_spent: BTreeMap<&'static str, Duration>,
    /// Those of `CAST`, then one inspector for each site, whom the campaign itself plays.
    pub clients: &'a [Client],
}

/// Panics unless the campaign is clean. Each client rests for `pause` between two tasks.
pub fn run(seed: u64, goal: &Goal, pause: Duration) -> report::Totals {
    println!("seed {seed}");
    let world = World::start();
    let cast = CAST
        .into_iter()
        .chain(Site::ALL.map(|site| (site, Role::Clerk)));
    let clients: Vec<_> = cast
        .enumerate()
        .map(|(id, (site, role))| Client::new(id, site, role))
        .collect();
    let rng = StdRng::seed_from_u64(seed);
    let mut campaign = Campaign {
        world: &world,
        seed,
        rng,
        counts: Counts::default(),
        latest_ms: 0,
        history: Vec::new(),
        time_spent: BTreeMap::new(),
        clients: &clients,
    };
    let stop = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let threads = clients[..CAST.len()].iter().map(|client| {
            let (world, stop, seed) = (&world, &stop, campaign.rng.random());
            scope.spawn(move || client.run(world, seed, pause, stop))
        });
        let threads: Vec<_> = threads.collect();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            campaign.inject_faults(goal);
            stop.store(true, Relaxed);
            campaign.wait_until("the clients stop", || {
                threads.iter().all(|thread| thread.is_finished())
            });
            campaign.close_the_books();
            campaign.counts.assert_controls_failed();
        }));
        if let Err(failure) = outcome {
            stop.store(true, Relaxed);
            report::failure(&campaign);
            // Frees the clients that hang.
            let running = world.servers().filter(|server| server.cluster.is_running());
            running.for_each(|server| server.cluster.kill_all());
            resume_unwind(failure);
        }
    });
    report::totals(&campaign)
}

impl<'a> Campaign<'a> {
    fn inject_faults(&mut self, goal: &Goal) {
        let started = Instant::now();
        self.let_clients_work(true);
        for round in 1u32.. {
            let times = |weight| {
                if goal.is_short() { 1 } else { weight }
            };
            let mut deck: Vec<_> = FAULTS
                .iter()
                .flat_map(|fault| vec![fault; times(fault.weight)])
                .collect();
            deck.shuffle(&mut self.rng);
            for fault in deck {
                let began = Instant::now();
                self.history.push(fault.name);
                self.world.faults.store(self.history.len(), Relaxed);
                if !(fault.inject)(self) {
                    self.history.pop();
                }
                self.let_clients_work(false);
                *self.time_spent.entry(fault.name).or_default() += began.elapsed();
                if round > 1 && goal.is_reached(self.counts, started.elapsed()) {
                    break;
                }
            }
            self.let_clients_work(true);
            self.draw_from_every_sequence();
            self.world.db(Site::Main).run("VACUUM");
            report::progress(self, started.elapsed());
            if goal.is_reached(self.counts, started.elapsed()) {
                return;
            }
            if round.is_power_of_two() {
                self.check_values();
            }
        }
    }

    /// The clients that run by themselves.
    pub fn cast(&self) -> &'a [Client] {
        &self.clients[..CAST.len()]
    }

    /// Mostly the primary, where most clients are.
    pub fn any_server(&mut self) -> &'a Server {
        self.world.writable()[self.rng.random_range(0..10usize).saturating_sub(7)]
    }

    /// Waits while watching for hung clients, unexplained errors and unexplained crashes.
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        wait_until(what, || {
            for server in self.world.servers() {
                let trouble = server.log.lock().unwrap().trouble();
                assert!(trouble.is_none(), "a server logged {trouble:?}");
            }
            for client in self.clients {
                let record = client.record.lock().unwrap();
                let (busy, surprise) = (record.busy, record.surprise.clone());
                drop(record);
                assert!(
                    surprise.is_none(),
                    "client {}: {}",
                    client.id,
                    surprise.unwrap_or_default()
                );
                let hangs = busy.is_some_and(|(.., since)| since.elapsed() > PATIENCE);
                assert!(!hangs, "client {} hangs in {busy:?}", client.id);
            }
            condition()
        });
    }

    /// Every client must get work done before the next fault, which could otherwise free one that
    /// hangs. Waiting out the fence after each crash would take too long, so `timed_too` is rare.
    pub fn let_clients_work(&mut self, timed_too: bool) {
        let more = self.rng.random_range(2..8);
        let clients = self
            .cast()
            .iter()
            .filter(|client| timed_too || client.role != Role::Timed)
            .filter(|client| !(self.world.is_lossy() && client.role.needs_every_commit()));
        let goals: Vec<_> = clients
            .map(|client| (client, client.tasks_done.load(Relaxed) + more))
            .collect();
        self.wait_until("every client gets work done", || {
            goals
                .iter()
                .all(|(client, goal)| client.tasks_done.load(Relaxed) >= *goal)
        });
    }

    /// Repeats `task` as the inspector of a site until it succeeds.
    pub fn inspect(
        &mut self,
        site: Site,
        what: &str,
        mut task: impl FnMut(&mut Session) -> Outcome,
    ) {
        let inspector = self.clients[CAST.len()..]
            .iter()
            .find(|client| client.site == site)
            .unwrap();
        let mut session = Session::open(inspector, self.world, self.rng.random()).unwrap();
        session
            .conn
            .run(&format!("SET statement_timeout = {}", PATIENCE.as_millis()));
        self.wait_until(what, || session.recover() && session.attempt(&mut task));
    }

    fn draw_from_every_sequence(&mut self) {
        for site in Site::ALL {
            self.inspect(
                site,
                &format!("every sequence draws in {site:?}"),
                |session| {
                    for sequence in site.sequences() {
                        session.begin_task("draw", sequence.name);
                        let receipts = session.draw_one(sequence)?;
                        session.keep(receipts);
                    }
                    Ok(())
                },
            );
        }
    }

    /// Takes a last number, pushes a last entry and empties the queues, and checks everything.
    fn close_the_books(&mut self) {
        let clocks = self
            .world
            .servers()
            .filter_map(|server| server.clock.as_ref());
        let latest_ms = clocks
            .map(|clock| clock.now_ms())
            .fold(self.latest_ms, i64::max);
        if let Some(clock) = &self.world.primary().clock {
            clock.step(latest_ms - clock.now_ms());
        }
        let mut conn = self.world.db(Site::Main).connect();
        for gid in
            conn.texts("SELECT gid FROM pg_prepared_xacts WHERE database = current_database()")
        {
            conn.run(&format!("ROLLBACK PREPARED '{gid}'"));
        }
        let (mut last_number, mut last_entry) = (0, 0);
        self.inspect(Site::Main, "the books are closed", |session| {
            session.conn.try_run("BEGIN")?;
            (last_number, last_entry) = (session.take_numbers()?, session.push(GAPLESS)?);
            session.commit("COMMIT")?;
            wait_until("the queues are empty", || {
                for queue in QUEUES {
                    session.conn.run("BEGIN");
                    session.consume(queue, 1000).unwrap();
                    session.commit("COMMIT").unwrap();
                }
                session
                    .conn
                    .bool("SELECT sum(ready + leased + delayed) = 0 FROM seg_queues")
            });
            session.check_the_outbox()
        });
        self.wait_until("the last lines of the logs are read", || true);
        let receipts = self.check_values();
        verdict(no_gap(&receipts, INVOICES, 1, last_number));
        verdict(no_gap(&receipts, GAPLESS.pushed, 0, last_entry));
        verdict(no_gap(&receipts, GAPLESS.acked, 0, last_entry));
        for queue in QUEUES {
            verdict(nothing_lost(&receipts, queue.pushed, queue.acked));
        }
    }

    fn check_values(&self) -> Vec<Receipt> {
        let journal = |client: &Client| client.record.lock().unwrap().receipts.clone();
        let receipts: Vec<_> = self.clients.iter().flat_map(journal).collect();
        verdict(nothing_twice(&receipts));
        verdict(each_client_rising(&receipts));
        receipts
    }

    /// How many values of each series the clients own.
    pub fn values(&self) -> BTreeMap<&'static str, i64> {
        let mut values = BTreeMap::new();
        for client in self.clients {
            for receipt in client
                .record
                .lock()
                .unwrap()
                .receipts
                .iter()
                .filter(|receipt| receipt.is_owned())
            {
                *values.entry(receipt.series).or_default() += receipt.run.count;
            }
        }
        values
    }
}

#[track_caller]
fn verdict(check: Result<(), Violation>) {
    if let Err(violation) = check {
        panic!("{violation}");
    }
}
