//! Attaching a whole schema, and getting it back as it was.

use segseq_tests::{Cluster, CommandExt, Conn, Db, assert_distinct};

use crate::fixtures::assert_healthy;

/// An empty database with the extension, as its owner, who is no superuser.
fn owned_database(owner: &str) -> Db {
    let db = Cluster::shared().database();
    db.run(&format!(
        "ALTER DATABASE {} OWNER TO {owner}; GRANT ALL ON increment_config TO {owner} WITH GRANT OPTION",
        db.name()
    ));
    db.as_user(owner)
}

/// A database with `schema.sql`, whose roles begin with `prefix`.
fn application(prefix: &str) -> Db {
    let mut schema = include_str!("schema.sql").to_owned();
    for role in ["owner", "reader", "writer", "deputy"] {
        let name = format!("{prefix}_{role}");
        Cluster::shared()
            .admin()
            .run(&format!("CREATE ROLE {name} LOGIN"));
        schema = schema.replace(&format!(":{role}"), &name);
    }
    let db = owned_database(&format!("{prefix}_owner"));
    db.run(&schema);
    db
}

fn schema_dump(db: &Db) -> String {
    let schemas = ["--schema-only", "--schema=app", r#"--schema="Old Rows""#];
    let dump = db.tool("pg_dump").args(schemas).run();
    // The key of these lines is random.
    let lines = dump.lines().filter(|line| !line.contains("restrict "));
    lines.collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_same_dump(before: &str, after: &str) {
    let difference = before.lines().zip(after.lines()).find(|(a, b)| a != b);
    assert_eq!(difference, None);
    assert_eq!(before.len(), after.len());
}

/// Inserts a row into each of these, and returns every ID with the sequence that it comes from.
fn insert_everywhere(conn: &mut Conn, columns: &[Vec<String>]) -> Vec<(String, i64)> {
    let insert = |column: &Vec<String>| {
        let [table, column, name] = &column[..] else {
            panic!("{column:?}")
        };
        let sql = format!("INSERT INTO {table} DEFAULT VALUES RETURNING {column}");
        (name.clone(), conn.int(&sql))
    };
    columns.iter().map(insert).collect()
}

/// Before PostgreSQL 17, the partitions of an identity column take rows only through their parent.
const COLUMNS: &str =
    "SELECT relation, quote_ident(column_name), name FROM seg_attach_all('app', dry_run => true)
     WHERE relation::text !~ 'reading_1'";

#[test]
fn a_schema_comes_back_as_it_was_and_no_id_repeats() {
    let db = application("back");
    let (mut conn, mut superuser) = (db.connect(), db.as_user("postgres").connect());
    superuser
        .run("SET ROLE back_deputy; GRANT USAGE ON app.invoice_id_seq TO back_reader; RESET ROLE");
    let before = schema_dump(&db);
    let columns = conn.rows(COLUMNS);
    assert_eq!(columns.len(), 30);
    assert_same_dump(&before, &schema_dump(&db));

    let mut ids = insert_everywhere(&mut conn, &columns);
    for _ in 0..2 {
        let actions = "SELECT DISTINCT action, problem FROM seg_attach_all('app')";
        assert_eq!(conn.texts(actions), ["attached|NULL"]);
        assert_eq!(conn.texts(actions), ["kept|NULL"]);
        assert_eq!(conn.int("SELECT count(*) FROM seg_columns"), 32);
        assert_healthy(&mut conn);
        ids.extend(insert_everywhere(&mut conn, &columns));
        let writer = db.as_user("back_writer");
        writer.run("INSERT INTO app.small DEFAULT VALUES; INSERT INTO app.tuned DEFAULT VALUES");

        // Only a superuser can make a grant in another role's name.
        superuser.run("SELECT seg_detach_all('app')");
        assert_same_dump(&before, &schema_dump(&db));
        assert_eq!(conn.int("SELECT count(*) FROM increment_config"), 0);
        ids.extend(insert_everywhere(&mut conn, &columns));
    }
    assert_distinct(ids);
    // It has kept its stripe of the increment.
    assert_eq!(conn.int("SELECT nextval('app.tuned_counter') % 50"), 0);
}

#[test]
fn the_way_back_survives_a_dump_and_restore_by_the_owner_of_the_database() {
    let old = application("moved");
    let before = schema_dump(&old);
    let columns = old.connect().rows(COLUMNS);
    old.run("SELECT seg_attach_all('app')");
    let mut ids = insert_everywhere(&mut old.connect(), &columns);

    // Only a superuser could restore these grants.
    let superuser = old.as_user("postgres");
    superuser.run("REVOKE ALL ON increment_config FROM moved_owner CASCADE");

    let new = owned_database("moved_owner");
    let dump = Cluster::shared().dir().join("moved.dump");
    let mut pg_dump = old.tool("pg_dump");
    pg_dump.args(["--format=custom", "--file"]);
    pg_dump.arg(&dump).run();
    let mut pg_restore = new.tool("pg_restore");
    // It would fail on the extension's comment, which is not the owner's to set.
    let mut list = old.tool("pg_restore");
    let contents = list.arg("--list").arg(&dump).run();
    let wanted = contents.lines().filter(|line| !line.contains("EXTENSION"));
    let list = dump.with_extension("list");
    std::fs::write(&list, wanted.collect::<Vec<_>>().join("\n")).unwrap();
    pg_restore.args(["--exit-on-error", "--dbname", new.name(), "--use-list"]);
    pg_restore.arg(&list).arg(&dump).run();

    let mut conn = new.connect();
    conn.run("SELECT seg_detach_all('app')");
    assert_same_dump(&before, &schema_dump(&new));
    ids.extend(insert_everywhere(&mut conn, &columns));
    assert_distinct(ids);
}

#[test]
fn a_dry_run_neither_waits_for_a_writer_nor_blocks_one() {
    let db = Cluster::shared().database();
    let (mut app, mut admin) = (db.connect(), db.connect());
    app.run("CREATE TABLE t (id serial, other bigint GENERATED BY DEFAULT AS IDENTITY)");
    app.run("SET lock_timeout = '1 ms'; BEGIN; INSERT INTO t DEFAULT VALUES");
    admin.run("SET lock_timeout = '1 ms'; BEGIN");
    let dry_run = "SELECT action FROM seg_attach_all('public', dry_run => true)";
    assert_eq!(admin.texts(dry_run), ["attached"; 2]);
    app.run("COMMIT; INSERT INTO t DEFAULT VALUES");
}

#[test]
fn databases_that_attach_the_same_schema_to_a_central_one_share_its_sequences() {
    let [central, first, second] = [1, 2, 3].map(|rows| {
        let db = Cluster::shared().database();
        db.run(&format!(
            "CREATE TABLE t (id serial); INSERT INTO t SELECT FROM generate_series(1, {rows}00)"
        ));
        db
    });
    central.run("SELECT seg_attach_all('public', headroom => 1000)");
    // No range has gone to another database yet.
    central.run("BEGIN; SELECT seg_detach_all('public'); ROLLBACK");
    for shard in [&first, &second] {
        shard.link("central", &central);
        shard.run("CREATE TABLE only_here (id serial)");
        for dry_run in [true, false] {
            let actions = shard.connect().texts(&format!(
                "SELECT relation, action FROM seg_attach_all('public', {dry_run}, '{{central}}')"
            ));
            assert_eq!(actions, ["only_here|skipped", "t|attached"]);
        }
    }
    let insert = "INSERT INTO t SELECT FROM generate_series(1, 3) RETURNING id";
    let ids = [&central, &first, &second].map(|db| db.connect().ints(insert));
    assert!(ids.concat().iter().all(|&id| id > 1100), "{ids:?}");
    assert_distinct(ids.concat());

    for db in [&first, &central] {
        let mut conn = db.connect();
        for call in ["seg_detach('public.t_id_seq')", "seg_detach_all('public')"] {
            conn.fails(&format!("SELECT {call}"), "55000")
                .hint_has("force");
        }
        conn.run("SELECT seg_detach_all('public', force => true)");
    }
}

#[test]
fn a_striped_schema_keeps_its_stripe_both_ways() {
    let db = Cluster::shared().database();
    db.run(&format!(
        "ALTER DATABASE {} SET segseq.node_id = 2",
        db.name()
    ));
    let mut conn = db.connect();
    conn.run(
        "CREATE TABLE t (id bigint GENERATED BY DEFAULT AS IDENTITY); INSERT INTO t VALUES (99);
         SELECT seg_attach_all('public', node_total => 3)",
    );
    let insert = "INSERT INTO t VALUES (DEFAULT), (DEFAULT) RETURNING id";
    assert_eq!(conn.ints(insert), [101, 104]);
    conn.run("SELECT seg_detach_all('public')");
    let ids = conn.ints(insert);
    assert!(ids.iter().all(|id| id % 3 == 2 && *id > 104), "{ids:?}");
    conn.run("TRUNCATE t RESTART IDENTITY");
    assert_eq!(conn.ints(insert), [2, 5]);
}
