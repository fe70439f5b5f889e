//! The examples of a job queue, an outbox and invoice numbers.

use std::process::{Child, Command, Stdio};

use segseq_tests::{Cluster, CommandExt, Db, repository, wait_for};

/// Dropping it is `kill -9`.
struct Worker(Child);

impl Worker {
    fn start(db: &Db, name: &str, seconds_of_work: &str) -> Worker {
        let mut command = Command::new(repository().join("examples/queue/worker"));
        for (name, value) in db.tool("psql").get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let bindir = Cluster::shared().install().bindir().display();
        command.env(
            "PATH",
            format!("{bindir}:{}", std::env::var("PATH").unwrap()),
        );
        Worker(
            command
                .args([name, seconds_of_work])
                .stdout(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn set_up(example: &str) -> Db {
    let db = Cluster::shared().database();
    let setup = repository().join(format!("examples/{example}/setup.sql"));
    db.tool("psql")
        .args(["--set=ON_ERROR_STOP=1", "--file"])
        .arg(setup)
        .run();
    db
}

#[test]
fn both_readers_of_the_outbox_act_once_on_each_order_that_committed() {
    let db = set_up("outbox");
    db.in_parallel(4, |conn| {
        for round in 0..30 {
            let end = ["COMMIT", "COMMIT", "ROLLBACK"][round % 3];
            conn.run(&format!(
                "BEGIN; INSERT INTO orders (customer, total) VALUES ('c{}', {round}); {end}",
                round % 4
            ));
            let service = ["bill", "add_up"][round % 2];
            conn.run(&format!("BEGIN; CALL {service}('1 ms'); {end}"));
        }
    });
    let mut conn = db.connect();
    conn.run("CALL bill('0'); CALL add_up('0')");
    assert_eq!(conn.int("SELECT count(*) FROM orders"), 80);
    assert_eq!(
        conn.texts("TABLE bills ORDER BY 1"),
        conn.texts("SELECT id, total FROM orders ORDER BY 1")
    );
    assert_eq!(
        conn.texts("TABLE customer_totals ORDER BY 1"),
        conn.texts("SELECT customer, sum(total) FROM orders GROUP BY 1 ORDER BY 1")
    );
}

#[test]
fn invoices_count_for_each_tenant_and_year_and_outgrow_five_digits() {
    let mut conn = set_up("invoices").connect();
    let issue = |tenant, year, count| {
        format!(
            "INSERT INTO invoices SELECT {tenant}, '{year}-12-31', n FROM generate_series(1, {count}) n RETURNING label"
        )
    };
    assert_eq!(conn.texts(&issue(1, 2026, 42))[41], "INV-2026-00042");
    assert_eq!(conn.text(&issue(1, 2027, 1)), "INV-2027-00001");
    assert_eq!(conn.text(&issue(2, 2026, 1)), "INV-2026-00001");
    conn.run("SELECT seg_gapless_setval('invoice', 99998, key => '(1,2026)')");
    assert_eq!(
        conn.texts(&issue(1, 2026, 2)),
        ["INV-2026-99999", "INV-2026-100000"]
    );
}

#[test]
fn survivors_book_what_a_killed_worker_held_exactly_once() {
    let db = set_up("queue");
    let mut conn = db.connect();

    let victim = Worker::start(&db, "victim", "300");
    conn.wait_until("SELECT worker = 'victim' FROM seg_queue.payments WHERE seq = 0");
    let survivors = ["a", "b"].map(|name| Worker::start(&db, name, "0.01"));
    conn.wait_until("SELECT count(*) > 0 FROM ledger");
    drop(victim);
    for mut survivor in survivors {
        assert!(wait_for("the worker ends", || survivor.0.try_wait().unwrap()).success());
    }

    assert!(
        conn.ints("SELECT amount FROM ledger ORDER BY seq")
            .into_iter()
            .eq(1..=30)
    );
    assert!(conn.bool("SELECT attempts > 1 AND worker <> 'victim' FROM ledger WHERE seq = 0"));
}
