//! Attaching foreign tables, other kinds of sequence, and in other encodings.

use segseq_tests::Cluster;

use crate::fixtures::{assert_healthy, create_family, only_fix};

#[test]
fn foreign_partitions_get_ids_above_their_remote_rows() {
    let remote = Cluster::shared().empty_database("");
    remote.run("CREATE TABLE msg_1 (id bigserial PRIMARY KEY, kind int); INSERT INTO msg_1 VALUES (800, 1)");
    let db = Cluster::shared().database();
    db.link("remote", &remote);
    let mut conn = db.connect();
    conn.run(
        "CREATE TABLE msg (id bigint, kind int) PARTITION BY LIST (kind);
         CREATE TABLE msg_0 PARTITION OF msg FOR VALUES IN (0);
         CREATE FOREIGN TABLE msg_1 PARTITION OF msg FOR VALUES IN (1) SERVER remote;
         SELECT seg_create('msg_', 2); SELECT seg_attach('msg_')",
    );
    assert_eq!(
        conn.ints("INSERT INTO msg (kind) VALUES (1), (0) RETURNING id"),
        [801, 802]
    );
    assert_eq!(
        conn.int("INSERT INTO msg_1 (kind) VALUES (1) RETURNING id"),
        803
    );
    conn.run("SELECT seg_attach('msg_', auto_increment => true)");
    assert_eq!(
        conn.ints("INSERT INTO msg VALUES (900, 1), (0, 1) RETURNING id"),
        [900, 901]
    );
    assert_healthy(&mut conn);

    conn.run("SELECT seg_detach('msg_')");
    assert!(conn.int("INSERT INTO msg (kind) VALUES (1) RETURNING id") > 901);
}

#[test]
fn a_striped_table_stays_on_its_stripe() {
    let db = Cluster::shared().database();
    db.run(&format!(
        "ALTER DATABASE {} SET segseq.node_id = 2",
        db.name()
    ));
    let mut conn = db.connect();
    conn.run(
        "CREATE TABLE t (id bigint PRIMARY KEY); INSERT INTO t VALUES (99);
         SELECT seg_create('t', node_total => 3); SELECT seg_attach('t', auto_increment => true)",
    );
    let ids = conn.ints("INSERT INTO t VALUES (NULL), (0), (200), (DEFAULT) RETURNING id");
    assert_eq!(ids, [101, 104, 200, 203]);

    // Another node's ID is no danger, but one on this stripe is.
    conn.run("SELECT seg_attach('t'); INSERT INTO t VALUES (900)");
    assert_healthy(&mut conn);
    conn.run("INSERT INTO t VALUES (902)");
    let fix = only_fix(&mut conn, "error ids_ahead");
    conn.run(&fix);
    assert_eq!(conn.int("INSERT INTO t DEFAULT VALUES RETURNING id"), 905);

    conn.run("SELECT seg_detach('t')");
    let ids = conn.ints("INSERT INTO t VALUES (DEFAULT), (DEFAULT) RETURNING id");
    assert!(ids.iter().all(|id| id % 3 == 2 && *id > 905), "{ids:?}");
}

#[test]
fn a_table_moves_to_time_based_ids_that_carry_their_shard() {
    let mut conn = Cluster::shared().database().connect();
    conn.run(
        "CREATE TABLE t (id bigserial PRIMARY KEY, user_id numeric); INSERT INTO t DEFAULT VALUES;
         SELECT seg_create('t', 10, layout => 'instagram');
         SELECT seg_attach('t', 't', shard_from => 'user_id', auto_increment => true)",
    );
    let id = conn.int("INSERT INTO t (user_id) VALUES (1237) RETURNING id");
    assert_eq!(
        conn.int(&format!("SELECT shard FROM seg_decode({id}, 'instagram')")),
        7
    );
    assert_healthy(&mut conn);

    let ahead = id + (30_000 << 23);
    conn.run(&format!("INSERT INTO t VALUES ({ahead})"));
    assert!(conn.int("INSERT INTO t VALUES (0, 3) RETURNING id") > ahead);
}

