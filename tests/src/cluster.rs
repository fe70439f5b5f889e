//! A throwaway cluster: its life, its crashes and its files.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::builder::setting;
use crate::database::Template;
use crate::process::{children, status};
use crate::{Builder, CommandExt, Conn, Daemon, Db, Install, Port, Signal, TempDir};
use crate::{is_alive, signal, wait_until};

#[derive(Clone, Copy, Debug)]
pub enum Stop {
    Smart,
    Fast,
    Immediate,
}

/// Its superuser is `postgres`, and it trusts every role, on its socket and on loopback.
/// Every method takes `&self`, so that one thread can crash it while others use it.
pub struct Cluster {
    // Dropped in this order: the server ends before its files and its port go.
    postmaster: Mutex<Option<Daemon>>,
    directory: TempDir,
    port: Port,
    pub(crate) recipe: Builder,
    pub(crate) template: Template,
}

impl Cluster {
    pub fn builder() -> Builder {
        Builder::new(Install::current())
    }

    /// A running cluster of the caller's own.
    pub fn started() -> Cluster {
        Cluster::builder().start()
    }

    /// One cluster for all the tests of a program that neither crash nor reconfigure it.
    pub fn shared() -> &'static Cluster {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| {
            Cluster::builder()
                .set("max_connections", 300)
                .set("max_worker_processes", 32)
                .start()
        });
        &SHARED
    }

    pub(crate) fn empty(recipe: Builder) -> Cluster {
        Cluster {
            postmaster: Mutex::new(None),
            directory: TempDir::create(),
            port: Port::reserve(),
            recipe,
            template: Template::default(),
        }
    }

    pub fn install(&self) -> &Install {
        &self.recipe.install
    }

    pub fn major(&self) -> u32 {
        self.install().major()
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// Holds the socket, the log and the data directory, and has room for a test's own files.
    pub fn dir(&self) -> &Path {
        &self.directory
    }

    pub fn data_dir(&self) -> PathBuf {
        self.dir().join("data")
    }

    /// Everything that the server has logged, over all its starts.
    pub fn log(&self) -> String {
        let bytes = fs::read(self.dir().join("server.log")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Appends to a file of the data directory, creating it if need be.
    pub fn append(&self, file: &str, text: &str) {
        let path = self.data_dir().join(file);
        let mut file = fs::File::options()
            .create(true)
            .append(true)
            .open(&path)
            .unwrap();
        file.write_all(text.as_bytes()).unwrap();
        crate::process::give_to_server_user(&path);
    }

    /// Changes postgresql.conf, for the next `reload` or start.
    pub fn set(&self, name: &str, value: impl ToString) {
        self.append("postgresql.conf", &setting(name, &value.to_string()));
    }

    /// Rereads the configuration, and waits until new connections have it.
    pub fn reload(&self) {
        let loaded_at = || self.connect().text("SELECT pg_conf_load_time()");
        let before = loaded_at();
        signal(self.pid(), Signal::Hup);
        wait_until("the configuration is reloaded", || loaded_at() != before);
    }

    /// The database `postgres`, where the extension has not been created.
    pub fn admin(&self) -> Db {
        self.db("postgres")
    }

    /// Connects to the database `postgres`.
    pub fn connect(&self) -> Conn {
        self.admin().connect()
    }

    /// A client program such as pg_dumpall, pointed at this cluster.
    pub fn tool(&self, program: &str) -> Command {
        self.admin().tool(program)
    }

    fn postmaster(&self) -> MutexGuard<'_, Option<Daemon>> {
        self.postmaster
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_running(&self) -> bool {
        self.postmaster().as_ref().is_some_and(Daemon::is_running)
    }

    /// The postmaster's pid.
    pub fn pid(&self) -> i32 {
        self.postmaster()
            .as_ref()
            .expect("the cluster is stopped")
            .pid()
    }

    /// The pids of the postmaster's children.
    pub fn processes(&self) -> Vec<i32> {
        children(self.pid())
    }

    /// Starts the server, and waits until it accepts connections.
    pub fn start(&self) {
        self.start_with_env(&[]);
    }

    /// The same, with more in its environment for this start only.
    pub fn start_with_env(&self, env: &[(&str, &str)]) {
        assert!(!self.is_running(), "the cluster is already running");
        // Collects a dead postmaster, whose pid would otherwise still hold the lock file.
        *self.postmaster() = None;
        let mut postgres = self.install().command("postgres");
        postgres
            .arg("-D")
            .arg(self.data_dir())
            .arg("-k")
            .arg(self.dir());
        postgres.args(["-h", "127.0.0.1", "-p", &self.port().to_string()]);
        postgres
            .as_server_user()
            .envs(self.recipe.env.clone())
            .envs(env.iter().copied());
        *self.postmaster() = Some(Daemon::spawn(&mut postgres, &self.dir().join("server.log")));
        self.wait_until_ready();
    }

    pub fn wait_until_ready(&self) {
        wait_until("the server accepts connections", || {
            assert!(
                self.is_running(),
                "the server has exited:\n{}",
                self.log_tail()
            );
            self.admin().try_connect().is_ok()
        });
    }

    pub fn stop(&self, mode: Stop) {
        let request = match mode {
            Stop::Smart => Signal::Term,
            Stop::Fast => Signal::Int,
            Stop::Immediate => Signal::Quit,
        };
        signal(self.pid(), request);
        wait_until("the server stops", || !self.is_running());
        *self.postmaster() = None;
    }

    pub fn restart(&self, mode: Stop) {
        self.stop(mode);
        self.start();
    }

    /// `kill -9` of a backend or worker. Returns once the server has recovered from the crash,
    /// or with `false` at once if that process had already ended.
    pub fn kill_backend(&self, pid: i32) -> bool {
        let postmaster = self.pid();
        let is_ours = || status(pid).is_some_and(|(_, parent)| parent == postmaster);
        let logged = self.log().len();
        if !is_ours() || !signal(pid, Signal::Kill) {
            return false;
        }
        wait_until("the postmaster notices the death", || !is_ours());
        // The postmaster admits this connection only after it has dealt with that death.
        self.wait_until_ready();
        self.log()[logged..].contains("terminated by signal 9")
    }

    /// `kill -9` of the postmaster alone. Returns, with the cluster stopped, once its children
    /// have noticed and left.
    pub fn kill_postmaster(&self) {
        let orphans = self.stop_forking();
        signal(self.pid(), Signal::Kill);
        self.wait_until_gone(&orphans);
    }

    /// `kill -9` of every process at once. Returns with the cluster stopped.
    pub fn kill_all(&self) {
        let processes = self.stop_forking();
        for &pid in processes.iter().chain(&[self.pid()]) {
            signal(pid, Signal::Kill);
        }
        self.wait_until_gone(&processes);
    }

    /// Kills every process, starts the server again, and waits for its recovery.
    pub fn crash(&self) {
        self.kill_all();
        self.start();
    }

    /// SIGSTOP for every process: connections are accepted, and never answered.
    pub fn freeze(&self) {
        for pid in self.stop_forking() {
            signal(pid, Signal::Stop);
        }
    }

    pub fn thaw(&self) {
        for pid in children(self.pid()).into_iter().chain([self.pid()]) {
            signal(pid, Signal::Cont);
        }
    }

    /// Suspends the postmaster, and returns its children.
    fn stop_forking(&self) -> Vec<i32> {
        let pid = self.pid();
        signal(pid, Signal::Stop);
        wait_until("the postmaster is suspended", || {
            matches!(status(pid), Some(('T' | 'Z', _)))
        });
        children(pid)
    }

    fn wait_until_gone(&self, children: &[i32]) {
        wait_until("the server's processes are gone", || {
            !self.is_running() && !children.iter().any(|&pid| is_alive(pid))
        });
    }

    fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(40)..].join("\n")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "--- log of the server on port {}\n{}",
                self.port(),
                self.log_tail()
            );
        } else if !self.is_running() && self.data_dir().join("postmaster.pid").exists() {
            // Only a new start frees the shared memory of a killed postmaster.
            self.start();
        }
    }
}
