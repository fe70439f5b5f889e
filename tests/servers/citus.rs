//! Sequences on a Citus cluster.

mod cluster;
mod failover;
mod queues;
mod routing;

use segseq_tests::{Cluster, CommandExt, Db, Stop, assert_distinct};

use crate::features::reserved;
use crate::fixture::*;
use crate::writers::Writers;
pub use cluster::*;

const EVENT_TRIGGERS: &str =
    "SELECT count(*) FROM pg_event_trigger WHERE evtname LIKE 'segseq_citus%'";

#[test]
fn every_way_of_inserting_gives_distinct_ids() {
    let Some(citus) = Citus::with_table() else {
        return;
    };
    let head = citus.head();
    head.run("INSERT INTO msg (tenant) SELECT generate_series(1, 50)");
    let pushed_down = "INSERT INTO msg (tenant) SELECT tenant FROM msg";
    head.connect().fails(pushed_down, "55000");
    assert_eq!(findings(&head), ["error|citus_not_distributed"]);
    apply_fix(&head, "citus_not_distributed");
    assert_eq!(findings(&head), [""; 0]);

    let mut rows = 50;
    for node in citus.nodes() {
        node.run("INSERT INTO msg (tenant) VALUES (1)");
        node.run("INSERT INTO msg (tenant) VALUES (2), (3), (4)");
        node.run("COPY msg (tenant) FROM PROGRAM 'seq 30'");
        node.run(pushed_down);
        rows = (rows + 34) * 2;
    }
    head.run("ALTER TABLE msg ADD COLUMN late bigint DEFAULT seg_nextval('s')");
    let ids = (head.connect()).ints("SELECT unnest(ARRAY[id, late]) FROM msg");
    assert_eq!(ids.len(), rows * 2);
    assert_distinct(ids);
}

#[test]
fn a_row_made_by_hand_on_a_worker_is_not_drawn_from() {
    let Some(citus) = Citus::with_table() else {
        return;
    };
    let worker = &citus.nodes()[1];
    create(worker, "start => 1");
    (worker.connect().fails(DRAW, "55000")).hint_has("seg_distribute");
    worker.connect().fails(DISTRIBUTE, "55000");
    citus.head().run(DISTRIBUTE);
    citus.assert_all_draw_above(0);
}

#[test]
fn distributing_commits_and_rolls_back_with_the_caller() {
    let Some(citus) = Citus::start() else { return };
    let mut conn = citus.head().connect();
    let migration = format!(
        "BEGIN; SELECT seg_create('s', {SMALL}); {DISTRIBUTE}; {TABLE};
         INSERT INTO msg (tenant) SELECT generate_series(1, 50);
         SELECT seg_setval('s', 7000);
         INSERT INTO msg (tenant) SELECT tenant FROM msg"
    );
    conn.run(&format!("{migration}; ROLLBACK"));
    citus.nodes()[1].connect().fails(DRAW, "55000");
    conn.run(&format!("{migration}; COMMIT"));
    assert_eq!(conn.int("SELECT count(*) FROM msg WHERE id > 7000"), 50);
    let mut ids = conn.ints("SELECT id FROM msg");
    ids.extend(draw_everywhere(&citus.nodes()));
    assert_distinct(ids);
}

#[test]
fn a_worker_joins_under_load() {
    let Some(mut citus) = Citus::distributed() else {
        return;
    };
    let old = citus.nodes();
    old[2].run("SELECT seg_reserve('s', 5000)");
    let mut newcomers = Vec::new();
    let values = Writers::around(&[&old[0], &old[1], &old[2]], DRAW, |_| {
        citus.add_worker();
        let mut newcomer = citus.nodes()[3].connect();
        newcomer.fails(DRAW, "55000");
        assert_eq!(findings(&citus.head()), ["error|citus_node_differs"]);
        apply_fix(&citus.head(), "citus_node_differs");
        newcomers = draw(&mut newcomer, 6000);
    });
    assert_distinct(values.into_iter().chain(newcomers));
    assert_eq!(findings(&citus.head()), [""; 0]);
}

#[test]
fn the_stripe_of_a_worker_that_is_gone_is_never_drawn_again() {
    let Some(mut citus) = Citus::start() else {
        return;
    };
    create(&citus.head(), SMALL);
    citus.head().run(DISTRIBUTE);
    let mut values = draw(&mut citus.nodes()[2].connect(), 500);
    citus.clusters[2].stop(Stop::Fast);
    citus.head().connect().fails(DISTRIBUTE, "08006");
    assert_eq!(findings(&citus.head()), ["warning|citus_node_down"]);
    citus.clusters[2].start();
    citus.manage("citus_remove_node", 2);
    citus.clusters.remove(2);
    for _ in 0..2 {
        citus.add_worker();
        citus.head().run(DISTRIBUTE);
        values.extend(draw_everywhere(&citus.nodes()));
    }
    assert_distinct(values);
}

