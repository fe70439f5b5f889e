//! What `seg_check` and `seg_sequences` say about servers.

use segseq_tests::{Cluster, Stop};

use crate::fixture::*;

#[test]
fn a_server_that_is_down_is_a_warning_and_all_down_is_an_error() {
    let clusters = [(); 2].map(|()| Cluster::started());
    let [odd, even] = [1, 2].map(|node| stripe(&clusters[node as usize - 1], node, 2, SMALL));
    let shard = shard(Cluster::shared(), &[&odd, &even], SMALL);
    assert_eq!(findings(&shard), [""; 0]);
    assert_eq!((mark(&odd), mark(&even)), (1, 1), "a check takes no range");

    clusters[0].stop(Stop::Fast);
    assert_eq!(findings(&shard), ["warning|server_down"]);
    assert!(finding(&shard, "server_down").contains("\"t1\""));
    let mut conn = shard.connect();
    draw(&mut conn, 50);
    let shown = "SELECT h ->> 'server', h ->> 'state', h ->> 'error' ~ 'refused'
                 FROM seg_sequences, jsonb_array_elements(server_health) h";
    assert_eq!(conn.texts(shown), ["t1|down|t", "t2|up|NULL"]);

    clusters[1].stop(Stop::Fast);
    assert_eq!(findings(&shard), ["error|server_down"; 2]);
}

#[test]
fn settings_that_disagree_are_found() {
    let [odd, even] = ticket_pair("shards => 4");
    let shard = shard(Cluster::shared(), &[&odd, &even], "shards => 4");
    let change = |settings| even.run(&format!("UPDATE increment_config SET {settings}"));

    set_node_id(&even, 1);
    assert_eq!(findings(&shard), ["error|server_stripes_overlap"]);
    let problem = finding(&shard, "server_stripes_overlap");
    assert!(problem.contains("\"t1\" and \"t2\""), "{problem}");
    set_node_id(&even, 2);

    change("node_total = 3");
    assert_eq!(findings(&shard), ["error|server_stripes_overlap"]);
    change("node_total = 2, table_total = 5");
    assert_eq!(findings(&shard), ["warning|server_shards_differ"]);
    change("table_total = 4, routable = true");
    assert_eq!(findings(&shard), ["error|server_shards_differ"]);
    change("routable = false, max_value = 1000");
    assert_eq!(findings(&shard), ["warning|server_max_value_lower"]);
}

#[test]
fn a_missing_or_wrong_node_id_is_found() {
    let db = central(Cluster::shared(), "node_total => 2");
    assert_eq!(findings(&db), ["error|node_id_unset"]);
    set_node_id(&db, 3);
    assert_eq!(findings(&db), ["error|node_id_out_of_range"]);
    set_node_id(&db, 2);
    assert_eq!(findings(&db), [""; 0]);
}

#[test]
fn a_server_that_is_behind_the_ids_of_a_shard_is_found() {
    let central = central(Cluster::shared(), SMALL);
    let shard = shard(Cluster::shared(), &[&central], SMALL);
    draw(&mut shard.connect(), 3);
    assert_eq!(findings(&shard), [""; 0]);
    central.run("SELECT seg_drop('s'); SELECT seg_create('s')");
    assert_eq!(findings(&shard), ["warning|server_behind"]);
}
