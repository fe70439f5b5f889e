//! PgBouncer in transaction mode.

use std::process::Command;

use segseq_tests::{Cluster, CommandExt, Conn, Daemon, Port, TempDir};
use segseq_tests::{assert_distinct, find_program, postgres, skip, wait_for};

use crate::page::recipe;

const INSERT: &str = "INSERT INTO msg DEFAULT VALUES RETURNING id";

struct Pooler {
    _daemon: Daemon,
    directory: TempDir,
    port: Port,
}

impl Pooler {
    /// In front of a new database with the table `msg`. `settings` go beside the manual's.
    fn start(settings: &str) -> Option<Pooler> {
        let Some(program) = find_program("pgbouncer") else {
            skip("pgbouncer is not installed");
            return None;
        };
        let db = Cluster::shared().database();
        db.run(
            "CREATE TABLE msg (id bigserial);
             SELECT seg_create('msg', step => 10, max_offset => 10);
             SELECT seg_attach('msg', auto_increment => true)",
        );
        let (directory, port) = (TempDir::create(), Port::reserve());
        let file = directory.join("pgbouncer.ini");
        let configuration = format!(
            "[databases]\npooled = {}\n{}auth_type = any\nunix_socket_dir = {}\nlisten_port = {}\n{settings}\n",
            db.conninfo(),
            recipe("pool_mode"),
            directory.display(),
            port.number(),
        );
        std::fs::write(&file, configuration).unwrap();
        let _daemon = Daemon::spawn(
            Command::new(program).arg(file).as_server_user(),
            &directory.join("log"),
        );
        Some(Pooler {
            _daemon,
            directory,
            port,
        })
    }

    fn connect(&self) -> Conn {
        let mut config = postgres::Config::new();
        config
            .host_path(&*self.directory)
            .port(self.port.number())
            .dbname("pooled")
            .user("postgres");
        wait_for("PgBouncer accepts connections", || {
            Conn::open(config.clone()).ok()
        })
    }
}

#[test]
fn clients_that_share_connections_get_unique_rising_ids() {
    let Some(pooler) = Pooler::start("default_pool_size = 3") else {
        return;
    };
    let client = || {
        let mut conn = pooler.connect();
        let mut ids = Vec::new();
        for _ in 0..20 {
            ids.extend(conn.ints(INSERT));
            ids.extend(conn.ints(&format!("BEGIN; {INSERT}; ROLLBACK")));
            ids.extend(
                conn.ints("INSERT INTO msg SELECT NULL FROM generate_series(1, 30) RETURNING id"),
            );
        }
        assert!(ids.is_sorted(), "a client's IDs fell: {ids:?}");
        ids
    };
    std::thread::scope(|scope| {
        let clients: Vec<_> = (0..8).map(|_| scope.spawn(client)).collect();
        assert_distinct(
            clients
                .into_iter()
                .flat_map(|client| client.join().unwrap()),
        );
    });
}

#[test]
fn no_way_of_pooling_wastes_values() {
    for settings in [
        "server_reset_query_always = 1",
        "server_lifetime = 0",
        "pool_mode = session",
        "pool_mode = statement",
    ] {
        let Some(pooler) = Pooler::start(settings) else {
            return;
        };
        let mut clients = [pooler.connect(), pooler.connect()];
        let ids: Vec<_> = (0..25).map(|turn| clients[turn % 2].int(INSERT)).collect();
        assert_eq!(ids, (1..=25).collect::<Vec<_>>(), "with {settings}");
    }
}

#[test]
fn the_last_value_is_a_clients_own_only_inside_its_transaction() {
    let Some(pooler) = Pooler::start("default_pool_size = 1") else {
        return;
    };
    let (mut one, mut other) = (pooler.connect(), pooler.connect());
    let last = "SELECT seg_currval('msg'), seg_last_insert_id()";
    one.run("BEGIN");
    assert_eq!(one.int(INSERT), 1);
    assert_eq!(one.text(last), "1|1");
    one.run("COMMIT");
    assert_eq!(other.int(INSERT), 2);
    assert_eq!(one.text(last), "2|2");
}
