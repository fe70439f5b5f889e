//! A throwaway MariaDB, to compare with and to migrate from.

use std::path::PathBuf;
use std::process::Command;

use crate::{CommandExt, Daemon, Signal, TempDir, find_program, signal, skip, wait_until};

/// Small and quick to start. A commit still reaches the log before it returns.
const SERVER_OPTIONS: [&str; 5] = [
    "--innodb-buffer-pool-size=16M",
    "--innodb-log-file-size=8M",
    "--innodb-flush-log-at-trx-commit=2",
    "--innodb-use-native-aio=0",
    "--character-set-server=utf8mb4",
];

/// It listens only on a private socket, where `root` needs no password.
pub struct MariaDb {
    // Dropped in this order: the server ends before its files go.
    server: Option<Daemon>,
    program: PathBuf,
    directory: TempDir,
}

impl MariaDb {
    /// A running server, or `None` after reporting the test as skipped.
    pub fn or_skip() -> Option<MariaDb> {
        let (Some(program), Some(installer)) =
            (find_program("mariadbd"), find_program("mariadb-install-db"))
        else {
            skip("mariadb-server is not installed");
            return None;
        };
        let mut mariadb = MariaDb {
            server: None,
            program,
            directory: TempDir::create(),
        };
        mariadb
            .server_command(installer)
            .args(["--auth-root-authentication-method=normal", "--skip-test-db"])
            .run();
        mariadb.start();
        Some(mariadb)
    }

    pub fn socket(&self) -> PathBuf {
        self.directory.join("mariadb.sock")
    }

    /// The `mariadb` client, connected as `root`.
    pub fn client(&self) -> Command {
        let mut client = Command::new("mariadb");
        client
            .args(["--no-defaults", "--protocol=socket", "--user=root"])
            .args(["--default-character-set=utf8mb4", "--socket"])
            .arg(self.socket());
        client
    }

    /// Runs statements on one new connection. Returns their rows, with `|` between columns.
    #[track_caller]
    pub fn run(&self, sql: &str) -> Vec<String> {
        let output = self.client().args(["-BN", "--execute", sql]).run();
        output.lines().map(|row| row.replace('\t', "|")).collect()
    }

    /// Shuts down cleanly, and starts again.
    pub fn restart(&mut self) {
        let server = self.server.take().unwrap();
        signal(server.pid(), Signal::Term);
        wait_until("MariaDB stops", || !server.is_running());
        self.start();
    }

    fn server_command(&self, program: PathBuf) -> Command {
        let mut command = Command::new(&program);
        let prefix = program.ancestors().nth(2).unwrap();
        command
            .arg("--no-defaults")
            .arg(format!("--basedir={}", prefix.display()))
            .arg(format!("--datadir={}/data", self.directory.display()))
            .arg(format!("--tmpdir={}", self.directory.display()))
            .args(SERVER_OPTIONS)
            .as_server_user();
        command
    }

    fn start(&mut self) {
        let log = self.directory.join("mariadb.log");
        let mut command = self.server_command(self.program.clone());
        command
            .arg("--skip-networking")
            .arg(format!("--socket={}", self.socket().display()));
        let server = Daemon::spawn(&mut command, &log);
        wait_until("MariaDB accepts connections", || {
            let log = || std::fs::read_to_string(&log).unwrap();
            assert!(server.is_running(), "MariaDB has exited:\n{}", log());
            self.client().arg("--execute=DO 1").try_run().is_ok()
        });
        self.server = Some(server);
    }
}
