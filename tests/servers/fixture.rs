//! The arrangements, each around a sequence named `s`.

use segseq_tests::{Cluster, Conn, Db, wait_for};

pub const DRAW: &str = "SELECT seg_nextval('s')";
/// A small fixed step, so that a few draws need many refills.
pub const SMALL: &str = "step => 10, max_offset => 0";

pub fn create(db: &Db, options: &str) {
    db.run(&format!("SELECT seg_create('s', {options})"));
}

pub fn draw(conn: &mut Conn, count: usize) -> Vec<i64> {
    conn.ints(&format!("{DRAW} FROM generate_series(1, {count})"))
}

/// Draws as soon as drawing works again.
pub fn draw_after_recovery(conn: &mut Conn) -> i64 {
    wait_for("drawing works again", || conn.try_int(DRAW).ok())
}

/// Draws on each node in turn, through many refills.
pub fn draw_everywhere(nodes: &[Db]) -> Vec<i64> {
    let mut conns: Vec<_> = nodes.iter().map(Db::connect).collect();
    (0..4 * conns.len())
        .flat_map(|turn| draw(&mut conns[turn % nodes.len()], 15))
        .collect()
}

pub fn mark(db: &Db) -> i64 {
    db.connect()
        .int("SELECT start_value FROM increment_config WHERE table_name = 's'")
}

pub fn set_node_id(db: &Db, node: i64) {
    let name = db.name();
    db.run(&format!(
        "ALTER DATABASE {name} SET segseq.node_id = {node}"
    ));
}

/// A database that holds the row as a whole.
pub fn central(cluster: &Cluster, options: &str) -> Db {
    let db = cluster.database();
    create(&db, options);
    db
}

/// A database that draws stripe `node` of `nodes`.
pub fn stripe(cluster: &Cluster, node: i64, nodes: i64, options: &str) -> Db {
    let db = cluster.database();
    set_node_id(&db, node);
    create(&db, &format!("node_total => {nodes}, {options}"));
    db
}

/// A database that takes its ranges from `sources`, which it knows as `t1`, `t2` and so on.
pub fn shard(cluster: &Cluster, sources: &[&Db], options: &str) -> Db {
    let db = cluster.database();
    let names: Vec<_> = (1..=sources.len()).map(|n| format!("t{n}")).collect();
    for (name, source) in names.iter().zip(sources) {
        db.link(name, source);
    }
    create(
        &db,
        &format!("servers => '{{{}}}', {options}", names.join(",")),
    );
    db
}

/// Two ticket servers on the shared cluster.
pub fn ticket_pair(options: &str) -> [Db; 2] {
    [1, 2].map(|node| stripe(Cluster::shared(), node, 2, options))
}

/// `severity|code` of each finding of `seg_check` that comes from this area.
pub fn findings(db: &Db) -> Vec<String> {
    db.connect().texts(
        "SELECT severity, code FROM seg_check() WHERE code ~ '^(server|node|citus)_' ORDER BY 2",
    )
}

/// The only finding with this code, as `problem|fix`.
pub fn finding(db: &Db, code: &str) -> String {
    db.connect().text(&format!(
        "SELECT problem, fix FROM seg_check() WHERE code = '{code}'"
    ))
}

pub fn apply_fix(db: &Db, code: &str) {
    let query = format!("SELECT DISTINCT fix FROM seg_check() WHERE code = '{code}'");
    db.run(&db.connect().text(&query));
}

/// What the shard's memory says of one of its servers: up, down or unknown.
pub fn health(conn: &mut Conn, server: &str) -> String {
    conn.text(&format!(
        "SELECT h ->> 'state' FROM jsonb_array_elements(segseq_internal.server_health('s')) h
         WHERE h ->> 'server' = '{server}'"
    ))
}

#[track_caller]
pub fn assert_rising(values: &[i64]) {
    if let Some(pair) = values.windows(2).find(|pair| pair[0] >= pair[1]) {
        panic!("{} came after {}", pair[1], pair[0]);
    }
}