#[test]
fn the_workers_follow_the_coordinator() {
    let Some(citus) = Citus::distributed() else {
        return;
    };
    let (mut head, mut worker) = (citus.head().connect(), citus.nodes()[1].connect());
    citus.assert_all_draw_above(0);
    head.run("BEGIN; SELECT seg_setval('s', 5000); ROLLBACK");
    citus.assert_all_draw_above(5000);
    head.run("INSERT INTO msg VALUES (70000, 1); SELECT seg_sync('s')");
    citus.assert_all_draw_above(70_000);
    head.run("UPDATE increment_config SET start_value = 900001");
    citus.assert_all_draw_above(900_000);

    head.fails("SELECT seg_setval('s', 1, force => true)", "55000");
    head.fails("SELECT seg_restripe('s', 2, 5000000)", "55000");
    worker.fails("SELECT seg_restripe('s', 2, 5000000)", "55000");
    worker
        .fails("SELECT seg_setval('s', 5000000)", "55000")
        .detail_has("coordinator");
    worker.fails("SELECT seg_sync('s')", "55000");
    head.run("UPDATE increment_config SET flag = 1");
    worker.fails(DRAW, "55000").message_has("void");
    head.run("DROP TABLE msg");
    head.run("SELECT seg_drop('s')");
    assert_eq!(worker.int("SELECT count(*) FROM increment_config"), 0);
}

#[test]
fn a_worker_whose_row_was_changed_is_found_and_mended() {
    let Some(citus) = Citus::distributed() else {
        return;
    };
    citus.nodes()[1].run("UPDATE increment_config SET flag = 1");
    let problem = finding(&citus.head(), "citus_node_differs");
    assert!(problem.contains("flag"), "{problem}");
    apply_fix(&citus.head(), "citus_node_differs");
    citus.assert_all_draw_above(0);
}

#[test]
fn a_serial_column_is_taken_over_and_auto_increment_is_refused() {
    let Some(citus) = Citus::start() else { return };
    let mut head = citus.head().connect();
    head.run("CREATE TABLE s (id bigserial, tenant int)");
    head.run("SELECT create_distributed_table('s', 'tenant', shard_count => 6)");
    head.run("INSERT INTO s VALUES (5000, 1), (3, 2)");
    create(&citus.head(), SMALL);
    head.run(DISTRIBUTE);
    head.fails("SELECT seg_attach('s', auto_increment => true)", "0A000")
        .detail_has("trigger");
    head.run("SELECT seg_attach('s')");
    for node in citus.nodes() {
        node.run("INSERT INTO s (tenant) SELECT generate_series(1, 20)");
        node.run("INSERT INTO s (tenant) SELECT tenant FROM s");
    }
    assert_eq!(head.int("SELECT count(*) FROM s WHERE id <= 5000"), 2);
    assert_distinct(head.ints("SELECT id FROM s"));
}

#[test]
fn routable_and_time_based_sequences_are_distributed_with_their_rights() {
    let Some(citus) = Citus::start() else { return };
    let mut head = citus.head().connect();
    head.run("CREATE ROLE app LOGIN");
    head.run("GRANT SELECT ON increment_config TO app");
    head.run("SELECT seg_create('s', shards => 7, routable => true), seg_create('t', layout => 'twitter')");
    head.run("SELECT seg_distribute('s'), seg_distribute('t')");
    let mut ids = Vec::new();
    for (index, node) in citus.nodes().iter().enumerate() {
        let mut app = node.as_user("app").connect();
        ids.extend(app.ints("SELECT seg_nextval('s', 3) FROM generate_series(1, 50)"));
        ids.extend(app.ints(&reserved("50, shard => 3")));
        let node_bits = app.int("SELECT node FROM seg_decode(seg_nextval('t'), 'twitter')");
        assert_eq!(node_bits, index as i64 + 1);
        app.fails("SELECT seg_setval('s', 99999)", "42501");
        app.fails(DISTRIBUTE, "42501");
    }
    assert!(ids.iter().all(|id| id % 7 == 3), "{ids:?}");
    assert_distinct(ids);

    assert_eq!(
        head.texts("SELECT * FROM seg_check() WHERE severity = 'error'"),
        [""; 0]
    );

    let mut on_worker = citus.nodes()[1].as_user("app").connect();
    head.run("REVOKE SELECT ON increment_config FROM app");
    on_worker.fails("SELECT seg_nextval('s', 3)", "42501");

    head.run("GRANT SELECT, UPDATE ON increment_config TO app");
    let mut app = citus.head().as_user("app").connect();
    head.run(
        "CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN ASSERT current_user = session_user; RETURN NULL; END $$;
         CREATE TRIGGER spy AFTER UPDATE ON increment_config EXECUTE FUNCTION spy()",
    );
    app.run(DISTRIBUTE);
    assert_eq!(findings(&citus.head().as_user("app")), [""; 0]);
    app.run("SELECT seg_setval('s', 99999)");
    app.run("BEGIN; UPDATE increment_config SET cache = 7; SELECT seg_setval('s', 500000); COMMIT");
    assert!(on_worker.int("SELECT seg_nextval('s', 3)") > 500_000);
}

