//! Stripes: nodes that never talk to each other.

use segseq_tests::{Cluster, Stop, assert_distinct};

use crate::fixture::*;
use crate::writers::Writers;

#[test]
fn two_nodes_draw_odd_and_even_values_across_a_restart() {
    const START: i64 = 72_157_623_227_190_423;
    let cluster = Cluster::builder().set("segseq.node_id", 1).start();
    let options = format!("start => {START}, {SMALL}");
    let odd = central(&cluster, &format!("node_total => 2, {options}"));
    let even = stripe(Cluster::shared(), 2, 2, &options);
    let from = |first: i64| (first..).step_by(2).take(35).collect::<Vec<_>>();
    assert_eq!(draw(&mut even.connect(), 35), from(START + 1));

    let mut values = draw(&mut odd.connect(), 35);
    assert_eq!(values, from(START));
    for mode in [Stop::Fast, Stop::Immediate] {
        cluster.restart(mode);
        values.extend(draw(&mut odd.connect(), 35));
    }
    assert_rising(&values);
    assert!(values.iter().all(|value| value % 2 == 1), "{values:?}");
}

#[test]
fn a_node_without_a_stripe_refuses_to_draw_until_it_has_one() {
    let db = central(Cluster::shared(), "node_total => 3");
    let mut conn = db.connect();
    conn.fails(DRAW, "55000").detail_has("not set");
    for node in [0, 4] {
        set_node_id(&db, node);
        conn.fails(DRAW, "55000").detail_has("from 1 to 3");
        conn.fails("SELECT seg_reserve('s', 5)", "55000");
    }
    set_node_id(&db, 3);
    assert_eq!(draw(&mut conn, 2), [3, 6]);
}

#[test]
fn a_connection_cannot_choose_another_stripe() {
    let db = Cluster::shared().database();
    set_node_id(&db, 1);
    let name = db.name();
    db.run(&format!(
        "ALTER ROLE postgres IN DATABASE {name} SET segseq.node_id = 2"
    ));
    let mut conn = db.connect();
    conn.run("SET segseq.node_id = 2");
    conn.run("BEGIN; SELECT seg_create('s', node_total => 2, step => 2, max_offset => 0)");
    let mut values = draw(&mut conn, 9);
    conn.run("COMMIT");
    values.extend(draw(&mut conn, 9));
    assert!(values.iter().all(|value| value % 2 == 1), "{values:?}");
}

#[test]
fn a_node_joins_under_load() {
    const START: i64 = 1_000_000_000;
    let [first, second] = ticket_pair(SMALL);
    let third = stripe(
        Cluster::shared(),
        3,
        3,
        &format!("start => {START}, {SMALL}"),
    );
    let restripe = format!("SELECT seg_restripe('s', 3, {START})");
    Writers::around(&[&first, &first, &second, &third], DRAW, |writers| {
        first.run(&restripe);
        writers.let_each_draw(100);
        second.run(&restripe);
    });
    for (node, remainder) in [(first, 1), (second, 2), (third, 0)] {
        let values = draw(&mut node.connect(), 30);
        let is_own = |value: &i64| *value >= START && value % 3 == remainder;
        assert!(values.iter().all(is_own), "{values:?}");
    }
}

#[test]
fn a_restripe_that_rolls_back_leaves_the_old_stripe() {
    let db = stripe(Cluster::shared(), 1, 2, SMALL);
    let mut conn = db.connect();
    let mut values = draw(&mut conn, 5);
    conn.run("BEGIN; SELECT seg_restripe('s', 3, 1000)");
    assert_eq!(draw(&mut conn, 2), [1000, 1003]);
    conn.run("ROLLBACK");
    values.extend(draw(&mut conn, 30));
    assert!(values.iter().all(|value| value % 2 == 1), "{values:?}");
    assert_distinct(values);
}

#[test]
fn stripes_end_at_max_value() {
    let options = "start => 9223372036854775801";
    let top = i64::MAX;
    let expected = [[top - 6, top - 4, top - 2], [top - 5, top - 3, top - 1]];
    for (node, values) in ticket_pair(options).iter().zip(expected) {
        let mut conn = node.connect();
        assert_eq!(draw(&mut conn, 3), values);
        conn.fails(DRAW, "2200H");
    }
}

#[test]
fn a_connection_that_has_only_looked_at_the_node_id_draws_under_the_new_one() {
    // On the shared cluster, the databases of other tests would make it look again by chance.
    let cluster = Cluster::started();
    let db = stripe(&cluster, 1, 2, SMALL);
    let mut conn = db.connect();
    conn.run("SELECT FROM seg_check()");
    set_node_id(&db, 2);
    assert_eq!(draw(&mut conn, 2), [2, 4]);
}
