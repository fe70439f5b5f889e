//! The plain SQL file, on a server without the extension's files.

use std::fs;
use std::path::Path;
use std::process::Command;

use segseq_tests::{CommandExt, TempDir, repository};

use crate::edition::{BLOCK, Edition, OWNER, create_tables, lend_at, managed_server};

const RESERVE: &str = "SELECT first_value FROM segseq.seg_reserve('blocks', 10)";

#[test]
fn the_regression_files_give_the_output_of_the_extension() {
    let suite = repository().join("tests/pg_regress");
    let pkglibdir = managed_server().install().pg_config("--pkglibdir");
    // Event triggers take a superuser.
    for (name, user) in [
        ("block_lend", OWNER),
        ("block_findings", OWNER),
        ("block_migrations", "postgres"),
    ] {
        let (db, output) = (Edition::Plain.database(), TempDir::create());
        let result = Command::new(Path::new(&pkglibdir).join("pgxs/src/test/regress/pg_regress"))
            .args(["--use-existing", "--host=127.0.0.1", "--encoding=UTF8"])
            .args(["--dbname", db.name(), "--user", user])
            .args(["--port", &db.port().to_string(), "--bindir"])
            .arg(managed_server().install().bindir())
            .args([Path::new("--inputdir"), &suite])
            .args([Path::new("--outputdir"), &output])
            .arg(name)
            .try_run();
        if let Err(log) = result {
            let diffs = fs::read_to_string(output.join("regression.diffs"));
            panic!("{log}{}", diffs.unwrap_or_default());
        }
    }
}

#[test]
fn it_revokes_default_grants_and_running_it_again_changes_nothing() {
    let db = Edition::Plain.empty_database("ENCODING 'LATIN1' TEMPLATE template0");
    db.as_user("postgres").run("CREATE ROLE anon");
    for kind in ["SCHEMAS", "TABLES", "FUNCTIONS"] {
        db.run(&format!(
            "ALTER DEFAULT PRIVILEGES GRANT ALL ON {kind} TO anon, PUBLIC"
        ));
    }
    db.load_plain_file();
    let mut conn = db.connect();
    let granted = conn.texts(
        "SELECT nspname FROM pg_namespace
         WHERE nspname = 'segseq' AND has_schema_privilege('anon', oid, 'USAGE, CREATE')
         UNION ALL SELECT proname FROM pg_proc
         WHERE pronamespace = 'segseq'::regnamespace AND has_function_privilege('anon', oid, 'EXECUTE')
         UNION ALL SELECT relname FROM pg_class
         WHERE relnamespace = 'segseq'::regnamespace AND has_table_privilege('anon', oid, 'SELECT, UPDATE')",
    );
    assert_eq!(granted, [""; 0]);

    create_tables(&db, 2);
    conn.run(&format!(
        "SELECT segseq.seg_create('blocks'); {RESERVE}; {};
         GRANT SELECT ON segseq.seg_blocks TO anon",
        lend_at(BLOCK)
    ));
    let dump = || {
        let text = db.tool("pg_dump").run();
        let lines = text.lines().filter(|line| !line.contains("restrict "));
        lines.collect::<Vec<_>>().join("\n")
    };
    let before = dump();
    db.load_plain_file();
    assert_eq!(dump(), before);
}

#[test]
fn reservations_are_apart_and_commit_synchronously() {
    let db = Edition::Plain.database();
    db.run("SELECT segseq.seg_create('blocks', start => 100)");
    let mut firsts = db
        .in_parallel(4, |conn| [0; 25].map(|_| conn.int(RESERVE)))
        .concat();
    firsts.sort_unstable();
    assert_eq!(firsts, (100..1100).step_by(10).collect::<Vec<_>>());

    let mut conn = db.connect();
    for (set, used) in [
        ("off", "on"),
        ("local", "on"),
        ("remote_apply", "remote_apply"),
    ] {
        conn.run(&format!("SET synchronous_commit = {set}"));
        conn.run(&format!("BEGIN; {RESERVE}"));
        assert_eq!(conn.text("SHOW synchronous_commit"), used);
        conn.run("COMMIT");
        assert_eq!(conn.text("SHOW synchronous_commit"), set);
    }
    let all = conn.text("SELECT * FROM segseq.seg_reserve('blocks', 5)");
    assert_eq!(all, "1130|1134|1");
}

#[test]
fn the_central_row_refuses_what_could_repeat_a_value_or_makes_no_sense() {
    let mut conn = Edition::Plain.database().connect();
    conn.run(
        "SET search_path = segseq; SELECT seg_create('blocks', 50);
         SELECT seg_create('blocks', if_not_exists => true), seg_drop('none', if_exists => true)",
    );
    for (sql, code) in [
        ("UPDATE increment_config SET start_value = 49", "55000"),
        ("SELECT (seg_reserve('blocks', 10)).*", "0A000"),
        ("SELECT seg_reserve('blocks', 9223372036854775800)", "2200H"),
        ("SELECT seg_reserve('blocks', 0)", "22023"),
        ("SELECT seg_reserve('blocks', NULL)", "22004"),
        ("SELECT seg_reserve('none', 1)", "42704"),
        ("SELECT seg_create('blocks')", "23505"),
        ("SELECT seg_create('')", "22023"),
        ("SELECT seg_create('a', -1)", "22023"),
        ("SELECT seg_create(NULL)", "22004"),
        ("SELECT seg_drop('none')", "42704"),
        ("SELECT seg_lend('public', 'blocks')", "0A000"),
    ] {
        conn.fails(sql, code);
    }
    assert_eq!(conn.int(RESERVE), 50);
    conn.run("SELECT seg_drop('blocks')");
    conn.fails(RESERVE, "42704");
}

#[test]
fn it_reads_no_table_with_more_rights_than_its_owner_has() {
    let db = Edition::Plain.database();
    create_tables(&db, 1);
    db.run(&format!(
        "{}; INSERT INTO t1 DEFAULT VALUES",
        lend_at(BLOCK)
    ));
    let mut superuser = db.as_user("postgres").connect();
    let row = superuser.text(&lend_at(2 * BLOCK));
    assert!(row.starts_with("skipped|") && row.contains("SET ROLE regress_owner"));
    superuser.run("SET ROLE regress_owner");
    let again = superuser.text("SELECT action FROM segseq.seg_lend('public')");
    assert_eq!(again, "lent");
    assert_eq!(superuser.int("SELECT nextval('t1_id_seq')"), 2 * BLOCK);
}

#[test]
fn a_dump_of_the_lent_schema_alone_is_known_for_a_copy() {
    let (db, copy) = (Edition::Plain.database(), Edition::Plain.database());
    db.run("CREATE SCHEMA app; SELECT segseq.seg_lend('app', first_value => 10, block => 10)");
    let dump = db.tool("pg_dump").args(["-s", "-n", "app"]).run();
    let statements: Vec<_> = dump
        .lines()
        .filter(|line| !line.starts_with('\\'))
        .collect();
    copy.run(&statements.join("\n"));
    let found = copy.connect().text(crate::edition::FINDINGS);
    assert_eq!(found, "block_copied");
}
