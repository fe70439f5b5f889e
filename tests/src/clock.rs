//! A wall clock that a test can move under a running server. `clock.c` is the server's side.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Builder, Cluster, TempDir, skip};

const LIBRARY: &str = "clock.so";
const OFFSET: &str = "offset";

/// The real clock plus an offset. The monotonic clock stays real, as when NTP or an operator
/// steps the time. It must outlive the servers that read it.
pub struct FakeClock {
    directory: TempDir,
    offset_ms: &'static AtomicI64,
}

impl FakeClock {
    /// A clock that is right for now. Outside Linux it reports the test as skipped.
    pub fn or_skip() -> Option<FakeClock> {
        if !cfg!(target_os = "linux") {
            skip("a server's clock can be moved only on Linux");
            return None;
        }
        let directory = TempDir::create();
        directory.compile_library(LIBRARY, include_str!("clock.c"));
        Some(FakeClock {
            offset_ms: shared_zero(&directory.join(OFFSET)),
            directory,
        })
    }

    /// Makes a cluster, and the standbys made from it, read this clock.
    pub fn drive(&self, builder: Builder) -> Builder {
        let add = |builder: Builder, (name, value)| builder.env(name, value);
        self.environment().into_iter().fold(builder, add)
    }

    /// Starts a stopped cluster on this clock, for this start only.
    pub fn start(&self, cluster: &Cluster) {
        let environment = self.environment();
        cluster.start_with_env(
            &environment
                .each_ref()
                .map(|(name, value)| (*name, &**value)),
        );
    }

    /// Moves the clock, at once for every process. Negative is back.
    pub fn step(&self, ms: i64) {
        self.offset_ms.fetch_add(ms, SeqCst);
    }

    /// What the clock reads, in milliseconds since 1970.
    pub fn now_ms(&self) -> i64 {
        let real = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        real.as_millis() as i64 + self.offset_ms.load(SeqCst)
    }

    fn environment(&self) -> [(&'static str, String); 2] {
        [("LD_PRELOAD", LIBRARY), ("SEGSEQ_TEST_CLOCK", OFFSET)]
            .map(|(name, file)| (name, self.directory.join(file).display().to_string()))
    }
}

/// A number in a new file, for other processes to map too.
fn shared_zero(path: &Path) -> &'static AtomicI64 {
    let (file, size) = (File::create_new(path).unwrap(), size_of::<AtomicI64>());
    file.set_len(size as u64).unwrap();
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: a new mapping is page-aligned, and this one is never undone.
    unsafe {
        let address = libc::mmap(
            std::ptr::null_mut(),
            size,
            access,
            libc::MAP_SHARED,
            file.as_raw_fd(),
            0,
        );
        assert_ne!(address, libc::MAP_FAILED, "cannot map {}", path.display());
        AtomicI64::from_ptr(address.cast())
    }
}
