//! Ticket servers that are dead, frozen, read-only or confused.

use segseq_tests::{Cluster, Conn, Db, Stop, wait_until};

use crate::fixture::*;
use crate::writers::Writers;

const INSERT: &str = "INSERT INTO rows SELECT FROM generate_series(1, 5) RETURNING id";

/// A shard with two ticket servers, of which the odd one has a cluster to itself.
struct Site {
    odd_cluster: Cluster,
    odd: Db,
    shard: Db,
}

impl Site {
    fn new() -> Site {
        let odd_cluster = Cluster::started();
        let odd = stripe(&odd_cluster, 1, 2, SMALL);
        let even = stripe(Cluster::shared(), 2, 2, SMALL);
        let shard = shard(Cluster::shared(), &[&odd, &even], SMALL);
        shard.run("CREATE TABLE rows (id bigint PRIMARY KEY DEFAULT seg_nextval('s'))");
        Site {
            odd_cluster,
            odd,
            shard,
        }
    }

    /// No insert fails while the odd server is out, and it is used again afterwards.
    fn outage(&self, begin: impl FnOnce(), end: impl FnOnce()) {
        let mut conn = self.shard.connect();
        Writers::around(&[&self.shard, &self.shard], INSERT, |writers| {
            begin();
            wait_until("it is seen to be down", || {
                health(&mut conn, "t1") == "down"
            });
            writers.let_each_draw(200);
            let last = conn.int("SELECT max(id) FROM rows");
            end();
            conn.wait_until(&format!(
                "SELECT EXISTS (SELECT FROM rows WHERE id > {last} AND id % 2 = 1)"
            ));
        });
    }
}

#[test]
fn a_killed_server_is_skipped_and_used_again() {
    let site = Site::new();
    site.outage(|| site.odd_cluster.kill_all(), || site.odd_cluster.start());
}

#[test]
fn a_frozen_server_is_skipped_and_used_again() {
    let site = Site::new();
    site.outage(|| site.odd_cluster.freeze(), || site.odd_cluster.thaw());
}

#[test]
fn a_read_only_server_is_skipped_and_used_again() {
    let site = Site::new();
    let read_only = |value| {
        site.odd_cluster.set("default_transaction_read_only", value);
        site.odd_cluster.reload();
    };
    site.outage(|| read_only("on"), || read_only("off"));
}

#[test]
fn a_server_whose_row_is_void_or_locked_is_skipped_and_used_again() {
    let site = Site::new();
    let set_flag = |flag| {
        let update = format!("UPDATE increment_config SET flag = {flag}");
        site.odd.run(&update);
    };
    site.outage(|| set_flag(1), || set_flag(0));

    let holder = std::cell::RefCell::new(site.odd.connect());
    site.outage(
        || (holder.borrow_mut()).run("BEGIN; SELECT FROM increment_config FOR UPDATE"),
        || holder.borrow_mut().run("COMMIT"),
    );
}

#[test]
fn a_server_that_is_down_from_the_start_is_skipped() {
    let site = Site::new();
    site.odd_cluster.freeze();
    let values = draw(&mut site.shard.connect(), 100);
    assert!(values.iter().all(|value| value % 2 == 0), "{values:?}");
}

#[test]
fn nonsense_is_never_handed_out() {
    let central = central(Cluster::shared(), SMALL);
    central.run("ALTER FUNCTION segseq_ticket RENAME TO honest_ticket");
    let shard = shard(Cluster::shared(), &[&central], "start => 100");
    let answer_with = |expression: &str| {
        central.run(&format!(
            "CREATE OR REPLACE FUNCTION segseq_ticket(name text, ask text) RETURNS text
             LANGUAGE sql AS $$ SELECT ({expression})::text $$"
        ));
    };
    let honest = "public.honest_ticket(name, ask)";
    let changed = |path, value| format!("jsonb_set({honest}::jsonb, '{{{path}}}', '{value}')");
    for nonsense in [
        "NULL".to_owned(),
        "'twelve'".to_owned(),
        "repeat('[', 1000000)".to_owned(),
        changed("range", "null"),
        changed("range,first", "99"),
        changed("range,first", "9223372036854775807"),
        changed("range,count", "0"),
        changed("range,count", "9223372036854775807"),
        changed("range,increment", "0"),
        changed("range,increment", "-1"),
        changed("range,increment", "9223372036854775807"),
        changed("stripe,nodes", "0"),
        changed("stripe,width", "0"),
    ] {
        answer_with(&nonsense);
        // A change to the row makes the shard forget that its server was down.
        shard.run("UPDATE increment_config SET cache = cache + 1");
        let result = shard.connect().try_int(DRAW);
        result.expect_err(&nonsense).assert_code("08006");
    }
    answer_with(honest);
    assert!(draw_after_recovery(&mut shard.connect()) >= 100);
}

