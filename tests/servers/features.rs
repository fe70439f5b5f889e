//! What works in one database works in every arrangement.

pub mod routing;

use segseq_tests::{Cluster, Db, assert_distinct};

use crate::fixture::*;

/// Makes two databases that draw from one sequence.
type Arrange = fn(options: &str) -> [Db; 2];

fn central_row(options: &str) -> [Db; 2] {
    let central = central(Cluster::shared(), options);
    [(); 2].map(|()| shard(Cluster::shared(), &[&central], options))
}

fn ticket_servers(options: &str) -> [Db; 2] {
    let [odd, even] = ticket_pair(options);
    [(); 2].map(|()| shard(Cluster::shared(), &[&odd, &even], options))
}

macro_rules! in_every_arrangement {
    ($($test:ident),*) => {$(
        mod $test {
            #[test]
            fn central_row() {
                super::$test(super::central_row);
            }
            #[test]
            fn stripes() {
                super::$test(super::ticket_pair);
            }
            #[test]
            fn ticket_servers() {
                super::$test(super::ticket_servers);
            }
        }
    )*};
}

in_every_arrangement!(
    routable_ids_carry_their_shard,
    reservations_and_setval_keep_their_promises,
    attach_sync_and_auto_increment_pass_existing_ids
);

/// Every value of a reservation.
pub fn reserved(arguments: &str) -> String {
    format!(
        "SELECT generate_series(first_value, last_value, increment) FROM seg_reserve('s', {arguments})"
    )
}

fn routable_ids_carry_their_shard(arrange: Arrange) {
    let mut all = Vec::new();
    for node in arrange(&format!("shards => 7, routable => true, {SMALL}")) {
        let mut conn = node.connect();
        for shard in 0..7 {
            let mut ids = conn.ints(&format!(
                "SELECT seg_nextval('s', {shard}) FROM generate_series(1, 12)"
            ));
            ids.extend(conn.ints(&reserved(&format!("25, shard => {shard}"))));
            assert!(ids.iter().all(|id| id % 7 == shard), "{shard}: {ids:?}");
            let routed = conn.int(&format!("SELECT seg_shard_of('s', {})", ids[0]));
            assert_eq!(routed, shard);
            all.extend(ids);
        }
        let slots = conn.ints(&reserved("5"));
        all.extend(slots.iter().flat_map(|&slot| slot..slot + 7));
    }
    assert_distinct(all);
}

fn reservations_and_setval_keep_their_promises(arrange: Arrange) {
    let nodes = arrange(SMALL);
    let mut all = draw_everywhere(&nodes);
    for node in &nodes {
        let mut conn = node.connect();
        let kept = conn.ints(&format!("BEGIN; {}; ROLLBACK", reserved("1000")));
        let high = conn.ints(&reserved("30, above => 50000"));
        assert_eq!((kept.len(), high.len()), (1000, 30));
        assert!(high[0] > 50_000);
        all.extend(kept.into_iter().chain(high));
    }
    all.extend(draw_everywhere(&nodes));

    let mut conn = nodes[0].connect();
    conn.run("BEGIN; SELECT seg_setval('s', 900000); ROLLBACK");
    let later = draw(&mut conn, 50);
    assert!(later[0] > 900_000, "{later:?}");
    assert_rising(&later);
    all.extend(later.into_iter().chain(draw_everywhere(&nodes)));
    assert_distinct(all);
}

fn attach_sync_and_auto_increment_pass_existing_ids(arrange: Arrange) {
    let insert = "INSERT INTO s SELECT FROM generate_series(1, 40) RETURNING id";
    let mut generated = Vec::new();
    for node in arrange(SMALL) {
        let mut conn = node.connect();
        let mut insert_above = |before: &str, floor: i64| {
            conn.run(before);
            let ids = conn.ints(insert);
            assert!(ids[0] > floor, "after {before}: {ids:?}");
            generated.extend(ids);
        };
        insert_above(
            "CREATE TABLE s (id bigserial PRIMARY KEY);
             INSERT INTO s VALUES (1), (5000);
             SELECT seg_attach('s')",
            5000,
        );
        insert_above("INSERT INTO s VALUES (70000); SELECT seg_sync('s')", 70_000);
        insert_above("SELECT seg_attach('s', auto_increment => true)", 70_000);
        insert_above("INSERT INTO s VALUES (900000)", 900_000);
        let id = conn.int("INSERT INTO s VALUES (NULL) RETURNING id");
        assert_eq!(conn.int("SELECT seg_last_insert_id()"), id);
        generated.push(id);
    }
    assert_distinct(generated);
}
