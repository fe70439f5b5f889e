//! Reading tables without SQL.

use super::{int, oid, run, text, thrown};
use crate::pg::Oid;
use crate::pg::report::sqlstate;
use crate::pg::table::Table;
use crate::pg::value::Value;
use pgrx::pg_test;

/// Rows 1 to 1000, after a dropped column.
fn filled() -> Oid {
    run("CREATE TABLE t (dropped integer, id integer, name varchar(9))");
    run("ALTER TABLE t DROP dropped");
    run("INSERT INTO t SELECT n, 'row ' || n FROM generate_series(1, 1000) n");
    oid("'t'::regclass")
}

fn id_of(table: Oid, name: &str) -> Option<i64> {
    let table = Table::open(table).unwrap();
    table.find(c"name", &text(name).into(), |row| row.get(c"id").int())?
}

#[pg_test]
fn a_row_is_found_whatever_the_indexes() {
    let table = filled();
    for index in [
        "SELECT",
        "CREATE UNIQUE INDEX ON t (name) WHERE id < 5",
        "CREATE UNIQUE INDEX ON t (upper(name))",
        "CREATE UNIQUE INDEX ON t (id, name)",
        "CREATE UNIQUE INDEX ON t (name)",
    ] {
        run(index);
        assert_eq!(id_of(table, "row 700"), Some(700), "{index}");
        assert_eq!(id_of(table, "ROW 700"), None, "{index}");
    }
}

#[pg_test]
fn only_the_latest_version_of_a_row_is_read() {
    let table = filled();
    run("UPDATE t SET id = -id; DELETE FROM t WHERE name = 'row 2'");
    assert_eq!(
        [id_of(table, "row 1"), id_of(table, "row 2")],
        [Some(-1), None]
    );
    let own = Table::open(table).unwrap().all(|row| row.is_own());
    assert_eq!(own, [true; 999]);
}

#[pg_test]
fn rights_and_row_security_hide_nothing() {
    let table = filled();
    run("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE ROLE ordinary; SET LOCAL ROLE ordinary");
    assert_eq!(id_of(table, "row 7"), Some(7));
}

#[pg_test]
fn a_copy_of_a_row_changes_only_the_named_columns() {
    let table = Table::open(filled()).unwrap();
    let seen = table.find(c"id", &Value::Int(3), |row| {
        let copy = row.with(&[(c"name", Value::Null)]);
        [copy.get(c"id"), copy.get(c"name"), row.get(c"name")]
    });
    assert_eq!(seen, Some([3.into(), Value::Null, text("row 3").into()]));
}

#[pg_test]
fn a_dropped_table_or_column_is_reported() {
    let table = filled();
    run("DROP TABLE t");
    assert!(Table::open(table).is_none());
    let report = thrown(|| id_of(oid("'pg_am'::regclass"), "heap"));
    assert_eq!(report.code, sqlstate(b"42703"));
}

#[pg_test]
fn a_scan_leaves_no_memory_context_behind() {
    let table = filled();
    assert_eq!(id_of(table, "row 1"), Some(1));
    assert_eq!(
        int("SELECT count(*) FROM pg_backend_memory_contexts WHERE name = 'segseq'"),
        0
    );
}
