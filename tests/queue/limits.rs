//! Huge input is refused, or fails for want of memory. It never takes the server down.

use segseq_tests::{Cluster, Conn};

/// What `ulimit -v` does, for one backend: it may map `megabytes` more than it has now.
fn limit_memory(conn: &mut Conn, megabytes: u64) {
    let pid = conn.pid();
    let pages = std::fs::read_to_string(format!("/proc/{pid}/statm")).unwrap();
    let mapped = pages.split(' ').next().unwrap().parse::<u64>().unwrap() * 4096;
    // Only the server's own user may be sure to have the right.
    let command = format!("prlimit --pid {pid} --as={}", mapped + (megabytes << 20));
    conn.run(&format!("COPY (SELECT) TO PROGRAM '{command}; cat'"));
}

#[test]
fn input_past_a_limit_is_refused_and_below_it_at_worst_lacks_memory() {
    let cluster = Cluster::started();
    let db = cluster.database();
    db.run(
        "SELECT seg_queue_create('q', retain => '1 day'), seg_gapless_create('c');
         CREATE TABLE huge AS SELECT text, to_jsonb(text) AS json FROM repeat('x', 70000000) text;
         CREATE TABLE batches AS SELECT array_fill('0'::jsonb, '{9000000}') AS over, array_fill('0'::jsonb, '{1000000}') AS under,
                                        array_fill(0::bigint, '{1000001}') AS seqs",
    );
    // A new backend has no freed memory to use again. The limit leaves room to unpack `under`, but
    // not to number its entries as well.
    let mut conn = db.connect();
    conn.run("SET jit = off");
    limit_memory(&mut conn, 30);
    for call in [
        "queue_push(text, '1')",
        "queue_push('q', json)",
        "queue_push_at_commit('q', json)",
        "queue_push_batch('q', over)",
        "queue_claim('q', '1 s', 1, text)",
        "queue_ack_batch('q', seqs, seqs)",
        "queue_requeue('q', seqs)",
        "queue_fail('q', 0, 0, text)",
        "queue_read('q', text)",
        "queue_subscribe('q', text)",
        "gapless_next(text)",
        "gapless_next('c', text)",
        "gapless_next('c', repeat('x', 2601))",
        "gapless_setval('c', 1, text)",
    ] {
        conn.fails(&format!("SELECT seg_{call} FROM huge, batches"), "54000");
    }
    conn.fails(
        "SET LOCAL ROLE pg_read_all_data; SELECT seg_queue_push('q', json) FROM huge",
        "42501",
    );
    conn.fails(
        "SELECT seg_queue_push_batch('q', under) FROM batches",
        "53200",
    );
    conn.fails("SELECT count(seg_queue_push_at_commit('q', '0')) FROM (SELECT generate_series(1, 9000000)) n", "53200");
    assert_eq!(conn.int("SELECT seg_queue_push('q', '0')"), 0);
}

#[test]
fn views_and_checks_keep_no_lock_on_the_queues_that_they_list() {
    let mut conn = Cluster::shared().database().connect();
    conn.run("SELECT seg_queue_create_log(n::text, '1 day'), seg_queue_subscribe(n::text, 'r') FROM generate_series(1, 20) n");
    let lists = "BEGIN; SELECT count(ready) FROM seg_queues; SELECT count(*) FROM seg_queue_readers; SELECT count(*) FROM seg_check() WHERE code ~ 'queue|reader'";
    assert_eq!(conn.ints(lists), [20, 20, 0]);
    let locks = "SELECT count(*) FROM pg_locks JOIN pg_class c ON c.oid = relation
                 WHERE pid = pg_backend_pid() AND relnamespace = 'seg_queue'::regnamespace";
    assert_eq!(conn.int(locks), 0);
}
