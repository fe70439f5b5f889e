//! A partitioned table whose partitions are foreign tables in shard databases.

use segseq_tests::{Cluster, Db, assert_distinct};

use crate::fixture::*;

/// The table `msg` of `head`, over the same-named tables of two shards that draw from `head`.
fn spread(head: &Db, method: &str, bounds: [&str; 2], options: &str) -> [Db; 2] {
    head.run(&format!(
        "CREATE TABLE msg (id bigint NOT NULL, tenant int) PARTITION BY {method} (tenant)"
    ));
    [0, 1].map(|n| {
        let shard = shard(Cluster::shared(), &[head], options);
        shard.run(&format!(
            "CREATE TABLE msg (id bigint PRIMARY KEY DEFAULT seg_nextval('s', {n}), tenant int)"
        ));
        head.link(&format!("shard_{n}"), &shard);
        head.run(&format!(
            "CREATE FOREIGN TABLE msg_{n} PARTITION OF msg FOR VALUES {}
                 SERVER shard_{n} OPTIONS (table_name 'msg', batch_size '10')",
            bounds[n]
        ));
        shard
    })
}

#[test]
fn rows_through_the_parent_and_straight_into_a_shard_are_distinct() {
    let options = format!("shards => 2, {SMALL}");
    let head = central(Cluster::shared(), &options);
    let bounds = [
        "WITH (MODULUS 2, REMAINDER 0)",
        "WITH (MODULUS 2, REMAINDER 1)",
    ];
    let shards = spread(&head, "HASH", bounds, &options);
    head.run("SELECT seg_attach('s', 'msg')");
    for _ in 0..3 {
        for db in [&head, &shards[0], &shards[1]] {
            db.run("INSERT INTO msg (tenant) SELECT generate_series(1, 40)");
        }
        head.run("COPY msg (tenant) FROM PROGRAM 'seq 40'");
    }
    let ids = head.connect().ints("SELECT id FROM msg");
    assert_eq!(ids.len(), 480);
    assert_distinct(ids);
}

#[test]
fn a_routable_id_names_the_server_that_holds_its_row() {
    let options = format!("shards => 2, routable => true, {SMALL}");
    let head = central(Cluster::shared(), &options);
    let shards = spread(&head, "LIST", ["IN (0)", "IN (1)"], &options);
    head.run(
        "INSERT INTO msg SELECT seg_nextval('s', n % 2), n % 2 FROM generate_series(1, 100) n",
    );
    for (tenant, shard) in shards.iter().enumerate() {
        shard.run(&format!(
            "INSERT INTO msg (tenant) SELECT {tenant} FROM generate_series(1, 50)"
        ));
    }
    let counts = "SELECT count(DISTINCT id), count(*) FILTER (WHERE id % 2 = tenant) FROM msg";
    assert_eq!(head.connect().text(counts), "200|200");
}
