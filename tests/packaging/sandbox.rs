//! A private PostgreSQL installation without the extension, to install into.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, fs};

use segseq_tests::{Cluster, CommandExt, Install, TempDir, repository, skip};

pub struct Sandbox {
    directory: TempDir,
    pub install: Install,
}

impl Sandbox {
    pub fn create() -> Sandbox {
        let directory = TempDir::create();
        let install = Install::current().copy_without_extension(&directory.join("root"));
        Sandbox { directory, install }
    }

    /// The installation has its original's paths below this.
    pub fn root(&self) -> PathBuf {
        self.directory.join("root")
    }

    /// A path for a test's own files.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    pub fn extension_dir(&self) -> PathBuf {
        Path::new(&self.install.pg_config("--sharedir")).join("extension")
    }

    pub fn start(&self) -> Cluster {
        Cluster::builder().install(self.install.clone()).start()
    }

    /// Runs `make install` or `make uninstall` in a checkout.
    pub fn make(&self, checkout: &Path, target: &str) {
        let _turn = (target == "install").then(build_turn);
        build_command("make")
            .current_dir(checkout)
            .arg(target)
            .arg(format!("DESTDIR={}", self.root().display()))
            .run();
    }

    /// Replaces whatever is installed with the release of this commit.
    pub fn install_release(&self, commit: &str) {
        let built = {
            let _turn = build_turn();
            build_command(repository().join("scripts/build-release"))
                .arg(commit)
                .run()
        };
        self.make(repository(), "uninstall");
        for (from, to) in [("lib", "--pkglibdir"), ("share", "--sharedir")] {
            Command::new("cp")
                .arg("-RT")
                .arg(Path::new(built.trim()).join(from))
                .arg(self.install.pg_config(to))
                .run();
        }
    }

    /// A new clone of the repository, at `commit`.
    pub fn clone_at(&self, commit: &str) -> PathBuf {
        let clone = self.scratch("clone");
        git()
            .args(["clone", "--quiet", "--no-checkout", "."])
            .arg(&clone)
            .run();
        let commit = git().args(["rev-parse", commit]).run();
        git()
            .current_dir(&clone)
            .args(["checkout", "--quiet", commit.trim()])
            .run();
        clone
    }
}

/// Builds for the major and profile under test, reusing what this checkout has compiled.
pub fn build_command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command
        .env_remove("MAKEFLAGS")
        .env("PG", Install::current().major().to_string())
        .env("PROFILE", env::var("PROFILE").unwrap_or("debug".into()))
        .env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap(),
        );
    command
}

/// Checkouts that share a target directory overwrite each other's library.
pub fn build_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn git() -> Command {
    let mut git = Command::new("git");
    git.current_dir(repository());
    git
}

/// Reports a skip if not.
pub fn is_git_checkout() -> bool {
    let found = repository().join(".git").exists();
    if !found {
        skip("this is not a Git checkout");
    }
    found
}

/// The `default_version` of a control file.
pub fn version_in(control: &str) -> String {
    let line = control
        .lines()
        .find(|line| line.starts_with("default_version"));
    line.unwrap().split('\'').nth(1).unwrap().to_owned()
}

pub fn version() -> String {
    version_in(&fs::read_to_string(repository().join("segseq.control")).unwrap())
}
