//! Five servers: a primary, its synchronous standby, two ticket servers, one of which preloads
//! the library, and the crowd's.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use segseq_tests::{Conn, Db, TempDir, skip};

use crate::crowd::Crowd;
use crate::disk::PrivateMounts;
use crate::sequences::{FILLERS, Site};
use crate::server::Server;
use crate::{clerk, losses};

pub struct World {
    pair: [Server; 2],
    pub tickets: [Server; 2],
    pub crowd: Crowd,
    failovers: AtomicUsize,
    /// How many of the failovers may have lost commits.
    pub losses: AtomicUsize,
    /// Whether the primary's commits may be lost.
    lossy: AtomicBool,
    /// How many faults have begun.
    pub faults: AtomicUsize,
}

impl World {
    pub fn start() -> World {
        // The process that cleans up must start outside the private mounts, to see under them.
        drop(TempDir::create());
        let mounts = PrivateMounts::enter()
            .inspect_err(|error| skip(&format!("this user cannot mount a disk to fill: {error}")))
            .ok();
        let server = |site| Server::create(site as i32, mounts.as_ref());
        let tickets = [Site::TicketA, Site::TicketB].map(server);
        let crowd = Crowd::start(&tickets);
        let world = World {
            pair: [Site::Main; 2].map(server),
            tickets,
            crowd,
            failovers: AtomicUsize::new(0),
            losses: AtomicUsize::new(0),
            lossy: AtomicBool::new(false),
            faults: AtomicUsize::new(0),
        };
        world.tickets[1]
            .cluster
            .set("shared_preload_libraries", "segseq");
        for server in world.writable() {
            server.cluster.start();
            server.set_open(true);
        }
        let mut admin = world.primary().cluster.connect();
        admin.run("CREATE DATABASE branch");
        Site::ALL.into_iter().for_each(|site| world.furnish(site));
        world.crowd.furnish();
        world.standby().become_standby_of(world.primary());
        world
    }

    fn furnish(&self, site: Site) {
        let db = self.db(site);
        let mut conn = db.connect();
        conn.run("CREATE EXTENSION segseq; CREATE EXTENSION postgres_fdw");
        conn.run(&format!(
            "ALTER DATABASE {} SET segseq.node_id = {}",
            db.name(),
            site as i32
        ));
        let [a, b] = self.tickets.each_ref().map(|server| server.cluster.port());
        let [one, other] = self.pair.each_ref().map(|server| server.cluster.port());
        let addresses = [
            ("ticket_a", format!("host '127.0.0.1', port '{a}'")),
            ("ticket_b", format!("host '127.0.0.1', port '{b}'")),
            (
                "main",
                format!(
                    "host '127.0.0.1,127.0.0.1', port '{one},{other}', target_session_attrs 'read-write'"
                ),
            ),
        ];
        for (name, address) in addresses {
            conn.run(&format!(
                "CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({address}, dbname 'postgres');
                 CREATE USER MAPPING FOR postgres SERVER {name} OPTIONS (user 'postgres')"
            ));
        }
        let mut conn = db.connect();
        site.sequences()
            .for_each(|sequence| sequence.create(site, &mut conn));
        conn.run(losses::SETUP);
        if site == Site::Main {
            conn.run(clerk::SETUP);
            conn.run(&format!(
                "SELECT seg_create('filler_' || n) FROM generate_series(1, {FILLERS}) n"
            ));
        }
    }

    pub fn primary(&self) -> &Server {
        &self.pair[self.failovers.load(SeqCst) % 2]
    }

    pub fn standby(&self) -> &Server {
        &self.pair[(self.failovers.load(SeqCst) + 1) % 2]
    }

    pub fn swap_roles(&self) {
        self.losses.fetch_add(self.is_lossy().into(), SeqCst);
        self.failovers.fetch_add(1, SeqCst);
    }

    pub fn is_lossy(&self) -> bool {
        self.lossy.load(SeqCst)
    }

    pub fn set_lossy(&self, lossy: bool) {
        self.lossy.store(lossy, SeqCst);
    }

    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        self.pair
            .iter()
            .chain(&self.tickets)
            .chain([&self.crowd.server])
    }

    pub fn writable(&self) -> [&Server; 3] {
        [self.primary(), &self.tickets[0], &self.tickets[1]]
    }

    pub fn is_calm(&self) -> bool {
        self.writable().iter().all(|server| server.is_open())
    }

    fn server_of(&self, site: Site) -> &Server {
        match site {
            Site::TicketA => &self.tickets[0],
            Site::TicketB => &self.tickets[1],
            Site::Main | Site::Branch => self.primary(),
        }
    }

    pub fn db(&self, site: Site) -> Db {
        self.server_of(site).cluster.db(if site == Site::Branch {
            "branch"
        } else {
            "postgres"
        })
    }

    pub fn try_connect(&self, site: Site) -> Option<Conn> {
        self.server_of(site)
            .is_open()
            .then(|| self.db(site).try_connect().ok())?
    }
}
