//! A client's life: connect, do a task at random, clean up after an error, and record it all.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use segseq_tests::{Conn, SqlError};

use crate::journal::{Promise, Receipt, Run};
use crate::sequences::Site;
use crate::world::World;

pub type Outcome<T = ()> = Result<T, SqlError>;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Role {
    /// Draws and writes nothing, so it runs on while commits wait for a standby.
    Reader,
    /// Also inserts, prepares transactions and edits the configuration.
    Writer,
    /// A writer on time-based sequences, which may pause for a second after a crash.
    Timed,
    /// Uses the gapless counter and the queues.
    Clerk,
}

impl Role {
    /// Whether its values may repeat once commits are lost, whatever `failover_skip` is.
    pub fn needs_every_commit(self) -> bool {
        matches!(self, Role::Timed | Role::Clerk)
    }
}

/// What the campaign sees of a client.
pub struct Client {
    pub id: usize,
    pub site: Site,
    pub role: Role,
    pub tasks_done: AtomicU64,
    resting: AtomicBool,
    pub record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub receipts: Vec<Receipt>,
    /// How often each task, ending and SQLSTATE came up.
    pub tally: BTreeMap<String, u64>,
    pub busy: Option<(&'static str, &'static str, Instant)>,
    pub last_error: Option<SqlError>,
    /// The first thing that no fault explains.
    pub surprise: Option<String>,
}

impl Client {
    pub fn new(id: usize, site: Site, role: Role) -> Client {
        Client {
            id,
            site,
            role,
            tasks_done: AtomicU64::new(0),
            resting: AtomicBool::new(false),
            record: Mutex::default(),
        }
    }

    pub fn run(&self, world: &World, seed: u64, pause: Duration, stop: &AtomicBool) {
        let (mut seeds, mut losses) = (StdRng::seed_from_u64(seed), 0);
        while !stop.load(Relaxed) {
            let Some(mut session) = Session::open(self, world, seeds.random()) else {
                std::thread::sleep(Duration::from_millis(10));
                continue;
            };
            // Only the shard's mark makes a ticket server that is behind skip ahead.
            let before = std::mem::replace(&mut losses, world.losses.load(SeqCst));
            if losses > before && matches!(self.site, Site::Main | Site::Branch) {
                session.keep(session.receipts("ticketed", Promise::MarkLost, vec![Run::single(0)]));
            }
            let mut usable = session.configure().is_ok() && session.recover();
            while usable && !stop.load(Relaxed) {
                self.rest_while_lossy(world, stop);
                usable = session.attempt(Session::any_task) || session.recover();
                // Leaves the processor to the servers that are recovering.
                let longer = Duration::from_millis(if world.is_calm() { 0 } else { 20 });
                std::thread::sleep(pause + longer);
            }
        }
    }

    fn rest_while_lossy(&self, world: &World, stop: &AtomicBool) {
        let must_rest =
            || self.role.needs_every_commit() && world.is_lossy() && !stop.load(Relaxed);
        while must_rest() {
            self.resting.store(true, SeqCst);
            std::thread::sleep(Duration::from_millis(10));
            self.resting.store(false, SeqCst);
        }
    }

    pub fn is_resting(&self) -> bool {
        self.resting.load(SeqCst)
    }
}

/// One connection of a client.
pub struct Session<'a> {
    pub client: &'a Client,
    pub conn: Conn,
    pub rng: StdRng,
    world: &'a World,
    task: &'static str,
    /// Whether a commit waits for the disk and the standby without the product's help.
    synchronous: bool,
    /// Receipts that are good only if the open transaction commits.
    pub provisional: Vec<Receipt>,
}

