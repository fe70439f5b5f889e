//! The argument `name`: blocks from the servers of a sequence.

use segseq_tests::{Cluster, Conn, Db};

use crate::edition::BLOCK;

const LEND: &str = "SELECT action FROM seg_lend('public', 'blocks')";
const FIRST: &str = "SELECT first_value FROM seg_blocks";

/// A central database whose sequence has these options, and a tenant database that it serves.
fn pair(options: &str) -> (Db, Conn) {
    let (central, db) = (Cluster::shared().database(), Cluster::shared().database());
    let name = central.name();
    central.run(&format!("ALTER DATABASE {name} SET segseq.node_id = 1"));
    central.run(&format!("SELECT seg_create('blocks', {options})"));
    db.link("central", &central);
    db.run("SELECT seg_create('blocks', servers => '{central}'); CREATE TABLE t (id bigserial)");
    (central, db.connect())
}

fn mark(central: &Db) -> i64 {
    central.connect().int("SELECT mark FROM seg_sequences")
}

#[test]
fn a_block_lies_above_its_size_and_every_sequence_and_is_never_lent_again() {
    let (central, mut conn) = pair("start => 1");
    conn.run("BEGIN READ ONLY");
    let dry_run = "SELECT action FROM seg_lend('public', 'blocks', dry_run => true)";
    assert_eq!(conn.text(dry_run), "lent");
    conn.run("COMMIT");
    assert_eq!(mark(&central), 1);

    conn.run(&format!("BEGIN; {LEND}"));
    assert_eq!(conn.int(FIRST), BLOCK);
    conn.run(&format!("ROLLBACK; {LEND}"));
    assert!(conn.int(FIRST) >= 2 * BLOCK);

    conn.run(&format!(
        "ALTER SEQUENCE t_id_seq NO MAXVALUE; SELECT setval('t_id_seq', {})",
        7 * BLOCK
    ));
    assert_eq!(conn.text(LEND), "lent");
    assert_eq!(conn.int(FIRST), 7 * BLOCK + 1);
    assert!(mark(&central) > 8 * BLOCK);
}

#[test]
fn the_fix_of_a_low_block_takes_a_new_one_of_its_size() {
    let (_central, mut conn) = pair("max_value => 2147483647");
    conn.run(
        "SELECT seg_lend('public', 'blocks', block => 1000000, sequences => '{t_id_seq}');
         SELECT setval('t_id_seq', 1900000)",
    );
    let fix = "SELECT fix FROM seg_check() WHERE code = 'block_low'";
    let statement = conn.text(fix);
    conn.run(&statement);
    assert!(conn.texts(fix).is_empty());
    assert!(conn.bool(
        "SELECT first_value >= 2000000 AND last_value - first_value = 999999 FROM seg_blocks"
    ));
    conn.fails(LEND, "2200H");
}

#[test]
fn a_sequence_that_cannot_give_a_contiguous_block_of_its_own_is_refused() {
    let (central, mut conn) = pair("node_total => 2");
    conn.fails(LEND, "0A000").detail_has("striped");
    assert_eq!(mark(&central), 1);
    conn.run(
        "SELECT seg_create('local'), seg_create('timed', layout => 'mastodon'),
                seg_create('routed', shards => 2, routable => true, servers => '{central}')",
    );
    for (name, code) in [
        ("local", "55000"),
        ("timed", "0A000"),
        ("routed", "0A000"),
        ("missing", "42704"),
    ] {
        conn.fails(&format!("SELECT seg_lend('public', '{name}')"), code)
            .message_has(name);
    }
    assert!(conn.texts(FIRST).is_empty());
}

#[test]
fn a_sequence_that_attaching_has_used_up_stays_so() {
    let mut conn = Cluster::shared().database().connect();
    conn.run(
        "CREATE TABLE t (id bigserial); CREATE VIEW v AS SELECT nextval('t_id_seq');
         SELECT seg_create('t'); SELECT seg_attach('t');
         SELECT seg_lend('public', first_value => 1000000000000)",
    );
    conn.fails("TABLE v", "2200H");
    assert_eq!(
        conn.int("SELECT count(*) FROM seg_check() WHERE code ~ '^block'"),
        0
    );
}

#[test]
fn a_sequence_that_gets_its_old_bounds_back_by_detaching_is_reported() {
    let mut conn = Cluster::shared().database().connect();
    conn.run(&format!(
        "CREATE TABLE t (id bigserial); SELECT seg_attach_all('public');
         SELECT seg_lend('public', first_value => {BLOCK}); SELECT seg_detach_all('public')"
    ));
    let fix = conn.text("SELECT fix FROM seg_check() WHERE code = 'block_missing'");
    conn.run(&fix);
    assert_eq!(conn.int("INSERT INTO t DEFAULT VALUES RETURNING id"), BLOCK);
}
