//! An application with data of every kind, and what must hold wherever it has been moved to.

use std::sync::LazyLock;

use segseq_tests::{Builder, Cluster, Conn, Db};

use crate::ledger::Ledger;

pub const SEQUENCES: [&str; 5] = ["msg", "account", "post", "visit", "event"];
pub const COUNTERS: [&str; 3] = ["invoice", "jobs", "mail"];

pub fn builder() -> Builder {
    Cluster::builder().set("segseq.node_id", 2)
}

/// Starts a server that has the application's role.
pub fn start(builder: Builder) -> Cluster {
    let cluster = builder.start();
    cluster.admin().run("CREATE ROLE app LOGIN");
    cluster
}

/// One such server for the tests that need only databases.
pub fn shared() -> &'static Cluster {
    static SHARED: LazyLock<Cluster> =
        LazyLock::new(|| start(builder().set("max_worker_processes", 32)));
    &SHARED
}

pub fn migrate(db: &Db) {
    db.run(include_str!("app.sql"));
}

/// The application on its first server.
pub struct App {
    pub db: Db,
    pub ledger: Ledger,
    configuration: Vec<String>,
    first_account: i64,
}

impl App {
    pub fn on(cluster: &Cluster) -> App {
        App::in_database(cluster.empty_database(""))
    }

    /// Migrates, and writes for a while.
    pub fn in_database(db: Db) -> App {
        migrate(&db);
        let mut conn = db.connect();
        // A row from before auto_increment, whose ID the trigger must not replace on the way.
        conn.run("SET session_replication_role = replica; INSERT INTO account VALUES (0); RESET session_replication_role");
        let ledger = Ledger::default();
        ledger.write(&db);
        conn.run("SELECT seg_queue_ack('jobs', seq, token) FROM seg_queue_claim('jobs', '1 day')");
        conn.run("SELECT seg_queue_claim('jobs', '1 day')");
        App {
            db,
            ledger,
            configuration: configuration(&mut conn),
            first_account: 0,
        }
    }

    /// For a restore that lets row triggers fire.
    pub fn without_id_zero(mut self) -> App {
        self.db.run("DELETE FROM account WHERE id = 0");
        self.first_account = 1;
        self
    }

    /// Asserts that `db` has all of the application, and goes on above every value in the ledger.
    pub fn assert_moved_to(&self, db: &Db) {
        let mut conn = db.connect();
        assert_eq!(configuration(&mut conn), self.configuration);
        assert_eq!(conn.int("SELECT min(id) FROM account"), self.first_account);
        let stored = conn.ints("SELECT id FROM msg_0 UNION ALL SELECT id FROM msg_1");
        assert!(stored.len() >= 24, "only {} messages arrived", stored.len());

        self.ledger
            .assert_continued_by(db, &[&SEQUENCES[..], &COUNTERS].concat());
        assert!(conn.bool(
            "SELECT count(*) = count(DISTINCT id) FROM (TABLE msg_0 UNION ALL TABLE msg_1) m"
        ));
        assert!(conn.bool("SELECT min(id) = 1 AND max(id) = count(*) FROM invoice"));
        assert!(
            conn.bool(
                "SELECT bool_and(seg_shard_of('post_', id) IS NOT DISTINCT FROM 1) FROM post_1"
            )
        );
        assert!(conn.bool("SELECT bool_and((seg_decode(id, 'ours')).node = 2) FROM event"));
        assert_queues_go_on(&mut conn);
        assert_can_be_operated(&mut conn);
    }
}

/// All settings, without what differs from server to server.
fn configuration(conn: &mut Conn) -> Vec<String> {
    conn.texts(
        "SELECT to_jsonb(c) - '{id, start_value, first_value, gmt_modified, configured_at, version, system_identifier, timeline}'::text[]
         FROM increment_config c WHERE table_name NOT LIKE 'local%' ORDER BY table_name;
         SELECT name, spec FROM seg_layouts ORDER BY name;
         SELECT * FROM seg_columns ORDER BY relation::text",
    )
}

fn assert_queues_go_on(conn: &mut Conn) {
    // Every commit made one invoice and one entry of each queue. One job is done, and one leased.
    let commits = conn.int("SELECT count(*) FROM invoice");
    assert_eq!(
        conn.texts("SELECT queue, ready, leased FROM seg_queues ORDER BY queue"),
        [
            format!("jobs|{}|1", commits - 2),
            format!("mail|{commits}|0")
        ]
    );
    let log = conn.ints(&format!(
        "SELECT seq FROM seg_queue_tail('jobs', count => {commits})"
    ));
    assert_eq!(log, (0..commits).collect::<Vec<_>>());
    conn.run("BEGIN");
    assert_eq!(
        conn.text(
            "SELECT seq, seg_queue_ack('jobs', seq, token) FROM seg_queue_claim('jobs', '1 day')"
        ),
        "2|t"
    );
    conn.run("ROLLBACK");
}

/// Leaves nothing behind, so that the application can move again.
fn assert_can_be_operated(conn: &mut Conn) {
    // The tiny steps make callers wait, on purpose.
    assert_eq!(
        conn.texts(
            "SELECT * FROM seg_check() WHERE severity <> 'notice' AND code <> 'frequent_waits'"
        ),
        [""; 0]
    );
    conn.fails(
        "UPDATE increment_config SET start_value = 1 WHERE table_name = 'msg_'",
        "55000",
    );
    conn.fails("SELECT seg_drop('msg_')", "55000");
    conn.fails("SELECT seg_nextval('void \"名\"')", "55000");

    conn.run("SELECT seg_create('new'), seg_gapless_create('new'), seg_queue_create('new')");
    assert_eq!(
        conn.text(
            "SELECT seg_nextval('new'), seg_gapless_next('new'), seg_queue_push('new', '{}')"
        ),
        "1|1|0"
    );
    conn.run("SELECT seg_drop('new'), seg_gapless_drop('new'), seg_queue_drop('new')");
}
