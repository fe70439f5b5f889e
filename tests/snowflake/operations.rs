//! The functions of counted sequences, on a sequence with a layout.

use std::io::Write;

use segseq_tests::{Cluster, Conn, assert_distinct};

use crate::support::*;

/// Every value of a reservation.
fn reserve(conn: &mut Conn, arguments: &str) -> Vec<i64> {
    conn.ints(&format!(
        "SELECT generate_series(first_value, last_value, increment) FROM seg_reserve({arguments})"
    ))
}

#[test]
fn a_counted_table_moves_to_a_layout_with_one_change() {
    let db = Cluster::shared().database();
    set_node(&db, NODE);
    let mut writer = db.connect();
    writer.run(
        "CREATE TABLE event (id bigserial PRIMARY KEY); INSERT INTO event DEFAULT VALUES;
         SELECT seg_create('event'); SELECT seg_attach('event')",
    );
    let insert = "INSERT INTO event DEFAULT VALUES RETURNING id";
    assert_eq!(writer.int(insert), 2);
    db.run("UPDATE increment_config SET layout = 'twitter' WHERE table_name = 'event'");
    let found = writer.ints(&format!("SELECT {NOW_MS}; {insert}; SELECT {NOW_MS}"));
    assert_made_between(found[1], found[0], found[2]);
    assert_eq!(findings(&mut writer, "event"), [""; 0]);
}

#[test]
fn an_integer_column_moves_to_a_layout_only_once_it_is_widened() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("CREATE TABLE event (id serial PRIMARY KEY); SELECT seg_create('event'); SELECT seg_attach('event')");
    let insert = "INSERT INTO event DEFAULT VALUES RETURNING id::bigint";
    conn.fails("UPDATE increment_config SET layout = 'js53'", "55000")
        .detail_has("2147483647");
    assert_eq!(conn.int(insert), 1);
    conn.run("ALTER TABLE event ALTER id TYPE bigint; UPDATE increment_config SET layout = 'js53', max_value = DEFAULT");
    assert!(conn.int(insert) > 1 << 32);
}

#[test]
fn a_counted_sequence_that_is_ahead_of_the_clock_goes_on_above_its_mark() {
    let mut conn = Cluster::shared().database().connect();
    conn.run(
        "SELECT seg_create('event', start => seg_id_at(now() + interval '1 year', 'js53') + 77)",
    );
    let mut ids = draw(&mut conn, "event", 100);
    let mark = conn.int("UPDATE increment_config SET layout = 'js53' RETURNING start_value");
    ids.extend(draw(&mut conn, "event", 10_000));
    assert_rising(&ids);
    assert!(ids[100] >= mark);
}

#[test]
fn attached_shards_put_their_number_in_the_id() {
    let mut conn = Cluster::shared().database().connect();
    conn.run(
        "CREATE TABLE photo_0 (id bigserial PRIMARY KEY, note text);
         CREATE TABLE photo_1 (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, note text);
         SELECT seg_create('photo_', shards => 2, layout => 'instagram')",
    );
    let highest = conn.int("INSERT INTO photo_0 VALUES (seg_id_at(now() + interval '1 hour', 'instagram') + 5000) RETURNING id");
    conn.run("SELECT seg_attach('photo_')");
    for shard in 0..2 {
        let mut copy = conn
            .copy_in(&format!("COPY photo_{shard} (note) FROM STDIN"))
            .unwrap();
        copy.write_all("copied\n".repeat(3000).as_bytes()).unwrap();
        copy.finish().unwrap();
        let summary = conn.text(&format!(
            "SELECT shard, count(*), min(id) > {highest}
             FROM photo_{shard}, seg_decode(id, 'instagram') WHERE note = 'copied' GROUP BY shard"
        ));
        assert_eq!(summary, format!("{shard}|3000|t"));
    }
}

#[test]
fn a_column_too_narrow_for_the_layout_cannot_be_attached() {
    let mut conn = event_database(Cluster::shared()).connect();
    conn.run("CREATE TABLE event (id serial PRIMARY KEY)");
    conn.try_run("SELECT seg_attach('event')")
        .unwrap_err()
        .detail_has("too narrow");
    draw_on_time(&mut conn);
    assert_eq!(conn.int("INSERT INTO event DEFAULT VALUES RETURNING id"), 1);
}

#[test]
fn an_explicit_value_moves_an_auto_increment_column_past_it() {
    let mut conn = event_database(Cluster::shared()).connect();
    conn.run("CREATE TABLE event (id bigint PRIMARY KEY); SELECT seg_attach('event', auto_increment => true)");
    let ids = [
        "NULL",
        "seg_id_at(now() + interval '1 hour', 'twitter') + 4194303",
        "0",
    ]
    .map(|id| conn.int(&format!("INSERT INTO event VALUES ({id}) RETURNING id")));
    assert_rising(&ids);
}

