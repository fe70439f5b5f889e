//! Two primaries, on their own stripes, that replicate to each other.

use segseq_tests::{Cluster, Db};

use crate::fixture::*;
use crate::writers::Writers;

/// Each publishes the rows that it made itself. Before PostgreSQL 16 a subscription cannot tell
/// where a change came from, so each node writes a partition of its own.
fn node(node: i64) -> (Cluster, Db) {
    let cluster = Cluster::builder().set("wal_level", "logical").start();
    let db = stripe(&cluster, node, 2, SMALL);
    db.run(&format!(
        "CREATE TABLE msg (id bigint DEFAULT seg_nextval('s'), site int DEFAULT {node})
             PARTITION BY LIST (site);
         CREATE TABLE msg_1 PARTITION OF msg (PRIMARY KEY (id)) FOR VALUES IN (1);
         CREATE TABLE msg_2 PARTITION OF msg (PRIMARY KEY (id)) FOR VALUES IN (2);
         CREATE PUBLICATION own FOR TABLE msg_{node}"
    ));
    (cluster, db)
}

fn subscribe(db: &Db, to: &Db, options: &str) {
    db.run(&format!(
        "CREATE SUBSCRIPTION other CONNECTION '{}' PUBLICATION own {options}",
        to.conninfo()
    ));
}

/// Writes to both, with the link cut for a while, and waits until both hold every row.
fn write_to_both(a: &Db, b: &Db) {
    let insert = "INSERT INTO msg DEFAULT VALUES RETURNING id";
    let ids = Writers::around(&[a, b], insert, |writers| {
        for action in ["DISABLE", "ENABLE"] {
            a.run(&format!("ALTER SUBSCRIPTION other {action}"));
            writers.let_each_draw(100);
        }
    });
    for db in [a, b] {
        let mut conn = db.connect();
        let count = ids.len();
        conn.wait_until(&format!("SELECT count(DISTINCT id) = {count} FROM msg"));
        assert!(conn.bool("SELECT bool_and(id % 2 = site % 2) FROM msg"));
    }
}

#[test]
fn rows_written_on_both_sides_never_collide() {
    let [(_first, a), (_second, b)] = [1, 2].map(node);
    subscribe(&a, &b, "");
    subscribe(&b, &a, "");
    write_to_both(&a, &b);
}

#[test]
fn the_configuration_may_be_replicated_too() {
    let [(first, a), (_second, b)] = [1, 2].map(node);
    // Both ways needs "origin", or each change would go round for ever.
    let (publishers, options) = match first.major() {
        16.. => (vec![&a, &b], "WITH (origin = none, copy_data = false)"),
        _ => (vec![&a], ""),
    };
    for db in publishers {
        db.run("ALTER PUBLICATION own ADD TABLE increment_config");
    }
    subscribe(&a, &b, options);
    subscribe(&b, &a, options);
    write_to_both(&a, &b);

    a.run("SELECT seg_restripe('s', 3, 1000000)");
    b.connect()
        .wait_until("SELECT node_total = 3 FROM increment_config");
    assert_eq!(a.connect().int(DRAW) % 3, 1);
    assert_eq!(b.connect().int(DRAW) % 3, 2);
}

#[test]
fn an_unrelated_change_on_another_node_does_not_undo_a_restripe() {
    let [(_first, a), (_second, b)] = [1, 2].map(node);
    a.run("ALTER PUBLICATION own ADD TABLE increment_config");
    subscribe(&b, &a, "WITH (copy_data = false)");
    a.run(DRAW);
    b.run(DRAW);
    b.run("SELECT seg_restripe('s', 3, 1000000)");
    a.run("UPDATE increment_config SET cache = 512");
    let mut conn = b.connect();
    conn.wait_until("SELECT cache = 512 FROM increment_config");
    assert_eq!(draw(&mut conn, 2), [1_000_001, 1_000_004]);
}
