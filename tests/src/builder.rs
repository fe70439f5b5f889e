//! Describes a cluster before it exists.

use std::process::Command;

use crate::{Cluster, CommandExt, Install, literal};

/// Cheap clusters. Without fsync, data still survives any crash short of the kernel's. With mmap,
/// a server that is killed for good leaves nothing in /dev/shm.
const TEST_SETTINGS: &str = "\
fsync = off
dynamic_shared_memory_type = mmap
shared_buffers = 32MB
max_prepared_transactions = 20
wal_retrieve_retry_interval = 100ms
";

#[derive(Clone)]
pub struct Builder {
    pub(crate) install: Install,
    pub(crate) env: Vec<(String, String)>,
    settings: String,
    stock: bool,
    initdb: Option<Vec<String>>,
}

impl Builder {
    pub(crate) fn new(install: Install) -> Builder {
        Builder {
            install,
            env: Vec::new(),
            settings: String::new(),
            stock: false,
            initdb: None,
        }
    }

    /// Adds a line to postgresql.conf.
    pub fn set(mut self, name: &str, value: impl ToString) -> Builder {
        self.settings += &setting(name, &value.to_string());
        self
    }

    /// Adds to the server's environment. Libraries in `LD_PRELOAD` add up.
    pub fn env(mut self, name: &str, value: impl ToString) -> Builder {
        let value = value.to_string();
        match self.env.iter_mut().find(|(known, _)| known == name) {
            Some((_, libraries)) if name == "LD_PRELOAD" => *libraries += &format!(":{value}"),
            _ => self.env.push((name.to_owned(), value)),
        }
        self
    }

    /// Keeps PostgreSQL's default settings, fsync among them.
    pub fn stock(mut self) -> Builder {
        self.stock = true;
        self
    }

    pub fn install(mut self, install: Install) -> Builder {
        self.install = install;
        self
    }

    /// Runs initdb with these extra arguments. Otherwise the cluster is a copy of a template,
    /// and has the same system identifier as the other copies.
    pub fn initdb(mut self, arguments: &[&str]) -> Builder {
        self.initdb = Some(
            arguments
                .iter()
                .map(|&argument| argument.to_owned())
                .collect(),
        );
        self
    }

    /// Creates the cluster without starting it.
    pub fn create(self) -> Cluster {
        let cluster = Cluster::empty(self.clone());
        match &self.initdb {
            None => Command::new("cp")
                .arg("-a")
                .arg(self.install.template())
                .arg(cluster.data_dir())
                .run(),
            Some(arguments) => {
                let mut initdb = self.install.command("initdb");
                initdb.args(["-Upostgres", "-Atrust", "-EUTF8", "--locale=C", "--no-sync"]);
                if self.install.major() >= 18 {
                    initdb.arg("--no-data-checksums");
                }
                initdb
                    .args(arguments)
                    .arg(cluster.data_dir())
                    .as_server_user()
                    .run()
            }
        };
        if !self.stock {
            cluster.append("postgresql.conf", TEST_SETTINGS);
        }
        cluster.append("postgresql.conf", &self.settings);
        cluster
    }

    pub fn start(self) -> Cluster {
        let cluster = self.create();
        cluster.start();
        cluster
    }
}

pub(crate) fn setting(name: &str, value: &str) -> String {
    format!("{name} = {}\n", literal(&value.replace('\\', "\\\\")))
}
