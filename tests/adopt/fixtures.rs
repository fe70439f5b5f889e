//! What several topics set up or ask.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use segseq_tests::Conn;

/// The sequence `msg_`, and its tables with an `id` of this definition, not yet attached.
pub fn create_family(conn: &mut Conn, shards: u32, id: &str) {
    conn.run(&format!("SELECT seg_create('msg_', {shards})"));
    for shard in 0..shards {
        conn.run(&format!("CREATE TABLE msg_{shard} (id {id} PRIMARY KEY)"));
    }
}

/// The severity and code of each finding.
pub fn findings(conn: &mut Conn) -> Vec<String> {
    conn.texts("SELECT severity || ' ' || code FROM seg_check()")
}

/// The fix of the only finding, which must be this one.
#[track_caller]
pub fn only_fix(conn: &mut Conn, finding: &str) -> String {
    assert_eq!(findings(conn), [finding]);
    conn.text("SELECT fix FROM seg_check()")
}

#[track_caller]
pub fn assert_healthy(conn: &mut Conn) {
    assert_eq!(conn.texts("SELECT * FROM seg_check()"), [""; 0]);
}

/// Sets the flag even if the test fails, so that its threads end.
pub struct StopOnDrop<'a>(pub &'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
