//! Cleans up where destructors do not run: after statics, and after a killed test process.

use std::io::Write;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use crate::process::{CommandExt, give_to_server_user};

struct Reaper {
    directory: PathBuf,
    process: Child,
}

static REAPER: LazyLock<Reaper> = LazyLock::new(|| {
    // Not TMPDIR: a socket's path must be short, and the server's user must reach it.
    let directory = Command::new("mktemp")
        .args(["-d", "/tmp/segseq.XXXXXX"])
        .run();
    let directory = PathBuf::from(directory.trim());
    give_to_server_user(&directory);
    let process = Command::new("bash")
        .args(["-c", include_str!("reaper.sh"), "reaper"])
        .arg(&directory)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("cannot start bash");
    Reaper { directory, process }
});

/// The private directory that holds all of this process's files.
pub fn directory() -> &'static Path {
    &REAPER.directory
}

pub fn add(pid: i32) {
    tell(format!("add {pid}\n"));
}

pub fn forget(pid: i32) {
    tell(format!("forget {pid}\n"));
}

fn tell(line: String) {
    let mut pipe = REAPER.process.stdin.as_ref().unwrap();
    pipe.write_all(line.as_bytes()).expect("the reaper is gone");
}
