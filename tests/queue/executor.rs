//! Queues and counters behave as plain SQL on their tables would.

use segseq_tests::{Cluster, Conn};

use crate::support::*;

#[test]
fn an_error_of_a_constraint_or_a_trigger_arrives_as_it_was_raised() {
    let db = Cluster::shared().empty_database("TEMPLATE template0 ENCODING 'LATIN1'");
    let mut conn = db.connect();
    conn.run(
        "CREATE EXTENSION segseq; SELECT seg_queue_create('q');
         CREATE UNIQUE INDEX déjà ON seg_queue.q (payload);
         CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE SQLSTATE 'PT429' USING MESSAGE = 'trop tôt'; END$$;
         CREATE TRIGGER refuse AFTER UPDATE ON seg_queue.q FOR EACH ROW EXECUTE FUNCTION refuse();
         SELECT seg_queue_push('q', '0')",
    );
    for push in ["seg_queue_push", "seg_queue_push_at_commit"] {
        let error = conn
            .batch_execute(&format!("SELECT {push}('q', '0')"))
            .unwrap_err();
        assert_eq!(error.as_db_error().unwrap().constraint(), Some("déjà"));
    }
    conn.fails("SELECT seg_queue_claim('q', '1 hour')", "PT429")
        .message_has("trop tôt");
}

#[test]
fn a_serializable_claim_that_finds_nothing_conflicts_with_a_push() {
    let db = queue("", 0);
    db.run("CREATE TABLE shop AS SELECT false AS closed");
    let (mut closer, mut producer) = (db.connect(), db.connect());
    closer.run("BEGIN ISOLATION LEVEL SERIALIZABLE");
    assert!(claim(&mut closer, 1).is_empty());
    producer.run("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT seg_queue_push('q', '0') FROM shop WHERE NOT closed");
    closer.run("UPDATE shop SET closed = true; COMMIT");
    producer.fails("COMMIT", "40001");
}

#[test]
fn a_trigger_gets_its_transition_table() {
    let mut conn = queue("", 0).connect();
    conn.run(
        "CREATE TABLE seen (operation text, entries bigint);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO seen SELECT TG_OP, count(*) FROM changed; RETURN NULL; END$$;
         CREATE TRIGGER i AFTER INSERT ON seg_queue.q REFERENCING NEW TABLE changed EXECUTE FUNCTION note();
         CREATE TRIGGER u AFTER UPDATE ON seg_queue.q REFERENCING NEW TABLE changed FOR EACH ROW EXECUTE FUNCTION note();
         CREATE TRIGGER d AFTER DELETE ON seg_queue.q REFERENCING OLD TABLE changed EXECUTE FUNCTION note()",
    );
    conn.run(&push(3));
    conn.run("SELECT seg_queue_ack_batch('q', array_agg(seq), array_agg(token)) FROM seg_queue_claim('q', '1 hour', 2)");
    assert_eq!(
        conn.texts("TABLE seen"),
        ["INSERT|3", "UPDATE|2", "UPDATE|2", "DELETE|2"]
    );
}

#[test]
fn a_draw_does_not_follow_a_key_that_is_renamed_while_it_waits() {
    let db = Cluster::shared().database();
    let (mut renamer, mut drawer) = (db.connect(), db.connect());
    renamer.run("SELECT seg_gapless_create('c'), seg_gapless_next('c', 'old', 5)");
    renamer.run("BEGIN; UPDATE seg_gapless.c SET key = 'new'");
    let drawn = after_waiting(
        &db,
        &mut drawer,
        "SELECT seg_gapless_next('c', 'old')",
        || renamer.run("COMMIT"),
    );
    assert_eq!(drawn.unwrap(), ["1"]);
    assert_eq!(drawer.int("SELECT seg_gapless_next('c', 'new')"), 6);
}

