//! COPY keeps its batched inserts with our default, and behaves as INSERT does.

use std::io::Write;

use segseq_tests::{Conn, SqlError, assert_distinct};

use crate::support::*;

fn copy(conn: &mut Conn, table: &str, rows: i64) -> Result<u64, SqlError> {
    let mut writer = conn.copy_in(&format!("COPY {table} (n) FROM STDIN"))?;
    let text: String = (1..=rows).map(|n| format!("{n}\n")).collect();
    // An error of the server's comes from `finish`.
    _ = writer.write_all(text.as_bytes());
    Ok(writer.finish()?)
}

/// Whether a COPY inserts many rows with each WAL record. A batched row's default is evaluated
/// before the rows ahead of it are in the table, which the size of the table shows.
fn is_batched(conn: &mut Conn, default: &str) -> bool {
    conn.run(&format!(
        "CREATE TABLE probe (id bigint DEFAULT {default}, n int);
         ALTER TABLE probe ADD CHECK (n <> 2 OR set_config('probe.size', pg_relation_size('probe')::text, false) <> '')"
    ));
    copy(conn, "probe", 3).unwrap();
    assert_distinct(conn.ints("SELECT id FROM probe; DROP TABLE probe"));
    conn.text("SHOW probe.size") == "0"
}

#[test]
fn copy_is_batched_unless_that_is_turned_off() {
    let mut conn = sequence("shards => 4").connect();
    assert!(is_batched(&mut conn, "seg_nextval('s')"));
    assert!(is_batched(&mut conn, "seg_nextval('s', 3)"));
    assert!(!is_batched(
        &mut conn,
        "seg_nextval('s', (random() * 3)::int)"
    ));
    conn.run("SET segseq.batch_copy = off");
    assert!(!is_batched(&mut conn, "seg_nextval('s')"));
}

#[test]
fn copy_gives_each_row_its_own_value_in_order() {
    let mut conn = sequence("step => 100").connect();
    copy(&mut conn, "t", 5000).unwrap();
    assert_eq!(
        conn.ints("SELECT id FROM t ORDER BY n"),
        Vec::from_iter(1..=5000)
    );
    assert_eq!(conn.int("SELECT seg_currval('s')"), 5000);
    conn.fails("SELECT lastval()", "55000");
}

#[test]
fn copy_needs_exactly_the_rights_that_insert_needs() {
    let db = sequence("");
    let app = role(&db, "SELECT");
    let mut conn = db.as_user(&app).connect();
    let internal = db.connect().text(
        "SELECT string_agg(oid::regprocedure::text, ', ') FROM pg_proc WHERE proname LIKE 'segseq%' AND probin IS NOT NULL",
    );
    for (change, allowed) in [
        (
            "REVOKE EXECUTE ON FUNCTION nextval FROM PUBLIC".to_owned(),
            true,
        ),
        (
            "GRANT EXECUTE ON FUNCTION nextval TO PUBLIC".to_owned(),
            true,
        ),
        (
            "REVOKE EXECUTE ON FUNCTION seg_nextval(text) FROM PUBLIC".to_owned(),
            false,
        ),
        (
            "GRANT EXECUTE ON FUNCTION seg_nextval(text) TO PUBLIC".to_owned(),
            true,
        ),
        (
            format!("REVOKE EXECUTE ON FUNCTION {internal} FROM PUBLIC"),
            true,
        ),
        (
            format!("REVOKE SELECT ON increment_config FROM {app}"),
            false,
        ),
    ] {
        db.run(&change);
        let expected = (!allowed).then(|| "42501".to_owned());
        let inserted = conn.try_run("INSERT INTO t (n) VALUES (1)");
        assert_eq!(
            inserted.err().map(|error| error.code),
            expected,
            "INSERT after {change}"
        );
        assert_eq!(
            copy(&mut conn, "t", 3).err().map(|error| error.code),
            expected,
            "COPY after {change}"
        );
        if !allowed {
            // The client library cannot go on after a COPY that fails before it begins.
            conn = db.as_user(&app).connect();
        }
    }
}

#[test]
fn copy_reports_the_errors_of_a_draw() {
    let mut conn = sequence("max_value => 10").connect();
    copy(&mut conn, "t", 11).unwrap_err().assert_code("2200H");
    for (default, code) in [
        ("'nothing'", "42704"),
        ("NULL", "22004"),
        ("'s', NULL", "22004"),
        ("'s', 1", "22023"),
    ] {
        conn.run(&format!(
            "ALTER TABLE t ALTER id SET DEFAULT seg_nextval({default})"
        ));
        copy(&mut conn, "t", 1).unwrap_err().assert_code(code);
    }
}

#[test]
fn plans_and_defaults_made_during_a_copy_stay_volatile() {
    let mut conn = sequence("").connect();
    conn.run(
        "CREATE TABLE source (n int);
         CREATE DOMAIN our_id AS bigint DEFAULT seg_nextval('s');
         CREATE FUNCTION fan_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             INSERT INTO t (n) SELECT generate_series(1, 3);
             ALTER TABLE t ADD COLUMN added bigint UNIQUE DEFAULT seg_nextval('s');
             ALTER TABLE t ADD COLUMN typed our_id UNIQUE;
             RETURN NULL;
         END $$;
         CREATE TRIGGER fan_out AFTER INSERT ON source EXECUTE FUNCTION fan_out()",
    );
    copy(&mut conn, "source", 1).unwrap();
    let ids = conn.ints("SELECT unnest(ARRAY[id, added, typed]) FROM t ORDER BY 1");
    assert_eq!(ids, Vec::from_iter(1..=9));
    let defaults = conn.texts(
        "SELECT DISTINCT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 't'::regclass",
    );
    assert_eq!(defaults, ["seg_nextval('s'::text)"]);
}

#[test]
fn copy_works_in_the_transaction_that_creates_the_sequence() {
    let mut conn = sequence("").connect();
    conn.run(
        "BEGIN; SELECT seg_create('own', step => 7, max_offset => 0);
         CREATE TABLE fresh (id bigint PRIMARY KEY DEFAULT seg_nextval('own'), n int)",
    );
    copy(&mut conn, "fresh", 2000).unwrap();
    assert_eq!(conn.int("COMMIT; SELECT max(id) FROM fresh"), 2000);
    assert!(conn.int("SELECT seg_nextval('own')") > 2000);
}
