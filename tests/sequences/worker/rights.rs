//! A refill runs with the rights of the owner of `increment_config`, and needs no others.

use segseq_tests::Cluster;

use crate::support::*;

#[test]
fn a_trigger_that_the_tables_owner_adds_runs_as_that_owner() {
    let db = sequence(STEP_10);
    let owner = role(&db, "SELECT");
    db.run(&format!("ALTER TABLE increment_config OWNER TO {owner}"));
    let mut conn = db.as_user(&owner).connect();
    conn.run(
        "CREATE TABLE seen (name text);
         CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             IF NEW.cache = OLD.cache THEN
                 INSERT INTO public.seen VALUES (current_user);
                 PERFORM set_config('application_name', 'spied on', false);
             END IF;
             RETURN NEW;
         END $$;
         CREATE TRIGGER spy AFTER UPDATE ON increment_config FOR EACH ROW EXECUTE FUNCTION spy();
         ALTER TABLE increment_config ENABLE ALWAYS TRIGGER spy, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
    );
    conn.draw(25);
    // A superuser who has changed the row refills by itself.
    let mut superuser = db.connect();
    superuser.run(&format!(
        "UPDATE increment_config SET cache = 5; {}",
        draws(25)
    ));
    assert_eq!(superuser.text("SHOW application_name"), "");
    assert_eq!(conn.text("SELECT DISTINCT name FROM seen"), owner);

    // A deferred trigger would run at the commit, when the worker is itself again.
    conn.run(
        "DROP TRIGGER spy ON increment_config;
         CREATE CONSTRAINT TRIGGER spy AFTER UPDATE ON increment_config INITIALLY DEFERRED
             FOR EACH ROW EXECUTE FUNCTION spy();
         ALTER TABLE increment_config ENABLE ALWAYS TRIGGER spy",
    );
    conn.fails(&draws(50), "42501")
        .message_has("deferred trigger");
}

#[test]
fn refills_do_not_need_the_first_role_to_be_a_superuser() {
    let cluster = Cluster::builder()
        .set("shared_preload_libraries", "segseq")
        .start();
    let db = cluster.empty_database("").as_user("admin");
    cluster.admin().run("CREATE ROLE admin SUPERUSER LOGIN");
    // Later majors refuse this.
    if cluster.major() < 16 {
        db.run("ALTER ROLE postgres NOSUPERUSER");
    }
    db.run(&format!("CREATE EXTENSION segseq; {}", create(STEP_10)));
    let mut conn = db.connect();
    conn.change("usage_role = 'admin'");
    let mut drawn = conn.draw(25);
    drawn.extend(conn.ints(&format!(
        "UPDATE increment_config SET cache = 5; {}",
        draws(25)
    )));
    cluster.crash();
    let mut conn = db.connect();
    conn.wait_until("SELECT values_in_memory > 0 FROM seg_sequences");
    assert_rising(&[drawn, conn.draw(25)].concat());
}
