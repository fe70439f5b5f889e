//! Power cuts: a server loses the write-ahead log that it has not synced. `power.c` is its side.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};

use segseq_tests::{Builder, Cluster, TempDir};

const LIBRARY: &str = "power.so";
const UNSYNCED: &str = "unsynced";

/// It serves one server, and must outlive it.
pub struct Power(TempDir);

impl Power {
    pub fn new() -> Power {
        let directory = TempDir::create();
        directory.compile_library(LIBRARY, include_str!("power.c"));
        let unsynced = File::create_new(directory.join(UNSYNCED)).unwrap();
        let for_everybody = Permissions::from_mode(0o666);
        unsynced.set_permissions(for_everybody).unwrap();
        Power(directory)
    }

    pub fn supply(&self, builder: Builder) -> Builder {
        builder
            .env("LD_PRELOAD", self.0.join(LIBRARY).display())
            .env("SEGSEQ_TEST_UNSYNCED", self.0.join(UNSYNCED).display())
            .set("fsync", "on")
            .set("wal_sync_method", "fdatasync")
            .set("recovery_init_sync_method", "syncfs")
            // These would have the kernel write to the real disk.
            .set("checkpoint_flush_after", 0)
            .set("bgwriter_flush_after", 0)
    }

    /// Kills the server and takes back its unsynced writes. Says whether there were any.
    pub fn cut(&self, cluster: &Cluster) -> bool {
        cluster.kill_all();
        let journal = fs::read(self.0.join(UNSYNCED)).unwrap();
        let mut rest = &journal[..];
        let writes: Vec<_> = std::iter::from_fn(|| Overwritten::read(&mut rest)).collect();
        for write in writes.iter().rev() {
            let path = cluster.data_dir().join("pg_wal").join(write.segment);
            let segment = File::options().write(true).open(path).unwrap();
            segment.write_all_at(write.bytes, write.offset).unwrap();
        }
        !writes.is_empty()
    }
}

/// What a segment held before a write.
struct Overwritten<'a> {
    segment: &'a str,
    offset: u64,
    bytes: &'a [u8],
}

impl<'a> Overwritten<'a> {
    /// `None` at the end, and for an incomplete record, whose write never began.
    fn read(journal: &mut &'a [u8]) -> Option<Self> {
        let segment = str::from_utf8(journal.split_off(..24)?).unwrap();
        let mut number = || Some(u64::from_ne_bytes(journal.split_off(..8)?.try_into().ok()?));
        let (offset, length) = (number()?, number()?);
        Some(Overwritten {
            segment,
            offset,
            bytes: journal.split_off(..length as usize)?,
        })
    }
}

/// A kill alone loses only what is still in memory, so it could not tell a write from a sync.
#[test]
fn a_power_cut_loses_the_commits_that_were_written_but_not_synced() {
    let power = Power::new();
    let cluster = power.supply(Cluster::builder()).start();
    cluster.admin().run("CREATE TABLE t AS SELECT 1 AS n");
    cluster.set("fsync", "off");
    cluster.reload();
    cluster.admin().run("INSERT INTO t VALUES (2)");
    assert!(power.cut(&cluster));
    cluster.start();
    assert_eq!(cluster.connect().ints("TABLE t"), [1]);
}
