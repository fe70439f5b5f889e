//! Values and names, between Rust and SQL.

use super::{int, oid, run, text, thrown, values};
use crate::pg::report::sqlstate;
use crate::pg::spi::{self, Argument};
use crate::pg::value::Value;
use crate::pg::{guc, names};
use pgrx::{pg_sys, pg_test};

fn echo(value: Value) -> Value {
    let argument = Argument::of(value).unwrap();
    spi::run("SELECT $1 AS value", &[argument], |row| row.get(c"value")).remove(0)
}

#[pg_test]
fn values_come_back_from_sql_unchanged() {
    let name = text("消息_ a\"b'; --");
    for value in [
        Value::Bool(true),
        Value::Bool(false),
        i64::MIN.into(),
        text("").into(),
        name.clone().into(),
        vec![name, text("NULL"), text("")].into(),
        vec![-1, i64::from(i32::MAX)].into(),
        Value::Array(Vec::new()),
    ] {
        assert_eq!(echo(value.clone()), value);
    }
}

#[pg_test]
fn narrow_integers_keep_their_sign() {
    assert_eq!(int("SELECT -2::smallint"), -2);
    assert_eq!(int("SELECT -2::integer"), -2);
    assert_eq!(int("SELECT 4294967295::oid"), i64::from(u32::MAX));
}

#[pg_test]
fn nulls_are_read_inside_arrays_too() {
    assert_eq!(values("SELECT NULL::text"), [Value::Null]);
    assert_eq!(
        values("SELECT ARRAY[1, NULL]"),
        [vec![Some(1), None].into()]
    );
}

#[pg_test]
fn timestamps_count_from_the_unix_epoch() {
    let instant = values("SELECT to_timestamp(1700000000.125)");
    assert_eq!(instant, [Value::timestamp(1_700_000_000_125)]);
}

#[pg_test]
fn text_is_read_whole_however_it_is_stored() {
    run("CREATE TABLE t (long text)");
    run("INSERT INTO t VALUES (repeat('ab', 2000)), (repeat('ab', 500000))");
    run("ALTER TABLE t ALTER long SET STORAGE external");
    run("INSERT INTO t VALUES (repeat('ab', 9000))");
    let expected = [2000, 9000, 500_000].map(|count| Value::from(text(&"ab".repeat(count))));
    assert!(values("SELECT long FROM t ORDER BY 1") == expected);
}

#[pg_test]
fn text_that_is_invalid_in_the_database_keeps_only_its_ascii() {
    let cut_short = Value::Text(b"caf\xc3"[..].into());
    assert_eq!(echo(cut_short), text("caf?").into());
}

#[pg_test]
fn a_value_of_an_unknown_type_is_refused() {
    assert_eq!(
        thrown(|| values("SELECT point(1, 2)")).code,
        sqlstate(b"42804")
    );
}

#[pg_test]
fn an_integer_is_never_cut_to_fit() {
    let report = thrown(|| echo(vec![i64::from(i32::MAX) + 1].into()));
    assert_eq!(report.code, sqlstate(b"42804"));
}

#[pg_test]
fn names_are_quoted_only_where_sql_needs_it() {
    let quoted = ["msg_1", "Msg", "select", "a\"b"].map(|name| text(name).identifier());
    assert_eq!(
        quoted,
        ["msg_1", "\"Msg\"", "\"select\"", "\"a\"\"b\""].map(text)
    );
}

#[pg_test]
fn objects_are_found_by_schema_name_and_arguments() {
    let catalog = names::CATALOG_SCHEMA;
    assert_eq!(names::schema_name(catalog), text("pg_catalog"));
    assert_eq!(
        names::relation(catalog, c"pg_class"),
        Some(oid("'pg_class'::regclass"))
    );
    assert_eq!(names::relation(catalog, c"increment_config"), None);
    let abs = |argument| names::function(catalog, c"abs", &[argument]);
    assert_eq!(
        abs(pg_sys::INT8OID),
        Some(oid("'abs(bigint)'::regprocedure"))
    );
    assert_eq!(abs(pg_sys::TEXTOID), None);
}

#[pg_test]
fn the_prefix_of_the_settings_is_reserved() {
    assert_eq!(guc::show(c"segseq.refill_timeout"), Some(text("30000")));
    assert_eq!(guc::show(c"segseq.misspelt"), None);
    // PostgreSQL 14 cannot reserve a prefix.
    #[cfg(not(feature = "pg14"))]
    run("DO $$BEGIN
             SET segseq.misspelt = 1;
             RAISE 'the setting was accepted';
         EXCEPTION WHEN invalid_name THEN
         END$$");
}
