//! An error tells where it arose, and one of PostgreSQL's passes through the library unchanged.

use segseq_tests::{Cluster, Db, repository};

use crate::support::*;

/// All that psql prints of a statement's error.
fn verbose_error(db: &Db, sql: &str) -> String {
    let mut psql = db.tool("psql");
    psql.args(["--no-psqlrc", "--set=VERBOSITY=verbose", "--command", sql]);
    String::from_utf8(
        psql.env("PGCLIENTENCODING", "UTF8")
            .output()
            .unwrap()
            .stderr,
    )
    .unwrap()
}

#[test]
fn an_error_of_postgresql_keeps_every_field_in_any_encoding() {
    for encoding in ["UTF8", "LATIN1"] {
        let db =
            Cluster::shared().empty_database(&format!("ENCODING {encoding} TEMPLATE template0"));
        db.run(
            r#"CREATE EXTENSION segseq; SELECT seg_create('s');
            ALTER TABLE increment_config ADD CONSTRAINT "größe" CHECK (start_value <> 8);
            CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
                $$BEGIN RAISE 'zu früh' USING ERRCODE = 'PT429', HINT = 'später', COLUMN = 'maß'; END$$;
            CREATE TRIGGER refuse BEFORE UPDATE ON increment_config
                FOR EACH ROW WHEN (NEW.start_value = 9) EXECUTE FUNCTION refuse()"#,
        );
        for (value, parts) in [
            (
                7,
                [
                    "23514",
                    "CONSTRAINT NAME:  größe",
                    "TABLE NAME:  increment_config",
                    "ExecConstraints",
                ],
            ),
            (
                8,
                [
                    "PT429: zu früh",
                    "HINT:  später",
                    "COLUMN NAME:  maß",
                    "function refuse() line 1",
                ],
            ),
        ] {
            let error = verbose_error(
                &db,
                &format!("SELECT seg_setval('s', {value}, force => true)"),
            );
            for part in parts {
                assert!(error.contains(part), "{part:?} is not in {error}");
            }
        }
    }
}

#[test]
fn an_error_names_the_line_that_raised_it() {
    let error = verbose_error(&sequence(""), "SELECT seg_shard_of('s', 1)");
    let (_, line) = error
        .trim()
        .split_once("LOCATION:  shard_of.rs:")
        .expect(&error);
    let source = std::fs::read_to_string(repository().join("src/api/shard_of.rs")).unwrap();
    let line = source
        .lines()
        .nth(line.parse::<usize>().unwrap() - 1)
        .unwrap();
    assert!(line.contains("NotRoutable"), "{line}");
}

#[test]
fn a_function_declared_with_other_types_is_refused() {
    let db = sequence("");
    let mut conn = db.connect();
    conn.run(&format!(
        "{NEXT};
         CREATE FUNCTION by_number(bigint) RETURNS bigint LANGUAGE c AS '$libdir/segseq', 'seg_nextval';
         CREATE FUNCTION as_text(text) RETURNS text LANGUAGE c AS '$libdir/segseq', 'seg_currval'"
    ));
    conn.fails("SELECT by_number(1)", "42804");
    conn.fails("SELECT as_text('s')", "42804");
}