impl<'a> Session<'a> {
    pub fn open(client: &'a Client, world: &'a World, seed: u64) -> Option<Session<'a>> {
        let conn = world.try_connect(client.site)?;
        let rng = StdRng::seed_from_u64(seed);
        Some(Session {
            client,
            conn,
            rng,
            world,
            task: "",
            synchronous: true,
            provisional: Vec::new(),
        })
    }

    fn configure(&mut self) -> Outcome {
        let role = self.client.role;
        self.synchronous = role == Role::Clerk || self.rng.random();
        let levels = ["read committed", "repeatable read", "serializable"];
        let level = if role == Role::Reader {
            levels.choose(&mut self.rng).unwrap()
        } else {
            levels[0]
        };
        self.conn.try_run(&format!(
            "SET application_name = client; SET synchronous_commit = {};
             SET default_transaction_isolation = '{level}'",
            self.synchronous
        ))
    }

    fn any_task(&mut self) -> Outcome {
        match self.client.role {
            Role::Clerk => self.clerical_task(),
            _ => self.sequence_task(),
        }
    }

    /// Runs a task, and says whether it succeeded. If not, `recover` comes next.
    pub fn attempt(&mut self, task: impl FnOnce(&mut Self) -> Outcome) -> bool {
        let outcome = task(self);
        self.provisional.clear();
        self.conn.take_notices();
        let mut record = self.client.record.lock().unwrap();
        let busy = record.busy.take();
        let Err(error) = outcome else {
            self.client.tasks_done.fetch_add(1, Relaxed);
            return true;
        };
        if !is_expected(&error) {
            record
                .surprise
                .get_or_insert(format!("{busy:?} failed with {error}"));
        }
        let code = if error.code.is_empty() {
            "connection lost"
        } else {
            &error.code
        };
        *record.tally.entry(format!("error: {code}")).or_default() += 1;
        record.last_error = Some(error);
        false
    }

    /// Ends whatever an error or an earlier connection left open. False if this one is no use.
    pub fn recover(&mut self) -> bool {
        let id = self.client.id;
        let left = self.conn.try_ints(&format!(
            "ROLLBACK;
             SELECT count(*) FROM pg_prepared_xacts WHERE gid = '{id}' HAVING NOT pg_is_in_recovery()"
        ));
        match left.as_deref() {
            Ok([0]) => true,
            Ok([_]) => self
                .conn
                .try_run(&format!("ROLLBACK PREPARED '{id}'"))
                .is_ok(),
            _ => false,
        }
    }

    pub fn begin_task(&mut self, task: &'static str, series: &'static str) {
        self.task = task;
        self.client.record.lock().unwrap().busy = Some((task, series, Instant::now()));
        self.count("task", task);
    }

    pub fn count(&self, group: &str, what: &str) {
        *self
            .client
            .record
            .lock()
            .unwrap()
            .tally
            .entry(format!("{group}: {what}"))
            .or_default() += 1;
    }

    pub fn surprise(&self, what: String) {
        self.client
            .record
            .lock()
            .unwrap()
            .surprise
            .get_or_insert(what);
    }

    pub fn receipts(&self, series: &'static str, promise: Promise, runs: Vec<Run>) -> Vec<Receipt> {
        let (client, task, faults) = (self.client.id, self.task, self.world.faults.load(Relaxed));
        runs.into_iter()
            .map(|run| Receipt {
                series,
                run,
                promise,
                client,
                task,
                faults,
            })
            .collect()
    }

    pub fn keep(&self, receipts: Vec<Receipt>) {
        self.client.record.lock().unwrap().receipts.extend(receipts);
    }

    /// Commits or rolls back, in one phase or two.
    pub fn end_somehow(&mut self) -> Outcome {
        let id = self.client.id;
        // In a transaction that has failed unnoticed, COMMIT would roll back and report no error.
        self.conn.try_run("SELECT")?;
        // No extension has a say in whether COMMIT PREPARED waits for the standby.
        let two_phase =
            self.synchronous && self.client.role != Role::Reader && self.rng.random_bool(0.3);
        let (commit, rollback) = if two_phase {
            self.conn.try_run(&format!("PREPARE TRANSACTION '{id}'"))?;
            self.count("ending", "prepared transaction");
            (
                format!("COMMIT PREPARED '{id}'"),
                format!("ROLLBACK PREPARED '{id}'"),
            )
        } else {
            ("COMMIT".to_owned(), "ROLLBACK".to_owned())
        };
        if self.rng.random_bool(0.7) {
            return self.commit(&commit);
        }
        self.count("ending", "rollback");
        self.provisional.clear();
        self.conn.try_run(&rollback)
    }

    pub fn commit(&mut self, statement: &str) -> Outcome {
        let outcome = self.conn.try_run(statement);
        // A cancelled wait for the standby succeeds with a warning, and a failover may undo it.
        let notices = self.conn.take_notices();
        let replicated = !notices
            .iter()
            .any(|notice| notice.message.contains("synchronous replication"));
        let mut receipts = std::mem::take(&mut self.provisional);
        if outcome.is_err() || !replicated {
            self.count("ending", "commit in doubt");
            receipts
                .iter_mut()
                .for_each(|receipt| receipt.promise = Promise::InDoubt);
        }
        self.keep(receipts);
        outcome
    }
}

/// Whether one of the faults can cause this error.
fn is_expected(error: &SqlError) -> bool {
    match error.code.as_str() {
        // A lost connection, a cancel, a shutdown, a crash.
        "" | "57014" | "57P01" | "57P02" => true,
        // A lost ticket server or standby, a full disk.
        "08006" | "53100" => true,
        // The driver drops a cancel that arrives after the last reply that it waits for.
        "25P02" => true,
        "55000" => error.message.contains("void") || error.hint.contains("seg_skip"),
        _ => false,
    }
}
