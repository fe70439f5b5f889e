//! A table that moves from one sequence to another gets none of its earlier IDs again, also where
//! their rows are gone.

use segseq_tests::Cluster;

#[test]
fn a_second_sequence_goes_on_above_the_first() {
    let by_room =
        "SELECT seg_create(name, shards => 4, routable => true) FROM unnest('{a, b}'::text[]) name";
    for (first, from, second, into) in [
        (
            &*format!("{by_room}; SELECT seg_attach('a', 'm', shard_from => 'room')"),
            "m",
            "SELECT seg_attach('b', 'm', shard_from => 'room')",
            "m",
        ),
        (
            "CREATE TABLE child () INHERITS (m); SELECT seg_create('a'); SELECT seg_attach('a', 'child')",
            "child",
            "SELECT seg_create('b'); SELECT seg_attach('b', 'm')",
            "child",
        ),
        (
            "SELECT seg_create('a'); SELECT seg_attach('a', 'm')",
            "m",
            "SELECT seg_create('m_', shards => 2); SELECT seg_create_shards('m_', 'm')",
            "m_0",
        ),
    ] {
        let mut conn = Cluster::shared().database().connect();
        let insert = |table| format!("INSERT INTO {table} (room) VALUES (1), (1) RETURNING id");
        conn.run(&format!("CREATE TABLE m (id bigint, room bigint); {first}"));
        let before = conn.ints(&insert(from));
        conn.run(&format!("DELETE FROM m; {second}"));
        let after = conn.ints(&insert(into));
        assert!(after[0] > before[1], "{before:?}, then {after:?}: {second}");
    }
}

#[test]
fn a_column_goes_back_to_its_domains_default_only_if_that_is_above_its_ids() {
    for (sequence, meanwhile, has_default) in [
        ("", "", false),
        ("CYCLE", "", true),
        ("", "ALTER DOMAIN d DROP DEFAULT", true),
        (
            "",
            "ALTER DOMAIN d SET DEFAULT seg_nextval('public.s')",
            true,
        ),
    ] {
        let mut conn = Cluster::shared().database().connect();
        let insert = "INSERT INTO t VALUES (DEFAULT), (DEFAULT) RETURNING id";
        conn.run(&format!(
            "CREATE SEQUENCE s {sequence}; CREATE DOMAIN d AS bigint DEFAULT nextval('s');
             CREATE TABLE t (id d); SELECT seg_attach_all('public'); {meanwhile}"
        ));
        let before = conn.ints(insert);
        conn.run("SELECT seg_detach_all('public')");
        assert!(conn.ints(insert)[0] > before[1], "{sequence}{meanwhile}");
        let own = "SELECT EXISTS (SELECT FROM pg_attrdef WHERE adrelid = 't'::regclass)";
        assert_eq!(conn.bool(own), has_default, "{sequence}{meanwhile}");
    }
}
