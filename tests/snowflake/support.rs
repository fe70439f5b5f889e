//! What the Snowflake tests share.

use segseq_tests::{Cluster, Conn, Db, FakeClock};

pub const HOUR_MS: i64 = 3_600_000;
pub const YEAR_MS: i64 = 365 * 24 * HOUR_MS;
pub const NODE: i64 = 378;
/// The server's wall clock in SQL, in milliseconds since 1970.
pub const NOW_MS: &str = "floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint";

/// A database on node `NODE` with the `twitter` sequence `event`.
pub fn event_database(cluster: &Cluster) -> Db {
    let db = cluster.database();
    set_node(&db, NODE);
    db.run("SELECT seg_create('event', layout => 'twitter')");
    db
}

/// The same on a server of its own, whose clock the test moves.
pub fn event_server(clock: &FakeClock) -> (Cluster, Db) {
    let cluster = clock.drive(Cluster::builder()).start();
    let db = event_database(&cluster);
    (cluster, db)
}

/// Holds for new connections.
pub fn set_node(db: &Db, node: i64) {
    db.run(&format!(
        "ALTER DATABASE {} SET segseq.node_id = {node}",
        db.name()
    ));
}

/// Creates a layout that starts in 2024, and a sequence of the same name that uses it.
pub fn create_with_layout(conn: &mut Conn, name: &str, fields: &str, tick_ms: i64) {
    conn.run(&format!(
        "SELECT seg_create_layout('{name}', '2024-01-01 UTC', '{fields}', '{tick_ms} ms');
         SELECT seg_create('{name}', layout => '{name}')"
    ));
}

/// Draws in one statement.
pub fn draw(conn: &mut Conn, name: &str, count: i64) -> Vec<i64> {
    conn.ints(&format!(
        "SELECT seg_nextval('{name}') FROM generate_series(1, {count})"
    ))
}

/// Draws with a statement for each value.
pub fn draw_singly(conn: &mut Conn, name: &str, count: usize) -> Vec<i64> {
    (0..count).flat_map(|_| draw(conn, name, 1)).collect()
}

/// The time of a `twitter` ID, worked out without the extension.
pub fn twitter_ms(id: i64) -> i64 {
    (id >> 22) + 1_288_834_974_657
}

#[track_caller]
pub fn assert_rising(ids: &[i64]) {
    assert!(ids.len() > 1, "there are no IDs to compare");
    assert!(ids[0] > 0, "{} is not positive", ids[0]);
    for pair in ids.windows(2) {
        assert!(pair[0] < pair[1], "{} came after {}", pair[1], pair[0]);
    }
}

/// Asserts that a `twitter` ID bears a time between two readings of the clock.
#[track_caller]
pub fn assert_made_between(id: i64, before_ms: i64, after_ms: i64) {
    let made = twitter_ms(id);
    assert!(
        (before_ms - 5..=after_ms + 5).contains(&made),
        "the ID is {} ms after the draw began, and {} ms after it ended",
        made - before_ms,
        made - after_ms
    );
}

/// Draws from `event`, and asserts that the ID bears the time of the draw.
#[track_caller]
pub fn draw_on_time(conn: &mut Conn) -> i64 {
    let found = conn.ints(&format!(
        "SELECT {NOW_MS}; SELECT seg_nextval('event'); SELECT {NOW_MS}"
    ));
    assert_made_between(found[1], found[0], found[2]);
    found[1]
}

/// Waits until the clock has passed the mark of `event`, so that nothing in memory is of use.
pub fn wait_past_fence(conn: &mut Conn) {
    conn.wait_until(
        "SELECT seg_id_at(clock_timestamp(), layout) > start_value
         FROM increment_config WHERE table_name = 'event'",
    );
}

/// What `seg_check` finds about a sequence, as `severity|code`.
pub fn findings(conn: &mut Conn, name: &str) -> Vec<String> {
    conn.texts(&format!(
        "SELECT severity, code FROM seg_check() WHERE name = '{name}' ORDER BY code"
    ))
}
