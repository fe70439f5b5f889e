//! Work at commit, beside other transactions.

use segseq_tests::{Cluster, Db};

use crate::support::*;

const PUSH: &str = "SELECT seg_queue_push_at_commit('q', '0')";

fn shop() -> Db {
    let db = queue("", 0);
    db.run(
        "CREATE TABLE invoices (tenant integer, number bigint);
         SELECT seg_queue_create('other'), seg_gapless_create('c'), seg_gapless_attach('c', 'invoices', 'number', '{tenant}', true)",
    );
    db
}

#[test]
fn an_open_transaction_holds_up_nobody_and_is_numbered_when_it_commits() {
    let db = shop();
    let (mut slow, mut quick) = (db.connect(), db.connect());
    slow.run(&format!("BEGIN; INSERT INTO invoices VALUES (1); {PUSH}"));
    quick.run(&format!(
        "SET lock_timeout = '1 s'; INSERT INTO invoices VALUES (1); {PUSH}"
    ));
    slow.run("COMMIT");
    assert_eq!(
        slow.ints("SELECT number FROM invoices ORDER BY xmin::text::bigint"),
        [2, 1]
    );
    assert_eq!(
        slow.ints("SELECT seq FROM seg_queue.q ORDER BY xmin::text::bigint"),
        [1, 0]
    );
}

#[test]
fn work_asked_for_in_opposite_orders_does_not_deadlock() {
    let db = shop();
    db.in_parallel(4, |conn| {
        let mut work = [
            PUSH,
            "INSERT INTO invoices VALUES (1)",
            "SELECT seg_queue_push_at_commit('other', '0')",
            "INSERT INTO invoices VALUES (2)",
        ];
        for _ in 0..50 {
            work.reverse();
            conn.run(&format!(
                "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; {}; COMMIT",
                work.join("; ")
            ));
        }
    });
    let numbers =
        "SELECT count(DISTINCT number), min(number), max(number) FROM invoices GROUP BY tenant";
    assert_eq!(db.connect().texts(numbers), ["200|1|200"; 2]);
    assert_eq!(
        db.connect()
            .text("SELECT count(*), max(seq) FROM seg_queue.q"),
        "200|199"
    );
}

#[test]
fn a_commit_that_cannot_have_its_counter_fails_and_loses_no_number() {
    let db = shop();
    let (mut holder, mut late) = (db.connect(), db.connect());
    late.run(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ; {PUSH}"));
    holder.run(PUSH);
    late.fails("COMMIT", "40001");

    holder.run("BEGIN; SELECT seg_queue_push('q', '0')");
    late.run(&format!("BEGIN; {PUSH}; SET LOCAL statement_timeout = 200"));
    late.fails("COMMIT", "57014");
    holder.run("COMMIT");
    late.run(PUSH);
    assert_eq!(
        late.ints("SELECT seq FROM seg_queue.q ORDER BY 1"),
        [0, 1, 2]
    );
}

/// postgres_fdw stops the server if a remote transaction begins after it has closed the others.
#[test]
fn a_trigger_may_write_to_a_foreign_table() {
    let cluster = Cluster::started();
    let (db, remote) = (cluster.database(), cluster.database());
    remote.run("CREATE TABLE copies (seq bigint)");
    db.link("remote", &remote);
    db.run(
        "SELECT seg_queue_create('q');
         CREATE FOREIGN TABLE copies (seq bigint) SERVER remote;
         CREATE FUNCTION copy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO copies VALUES (NEW.seq); RETURN NULL; END';
         CREATE TRIGGER copy AFTER INSERT ON seg_queue.q FOR EACH ROW EXECUTE FUNCTION copy()",
    );
    let mut conn = db.connect();
    conn.run(PUSH);
    conn.run(&format!("{PUSH}; INSERT INTO copies VALUES (-1)"));
    let copies = remote.connect().ints("SELECT seq FROM copies ORDER BY 1");
    assert_eq!(copies, [-1, 0, 1]);
}