#[test]
fn an_open_push_or_claim_does_not_make_each_claim_cost_more() {
    let open_claim = "SELECT seg_queue_claim('q', '1 hour')";
    for (delay, open) in [
        ("0", "SELECT seg_queue_push('q', '0')"),
        ("0", open_claim),
        (INSTANT, open_claim),
    ] {
        let db = queue("gapless => false", 0);
        let (mut slow, mut conn) = (db.connect(), db.connect());
        let fill = format!(
            "SELECT seg_queue_push_batch('q', array_fill('0'::jsonb, '{{5200}}'), '{delay}')"
        );
        conn.run(&fill);
        slow.run(&format!("BEGIN; {open}"));
        conn.run(&fill);
        conn.run("SELECT seg_queue_ack_batch('q', array_agg(seq), array_agg(token)) FROM seg_queue_claim('q', '1 hour', 10300)");
        let pages = (0..40)
            .map(|_| buffers(&mut conn, open_claim))
            .min()
            .unwrap();
        assert!(pages < 35, "{pages} pages with {open}");
        let held = slow.int("SELECT min(seq) FROM seg_queue.q");
        slow.run(if open == open_claim {
            "ROLLBACK"
        } else {
            "COMMIT"
        });
        assert_eq!(claim(&mut conn, 1), [held]);
    }
}

/// On a shared cluster, the DDL of other tests can make a backend drop its plans and caches.
fn queue_on_its_own_cluster() -> (Cluster, Conn) {
    let cluster = Cluster::started();
    let db = cluster.database();
    create(&db, "", 0);
    (cluster, db.connect())
}

#[test]
fn a_plan_made_while_the_queue_was_empty_stays_cheap() {
    let (_cluster, mut conn) = queue_on_its_own_cluster();
    conn.run("ALTER TABLE seg_queue.q SET (autovacuum_enabled = off); SET enable_indexscan = off; SET enable_tidscan = off");
    conn.run("VACUUM ANALYZE seg_queue.q");
    let ack = "SELECT seg_queue_ack('q', 0, 1), seg_queue_release('q', 0, 1), seg_queue_ack_batch('q', '{0, 1}', '{1, 1}')";
    conn.run(ack);
    conn.run(&push(20_000));
    let pages = buffers(&mut conn, ack);
    assert!(pages < 20, "{pages} pages");
}

#[test]
fn an_operators_calls_run_triggers_on_the_callers_search_path() {
    let mut conn = queue("retain => '1 hour', max_attempts => 1", 3).connect();
    conn.run(
        "SELECT seg_queue_ack('q', seq, token) FROM seg_queue_claim('q', '1 hour');
         SELECT seg_queue_release('q', seq, token) FROM seg_queue_claim('q', '1 hour');
         CREATE TABLE fired (operation text);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN INSERT INTO fired VALUES (TG_OP); RETURN NULL; END $$;
         CREATE TRIGGER note AFTER UPDATE OR DELETE ON seg_queue.q EXECUTE FUNCTION note()",
    );
    for (call, operation) in [
        ("seg_queue_requeue('q')", "UPDATE"),
        ("seg_queue_alter('q', max_attempts => 5)", "UPDATE"),
        ("seg_queue_alter('q', retain => '2 hours')", "DELETE"),
        ("seg_queue_trim('q')", "DELETE"),
        ("seg_queue_purge('q')", "DELETE"),
    ] {
        conn.run(&format!("TRUNCATE fired; SELECT {call}"));
        assert_eq!(conn.text("SELECT DISTINCT * FROM fired"), operation);
    }
}

#[test]
fn a_backend_does_not_keep_the_plans_of_dropped_queues() {
    let (_cluster, mut conn) = queue_on_its_own_cluster();
    let mut plans_after = |rounds| {
        for _ in 0..rounds {
            conn.run(
                "SELECT seg_queue_drop('q'); SELECT seg_queue_create('q'); SELECT seg_queue_push('q', '1');
                 SELECT seg_queue_ack('q', seq, token) FROM seg_queue_claim('q', '1 hour')",
            );
        }
        conn.int("SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'CachedPlanSource'")
    };
    assert_eq!(plans_after(2), plans_after(10));
}