#[test]
fn with_all_servers_down_the_pool_runs_dry_and_recovers_by_itself() {
    let cluster = Cluster::started();
    let options = "step => 100, max_offset => 0";
    let [odd, even] = [1, 2].map(|node| stripe(&cluster, node, 2, options));
    let mut conn = shard(Cluster::shared(), &[&odd, &even], options).connect();
    let mut values = draw(&mut conn, 10);
    cluster.stop(Stop::Immediate);
    values.extend((0..90).map(|_| conn.int(DRAW)));
    (conn.fails(DRAW, "08006").detail_has("t1").detail_has("t2")).detail_has("refused");
    cluster.start();
    values.push(draw_after_recovery(&mut conn));
    assert_rising(&values);
}

/// A shard whose only server never answers, and that would wait for it for a long time.
fn shard_of_a_frozen_server() -> (Cluster, Cluster, Db) {
    let far = Cluster::started();
    let central = central(&far, SMALL);
    let near = (Cluster::builder().set("segseq.server_timeout", "10min"))
        .set("segseq.refill_timeout", "10min")
        .start();
    let shard = shard(&near, &[&central], SMALL);
    far.freeze();
    (far, near, shard)
}

fn give_up_waiting(conn: &mut Conn, before: &str) {
    conn.run(&format!("{before}; SET statement_timeout = '200ms'"));
    conn.fails(DRAW, "57014");
    conn.run("ROLLBACK; RESET statement_timeout");
}

#[test]
fn a_silent_server_holds_up_nothing_but_its_own_sequence() {
    let (_far, near, shard) = shard_of_a_frozen_server();
    let mut conn = shard.connect();
    conn.run(&format!("SELECT seg_create('local', {SMALL})"));
    give_up_waiting(&mut conn, "BEGIN");
    give_up_waiting(&mut conn, "BEGIN; UPDATE increment_config SET cache = 5");
    let last = conn.int("SELECT max(seg_nextval('local')) FROM generate_series(1, 100)");
    assert_eq!(last, 100);

    conn.run("SET segseq.refill_timeout = '200ms'");
    conn.fails(DRAW, "08006").detail_has("t1");
    near.stop(Stop::Fast);
}

#[test]
fn connections_to_a_server_are_not_leaked() {
    let central = central(Cluster::shared(), SMALL);
    let mut conn = shard(Cluster::shared(), &[&central], SMALL).connect();
    for _ in 0..10 {
        draw(&mut conn, 30);
        conn.run("SELECT segseq_internal.probe('s')");
        conn.run("BEGIN; UPDATE increment_config SET cache = cache + 1");
        draw(&mut conn, 30);
        conn.run("ROLLBACK");
    }
    central.connect().wait_until(
        "SELECT count(*) <= 2 FROM pg_stat_activity
         WHERE datname = current_database() AND client_addr IS NOT NULL",
    );
}

#[test]
fn a_raise_that_cannot_reach_every_server_is_refused() {
    let site = Site::new();
    site.odd_cluster.stop(Stop::Fast);
    let (mut conn, raise) = (site.shard.connect(), "SELECT seg_setval('s', 5000)");
    conn.fails(raise, "08006").detail_has("t1");
    site.odd_cluster.start();
    conn.run(raise);
    assert!(site.odd.connect().int(DRAW) > 5000);
}
