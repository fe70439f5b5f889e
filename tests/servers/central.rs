//! One central row for many shard databases.

use segseq_tests::{Cluster, Db, Replication, Stop, assert_distinct};

use crate::fixture::*;
use crate::writers::Writers;

#[test]
fn shards_and_the_central_database_share_one_row() {
    let central = central(Cluster::shared(), SMALL);
    let [a, b] = [(); 2].map(|()| shard(Cluster::shared(), &[&central], SMALL));
    let values = Writers::around(&[&a, &a, &b, &central], DRAW, |writers| {
        writers.let_each_draw(200);
    });
    assert!(values.into_iter().max() < Some(mark(&central)));
}

#[test]
fn shards_and_their_central_row_take_turns_in_one_worker_slot() {
    // With so long a timeout, a worker that waited for its own slot would make the draws fail.
    let cluster = (Cluster::builder().set("segseq.max_workers", 1))
        .set("segseq.server_timeout", "10min")
        .start();
    let central = central(&cluster, SMALL);
    let [a, b, c] = [(); 3].map(|()| shard(&cluster, &[&central], SMALL));
    Writers::around(&[&a, &b, &c], DRAW, |_| ());
}

#[test]
fn ranges_start_above_the_local_mark() {
    let central = central(Cluster::shared(), SMALL);
    let shard = shard(Cluster::shared(), &[&central], "start => 5000");
    assert_eq!(shard.connect().int(DRAW), 5000);
    assert!(central.connect().int(DRAW) > 5000);
}

#[test]
fn a_sequence_with_servers_is_usable_in_the_transaction_that_creates_it() {
    let central = central(Cluster::shared(), SMALL);
    let shard = Cluster::shared().database();
    shard.link("central", &central);
    let mut conn = shard.connect();
    let mut values = Vec::new();
    for end in ["ROLLBACK", "COMMIT"] {
        conn.run(&format!(
            "BEGIN; SELECT seg_create('s', servers => '{{central}}', {SMALL})"
        ));
        values.extend(draw(&mut conn, 25));
        conn.run(end);
    }
    values.extend(draw(&mut conn, 25));
    assert_rising(&values);
}

#[test]
fn either_max_value_ends_the_sequence() {
    for (there, here) in [(5, 1000), (1000, 5)] {
        let central = central(Cluster::shared(), &format!("max_value => {there}"));
        let options = format!("max_value => {here}");
        let mut conn = shard(Cluster::shared(), &[&central], &options).connect();
        assert_eq!(draw(&mut conn, 5), [1, 2, 3, 4, 5]);
        conn.fails(DRAW, "2200H");
    }
}

#[test]
fn a_dblink_server_in_another_schema_and_encoding_serves_any_name() {
    let name = "'é\"b''; --'";
    let central = Cluster::shared().empty_database("TEMPLATE template0 ENCODING 'LATIN1'");
    central.run(&format!(
        r#"CREATE SCHEMA "Odd one"; CREATE EXTENSION segseq SCHEMA "Odd one";
           SELECT "Odd one".seg_create({name}, start => 77)"#
    ));
    let mut conn = Cluster::shared().database().connect();
    conn.run(&format!(
        r#"CREATE EXTENSION dblink;
           CREATE SERVER "far, away" FOREIGN DATA WRAPPER dblink_fdw
               OPTIONS (host '127.0.0.1', port '{}', dbname '{}');
           CREATE USER MAPPING FOR PUBLIC SERVER "far, away" OPTIONS (user 'postgres');
           SELECT seg_create({name}, servers => ARRAY['far, away'])"#,
        central.port(),
        central.name()
    ));
    assert_eq!(conn.int(&format!("SELECT seg_nextval({name})")), 77);
}

#[test]
fn a_central_row_may_have_a_server_of_its_own() {
    let [odd, even] = ticket_pair(SMALL);
    let region = shard(Cluster::shared(), &[&odd, &even], SMALL);
    let leaf = shard(Cluster::shared(), &[&region], SMALL);
    assert_distinct(draw_everywhere(&[leaf, region, odd, even]));
}

