//! Foreign servers, through which one database reaches another.

use crate::{Db, ident, literal};

impl Db {
    /// Makes `target` the postgres_fdw server `server` of this database, for the superuser.
    pub fn link(&self, server: &str, target: &Db) {
        self.link_port(server, target.name(), target.port());
    }

    /// The same for whatever listens on a loopback port.
    pub fn link_port(&self, server: &str, database: &str, port: u16) {
        let (server, database) = (ident(server), literal(database));
        self.run(&format!(
            "CREATE EXTENSION IF NOT EXISTS postgres_fdw;
             CREATE SERVER {server} FOREIGN DATA WRAPPER postgres_fdw
                 OPTIONS (host '127.0.0.1', port '{port}', dbname {database});
             CREATE USER MAPPING FOR postgres SERVER {server} OPTIONS (user 'postgres')"
        ));
    }
}
