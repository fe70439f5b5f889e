//! Setting, changing and clearing `servers` never lets a value repeat.

use segseq_tests::{Cluster, CommandExt, Stop, assert_distinct};

use crate::fixture::*;
use crate::writers::Writers;

fn set_servers(servers: &str) -> String {
    format!("UPDATE increment_config SET servers = {servers}")
}

#[test]
fn a_used_sequence_moves_to_a_central_row_under_load() {
    let [db, central] = [(); 2].map(|()| central(Cluster::shared(), SMALL));
    db.link("central", &central);
    let mut values = Writers::around(&[&db, &db], DRAW, |_| {
        db.run(&set_servers("'{central}'"));
    });
    let newcomer = shard(Cluster::shared(), &[&central], SMALL);
    values.extend(draw_everywhere(&[newcomer, central, db]));
    assert_distinct(values);
}

#[test]
fn a_shard_that_has_drawn_cannot_leave_its_servers() {
    let [central, stranger] = [(); 2].map(|()| central(Cluster::shared(), SMALL));
    let shard = shard(Cluster::shared(), &[&central], SMALL);
    shard.link("stranger", &stranger);
    let mut conn = shard.connect();
    conn.run(&set_servers("NULL"));
    conn.run(&set_servers("'{t1}'"));
    conn.int(DRAW);
    conn.fails(&set_servers("NULL"), "55000");
    conn.fails(&set_servers("'{stranger}'"), "55000");
}

#[test]
fn a_node_that_has_drawn_cannot_trade_its_stripe_for_servers() {
    let node = stripe(Cluster::shared(), 1, 2, SMALL);
    node.link("central", &central(Cluster::shared(), SMALL));
    node.run(DRAW);
    node.connect().fails(&set_servers("'{central}'"), "55000");
}

#[test]
fn a_ticket_server_is_retired_under_load() {
    let [odd, even] = ticket_pair(SMALL);
    let [a, b] = [(); 2].map(|()| shard(Cluster::shared(), &[&odd, &even], SMALL));
    Writers::around(&[&a, &b], DRAW, |_| a.run(&set_servers("'{t2}'")));
    let values = draw(&mut a.connect(), 50);
    assert!(values.iter().all(|value| value % 2 == 0), "{values:?}");
}

#[test]
fn a_server_that_lost_its_mark_cannot_make_a_shard_repeat() {
    let central = central(Cluster::shared(), SMALL);
    let mut conn = shard(Cluster::shared(), &[&central], SMALL).connect();
    let mut values = draw(&mut conn, 50);
    central.run("SELECT seg_drop('s'); SELECT seg_create('s')");
    values.extend(draw(&mut conn, 50));
    assert_rising(&values);
}

#[test]
fn a_changed_foreign_server_is_followed() {
    let old = central(Cluster::shared(), SMALL);
    let new = central(Cluster::shared(), "start => 1000000");
    let mut conn = shard(Cluster::shared(), &[&old], SMALL).connect();
    conn.int(DRAW);
    let name = new.name();
    conn.run(&format!("ALTER SERVER t1 OPTIONS (SET dbname '{name}')"));
    assert!(draw(&mut conn, 50)[49] >= 1_000_000);

    conn.run("DROP SERVER t1 CASCADE");
    conn.fails(&format!("{DRAW} FROM generate_series(1, 50)"), "08006")
        .detail_has("No foreign server");
}

#[test]
fn new_servers_start_above_draws_that_a_savepoint_has_taken_from_the_mark() {
    let (db, central) = (
        Cluster::shared().database(),
        central(Cluster::shared(), SMALL),
    );
    db.link("central", &central);
    let mut conn = db.connect();
    conn.run("BEGIN; SELECT seg_create('s'); SAVEPOINT p");
    assert_eq!(draw(&mut conn, 3), [1, 2, 3]);
    conn.run(&format!(
        "ROLLBACK TO p; {}; COMMIT",
        set_servers("'{central}'")
    ));
    assert_eq!(central.connect().int(DRAW), 4);
}

#[test]
fn new_servers_must_all_answer_once_a_range_has_been_taken_by_hand() {
    let (db, other) = (central(Cluster::shared(), SMALL), Cluster::started());
    db.link("central", &central(&other, SMALL));
    other.stop(Stop::Fast);
    db.run("UPDATE increment_config SET start_value = start_value + 10");
    db.connect().fails(&set_servers("'{central}'"), "08006");
}

#[test]
fn an_older_dump_does_not_take_its_servers_from_a_shard() {
    for options in [&["--data-only"][..], &["--data-only", "--disable-triggers"]] {
        let [db, central] = [(); 2].map(|()| central(Cluster::shared(), SMALL));
        db.link("central", &central);
        db.run(DRAW);
        let dump = db.tool("pg_dump").args(options).arg("--inserts").run();
        db.run(&set_servers("'{central}'"));
        // Lines that begin with a backslash are for psql.
        let sql = dump.lines().filter(|line| !line.starts_with('\\'));
        assert!(dump.contains("INSERT INTO public.increment_config"));
        db.run(&Vec::from_iter(sql).join("\n"));
        assert_distinct(draw_everywhere(&[db, central]));
    }
}
