//! A server that is cheap to crash, with a clock, a disk and a power supply of its own.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use segseq_tests::{Cluster, CommandExt, FakeClock, Replication};

use crate::disk::{Disk, PrivateMounts};
use crate::logs::{self, Log};
use crate::power::Power;
use crate::sequences::POOLS;

const SETTINGS: [(&str, &str); 12] = [
    ("shared_buffers", "8MB"),
    ("max_connections", "50"),
    ("autovacuum", "off"),
    ("max_logical_replication_workers", "0"),
    ("log_checkpoints", "off"),
    ("log_min_error_statement", "panic"),
    ("log_line_prefix", logs::PREFIX),
    ("wal_keep_size", "32MB"),
    ("wal_sender_timeout", "0"),
    // Sparse new segments, so that it is a commit's own write that finds the disk full.
    ("wal_init_zero", "off"),
    ("wal_recycle", "off"),
    // Beyond the campaign's patience, so that a lost wake-up is a hang and not an error.
    ("segseq.refill_timeout", "10min"),
];

pub struct Server {
    pub cluster: Cluster,
    pub clock: Option<FakeClock>,
    pub power: Power,
    /// Holds the write-ahead log.
    pub disk: Option<Disk>,
    pub log: Mutex<Log>,
    /// Whether clients should try to connect.
    open: AtomicBool,
}

impl Server {
    /// A stopped server.
    pub fn create(node: i32, mounts: Option<&PrivateMounts>) -> Server {
        let (clock, power) = (FakeClock::or_skip(), Power::new());
        let mut builder = power
            .supply(Cluster::builder())
            .set("segseq.node_id", node)
            // glibc then overwrites freed memory, so that a use of it shows.
            .env("MALLOC_PERTURB_", 165)
            .set("segseq.max_pools", POOLS)
            .set("segseq.server_timeout", "500ms");
        for (name, value) in SETTINGS {
            builder = builder.set(name, value);
        }
        let cluster = match &clock {
            Some(clock) => clock.drive(builder).create(),
            None => builder.create(),
        };
        let mut reset = cluster.install().command("pg_resetwal");
        reset
            .arg("--wal-segsize=1")
            .arg(cluster.data_dir())
            .as_server_user()
            .run();

        let mount_point = cluster.dir().join("disk");
        fs::create_dir(&mount_point).unwrap();
        let owner = fs::metadata(cluster.dir()).unwrap();
        chown(&mount_point, Some(owner.uid()), Some(owner.gid())).unwrap();
        let disk = mounts.map(|mounts| mounts.disk(&mount_point));
        let log = Mutex::new(Log::open(&cluster.dir().join("server.log")));
        let server = Server {
            cluster,
            clock,
            power,
            disk,
            log,
            open: AtomicBool::new(false),
        };
        let link = server.cluster.data_dir().join("pg_wal");
        Command::new("mv").arg(&link).arg(server.wal_dir()).run();
        symlink(server.wal_dir(), link).unwrap();
        server
    }

    fn wal_dir(&self) -> PathBuf {
        self.cluster.dir().join("disk/pg_wal")
    }

    pub fn is_open(&self) -> bool {
        self.open.load(SeqCst)
    }

    pub fn set_open(&self, open: bool) {
        self.open.store(open, SeqCst);
    }

    /// Throws away the files of this stopped server, and makes it the synchronous standby.
    pub fn become_standby_of(&self, primary: &Server) {
        let (standby, primary) = (&self.cluster, &primary.cluster);
        // The directory stays: by its inode the next start finds and frees the old shared memory.
        empty(&standby.data_dir());
        empty(&self.wal_dir());
        let mut backup = primary.tool("pg_basebackup");
        backup.args(["--checkpoint=fast", "--no-sync", "--no-manifest"]);
        backup
            .arg("--pgdata")
            .arg(standby.data_dir())
            .arg("--waldir")
            .arg(self.wal_dir());
        backup.as_server_user().run();
        standby.follow(primary);
        standby.start();
        primary.wait_for_standby(standby, Replication::Sync);
        // Commits from before it was synchronous did not wait for it.
        standby.catch_up(primary);
    }
}

fn empty(directory: &Path) {
    Command::new("find")
        .arg(directory)
        .args(["-mindepth", "1", "-delete"])
        .run();
}
