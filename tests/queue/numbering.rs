//! A row is numbered under the key that it is stored with.

use segseq_tests::{Cluster, Db};

const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";

fn numbered_by_a(at_commit: bool) -> Db {
    let db = Cluster::shared().database();
    db.run(&format!(
        "CREATE TABLE t (a int, b int, number bigint);
         SELECT seg_gapless_create('c');
         SELECT seg_gapless_attach('c', 't', 'number', '{{a}}', at_commit => {at_commit});
         INSERT INTO t VALUES (1, 1)"
    ));
    db
}

#[test]
fn a_commit_fails_if_a_trigger_changes_the_key_of_the_row_that_it_numbers() {
    let mut conn = numbered_by_a(true).connect();
    conn.run(
        "CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.a := 1; RETURN NEW; END $$;
         CREATE TRIGGER stamp BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION stamp()",
    );
    conn.fails("INSERT INTO t VALUES (2, 1)", "55000")
        .detail_has("key");
    conn.run("INSERT INTO t VALUES (1, 1)");
    assert_eq!(conn.ints("SELECT number FROM t ORDER BY 1"), [1, 2]);
}

#[test]
fn an_older_snapshot_does_not_number_by_the_key_of_its_time() {
    for at_commit in [false, true] {
        let by_b = format!(
            "SELECT seg_gapless_attach('c', 't', 'number', '{{b}}', at_commit => {at_commit})"
        );
        let swap = "ALTER TABLE t RENAME a TO old_a; ALTER TABLE t RENAME b TO a";
        for (change, row) in [(swap, "(1, 7)"), (&by_b, "(7, 1)")] {
            let db = numbered_by_a(at_commit);
            let mut conn = db.connect();
            conn.run(BEGIN);
            db.run(change);
            let insert = format!("INSERT INTO t VALUES {row}");
            if let Err(error) = conn.try_run(&format!("{insert}; COMMIT")) {
                error.assert_code("40001");
                conn.run("ROLLBACK");
                conn.run(&format!("{BEGIN}; {insert}; COMMIT"));
            }
            let numbers = conn.ints("SELECT number FROM t ORDER BY 1");
            assert_eq!(numbers, [1, 2], "after {change}");
        }
    }
}