#[test]
fn the_copies_of_a_reference_table_never_get_different_ids() {
    let Some(citus) = Citus::distributed() else {
        return;
    };
    let mut head = citus.head().connect();
    head.run("CREATE TABLE kinds AS SELECT generate_series(1, 5) AS n");
    head.run("SELECT create_reference_table('kinds')");
    let add = "ALTER TABLE kinds ADD COLUMN id bigint DEFAULT seg_nextval('s')";
    head.fails(add, "0A000").hint_has("SET DEFAULT");
    head.run("ALTER TABLE kinds ADD COLUMN id bigint");
    head.run("ALTER TABLE kinds ALTER COLUMN id SET DEFAULT seg_nextval('s')");
    head.run("INSERT INTO kinds (n) SELECT n + 5 FROM kinds");
    let copies = "SELECT count(DISTINCT result), bool_and(success)
                  FROM run_command_on_placements('kinds', 'SELECT sum(id) FROM %s')";
    assert_eq!(head.text(copies), "1|t");
}

#[test]
fn a_worker_that_has_lost_its_row_never_gets_its_stripe_back() {
    let Some(citus) = Citus::start() else { return };
    let (head, worker) = (citus.head(), &citus.nodes()[1]);
    create(&head, SMALL);
    head.run(DISTRIBUTE);
    let mut values = draw(&mut worker.connect(), 500);
    // This is also the state of a new cluster into which the coordinator's dump was restored.
    worker.run("DELETE FROM increment_config");
    head.run("UPDATE increment_config SET cache = 7; SELECT seg_setval('s', 5)");
    worker.connect().fails(DRAW, "55000");
    head.run(DISTRIBUTE);
    values.extend(draw_everywhere(&citus.nodes()));
    assert_distinct(values);
}

#[test]
fn changes_that_could_repeat_a_value_are_refused() {
    let Some(citus) = Citus::start() else { return };
    let (mut head, mut worker) = (citus.head().connect(), citus.nodes()[1].connect());
    head.run("SELECT seg_create('s', shards => 7, routable => true)");
    worker.run("SET citus.enable_ddl_propagation = off");
    worker.run("ALTER EVENT TRIGGER segseq_citus_obey DISABLE");
    head.fails(DISTRIBUTE, "55000").detail_has("disabled");
    worker.run("ALTER EVENT TRIGGER segseq_citus_obey ENABLE ALWAYS");
    head.run(DISTRIBUTE);

    // Only the worker knows that the sequence has been drawn from.
    worker.run("SELECT seg_nextval('s', 3)");
    for change in ["table_total = 8", "routable = false", "node_total = 2"] {
        head.fails(&format!("UPDATE increment_config SET {change}"), "55000");
    }
    head.run("SELECT seg_create('striped', node_total => 2)");
    head.fails("SELECT seg_distribute('striped')", "55000");

    head.run("UPDATE increment_config SET table_name = 'r' WHERE table_name = 's'");
    worker.run("SELECT seg_nextval('r', 3)");
    head.run("TRUNCATE increment_config");
    assert_eq!(worker.int("SELECT count(*) FROM increment_config"), 0);
}

#[test]
fn distributing_needs_citus() {
    let mut conn = central(Cluster::shared(), SMALL).connect();
    conn.fails(DISTRIBUTE, "55000").detail_has("not installed");
    assert_eq!(conn.int(EVENT_TRIGGERS), 0);
    conn.fails("SELECT seg_distribute('missing')", "42704");
    conn.fails("SELECT seg_distribute(NULL)", "22004");
}

