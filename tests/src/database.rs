//! Databases, and the ways into them.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::{Cluster, Conn, Install, SqlError, ident, wait_until};

/// The address of a database. It does not keep its cluster alive.
#[derive(Clone, Debug)]
pub struct Db {
    name: String,
    user: String,
    socket_dir: PathBuf,
    port: u16,
    install: Install,
}

/// Copying a database takes a third of the time of creating the extension. So a cluster that has
/// been asked for a few gets one to copy.
#[derive(Default)]
pub(crate) struct Template {
    requests: AtomicU32,
    name: OnceLock<String>,
}

impl Cluster {
    /// A new database with the extension in `public`.
    pub fn database(&self) -> Db {
        // A test may replace the extension in an installation of its own.
        if self.template.requests.fetch_add(1, Ordering::Relaxed) < 3
            || self.install().bindir() != Install::current().bindir()
        {
            return self.database_from_script();
        }
        let template = self.template.name.get_or_init(|| {
            let name = self.database_from_script().name;
            let mut admin = self.connect();
            admin.run(&format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"));
            let users = format!("SELECT count(*) FROM pg_stat_activity WHERE datname = '{name}'");
            wait_until("the template is idle", || admin.int(&users) == 0);
            name
        });
        self.empty_database(&format!("TEMPLATE {template}"))
    }

    fn database_from_script(&self) -> Db {
        let db = self.empty_database("");
        db.run("CREATE EXTENSION segseq");
        db
    }

    /// A new database without the extension. `options` are those of CREATE DATABASE.
    pub fn empty_database(&self, options: &str) -> Db {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let name = format!("db{}", NEXT.fetch_add(1, Ordering::Relaxed));
        self.admin()
            .run(&format!("CREATE DATABASE {} {options}", ident(&name)));
        self.db(&name)
    }

    /// An existing database.
    pub fn db(&self, name: &str) -> Db {
        Db {
            name: name.to_owned(),
            user: "postgres".to_owned(),
            socket_dir: self.dir().to_owned(),
            port: self.port(),
            install: self.install().clone(),
        }
    }
}

impl Db {
    /// Runs `work` on that many connections at once, and returns what each gave.
    pub fn in_parallel<T: Send>(
        &self,
        connections: usize,
        work: impl Fn(&mut Conn) -> T + Sync,
    ) -> Vec<T> {
        let conns: Vec<_> = (0..connections).map(|_| self.connect()).collect();
        let work = &work;
        std::thread::scope(|scope| {
            let threads: Vec<_> = conns
                .into_iter()
                .map(|mut conn| scope.spawn(move || work(&mut conn)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The same database, entered as another role.
    pub fn as_user(&self, user: &str) -> Db {
        Db {
            user: user.to_owned(),
            ..self.clone()
        }
    }

    /// A libpq connection string, over loopback.
    pub fn conninfo(&self) -> String {
        format!(
            "host=127.0.0.1 port={} dbname={} user={}",
            self.port, self.name, self.user
        )
    }

    /// The same as a URL.
    pub fn url(&self) -> String {
        format!(
            "postgresql://{}@127.0.0.1:{}/{}",
            self.user, self.port, self.name
        )
    }

    #[track_caller]
    pub fn connect(&self) -> Conn {
        crate::error::expect(self.try_connect(), "connect")
    }

    pub fn try_connect(&self) -> Result<Conn, SqlError> {
        let mut config = postgres::Config::new();
        config
            .host_path(&self.socket_dir)
            .port(self.port)
            .dbname(&self.name)
            .user(&self.user);
        Conn::open(config)
    }

    /// Runs statements on a connection of their own.
    #[track_caller]
    pub fn run(&self, sql: &str) {
        self.connect().run(sql);
    }

    /// A client program such as psql, pg_dump or pgbench, pointed at this database.
    pub fn tool(&self, program: &str) -> Command {
        let mut command = self.install.command(program);
        command
            .env("PGHOST", &self.socket_dir)
            .env("PGPORT", self.port.to_string());
        command
            .env("PGDATABASE", &self.name)
            .env("PGUSER", &self.user);
        command
    }
}