#[test]
fn a_cycle_of_servers_is_an_error() {
    for length in 1..=3 {
        let ring: Vec<_> = (0..length).map(|_| Cluster::shared().database()).collect();
        for (index, db) in ring.iter().enumerate() {
            db.link("next", &ring[(index + 1) % length]);
            create(db, SMALL);
        }
        let point_on = "UPDATE increment_config SET servers = '{next}'";
        ring[1..].iter().for_each(|db| db.run(point_on));
        let mut conn = ring[0].connect();
        conn.fails(point_on, "42P19").message_has("cycle");

        // A foreign server that is changed later closes the ring unchecked.
        let outside = central(Cluster::shared(), SMALL);
        let aim_at = |db: &Db| format!("ALTER SERVER next OPTIONS (SET dbname '{}')", db.name());
        conn.run(&aim_at(&outside));
        conn.run(point_on);
        conn.run(&aim_at(&ring[1 % length]));
        conn.fails(DRAW, "42P19").message_has("cycle");
        assert_eq!(findings(&ring[0]), ["error|server_cycle"]);
        conn.fails("SELECT seg_setval('s', 99)", "42P19");
    }
}

#[test]
fn a_crash_of_the_central_server_repeats_nothing() {
    let cluster = Cluster::builder().set("synchronous_commit", "off").start();
    let central = central(&cluster, SMALL);
    let [mut a, mut b] = [(); 2].map(|()| shard(Cluster::shared(), &[&central], SMALL).connect());
    let mut values = draw(&mut a, 100);
    cluster.crash();
    values.extend(draw(&mut b, 100));
    values.push(draw_after_recovery(&mut a));
    assert_distinct(values);
}

#[test]
fn shards_follow_a_failover_through_a_multi_host_server() {
    fail_over(Cluster::kill_all, |standby, primary| [standby, primary]);
}

#[test]
fn shards_get_past_a_first_host_that_hangs() {
    fail_over(Cluster::freeze, |standby, primary| [primary, standby]);
}

/// A standby that comes first in the order of the ports has to be passed over while it is one.
fn fail_over(lose: fn(&Cluster), order: fn(u16, u16) -> [u16; 2]) {
    let primary = Cluster::started();
    let central = central(&primary, SMALL);
    let standby = primary.standby(Replication::Sync);
    let [mut early, mut late] = [(); 2].map(|()| {
        let shard = shard(Cluster::shared(), &[&central], SMALL);
        let [first, second] = order(standby.port(), primary.port());
        shard.run(&format!(
            "ALTER SERVER t1 OPTIONS (SET host '127.0.0.1,127.0.0.1', SET port '{first},{second}')"
        ));
        shard.connect()
    });
    let mut values = draw(&mut early, 100);
    lose(&primary);
    standby.promote();
    values.push(draw_after_recovery(&mut late));
    values.extend(draw(&mut late, 100));
    values.extend((0..100).map(|_| draw_after_recovery(&mut early)));
    assert_distinct(values);
}

#[test]
fn a_central_database_may_default_to_serializable() {
    let central = central(Cluster::shared(), SMALL);
    let name = central.name();
    central.run(&format!(
        "ALTER DATABASE {name} SET default_transaction_isolation = serializable"
    ));
    let [a, b] = [(); 2].map(|()| shard(Cluster::shared(), &[&central], SMALL));
    Writers::around(&[&a, &b], DRAW, |_| ());
}

#[test]
fn a_request_that_fails_to_serialize_is_made_again() {
    let central = central(Cluster::shared(), SMALL);
    // Two first requests at once can conflict over the note that the sequence has granted a range.
    central.run(
        "CREATE SEQUENCE tries;
         CREATE FUNCTION conflict() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
             IF nextval('public.tries') < 3 THEN RAISE serialization_failure; END IF;
             RETURN NEW;
         END$$;
         CREATE TRIGGER conflict BEFORE INSERT ON segseq_internal.notes FOR EACH ROW EXECUTE FUNCTION conflict()",
    );
    let shard = shard(Cluster::shared(), &[&central], SMALL);
    assert!(shard.connect().int(DRAW) > 0);
    assert_eq!(central.connect().int("SELECT last_value FROM tries"), 3);
}

#[test]
fn a_central_server_grants_nothing_that_its_standby_lacks() {
    let primary = Cluster::started();
    let central = central(&primary, SMALL);
    let mut conn = shard(Cluster::shared(), &[&central], SMALL).connect();
    let standby = primary.standby(Replication::Sync);
    standby.stop(Stop::Fast);
    conn.fails(DRAW, "08006").detail_has("t1");
    standby.start();
    draw_after_recovery(&mut conn);
}
