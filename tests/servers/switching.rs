//! Setting, changing and clearing `servers` never lets a value repeat.

use segseq_tests::{Cluster, assert_distinct};

use crate::fixture::*;
use crate::writers::Writers;

fn set_servers(servers: &str) -> String {
    format!("UPDATE increment_config SET servers = {servers}")
}

#[test]
fn a_used_sequence_moves_to_a_central_row_under_load() {
    let [db, central] = [(); 2].map(|()| central(Cluster::shared(), SMALL));
    db.link("central", &central);
    let mut values = Writers::around(&[&db, &db], DRAW, |_| {
        db.run(&set_servers("'{central}'"));
    });
    let newcomer = shard(Cluster::shared(), &[&central], SMALL);
    values.extend(draw_everywhere(&[newcomer, central, db]));
    assert_distinct(values);
}

#[test]
fn a_shard_that_has_drawn_cannot_leave_its_servers() {
    let [central, stranger] = [(); 2].map(|()| central(Cluster::shared(), SMALL));
    let shard = shard(Cluster::shared(), &[&central], SMALL);
    shard.link("stranger", &stranger);
    let mut conn = shard.connect();
    conn.run(&set_servers("NULL"));
    conn.run(&set_servers("'{t1}'"));
    conn.int(DRAW);
    conn.fails(&set_servers("NULL"), "55000");
    conn.fails(&set_servers("'{stranger}'"), "55000");
}

#[test]
fn a_node_that_has_drawn_cannot_trade_its_stripe_for_servers() {
    let node = stripe(Cluster::shared(), 1, 2, SMALL);
    node.link("central", &central(Cluster::shared(), SMALL));
    node.run(DRAW);
    node.connect().fails(&set_servers("'{central}'"), "55000");
}

#[test]
fn a_ticket_server_is_retired_under_load() {
    let [odd, even] = ticket_pair(SMALL);
    let [a, b] = [(); 2].map(|()| shard(Cluster::shared(), &[&odd, &even], SMALL));
    Writers::around(&[&a, &b], DRAW, |_| a.run(&set_servers("'{t2}'")));
    let values = draw(&mut a.connect(), 50);
    assert!(values.iter().all(|value| value % 2 == 0), "{values:?}");
}

#[test]
fn a_server_that_lost_its_mark_cannot_make_a_shard_repeat() {
    let central = central(Cluster::shared(), SMALL);
    let mut conn = shard(Cluster::shared(), &[&central], SMALL).connect();
    let mut values = draw(&mut conn, 50);
    central.run("SELECT seg_drop('s'); SELECT seg_create('s')");
    values.extend(draw(&mut conn, 50));
    assert_rising(&values);
}

#[test]
fn a_changed_foreign_server_is_followed() {
    let old = central(Cluster::shared(), SMALL);
    let new = central(Cluster::shared(), "start => 1000000");
    let mut conn = shard(Cluster::shared(), &[&old], SMALL).connect();
    conn.int(DRAW);
    let name = new.name();
    conn.run(&format!("ALTER SERVER t1 OPTIONS (SET dbname '{name}')"));
    assert!(draw(&mut conn, 50)[49] >= 1_000_000);

    conn.run("DROP SERVER t1 CASCADE");
    conn.fails(&format!("{DRAW} FROM generate_series(1, 50)"), "08006")
        .detail_has("No foreign server");
}
