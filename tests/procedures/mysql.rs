//! The guide from MySQL, on a real MariaDB and pgloader.

use segseq_tests::{Cluster, MariaDb, assert_distinct, find_program, skip};

use crate::page::{Shell, blocks};

const SHARDS: usize = 23;

fn shop() -> String {
    let shard = |n| {
        format!(
            "CREATE TABLE msg_{n} (msg_id bigint unsigned PRIMARY KEY, body text);
             INSERT INTO msg_{n} VALUES (20001 + {n}, 'from MySQL');"
        )
    };
    include_str!("shop.sql").to_owned() + &(0..SHARDS).map(shard).collect::<String>()
}

#[test]
fn the_guide_leads_from_mariadb_to_attached_tables() {
    if find_program("pgloader").is_none() {
        return skip("pgloader is not installed");
    }
    let Some(mariadb) = MariaDb::or_skip() else {
        return;
    };
    mariadb.run(&shop());
    let cluster = Cluster::shared();
    let db = cluster.empty_database("");
    db.run(
        "CREATE ROLE shop LOGIN; ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT ON TABLES TO shop",
    );
    let shell = Shell::new(cluster.install())
        .set(
            "MYSQL",
            format!("mysql://root@unix:{}:/shop", mariadb.socket().display()),
        )
        .set("POSTGRES", db.url());

    let (mut counters, mut last_answer) = (Vec::new(), Vec::new());
    for block in blocks("mysql.md") {
        match block.language.as_str() {
            "mysql" => counters = mariadb.run(&block.code),
            "sh" => {
                shell.run(&block.code);
                // From here on, the role gets only what the guide grants it.
                db.run("ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM shop");
            }
            "sql" => last_answer = db.connect().texts(&block.code),
            other => panic!("cannot run a block of {other}"),
        }
    }
    assert!(counters.contains(&"orders|501".to_owned()), "{counters:?}");
    assert_eq!(last_answer, [""; 0], "the guide's check found trouble");

    let mut conn = db.as_user("shop").connect();
    let mut ids = Vec::new();
    for n in 0..SHARDS {
        let id = conn.int(&format!(
            "INSERT INTO msg_{n} (body) VALUES ('new') RETURNING msg_id"
        ));
        assert!(
            id > 40_000,
            "{id} is in a range of MySQL's, or in the reserved one"
        );
        ids.extend(conn.ints(&format!("SELECT msg_id FROM msg_{n}")));
    }
    assert_eq!(ids.len(), 2 * SHARDS);
    assert_distinct(ids);
    conn.fails("SELECT segseq.seg_nextval('retired_', 0)", "55000");
    conn.fails("SELECT FROM increment_config", "42P01");

    let orders = "INSERT INTO orders (order_id) VALUES (DEFAULT), (NULL), (0), (7000), (NULL) RETURNING order_id";
    assert_eq!(conn.ints(orders), [1101, 1102, 1103, 7000, 7001]);
    assert_eq!(conn.int("SELECT segseq.seg_last_insert_id()"), 1101);
}
