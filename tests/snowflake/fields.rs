//! What each field of a drawn ID holds.

use segseq_tests::{Cluster, assert_distinct, wait_for};

use crate::support::*;

#[test]
fn every_built_in_layout_draws_ids_that_decode_to_their_origin() {
    let db = Cluster::shared().database();
    set_node(&db, NODE);
    let mut conn = db.connect();
    for (layout, node, shard) in [
        ("twitter", "378", "NULL"),
        ("discord", "378", "NULL"),
        ("instagram", "NULL", "5"),
        ("sonyflake", "378", "NULL"),
        ("mastodon", "NULL", "NULL"),
        ("pgedge", "378", "NULL"),
        ("js53", "NULL", "NULL"),
    ] {
        conn.run(&format!(
            "SELECT seg_create('{layout}', shards => 8, layout => '{layout}')"
        ));
        let before = conn.text("SELECT clock_timestamp()");
        let ids = conn.ints(&format!(
            "SELECT seg_nextval('{layout}', 5) FROM generate_series(1, 5000)"
        ));
        assert_rising(&ids);
        let decoded = conn.text(&format!(
            "SELECT DISTINCT node, shard, created_at
                 BETWEEN timestamptz '{before}' - interval '15 ms' AND clock_timestamp() + interval '1 s'
             FROM unnest(ARRAY{ids:?}) id, seg_decode(id, '{layout}')"
        ));
        assert_eq!(decoded, format!("{node}|{shard}|t"), "{layout}");
    }
}

#[test]
fn low_bits_are_even_at_any_rate() {
    let mut conn = event_database(Cluster::shared()).connect();
    let pause_then_draw = "SELECT seg_nextval('event') FROM pg_sleep(0.002)";
    let slow_statements = (0..240).map(|_| conn.int(pause_then_draw)).collect();
    let slow_rows =
        conn.ints("SELECT seg_nextval('event') FROM generate_series(1, 240) n WHERE pg_sleep(0.002 + 0 * n) IS NOT NULL");
    for ids in [slow_statements, slow_rows, draw(&mut conn, "event", 24_000)] {
        for shards in [2, 4, 16] {
            for shard in 0..shards {
                let share = ids.iter().filter(|&id| id % shards == shard).count() * shards as usize;
                assert!(
                    share.abs_diff(ids.len()) <= ids.len() / 10,
                    "{shard} of {shards}: {share}"
                );
            }
        }
    }
}

#[test]
fn js53_ids_fit_a_javascript_number_to_the_end() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_create('web', layout => 'js53')");
    let mut ids = draw(&mut conn, "web", 10_000);
    let limit = 1_i64 << 53;
    conn.run(&format!(
        "SELECT seg_setval('web', {})",
        limit - 3 * 4096 - 1
    ));
    ids.extend(draw(&mut conn, "web", 2 * 4096));
    let error = loop {
        match conn.try_int("SELECT seg_nextval('web')") {
            Ok(id) if id < limit => ids.push(id),
            outcome => break outcome.unwrap_err(),
        }
    };
    error.assert_code("2200H");
    assert_rising(&ids);
    assert_eq!(ids.last(), Some(&(limit - 1)));
    conn.fails("SELECT seg_nextval('web')", "2200H");
}

#[test]
fn a_layout_of_64_bits_ends_before_the_sign_bit() {
    let db = Cluster::shared().database();
    set_node(&db, 1023);
    let mut conn = db.connect();
    for (layout, tick) in [("discord", 1_i64 << 22), ("mastodon", 1 << 16)] {
        conn.run(&format!(
            "SELECT seg_create('{layout}', layout => '{layout}')"
        ));
        conn.run(&format!(
            "SELECT seg_setval('{layout}', {})",
            i64::MAX - 3 * tick
        ));
        assert_rising(&draw(&mut conn, layout, 4096));
        conn.fails(
            &format!("SELECT seg_nextval('{layout}') FROM generate_series(1, 200000)"),
            "2200H",
        );
        conn.run(&format!("SELECT seg_setval('{layout}', {})", i64::MAX - 1));
        conn.fails(&format!("SELECT seg_nextval('{layout}')"), "2200H");
        conn.fails(&format!("SELECT seg_reserve('{layout}', 4096)"), "2200H");
    }
}

#[test]
fn a_node_id_that_is_missing_or_too_large_is_an_error() {
    let db = Cluster::shared().database();
    db.run("SELECT seg_create('event', layout => 'twitter')");
    db.connect()
        .fails("SELECT seg_nextval('event')", "55000")
        .detail_has("segseq.node_id");
    set_node(&db, 1024);
    let error = db
        .connect()
        .try_int("SELECT seg_nextval('event')")
        .unwrap_err();
    error
        .message_has("event")
        .detail_has("1024")
        .detail_has("1023");
    for node in [0, 1023] {
        set_node(&db, node);
        let mut conn = db.connect();
        wait_for("the node id is in use", || {
            conn.try_int("SELECT seg_nextval('event')")
                .ok()
                .filter(|id| id >> 12 & 1023 == node)
        });
    }
}

#[test]
fn ids_rise_across_a_change_to_a_lower_node_id() {
    let db = event_database(Cluster::shared());
    let mut conn = db.connect();
    let mut ids = draw(&mut conn, "event", 10);
    set_node(&db, 1);
    wait_for("the node id is in use", || {
        ids.extend(draw(&mut conn, "event", 20_000));
        ids.last().filter(|&id| id >> 12 & 1023 == 1).copied()
    });
    assert_rising(&ids);
}

#[test]
fn nodes_never_overlap_within_a_tick() {
    let mut conns = [1, 2].map(|node| {
        let db = Cluster::shared().database();
        set_node(&db, node);
        let mut conn = db.connect();
        create_with_layout(&mut conn, "slow", "time:32, counter:8, node:2", 1000);
        conn
    });
    assert_distinct(conns.iter_mut().flat_map(|conn| draw(conn, "slow", 500)));
}

#[test]
fn shard_bits_come_from_the_shard_argument() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_create('photo_', shards => 8192, layout => 'instagram')");
    let shards = [8191, 0, 1341];
    let ids = conn.ints(&format!(
        "SELECT seg_nextval('photo_', (ARRAY{shards:?})[n % 3 + 1]) FROM generate_series(0, 8999) n"
    ));
    for (place, shard) in shards.into_iter().enumerate() {
        let of_shard: Vec<_> = ids.iter().copied().skip(place).step_by(3).collect();
        assert!(of_shard.iter().all(|id| id >> 10 & 8191 == shard));
        assert_rising(&of_shard);
    }
    assert_eq!(conn.int("SELECT seg_currval('photo_')"), ids[8999]);
    conn.fails("SELECT seg_nextval('photo_')", "22023");
    conn.fails("SELECT seg_nextval('photo_', 8192)", "22023");
}
