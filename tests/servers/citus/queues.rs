//! Counters and queues whose rows Citus has moved into a shard.

use super::Citus;

#[test]
fn a_counter_or_a_queue_that_citus_manages_refuses_until_it_is_local_again() {
    let Some(citus) = Citus::start() else { return };
    let mut conn = citus.head().connect();
    let draw = "SELECT seg_gapless_next('c', 'k')";
    conn.run(
        "SELECT seg_gapless_create('c'), seg_queue_create('q'); SELECT seg_queue_push('q', '0')",
    );
    assert_eq!([(); 3].map(|()| conn.int(draw)), [1, 2, 3]);
    conn.run("CREATE TABLE keys (key text PRIMARY KEY); INSERT INTO keys VALUES ('k')");
    conn.run("SELECT create_reference_table('keys')");
    conn.run("ALTER TABLE seg_gapless.c ADD CONSTRAINT known FOREIGN KEY (key) REFERENCES keys");
    conn.run("ALTER TABLE seg_queue.q ADD CONSTRAINT known FOREIGN KEY (worker) REFERENCES keys");
    let claim = "SELECT seq FROM seg_queue_claim('q', '1 hour')";
    for sql in [draw, claim, "SELECT seg_queue_push('q', '1')"] {
        assert!(conn.fails(sql, "55000").detail.contains("Citus"), "{sql}");
    }
    conn.run("ALTER TABLE seg_gapless.c DROP CONSTRAINT known");
    conn.run("ALTER TABLE seg_queue.q DROP CONSTRAINT known");
    assert_eq!((conn.int(draw), conn.int(claim)), (4, 0));
}
