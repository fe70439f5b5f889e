//! `failover_skip` on a Citus cluster.

use segseq_tests::Stop;

use super::{Citus, DISTRIBUTE};
use crate::fixture::*;

#[test]
fn a_promoted_worker_skips_by_itself_and_new_stripes_begin_above_that() {
    let Some(mut citus) = Citus::distributed() else {
        return;
    };
    citus
        .head()
        .run("UPDATE increment_config SET failover_skip = 1000");
    for worker in &citus.clusters[1..] {
        worker.stop(Stop::Fast);
        worker.append("standby.signal", "");
        worker.start();
        worker.promote();
    }
    assert_eq!(findings(&citus.head()), [""; 0]);
    assert!(citus.head().connect().int("SELECT seg_nextval('s')") < 3000);

    citus.add_worker();
    citus.head().run(DISTRIBUTE);
    citus.assert_all_draw_above(3000);
    assert_eq!(findings(&citus.head()), [""; 0]);
}

/// The table of 0.1.0 ends at `version`.
#[test]
fn changes_reach_and_leave_a_node_without_failover_skip() {
    let Some(citus) = Citus::distributed() else {
        return;
    };
    let downgrade =
        "ALTER TABLE increment_config DROP failover_skip, DROP system_identifier, DROP timeline";
    let nodes = citus.nodes();
    for (cache, node) in [(7, &nodes[1]), (8, &nodes[0])] {
        node.run(downgrade);
        nodes[0].run(&format!("UPDATE increment_config SET cache = {cache}"));
        for node in &nodes {
            assert_eq!(
                node.connect().int("SELECT cache FROM increment_config"),
                cache
            );
        }
        citus.assert_all_draw_above(0);
    }
}
