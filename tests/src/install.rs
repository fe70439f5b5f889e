//! Private PostgreSQL installations that hold the extension, as `scripts/stage` makes them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::CommandExt;

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

#[derive(Clone, Debug)]
pub struct Install {
    bindir: PathBuf,
    major: u32,
}

impl Install {
    /// The installation under test: `SEGSEQ_BINDIR`, or else one staged now.
    pub fn current() -> Install {
        static CURRENT: LazyLock<Install> =
            LazyLock::new(|| match std::env::var("SEGSEQ_BINDIR") {
                Ok(bindir) => Install::at(bindir),
                Err(_) => Install::at(stage_command().stderr(Stdio::inherit()).run().trim()),
            });
        CURRENT.clone()
    }

    pub fn at(bindir: impl Into<PathBuf>) -> Install {
        let mut install = Install {
            bindir: bindir.into(),
            major: 0,
        };
        let version = install.pg_config("--version");
        let mut numbers = version.split(|c: char| !c.is_ascii_digit());
        install.major = numbers.find_map(|number| number.parse().ok()).unwrap();
        install
    }

    /// Stages the extension for a major. `None` if that PostgreSQL is not on this machine.
    pub fn of_major(major: u32) -> Option<Install> {
        if Install::current().major == major {
            return Some(Install::current());
        }
        // A release build would take minutes longer.
        let settings = [("PG", major.to_string()), ("PROFILE", "debug".into())];
        match stage_command().envs(settings).try_run() {
            Ok(bindir) => Some(Install::at(bindir.trim())),
            Err(output) if output.contains(&format!("{major} is not installed")) => None,
            Err(output) => panic!("cannot build for PostgreSQL {major}: {output}"),
        }
    }

    /// An older and a newer major for pg_upgrade, one of them the current.
    ///
    /// Where it can be, the current is the newer. The other may come from conda-forge, which lags
    /// behind apt, and pg_upgrade may fail towards an earlier minor release, as from 15.20 to 18.6.
    pub fn upgrade_pair() -> Option<(Install, Install)> {
        let current = Install::current();
        match current.major {
            14 => Some((current, Install::of_major(18)?)),
            _ => Some((Install::of_major(14)?, current)),
        }
    }

    pub fn major(&self) -> u32 {
        self.major
    }

    pub fn bindir(&self) -> &Path {
        &self.bindir
    }

    /// What pg_config says for an option such as `--pkglibdir`.
    pub fn pg_config(&self, option: &str) -> String {
        self.command("pg_config")
            .arg(option)
            .run()
            .trim()
            .to_owned()
    }

    /// One of its programs, without the variables that could point it at a user's own server.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.bindir.join(program));
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PG") {
                command.env_remove(name);
            }
        }
        // A server would put a backtrace into the detail of errors.
        command.env_remove("RUST_BACKTRACE");
        command.env("LC_ALL", "C").env("PSQLRC", "/dev/null");
        command
    }

    /// A data directory fresh from initdb.
    pub(crate) fn template(&self) -> PathBuf {
        self.bindir.with_file_name("template")
    }
}

fn stage_command() -> Command {
    Command::new(repository().join("scripts/stage"))
}
