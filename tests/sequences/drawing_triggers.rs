//! An `ENABLE ALWAYS` trigger on `increment_config` may itself use a sequence, as an audit trigger
//! does. It runs inside refills, and when a commit settles the marks of the rows that it wrote.

use segseq_tests::{Conn, Db};

use crate::support::*;

const NOTE: &str = "INSERT INTO public.audit VALUES (public.seg_nextval('audit'))";
const OTHER_ROWS: &str = "NEW.table_name <> 'audit'";
/// Marks are settled in the order of the rows, so the trigger fires before and after its own turn.
const CREATE_AND_DRAW: &str = "SELECT seg_create(name) FROM unnest('{a, audit, z}'::text[]) name;
                               SELECT seg_nextval('a'), seg_nextval('z')";

fn audited(db: &Db, timing: &str, condition: &str, body: &str) -> Conn {
    let mut conn = db.connect();
    conn.run(&format!(
        "CREATE TABLE audit (id bigint);
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
             AS $$ DECLARE kept bigint; BEGIN {body}; RETURN NEW; END $$;
         CREATE TRIGGER note {timing} UPDATE ON increment_config FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION note();
         ALTER TABLE increment_config ENABLE ALWAYS TRIGGER note"
    ));
    conn
}

#[test]
fn what_a_trigger_draws_during_the_commit_is_not_drawn_again() {
    for timing in ["AFTER", "BEFORE"] {
        let mut conn = audited(&sequence(""), timing, OTHER_ROWS, NOTE);
        conn.run(CREATE_AND_DRAW);
        conn.run(NOTE);
        let ids = conn.ints("SELECT id FROM audit ORDER BY id");
        assert_rising(&ids);
        assert_eq!(ids.len(), 5);
    }
}

#[test]
fn a_commit_fails_if_its_trigger_keeps_a_value_whose_refill_was_rolled_back() {
    let body = "BEGIN kept := public.seg_nextval('audit'); RAISE 'undo'; EXCEPTION WHEN raise_exception THEN END;
                INSERT INTO public.audit VALUES (kept)";
    let mut conn = audited(&sequence(""), "AFTER", OTHER_ROWS, body);
    conn.fails(CREATE_AND_DRAW, "55000").message_has("audit");
}

#[test]
fn a_worker_does_not_wait_for_itself() {
    let db = sequence("");
    db.run("SELECT seg_create('audit')");
    let mut conn = audited(&db, "AFTER", OTHER_ROWS, NOTE);
    conn.fails(NEXT, "55000").message_has("audit");
    conn.wait_until("SELECT values_in_memory > 0 FROM seg_sequences WHERE name = 'audit'");
    assert_eq!(conn.int(NEXT), 1);
    assert_eq!(conn.ints("TABLE audit"), [1]);
}

#[test]
fn a_refill_whose_trigger_needs_that_refill_is_refused() {
    let db = sequence("");
    db.run("SELECT seg_create('audit')");
    audited(&db, "AFTER", "true", NOTE)
        .fails("SELECT seg_nextval('audit')", "55000")
        .message_has("audit");
}

#[test]
fn a_trigger_that_changes_the_row_in_each_refill_cannot_keep_a_draw_for_ever() {
    let touch = "UPDATE public.increment_config SET gmt_modified = now() WHERE id = NEW.id";
    let is_refill = "NEW.start_value > OLD.start_value";
    let mut conn = audited(&sequence(""), "AFTER", is_refill, touch);
    conn.run("SET segseq.refill_timeout = 100; SET statement_timeout = '20s'");
    conn.fails("SELECT seg_create('a'); SELECT seg_nextval('a')", "53400");
}