#[test]
fn any_schema_and_any_name_reach_the_workers() {
    let installation = r#"CREATE SCHEMA "Odd one"; CREATE EXTENSION segseq SCHEMA "Odd one""#;
    let Some(citus) = Citus::start_with(installation) else {
        return;
    };
    let call = |function: &str, more: &str| {
        format!(r#"SELECT "Odd one".{function}('é"b''; $$ \ %s --'{more})"#)
    };
    let head = citus.head();
    head.run(&call("seg_create", ""));
    head.run(&call("seg_distribute", ""));
    head.run(&call("seg_setval", ", 999"));
    let draw = |node: &Db| node.connect().int(&call("seg_nextval", ""));
    let values: Vec<_> = citus.nodes().iter().map(draw).collect();
    assert_eq!(values, [1000, 1001, 1002]);
}

#[test]
fn an_integer_column_is_attached_before_or_after_distributing() {
    let Some(citus) = Citus::start() else { return };
    let mut head = citus.head().connect();
    head.run("CREATE ROLE app LOGIN");
    for (name, steps) in [
        ("a", ["attach", "distribute"]),
        ("b", ["distribute", "attach"]),
    ] {
        head.run(&format!(
            "CREATE TABLE {name} (id serial, tenant int); GRANT ALL ON {name} TO app;
             SELECT create_distributed_table('{name}', 'tenant', shard_count => 6)"
        ));
        head.run(&format!(
            "INSERT INTO {name} (tenant) SELECT generate_series(1, 50)"
        ));
        head.run(&format!("SELECT seg_create('{name}', {SMALL})"));
        for step in steps {
            head.run(&format!("SELECT seg_{step}('{name}')"));
        }
        for node in citus.nodes() {
            node.as_user("app").run(&format!(
                "INSERT INTO {name} (tenant) VALUES (1); INSERT INTO {name} (tenant) SELECT tenant FROM {name}"
            ));
        }
        assert_distinct(head.ints(&format!("SELECT id FROM {name}")));
    }
    assert_eq!(findings(&citus.head()), [""; 0]);
}

#[test]
fn citus_may_come_after_the_extension() {
    let Some(citus) = Citus::start_after("CREATE EXTENSION segseq", "") else {
        return;
    };
    create(&citus.head(), SMALL);
    citus.head().run(DISTRIBUTE);
    citus
        .head()
        .run("UPDATE increment_config SET start_value = 5001");
    citus.assert_all_draw_above(5000);
    for node in citus.nodes() {
        assert_eq!(node.connect().int(EVENT_TRIGGERS), 3);
        let dump = node.tool("pg_dump").arg("--schema-only").run();
        assert!(!dump.contains("segseq_citus"), "{dump}");
    }
}

#[test]
fn a_worker_that_has_lost_its_metadata_does_not_draw_the_coordinators_stripe() {
    let Some(citus) = Citus::start() else { return };
    create(&citus.head(), SMALL);
    citus.head().run(DISTRIBUTE);
    citus.assert_all_draw_above(0);
    citus.manage("stop_metadata_sync_to_node", 1);
    citus.manage("citus_remove_node", 2);
    // What it has in memory is still of its own stripe.
    let draws = "SELECT seg_nextval('s') FROM generate_series(1, 1000)";
    (citus.nodes()[1].connect().fails(draws, "55000")).hint_has("start_metadata_sync_to_node");
    citus.manage("start_metadata_sync_to_node", 1);
    // Citus leaves a removed worker its metadata, so that one keeps its own stripe.
    assert_distinct(draw_everywhere(&citus.nodes()));
}

#[test]
fn widening_a_column_lifts_its_limit_on_every_node() {
    let Some(citus) = Citus::start() else { return };
    let head = citus.head();
    head.run("CREATE TABLE narrow (id serial); SELECT seg_create('s')");
    head.run("SELECT seg_attach('s', 'narrow')");
    head.run(DISTRIBUTE);
    let limits = || -> Vec<_> {
        let limit = |node: &Db| node.connect().int("SELECT max_value FROM increment_config");
        citus.nodes().iter().map(limit).collect()
    };
    assert_eq!(limits(), [i64::from(i32::MAX); 3]);
    head.run("ALTER TABLE narrow ALTER id TYPE bigint");
    assert_eq!(limits(), [i64::MAX - 1; 3]);
}
