//! Hosts that start together can all run the same set-up.

use segseq_tests::{Cluster, wait_until};

use crate::support::*;

const LAYOUT: &str = "'2024-01-01 UTC', 'time:41, counter:12', if_not_exists => true";

#[test]
fn the_second_host_succeeds_or_is_told_to_try_again() {
    let db = Cluster::shared().database();
    let mut observer = db.connect();
    let new_layout = format!("seg_create_layout('new', {LAYOUT})");
    let drop_layout = "seg_drop_layout('old', if_exists => true)";
    for isolation in ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"] {
        // The second host starts while the first is between its two calls.
        for [first, second] in [
            [
                "seg_create('n', if_not_exists => true)",
                "seg_setval('n', 50)",
            ],
            [
                "seg_drop('s', if_exists => true)",
                "seg_create('n', if_not_exists => true)",
            ],
            ["seg_setval('s', 50)", "seg_setval('s', 60)"],
            ["seg_setval('s', 50, force => true)", "seg_nextval('s')"],
            ["seg_restripe('s', 2, 100)", "seg_setval('s', 500)"],
            [&new_layout, drop_layout],
            [drop_layout, &new_layout],
            [&new_layout, "seg_drop_layout('new', if_exists => true)"],
            [
                "seg_create('n', layout => 'js53', if_not_exists => true)",
                drop_layout,
            ],
        ] {
            observer.run(&format!(
                "DELETE FROM increment_config; DELETE FROM seg_layouts WHERE NOT built_in;
                 SELECT seg_create('s'), seg_create_layout('old', {LAYOUT})"
            ));
            let begin = format!("BEGIN ISOLATION LEVEL {isolation}; SELECT 1 FROM {first}");
            let end = format!("SELECT 1 FROM {second}; COMMIT");
            let (mut a, mut b) = (db.connect(), db.connect());
            let is_waiting = format!("SELECT pg_blocking_pids({}) <> '{{}}'", b.pid());
            a.run(&begin);
            std::thread::scope(|scope| {
                let other = scope.spawn(|| b.try_run(&format!("{begin}; {end}")));
                wait_until("the second host waits or ends", || {
                    other.is_finished() || observer.bool(&is_waiting)
                });
                let outcomes = [a.try_run(&end), other.join().unwrap()];
                assert!(outcomes.iter().any(Result::is_ok), "{first}: {outcomes:?}");
                for error in outcomes.into_iter().filter_map(Result::err) {
                    assert!(
                        error.code == "40001" && isolation != "READ COMMITTED",
                        "{first}, {second} at {isolation}: {error}"
                    );
                }
            });
        }
    }
}

#[test]
fn a_snapshot_older_than_the_sequence_is_told_to_try_again() {
    for call in [
        "seg_setval('s', 5, force => true)",
        "seg_restripe('s', 2, 100)",
    ] {
        let db = Cluster::shared().database();
        let mut conn = db.connect();
        conn.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        db.run(&create(""));
        conn.fails(&format!("SELECT {call}"), "40001");
    }
}

#[test]
fn an_old_snapshot_neither_drops_a_layout_in_use_nor_uses_a_dropped_one() {
    let (create, drop) = (create("layout => 'old'"), "SELECT seg_drop_layout('old')");
    for (meanwhile, late, code) in [(&*create, drop, "55000"), (drop, &create, "42704")] {
        let db = Cluster::shared().database();
        db.run(&format!("SELECT seg_create_layout('old', {LAYOUT})"));
        let mut conn = db.connect();
        conn.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
        db.run(meanwhile);
        conn.fails(late, code);
    }
}
