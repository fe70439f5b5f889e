//! No input makes the library run out of memory, which would restart the whole server.

use std::process::Command;

use segseq_tests::{Cluster, CommandExt};

use crate::support::*;

/// What `ulimit -v` does, for one backend: it may map `megabytes` more than it has now.
fn limit_memory(pid: i32, megabytes: i64) {
    let bytes = (status_kb(pid, "VmSize") + megabytes * 1024) * 1024;
    let arguments = [format!("--pid={pid}"), format!("--as={bytes}")];
    Command::new("prlimit")
        .args(arguments)
        .as_server_user()
        .run();
}

fn status_kb(pid: i32, field: &str) -> i64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let mut words = status
        .split_whitespace()
        .skip_while(|word| !word.starts_with(field));
    words.nth(1).unwrap().parse().unwrap()
}

#[test]
fn huge_arguments_are_refused_before_they_are_copied() {
    let cluster = Cluster::started();
    let db = sequence_on(&cluster, "");
    let mut conn = db.connect();
    conn.run(NEXT);
    // Stored compressed, it costs no memory until somebody reads it.
    db.run(
        "CREATE TABLE huge AS SELECT repeat('x', 40000000) AS text,
             array_fill(''::text, '{8000000}') AS texts, array_fill(1, '{8000000}') AS numbers",
    );
    let pid = conn.pid();
    let mut refuses = |code, calls: &[&str]| {
        for call in calls {
            conn.fails(&format!("SELECT {call} FROM huge"), code);
        }
    };
    limit_memory(pid, 24);
    refuses("22023", &["seg_create(text)"]);
    refuses(
        "42704",
        &[
            "seg_nextval(text)",
            "seg_nextval(text, 1)",
            "seg_currval(text)",
            "seg_setval(text, 1)",
            "seg_reserve(text, 1)",
            "seg_restripe(text, 2, 1)",
            "seg_shard_of(text, 1)",
            "segseq_ticket(text, '{}')",
            "segseq_advance_here(text, 1)",
        ],
    );
    refuses(
        "54000",
        &[
            "seg_create('n', usage_role => text)",
            "seg_create('n', layout => text)",
            "seg_create_layout(text, now(), 'time:41, counter:12')",
            "seg_create_layout('n', now(), text)",
            "seg_decode(1, text)",
            "seg_id_at(now(), text)",
            "seg_create('n', usage_role => repeat('x', 20000))",
            "segseq_ticket('s', text)",
            "segseq_internal.restripe('s', 2, 1, numbers)",
            "segseq_internal.layout_time('n', text, 1)",
        ],
    );
    conn.fails(
        "UPDATE increment_config SET servers = texts FROM huge",
        "54000",
    );
    conn.fails(
        "SELECT seg_create('n', servers => array_agg(n::text)) FROM generate_series(1, 50000) n",
        "22023",
    );
    conn.fails(
        "SELECT segseq_internal.query_as_owner('huge', 'SELECT text FROM public.huge')",
        "53200",
    );
    assert_eq!(conn.int(NEXT), 2);
}

#[test]
fn errors_leak_no_memory() {
    let db = sequence("");
    let mut conn = db.connect();
    conn.run(
        "CREATE DOMAIN never AS bigint CHECK (VALUE < 0); CREATE TABLE refusing (id never);
         CREATE TRIGGER t BEFORE INSERT ON refusing FOR EACH ROW EXECUTE FUNCTION segseq_assign_id('s', 'id');
         CREATE PROCEDURE fail(times int) LANGUAGE plpgsql AS $$BEGIN
             FOR i IN 1..times LOOP
                 BEGIN INSERT INTO refusing VALUES (NULL); EXCEPTION WHEN check_violation THEN END;
                 BEGIN PERFORM seg_nextval('s', 9); EXCEPTION WHEN invalid_parameter_value THEN END;
                 IF i % 100 = 0 THEN COMMIT; END IF;
             END LOOP;
         END$$",
    );
    conn.run("CALL fail(1000)");
    let before = status_kb(conn.pid(), "VmData");
    conn.run("CALL fail(15000)");
    // The least that one allocation can leak, 32 bytes, would come to 470 kB.
    let growth = status_kb(conn.pid(), "VmData") - before;
    assert!(growth < 200, "the backend has grown by {growth} kB");
}
