//! `seg_shard_of` gives one answer in all the databases of a sequence.

use segseq_tests::{Cluster, Db};

use crate::fixture::*;

pub const ROUTABLE: &str = "shards => 4, routable => true, step => 10, max_offset => 0";
/// The highest ID from before the sequence.
pub const OLD: i64 = 1000;

pub fn draw_for_shard(db: &Db) -> i64 {
    db.connect().int("SELECT seg_nextval('s', 3)")
}

#[track_caller]
pub fn assert_all_agree(dbs: &[Db], drawn: &[i64]) {
    for (n, db) in dbs.iter().enumerate() {
        let mut conn = db.connect();
        let mut shard_of = |id| conn.int(&format!("SELECT coalesce(seg_shard_of('s', {id}), -1)"));
        assert_eq!(shard_of(OLD), -1, "an old ID in database {n}");
        for &id in drawn {
            assert_eq!(shard_of(id), 3, "ID {id} in database {n}");
        }
    }
}

#[test]
fn old_ids_have_no_shard_and_drawn_ones_have_theirs_in_every_database() {
    let (near, far) = (Cluster::shared(), Cluster::started());
    let central = central(near, ROUTABLE);
    central.run(&format!("SELECT seg_setval('s', {OLD})"));
    let remote = shard(&far, &[&central], ROUTABLE);
    let mut ids = vec![draw_for_shard(&remote)];
    let neighbour = shard(near, &[&central], ROUTABLE);
    neighbour.run("SELECT seg_setval('s', 50000)");
    let relayed = shard(near, &[&remote], ROUTABLE);
    ids.extend([&neighbour, &relayed].map(draw_for_shard));
    // This one first draws in a transaction that has written its row.
    let private = shard(&far, &[&central], ROUTABLE);
    private.run("UPDATE increment_config SET cache = 1; SELECT seg_nextval('s', 3)");
    assert_all_agree(&[central, remote, neighbour, relayed, private], &ids);
}