#[test]
fn setval_ahead_of_the_clock_holds_at_once_and_after_a_crash() {
    let cluster = Cluster::started();
    let db = event_database(&cluster);
    let mut conn = db.connect();
    let first = draw_on_time(&mut conn);
    let value = first + (HOUR_MS << 22);
    let lowest = db
        .connect()
        .int(&format!("SELECT seg_setval('event', {value})"));
    let next = draw(&mut conn, "event", 1)[0];
    assert!(
        value < lowest && lowest <= next,
        "{value}, {lowest}, {next}"
    );

    let value = next + (HOUR_MS << 22);
    conn.run(&format!("SELECT seg_setval('event', {value})"));
    cluster.crash();
    assert_rising(&[value, draw(&mut db.connect(), "event", 1)[0]]);
}

#[test]
fn setval_below_the_clock_leaves_ids_on_time() {
    let mut conn = event_database(Cluster::shared()).connect();
    conn.run("SELECT seg_setval('event', 500)");
    let first = draw_on_time(&mut conn);
    conn.run(&format!("SELECT seg_setval('event', {first})"));
    assert_rising(&[first, draw_on_time(&mut conn)]);
}

#[test]
fn a_forced_setval_brings_ids_back_to_the_clock() {
    let mut conn = event_database(Cluster::shared()).connect();
    conn.run("SELECT seg_setval('event', seg_id_at(now() + interval '1 year', 'twitter'))");
    let ahead = draw(&mut conn, "event", 1)[0];
    conn.run("SELECT seg_setval('event', seg_id_at(now(), 'twitter'), force => true)");
    assert!(draw_on_time(&mut conn) < ahead);
}

#[test]
fn reserved_ids_are_never_drawn() {
    let db = event_database(Cluster::shared());
    let mut conn = db.connect();
    conn.run("SELECT seg_create('sony', layout => 'sonyflake')");
    for (name, layout, per_tick) in [("event", "twitter", 4096), ("sony", "sonyflake", 256)] {
        let mut ids = Vec::new();
        for count in [1, 100, per_tick - 1, per_tick, per_tick] {
            let reserved = reserve(&mut conn, &format!("'{name}', {count}"));
            assert_eq!(reserved.len(), count);
            ids.extend(reserved);
            ids.extend(draw(&mut conn, name, 3));
        }
        assert_rising(&ids);
        let node = conn.int(&format!(
            "SELECT DISTINCT node FROM unnest(ARRAY{ids:?}) id, seg_decode(id, '{layout}')"
        ));
        assert_eq!(node, NODE);
        conn.fails(
            &format!("SELECT seg_reserve('{name}', {})", per_tick + 1),
            "22023",
        );
    }
}

#[test]
fn a_reservation_carries_its_shard_and_respects_its_floor() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_create('photo_', shards => 8, layout => 'instagram')");
    let floor = conn.int("SELECT seg_id_at(now() + interval '1 hour', 'instagram') + (7 << 10)");
    let reserved = reserve(
        &mut conn,
        &format!("'photo_', 1000, shard => 5, above => {floor}"),
    );
    assert!(
        reserved
            .iter()
            .all(|&id| id > floor && id >> 10 & 8191 == 5)
    );
    let drawn = conn.ints("SELECT seg_nextval('photo_', 5) FROM generate_series(1, 3000)");
    assert_distinct([reserved, drawn].concat());
}

#[test]
fn a_rollback_never_reissues_an_id() {
    let mut conn = event_database(Cluster::shared()).connect();
    conn.run("SELECT seg_setval('event', seg_id_at(now() + interval '1 hour', 'twitter'))");
    conn.run("BEGIN");
    let mut ids = draw(&mut conn, "event", 5000);
    conn.run("ROLLBACK; BEGIN; UPDATE increment_config SET cache = 64; SAVEPOINT s");
    ids.extend(draw(&mut conn, "event", 5000));
    conn.run("ROLLBACK TO s");
    ids.extend(draw(&mut conn, "event", 5000));
    conn.run("COMMIT");
    ids.extend(draw(&mut conn, "event", 5000));
    assert_rising(&ids);
}

#[test]
fn max_value_ends_a_sequence_with_a_layout() {
    let mut conn = event_database(Cluster::shared()).connect();
    let last = draw_on_time(&mut conn);
    conn.run("UPDATE increment_config SET max_value = start_value");
    assert!(last < conn.int("SELECT max_value FROM increment_config"));
    wait_past_fence(&mut conn);
    conn.fails("SELECT seg_nextval('event')", "2200H");
}

#[test]
fn privileges_and_views_apply() {
    let db = event_database(Cluster::shared());
    let mut conn = db.connect();
    let id = draw_on_time(&mut conn);
    assert!(conn.int("SELECT next_value FROM seg_sequences WHERE name = 'event'") > id);
    conn.run("CREATE ROLE snowflake_guest; SET ROLE snowflake_guest");
    conn.fails("SELECT seg_nextval('event')", "42501");
}
