//! Names are text, in any encoding.

use segseq_tests::{Cluster, literal};

use crate::support::*;

#[test]
fn any_name_that_the_encoding_can_hold_works() {
    let (long_a, long_b) = ("é".repeat(63) + "a", "é".repeat(63) + "b");
    let latin = [
        "Msg_",
        "msg_",
        "msg_ ",
        "a\"b'; --",
        "%s %n \\ $1 {}",
        "größe",
        &long_a,
        &long_b,
    ];
    let wide = ["消息_", &("𝄞".repeat(127) + "a"), &("𝄞".repeat(127) + "b")];
    for (encoding, others) in [
        ("UTF8", &wide[..]),
        ("LATIN1", &[]),
        ("SQL_ASCII", &wide[..1]),
        ("EUC_JP", &wide[..1]),
    ] {
        let db =
            Cluster::shared().empty_database(&format!("ENCODING {encoding} TEMPLATE template0"));
        let mut conn = db.connect();
        conn.run("CREATE SCHEMA \"é\"; CREATE EXTENSION segseq SCHEMA \"é\"; SET search_path = \"é\", public");
        for name in latin.iter().chain(others) {
            let quoted = literal(name);
            conn.fails(&format!("SELECT seg_nextval({quoted})"), "42704")
                .message_has(name);
            conn.run(&format!("SELECT seg_create({quoted}, {STEP_10})"));
            conn.fails(&format!("SELECT seg_nextval({quoted}, 1)"), "22023")
                .message_has(name);
            conn.fails(&format!("SELECT seg_create({quoted})"), "23505");
            let draws = format!("SELECT max(seg_nextval({quoted})) FROM generate_series(1, 35)");
            assert_eq!(conn.int(&draws), 35, "{name} in {encoding}");
            assert_eq!(conn.int(&format!("SELECT seg_setval({quoted}, 5)")), 36);
            conn.take_notices().pop().unwrap().message_has(name);
            assert_eq!(
                conn.int(&format!(
                    "SELECT draws FROM segseq_internal.pools() WHERE name = {quoted}"
                )),
                35
            );

            conn.run(&format!(
                "CREATE TABLE uses (id bigint DEFAULT seg_nextval({quoted}))"
            ));
            conn.fails(&format!("SELECT seg_drop({quoted})"), "55000")
                .message_has(name);
            conn.run("DROP TABLE uses");
        }
        conn.fails("SELECT seg_nextval('größe_')", "42704")
            .hint_has("größe");
    }
}

#[test]
fn a_name_may_be_stored_compressed_or_be_far_too_long() {
    let mut conn = sequence("").connect();
    conn.run(
        "SELECT seg_create(repeat('n', 128));
         CREATE TABLE names (name text, filler text) WITH (toast_tuple_target = 128);
         ALTER TABLE names ALTER filler SET STORAGE PLAIN;
         INSERT INTO names VALUES (repeat('n', 128), repeat('f', 3000)), ('s', '')",
    );
    assert_eq!(
        conn.ints("SELECT seg_nextval(name) FROM names, generate_series(1, 2) ORDER BY 1"),
        [1, 1, 2, 2]
    );
    for length in [0, 129, 1_000_000] {
        conn.fails(
            &format!("SELECT seg_nextval(repeat('n', {length}))"),
            "42704",
        );
    }
}

#[test]
fn a_parameter_names_another_sequence_at_each_execution() {
    let mut conn = sequence("").connect();
    conn.run(
        "SELECT seg_create('u', start => 100); SET plan_cache_mode = force_generic_plan; BEGIN",
    );
    let next = conn.prepare("SELECT seg_nextval($1)").unwrap();
    let drawn =
        ["s", "u", "s", "u"].map(|name| conn.query_one(&next, &[&name]).unwrap().get::<_, i64>(0));
    assert_eq!(drawn, [1, 100, 2, 101]);
    conn.run(
        "CREATE FUNCTION next_of(name text) RETURNS bigint LANGUAGE plpgsql
         AS $$ BEGIN RETURN seg_nextval(name); END $$",
    );
    let alternating = "SELECT max(next_of(CASE WHEN n % 2 = 0 THEN 's' ELSE 'u' END)) FROM generate_series(1, 400) n";
    assert_eq!(conn.int(alternating), 301);
    assert_eq!(conn.int("SELECT seg_currval('s')"), 202);
}
