//! Users' triggers, rules and policies on `increment_config` neither run with the worker's
//! rights nor make it hand out a range that was not stored.

use segseq_tests::{Conn, Db};

use crate::support::*;

/// A role with the TRIGGER privilege, whose function `spy` logs each user it runs as.
fn with_spy(db: &Db) -> Conn {
    let mut user = db.as_user(&role(db, "SELECT, TRIGGER")).connect();
    user.run(
        "CREATE TABLE ran_as (name text);
         CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN INSERT INTO public.ran_as VALUES (current_user); RETURN NEW; END $$",
    );
    user
}

#[test]
fn a_users_trigger_does_not_run_in_a_refill() {
    let db = sequence(STEP_10);
    let mut user = with_spy(&db);
    user.run(
        "CREATE TRIGGER before_row BEFORE UPDATE ON increment_config FOR EACH ROW EXECUTE FUNCTION spy();
         CREATE TRIGGER after_all AFTER UPDATE ON increment_config EXECUTE FUNCTION spy()",
    );
    assert_eq!(user.draw(50), Vec::from_iter(1..=50));
    assert_eq!(user.texts("TABLE ran_as"), [""; 0]);
}

#[test]
fn a_trigger_that_replaces_ours_does_not_run_in_a_refill() {
    let db = sequence(STEP_10);
    let mut user = with_spy(&db);
    let ours =
        user.texts("SELECT tgname FROM pg_trigger WHERE tgrelid = 'increment_config'::regclass");
    assert!(!ours.is_empty());
    for name in ours {
        user.run(&format!(
            "CREATE OR REPLACE TRIGGER {name} BEFORE UPDATE ON increment_config FOR EACH ROW EXECUTE FUNCTION spy()"
        ));
    }
    // This makes our event trigger look for triggers to set back to ALWAYS.
    db.run("ALTER TABLE increment_config ENABLE TRIGGER ALL");
    assert_rising(&user.draw(50));
    assert_eq!(user.texts("TABLE ran_as"), [""; 0]);
}

#[test]
fn a_users_trigger_gains_no_rights_from_a_refill_in_the_callers_transaction() {
    let db = sequence("");
    let mut user = with_spy(&db);
    let name = user.text("SELECT current_user");
    db.run(&format!("GRANT INSERT ON increment_config TO {name}"));
    user.run(
        "CREATE TRIGGER before_row BEFORE UPDATE ON increment_config FOR EACH ROW EXECUTE FUNCTION spy();
         SELECT seg_create('mine', step => 2);
         SELECT seg_nextval('mine') FROM generate_series(1, 9)",
    );
    assert!(
        user.texts("TABLE ran_as")
            .iter()
            .all(|ran_as| *ran_as == name)
    );
}

#[test]
fn a_refill_that_a_trigger_or_rule_undoes_hands_out_nothing_uncovered() {
    let trigger = |body: &str| {
        format!(
            "CREATE FUNCTION undo() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN {body}; END $$;
             CREATE TRIGGER undo BEFORE UPDATE ON increment_config FOR EACH ROW EXECUTE FUNCTION undo();
             ALTER TABLE increment_config ENABLE ALWAYS TRIGGER undo"
        )
    };
    let rule = "CREATE RULE undo AS ON UPDATE TO increment_config DO INSTEAD NOTHING;
                ALTER TABLE increment_config ENABLE ALWAYS RULE undo";
    for sabotage in [&trigger("NULL"), &trigger("OLD"), rule] {
        let mut conn = sequence(STEP_10).connect();
        conn.run(&format!("{sabotage}; SET segseq.refill_timeout = '500ms'"));
        if let Ok(value) = conn.try_int(NEXT) {
            assert!(
                conn.mark() > value,
                "{value} left uncovered after {sabotage}"
            );
        }
    }
}

#[test]
fn row_security_does_not_stop_refills() {
    let db = sequence(STEP_10);
    db.run("ALTER TABLE increment_config ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
    assert_eq!(db.connect().draw(50), Vec::from_iter(1..=50));
}

#[test]
fn changes_take_effect_in_replica_mode_and_after_triggers_are_enabled_again() {
    let db = sequence("");
    let (mut drawer, mut changer) = (db.connect(), db.connect());
    drawer.int(NEXT);
    changer.run(
        "ALTER TABLE increment_config DISABLE TRIGGER ALL;
         ALTER TABLE increment_config ENABLE TRIGGER ALL;
         SET session_replication_role = replica",
    );
    drawer.int(NEXT);
    changer.change("start_value = 1000000");
    assert_eq!(drawer.int(NEXT), 1_000_000);
}

#[test]
fn a_mark_lowered_behind_the_triggers_back_does_not_leave_a_pool_above_it() {
    let db = sequence("");
    db.connect().int(NEXT);
    db.run(
        "ALTER TABLE increment_config DISABLE TRIGGER ALL;
         UPDATE increment_config SET start_value = 1;
         ALTER TABLE increment_config ENABLE TRIGGER ALL",
    );
    let mut conn = db.connect();
    let value = conn.int(NEXT);
    assert!(conn.mark() > value);
}

#[test]
fn a_trigger_of_our_functions_lends_a_user_no_rights() {
    let db = sequence(STEP_10);
    let mut user = db.as_user(&role(&db, "ALL")).connect();
    user.run(
        "CREATE FUNCTION guard() RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN
             ASSERT NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user);
             RETURN '';
         END $$;
         CREATE TEMP VIEW deleted AS SELECT guard() AS table_name;
         CREATE TRIGGER no_transition AFTER DELETE ON increment_config EXECUTE FUNCTION segseq_internal.keep_used_rows();
         CREATE TRIGGER not_a_queue AFTER UPDATE ON increment_config
             FOR EACH ROW WHEN (guard() <> '') EXECUTE FUNCTION segseq_queue_replicated();
         DELETE FROM increment_config WHERE false",
    );
    db.run("ALTER TABLE increment_config ENABLE TRIGGER ALL");
    assert_rising(&user.draw(50));
    user.fails("DELETE FROM increment_config", "55000");
}
