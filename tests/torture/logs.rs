//! Reads a server's log for trouble that no fault explains.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// The `log_line_prefix` that the audit expects.
pub const PREFIX: &str = "[%p] %m ";

const DISK_FULL: &str = "No space left on device";
const NEVER: [&str; 6] = [
    "TRAP:",
    "panicked",
    " leak",
    "was not closed",
    "non-empty SPI stack",
    "you don't own a lock",
];

#[derive(Default)]
pub struct Audit {
    /// The processes that a full disk has made panic.
    doomed: HashSet<String>,
    pub full_disk_crashes: usize,
}

impl Audit {
    pub fn accepts(&mut self, line: &str) -> bool {
        let between = |open, close| Some(line.split_once(open)?.1.split_once(close)?.0);
        if line.contains("PANIC:") {
            self.doomed.extend(between("[", "]").map(str::to_owned));
            return line.contains(DISK_FULL);
        }
        if let Some(signal) = between("was terminated by signal ", ":") {
            let doomed = between("(PID ", ")").is_some_and(|pid| self.doomed.remove(pid));
            self.full_disk_crashes += usize::from(doomed);
            return signal == "9" || (signal == "6" && doomed);
        }
        if let Some((_, code)) = line.split_once("exited with exit code ") {
            return matches!(code.trim(), "0" | "1");
        }
        !NEVER.iter().any(|sign| line.contains(sign))
    }
}

/// Follows a growing log.
pub struct Log {
    reader: BufReader<File>,
    line: Vec<u8>,
    pub audit: Audit,
}

impl Log {
    pub fn open(path: &Path) -> Log {
        let file = File::options()
            .create(true)
            .append(true)
            .read(true)
            .open(path);
        let reader = BufReader::new(file.unwrap());
        Log {
            reader,
            line: Vec::new(),
            audit: Audit::default(),
        }
    }

    /// Audits the lines written since the last call, and returns the first bad one.
    pub fn trouble(&mut self) -> Option<String> {
        while self.reader.read_until(b'\n', &mut self.line).unwrap() > 0
            && self.line.ends_with(b"\n")
        {
            let bytes = std::mem::take(&mut self.line);
            let line = String::from_utf8_lossy(&bytes);
            if !self.audit.accepts(&line) {
                return Some(line.into_owned());
            }
        }
        None
    }
}
