//! A wall clock that a test can move under a running server, through libfaketime.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Builder, Cluster, CommandExt, TempDir, skip};

/// The real clock plus an offset. The monotonic clock stays real, as when NTP or an operator
/// steps the time. It must outlive the servers that read it.
pub struct FakeClock {
    library: PathBuf,
    directory: TempDir,
    offset_ms: Mutex<i64>,
}

impl FakeClock {
    /// A clock that is right for now. Without libfaketime it reports the test as skipped.
    pub fn or_skip() -> Option<FakeClock> {
        let Some(library) = find_library() else {
            skip("libfaketime is not installed");
            return None;
        };
        let clock = FakeClock {
            library,
            directory: TempDir::create(),
            offset_ms: Mutex::new(0),
        };
        clock.step(0);
        let source = clock.directory.join("select.c");
        fs::write(&source, include_str!("clock_select.c")).unwrap();
        Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .arg(clock.shim())
            .arg(source)
            .run();
        Some(clock)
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
        let mut offset_ms = self.offset_ms.lock().unwrap();
        *offset_ms += ms;
        // Renamed into place, so that no reader sees half a file.
        let draft = self.directory.join("draft");
        fs::write(&draft, format!("{:+.3}\n", *offset_ms as f64 / 1000.0)).unwrap();
        fs::rename(draft, self.file()).unwrap();
    }

    /// What the clock reads, in milliseconds since 1970.
    pub fn now_ms(&self) -> i64 {
        let real = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        real.as_millis() as i64 + *self.offset_ms.lock().unwrap()
    }

    fn file(&self) -> PathBuf {
        self.directory.join("offset")
    }

    fn shim(&self) -> PathBuf {
        self.directory.join("select.so")
    }

    fn environment(&self) -> [(&'static str, String); 5] {
        let on = || "1".to_owned();
        [
            (
                "LD_PRELOAD",
                format!("{} {}", self.shim().display(), self.library.display()),
            ),
            ("FAKETIME_TIMESTAMP_FILE", self.file().display().to_string()),
            ("FAKETIME_NO_CACHE", on()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", on()),
            ("NO_FAKE_STAT", on()),
        ]
    }
}

fn find_library() -> Option<PathBuf> {
    let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    [&*multiarch, "/usr/lib64", "/usr/lib", "/usr/local/lib"]
        .map(|directory| Path::new(directory).join("faketime/libfaketime.so.1"))
        .into_iter()
        .find(|library| library.is_file())
}
