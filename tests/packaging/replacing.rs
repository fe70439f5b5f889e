//! A new library under a running server.

use std::fs;
use std::path::Path;

use segseq_tests::{Stop, assert_distinct, repository, wait_until};

use crate::sandbox::Sandbox;

/// Swaps in a library whose shared memory has another version's fingerprint.
fn install_another_version(sandbox: &Sandbox) {
    let library = Path::new(&sandbox.install.pg_config("--pkglibdir")).join("segseq.so");
    let mut bytes = fs::read(&library).unwrap();
    let stamp = "segseq shared memory layout";
    let start = bytes
        .windows(stamp.len())
        .position(|window| window == stamp.as_bytes());
    bytes[start.expect("the library names its version") + stamp.len() - 1] ^= 1;
    // Running backends keep the old file.
    fs::remove_file(&library).unwrap();
    fs::write(&library, bytes).unwrap();
}

#[test]
fn a_library_refuses_the_shared_memory_of_another_version() {
    let sandbox = Sandbox::create();
    sandbox.make(repository(), "install");
    let cluster = sandbox.start();
    let db = cluster.database();
    let mut old = db.connect();
    old.run("SELECT seg_create('s', step => 10, max_offset => 10)");
    let draw = "SELECT seg_nextval('s')";
    let mut values = vec![old.int(draw)];

    install_another_version(&sandbox);
    let mut new = db.connect();
    for sql in [
        draw,
        "SELECT seg_setval('s', 5)",
        "SELECT segseq_internal.pools()",
        draw,
    ] {
        new.fails(sql, "55000").hint_has("estart");
    }
    values.push(old.int(draw));

    // The next worker has the new library too, so what is in memory is the last.
    old.run(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
         WHERE backend_type = 'segseq refill worker';
         SET segseq.refill_timeout = 200",
    );
    let error = loop {
        match old.try_int(draw) {
            Ok(value) => values.push(value),
            Err(error) => break error,
        }
    };
    error.message_has("refill");
    wait_until("a worker says why it cannot work", || {
        cluster.log().contains(
            "LOG:  the segseq library has been replaced since the server started using it",
        )
    });

    cluster.restart(Stop::Fast);
    values.push(db.connect().int(draw));
    assert_distinct(values);
}
