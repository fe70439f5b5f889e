//! Ticket servers that answer.

use segseq_tests::{Cluster, Db, assert_distinct};

use crate::features::reserved;
use crate::fixture::*;

#[test]
fn servers_are_used_in_turn_beside_their_plain_clients() {
    let far = Cluster::started();
    let [odd, even] = [1, 2].map(|node| stripe(&far, node, 2, SMALL));
    let shard = shard(Cluster::shared(), &[&odd, &even], SMALL);
    let mut values = draw(&mut shard.connect(), 200);
    let odd_values = values.iter().filter(|&value| value % 2 == 1).count();
    assert!((80..=120).contains(&odd_values), "{values:?}");
    values.extend(odd.connect().ints(&reserved("100")));
    values.extend(draw_everywhere(&[odd, even, shard]));
    assert_distinct(values);
}

#[test]
fn values_rise_when_one_server_is_millions_ahead() {
    let [odd, even] = ticket_pair(SMALL);
    let shard = shard(Cluster::shared(), &[&odd, &even], SMALL);
    let mut conn = shard.connect();
    let mut values = Vec::new();
    for (server, ahead) in [(&odd, 5_000_000), (&even, 90_000_000)] {
        server.run(&format!("SELECT seg_setval('s', {ahead})"));
        values.extend((0..80).map(|_| conn.int(DRAW)));
        assert!(values[values.len() - 1] > ahead);
    }
    assert_rising(&values);
}

/// Such servers cannot be set. If a foreign server is changed to make the pair, no draw succeeds.
#[track_caller]
fn assert_refused([first, second]: [&Db; 2], reason: &str) {
    let shard = shard(Cluster::shared(), &[first], SMALL);
    shard.link("t2", second);
    let mut conn = shard.connect();
    let set_both = "UPDATE increment_config SET servers = '{t1,t2}'";
    let mut errors = vec![conn.fails(set_both, "55000")];

    let aim_at = |name| format!("ALTER SERVER t2 OPTIONS (SET dbname '{name}')");
    conn.run(&format!("{}; {set_both}", aim_at("missing")));
    conn.take_notices()[0].detail_has("t2");
    conn.run(&aim_at(second.name()));
    // A server that was down is not waited for, so this is when the shard learns that it is back.
    conn.run("SELECT seg_check()");
    errors.extend((0..3).map(|_| conn.fails(DRAW, "55000")));
    for error in errors {
        (error.message_has("\"t1\" and \"t2\"")).detail_has(reason);
    }
}

#[test]
fn servers_whose_stripes_overlap_are_refused() {
    let first = stripe(Cluster::shared(), 1, 2, SMALL);
    let twin = stripe(Cluster::shared(), 1, 2, SMALL);
    assert_refused([&first, &twin], "node_id 1");
    let of_three = stripe(Cluster::shared(), 2, 3, SMALL);
    assert_refused([&first, &of_three], "2 and 3");
    let [a, b] = [(); 2].map(|()| central(Cluster::shared(), SMALL));
    assert_refused([&a, &b], "node_total is 1");
}

#[test]
fn drawing_starts_once_a_clash_is_mended() {
    let [first, twin] = ticket_pair(SMALL);
    let mut conn = shard(Cluster::shared(), &[&first, &twin], SMALL).connect();
    set_node_id(&twin, 1);
    conn.fails(DRAW, "55000");
    set_node_id(&twin, 2);
    draw_after_recovery(&mut conn);
    assert_rising(&draw(&mut conn, 100));
}

#[test]
fn a_server_with_another_number_of_shards_grants_nothing() {
    let central = central(Cluster::shared(), "shards => 5, routable => true");
    let options = "shards => 7, routable => true";
    (shard(Cluster::shared(), &[&central], options).connect())
        .fails("SELECT seg_nextval('s', 0)", "08006")
        .detail_has("table_total");
}

#[test]
fn a_third_server_joins_while_shards_draw() {
    const START: i64 = 1_000_000;
    let [odd, even] = ticket_pair(SMALL);
    let shards = [(); 2].map(|()| shard(Cluster::shared(), &[&odd, &even], SMALL));
    let mut values = draw_everywhere(&shards);
    for server in [&odd, &even] {
        server.run(&format!("SELECT seg_restripe('s', 3, {START})"));
    }
    values.extend(draw_everywhere(&shards));
    let third = stripe(Cluster::shared(), 3, 3, &format!("start => {START}"));
    shards[0].link("t3", &third);
    shards[0].run("UPDATE increment_config SET servers = '{t1,t2,t3}'");
    values.extend(draw_everywhere(&shards));
    assert!(values.iter().any(|&value| value > START && value % 3 == 0));
    assert_distinct(values);
}
