//! The worker of examples/queue.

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

#[test]
fn survivors_book_what_a_killed_worker_held_exactly_once() {
    let db = Cluster::shared().database();
    let setup = repository().join("examples/queue/setup.sql");
    db.tool("psql")
        .args(["--set=ON_ERROR_STOP=1", "--file"])
        .arg(setup)
        .run();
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
