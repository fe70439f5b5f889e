//! Draws, inserts and memory.

mod ddl;
mod draws;
mod growth;
mod inserts;
mod memory;

use segseq_bench::Bench;
use segseq_tests::{Cluster, Db};

/// What a shard table's default calls.
const OURS: &str = "seg_nextval('msg_', 7)";
const NATIVE: &str = "nextval('native')";
const SHARDS: u64 = 23;

/// A line's name, and what measures it under that name.
type Line = (&'static str, fn(&Bench, &str));

const LINES: [Line; 18] = [
    ("bulk draws", draws::in_bulk),
    ("bulk draws, two connections", draws::from_two_connections),
    ("COPY, no index", inserts::copy_without_index),
    ("COPY, primary key", inserts::copy_with_primary_key),
    ("INSERT … SELECT", inserts::insert_select),
    (
        "one SELECT for each value, one core",
        draws::singly_on_one_core,
    ),
    (
        "one SELECT for each value, any core",
        draws::singly_on_any_core,
    ),
    ("single-row inserts, 23 shards", inserts::single_rows),
    (
        "connect, insert, disconnect: not preloaded",
        |bench, line| inserts::on_new_connections(bench, line, "", 0.9),
    ),
    ("connect, insert, disconnect: preloaded", |bench, line| {
        inserts::on_new_connections(bench, line, "segseq", 0.97)
    }),
    ("unrelated DDL", ddl::unrelated),
    ("first draw on a cold server", draws::on_a_cold_server),
    ("shared memory", memory::shared),
    ("backend memory", memory::backend),
    ("many sequences", growth::sequences),
    ("more sequences than pools", growth::beyond_capacity),
    ("many shards", growth::shards),
    ("many connections", growth::connections),
];

pub fn run(bench: &Bench) {
    for (line, measure) in LINES {
        if bench.wants(line) {
            measure(bench, line);
        }
    }
}

/// A database in which `OURS` and `NATIVE` work.
fn database(cluster: &Cluster) -> Db {
    let db = cluster.database();
    db.run(&format!("SELECT seg_create('msg_', shards => {SHARDS})"));
    db.run("CREATE SEQUENCE native");
    db
}
