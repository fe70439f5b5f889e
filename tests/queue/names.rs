//! Names and keys are text, in any encoding.

use segseq_tests::{Cluster, Conn, literal};

/// Each name must be a queue and a counter of its own.
fn assert_all_distinct(conn: &mut Conn, names: &[&str]) {
    let names: Vec<_> = names.iter().map(|name| literal(name)).collect();
    for name in &names {
        conn.run(&format!("SELECT seg_queue_create({name}, retain => '1 day', notify => true), seg_gapless_create({name})"));
        let first = format!(
            "SELECT seg_queue_push({name}, to_jsonb({name}::text)), seg_gapless_next({name}, {name})"
        );
        assert_eq!(conn.text(&first), "0|1", "{name}");
    }
    for name in &names {
        conn.run(&format!("SELECT seg_queue_subscribe({name}, {name})"));
        for source in [
            format!("seg_queue_read({name}, {name})"),
            format!("seg_queue_tail({name})"),
            format!("seg_queue_claim({name}, '1 hour', 9, {name})"),
        ] {
            assert!(conn.bool(&format!("SELECT payload #>> '{{}}' = {name} FROM {source}")));
        }
        assert!(conn.bool(&format!(
            "SELECT worker = {name} FROM seg_queue_entries({name})"
        )));
        assert_eq!(
            conn.int(&format!(
                "SELECT leased FROM seg_queues WHERE queue = {name}"
            )),
            1
        );
        assert_eq!(conn.int(&format!("SELECT seg_queue_purge({name})")), 1);
        conn.run(&format!("SELECT seg_queue_grant({name}, 'public', 'read'), seg_queue_drop({name}), seg_gapless_drop({name})"));
        for gone in [
            format!("seg_queue_push({name}, '0')"),
            format!("seg_gapless_next({name})"),
        ] {
            conn.fails(&format!("SELECT {gone}"), "42704")
                .message_has(&name[1..name.len() - 1].replace("''", "'"));
        }
    }
}

#[test]
fn names_that_differ_in_any_byte_are_distinct() {
    let long = ["a", "b"].map(|last| "x".repeat(62) + last);
    let odd = [
        "Jobs",
        "jobs",
        "_jobs",
        "jobs_pkey",
        "a-b",
        "a_b",
        "a.b",
        " a",
        "a\"b'; --",
        "%s $1 \\ $sql$",
        "pg_class",
        "消息",
    ];
    let names: Vec<_> = odd
        .into_iter()
        .chain(long.iter().map(String::as_str))
        .collect();
    assert_all_distinct(&mut Cluster::shared().database().connect(), &names);
}

#[test]
fn a_name_that_is_too_long_is_not_cut_short() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_queue_create(repeat('x', 63))");
    conn.fails("SELECT seg_queue_create(repeat('x', 64))", "22023");
    conn.fails("SELECT seg_queue_push(repeat('x', 64), '0')", "42704");
    conn.fails("SELECT seg_queue_drop(repeat('x', 64))", "42704");
}

#[test]
fn names_work_in_other_encodings() {
    for (encoding, names) in [
        ("LATIN1", ["café", "cafè"]),
        ("SQL_ASCII", ["café", "消息"]),
        ("EUC_JP", ["消息", "消"]),
    ] {
        let db =
            Cluster::shared().empty_database(&format!("TEMPLATE template0 ENCODING '{encoding}'"));
        db.run("CREATE EXTENSION segseq");
        assert_all_distinct(&mut db.connect(), &names);
    }
}

#[test]
fn every_call_resolves_with_untyped_parameters() {
    let mut conn = Cluster::shared().database().connect();
    for call in [
        "gapless_create($1, $2)",
        "gapless_next($1, $2, $3, $4)",
        "queue_create($1, $2, $3, $4)",
        "queue_push($1, $2, $3)",
        "queue_push_batch($1, $2)",
        "queue_claim($1, $2, $3, $4)",
        "queue_ack($1, $2, $3)",
        "queue_ack_batch($1, $2, $3)",
        "queue_extend($1, $2, $3, $4)",
        "queue_release($1, $2, $3)",
        "queue_tail($1, $2, $3)",
        "queue_claim_wait($1, $2, $3, $4, $5)",
        "queue_fail($1, $2, $3, $4, $5, $6, $7)",
        "queue_cancel($1, $2)",
        "queue_push_at_commit($1, $2, $3)",
        "queue_create_log($1, $2, $3)",
        "queue_subscribe($1, $2, $3)",
        "queue_read($1, $2, $3, $4)",
        "gapless_setval($1, $2, $3)",
        "gapless_attach($1, $2, $3, $4, $5)",
    ] {
        let statement = conn
            .prepare(&format!("SELECT * FROM seg_{call}"))
            .expect(call);
        assert_eq!(statement.params()[0].name(), "text");
    }
}