#[test]
fn a_shard_database_attaches_its_own_tables_to_a_central_sequence() {
    let central = Cluster::shared().database();
    central.run("SELECT seg_create('msg_', 8)");
    let db = Cluster::shared().database();
    db.link("remote", &central);
    let mut conn = db.connect();
    conn.run(
        "CREATE TABLE msg_5 (id bigserial PRIMARY KEY); INSERT INTO msg_5 VALUES (70000);
         SELECT seg_create('msg_', 8, servers => '{remote}')",
    );
    conn.fails("SELECT seg_attach('msg_')", "42P01")
        .hint_has("relation");
    assert_eq!(
        conn.int("SELECT shard_no FROM seg_attach('msg_', 'msg_5', auto_increment => true)"),
        5
    );
    assert!(conn.int("INSERT INTO msg_5 VALUES (0) RETURNING id") > 70_000);
    conn.run("INSERT INTO msg_5 VALUES (9000000)");
    assert!(conn.int("INSERT INTO msg_5 VALUES (0) RETURNING id") > 9_000_000);
    assert_healthy(&mut conn);
    conn.fails("SELECT seg_detach('msg_')", "55000")
        .hint_has("force");
}

#[test]
fn names_are_text_in_any_encoding_and_under_any_settings() {
    for encoding in ["UTF8", "LATIN1", "SQL_ASCII"] {
        let db =
            Cluster::shared().empty_database(&format!("ENCODING {encoding} TEMPLATE template0"));
        let mut conn = db.connect();
        conn.run(
            r#"CREATE EXTENSION segseq;
               CREATE TABLE "é\%1" ("é'" serial); INSERT INTO "é\%1" VALUES (41);
               SELECT seg_create('é\%', 2, 'é''');
               SET search_path = ''; SET quote_all_identifiers = on; SET standard_conforming_strings = off"#,
        );
        conn.run(
            r#"SELECT public.seg_create_shards($$é\%$$, $$public."é\%1"$$);
               SELECT public.seg_attach($$é\%$$, auto_increment => true)"#,
        );
        let insert = r#"INSERT INTO public."é\%0" VALUES (DEFAULT), (0) RETURNING "é'""#;
        assert_eq!(conn.ints(&insert.replace(", (0)", "")), [42], "{encoding}");
        assert_eq!(conn.ints(insert), [43, 44]);
        assert_eq!(
            conn.texts("SELECT DISTINCT name FROM public.seg_columns"),
            [r"é\%"]
        );
        assert_eq!(conn.int("SELECT count(*) FROM public.seg_check()"), 0);
        conn.run(r"SELECT public.seg_detach($$é\%$$)");
        assert!(conn.ints(insert)[0] > 44);
    }
}

#[test]
fn every_function_takes_untyped_parameters() {
    let mut conn = Cluster::shared().database().connect();
    create_family(&mut conn, 1, "bigint");
    for call in [
        "seg_attach($1, $2, $3, $4, $5, $6, $7, $8)",
        "seg_create_shards($1, $2)",
        "seg_detach($1)",
        "seg_sync($1, $2)",
        "seg_import($1, $2)",
    ] {
        conn.prepare(&format!("SELECT * FROM {call}")).expect(call);
    }
}

#[test]
fn detaching_never_takes_the_stripe_of_another_node() {
    let db = Cluster::shared().database();
    let mut conn = db.connect();
    let name = conn.text("SELECT quote_ident(current_database())");
    conn.run("SELECT seg_create('t', node_total => 2)");
    for node in [-1, 0, 3] {
        conn.run(&format!(
            "ALTER DATABASE {name} SET segseq.node_id = {node}"
        ));
        conn.fails("SELECT seg_detach('t')", "55000");
    }
}
