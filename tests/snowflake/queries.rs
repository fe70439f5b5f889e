//! `seg_id_at` and `seg_decode` in the queries that they exist for.

use segseq_tests::{Cluster, Conn, Replication};

use crate::support::*;

const LAST_DAY: &str = "id >= seg_id_at(now() - interval '1 day', 'twitter')";

/// One row for each hour of the last hundred days, at half past.
const FILL: &str = "
    INSERT INTO events
    SELECT seg_id_at(now() - (hours + 0.5) * interval '1 hour', 'twitter') FROM generate_series(0, 2399) hours;
    ANALYZE events";

fn plan(conn: &mut Conn, query: &str) -> String {
    conn.texts(&format!("EXPLAIN (COSTS OFF) {query}"))
        .join("\n")
}

#[test]
fn a_range_of_time_uses_the_primary_key() {
    let mut conn = Cluster::shared().database().connect();
    conn.run(&format!(
        "CREATE TABLE events (id bigint PRIMARY KEY); {FILL}"
    ));
    let query = format!("SELECT count(*) FROM events WHERE {LAST_DAY}");
    let plan = plan(&mut conn, &query);
    assert!(plan.contains("Index Cond: (id >= seg_id_at("), "{plan}");
    assert_eq!(conn.int(&query), 24);
}

#[test]
fn a_range_of_time_prunes_partitions_whose_bounds_are_instants() {
    let mut conn = event_database(Cluster::shared()).connect();
    conn.run(&format!(
        "CREATE TABLE events (id bigint PRIMARY KEY DEFAULT seg_nextval('event')) PARTITION BY RANGE (id);
         CREATE TABLE old PARTITION OF events
             FOR VALUES FROM (MINVALUE) TO (seg_id_at(now() - interval '7 days', 'twitter'));
         CREATE TABLE recent PARTITION OF events
             FOR VALUES FROM (seg_id_at(now() - interval '7 days', 'twitter')) TO (MAXVALUE);
         {FILL}"
    ));
    assert_eq!(
        conn.text("INSERT INTO events DEFAULT VALUES RETURNING tableoid::regclass"),
        "recent"
    );
    conn.run("SET plan_cache_mode = force_generic_plan");
    conn.run(&format!(
        "PREPARE last_day AS SELECT count(*) FROM events WHERE {LAST_DAY}"
    ));
    let plan = plan(&mut conn, "EXECUTE last_day");
    assert!(
        plan.contains("Subplans Removed: 1") && !plan.contains(" old "),
        "{plan}"
    );
    assert_eq!(conn.int("EXECUTE last_day"), 25);
}

#[test]
fn ids_are_read_in_parallel_on_a_standby_without_privileges() {
    let primary = Cluster::started();
    let db = primary.database();
    db.run(&format!("CREATE TABLE events (id bigint); {FILL}; CREATE ROLE reader LOGIN; GRANT SELECT ON events TO reader"));
    let standby = primary.standby(Replication::Async);
    let mut conn = standby.db(db.name()).as_user("reader").connect();
    conn.run(
        "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
         SET parallel_leader_participation = off",
    );
    let query = format!(
        "SELECT count(*) FROM events WHERE {LAST_DAY} AND (seg_decode(id, 'twitter')).node = 0"
    );
    let plan = plan(&mut conn, &query);
    assert!(plan.contains("Parallel Seq Scan"), "{plan}");
    assert_eq!(conn.int(&query), 24);
}

#[test]
fn a_function_sees_a_layout_that_was_redefined_under_it() {
    let mut conn = Cluster::shared().database().connect();
    let ids = conn.ints(
        "CREATE FUNCTION second_tick() RETURNS bigint LANGUAGE plpgsql
             AS $$ BEGIN RETURN seg_id_at('2024-01-01 00:00:00.001 UTC', 'mine'); END $$;
         INSERT INTO seg_layouts (name, epoch, fields) VALUES ('mine', '2024-01-01 UTC', 'time:41, counter:4');
         SELECT second_tick();
         UPDATE seg_layouts SET fields = 'time:41, counter:8' WHERE name = 'mine';
         SELECT second_tick()",
    );
    assert_eq!(ids, [16, 256]);
}
