//! `seg_shard_of` on a Citus cluster.

use super::{Citus, DISTRIBUTE};
use crate::features::routing::{OLD, ROUTABLE, assert_all_agree, draw_for_shard};

#[test]
fn all_nodes_route_alike_however_the_marks_moved_before_they_drew() {
    let Some(citus) = Citus::start() else {
        return;
    };
    let (head, nodes) = (citus.head(), citus.nodes());
    for moving in [
        "SELECT seg_setval('s', 900000)",
        "UPDATE increment_config SET start_value = 900000",
        DISTRIBUTE,
    ] {
        head.run(&format!(
            "SELECT seg_drop('s', true), seg_create('s', {ROUTABLE})"
        ));
        head.run(DISTRIBUTE);
        head.run(&format!("SELECT seg_setval('s', {OLD})"));
        let mut ids = vec![draw_for_shard(&nodes[1])];
        head.run(moving);
        ids.extend(nodes.iter().map(draw_for_shard));
        assert_all_agree(&nodes, &ids);
    }
    head.run("UPDATE increment_config SET first_value = 5000000");
    for node in &nodes {
        assert!(
            node.connect()
                .bool("SELECT seg_shard_of('s', 4999999) IS NULL")
        );
    }
}
