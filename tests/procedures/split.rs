//! examples/split, which is docs/sharding.md as a program.

use std::process::Command;

use segseq_tests::{Cluster, CommandExt, Db, TempDir, assert_distinct, repository, skip};

const ALIASES: [&str; 4] = ["default", "db2", "db3", "db4"];
/// The writers own the first 2,000 of the rows that the table begins with.
const OLD_ROWS: i64 = 5000;

fn manage(python: &str, dbs: &[Db], arguments: &str) -> Result<String, String> {
    let conninfos: Vec<_> = dbs.iter().map(Db::conninfo).collect();
    Command::new(python)
        .env("SPLIT_DATABASES", conninfos.join("\n"))
        .arg("-B")
        .arg(repository().join("examples/split/manage.py"))
        .args(arguments.split(' '))
        .try_run()
}

/// Each row as a line of the journal, but for the old ones that no writer touches.
fn stored_rows(dbs: &[Db]) -> Vec<String> {
    let rows_of = |(db, alias): (&Db, &str)| {
        db.connect().texts(&format!(
            "SELECT 'messages', id, room_id, body, '{alias}' FROM messages
             WHERE id NOT BETWEEN 2001 AND {OLD_ROWS}
             UNION ALL SELECT 'reactions', id, room_id, body, '{alias}' FROM reactions"
        ))
    };
    dbs.iter().zip(ALIASES).flat_map(rows_of).collect()
}

#[test]
fn a_live_split_keeps_every_acknowledged_row_once_where_the_router_says() {
    let Ok(python) = std::env::var("SEGSEQ_PYTHON") else {
        return skip("SEGSEQ_PYTHON is not set; run \"make setup\"");
    };
    let clusters = ALIASES.map(|_| Cluster::builder().set("wal_level", "logical").start());
    let dbs = clusters
        .each_ref()
        .map(|cluster| cluster.empty_database(""));
    let spare = [clusters[0].empty_database("")];
    for arguments in ["migrate", "migrate messenger 0001"] {
        manage(&python, &spare, arguments).unwrap();
    }
    spare[0].run("INSERT INTO messages (room_id, body) VALUES (1, 'detached again')");

    let manage = |arguments: &str| manage(&python, &dbs, arguments);
    let directory = TempDir::create();
    let journal = directory.join("journal");
    let demo = format!("demo --rows {OLD_ROWS} --journal {}", journal.display());
    let report = manage(&demo).unwrap_or_else(|error| panic!("{error}"));
    assert!(!report.contains("met a fence: 0"), "{report}");

    let journal = std::fs::read_to_string(journal).unwrap();
    let (mut acknowledged, mut stored) = (journal.lines().collect::<Vec<_>>(), stored_rows(&dbs));
    acknowledged.sort_unstable();
    stored.sort_unstable();
    assert_eq!(acknowledged, stored);
    let ids = |filter: &str| {
        let query = format!("SELECT id FROM messages WHERE {filter}");
        Vec::from_iter(dbs.iter().flat_map(|db| db.connect().ints(&query)))
    };
    assert_distinct(ids("true"));
    let untouched = ids(&format!("id BETWEEN 2001 AND {OLD_ROWS}"));
    assert_eq!(untouched.len() as i64, OLD_ROWS - 2000);
    let trouble = "SELECT code, problem FROM seg_check() WHERE severity <> 'notice'";
    for db in &dbs {
        assert_eq!(db.connect().texts(trouble), [""; 0]);
    }
    manage("makemigrations --check --dry-run").unwrap();

    // A step out of turn must lose nothing.
    let refused = |arguments, reason| {
        let error = manage(arguments).unwrap_err();
        assert!(error.contains(reason), "{error}");
    };
    refused("shards copy 0 128 default db2", "one range");
    refused("shards cutover 128 256 default db3", "not caught up");
    manage("shards copy 128 256 default db3").unwrap();
    refused("shards finish 128 256 default db3", "not complete");
    refused("shards audit", "duplicate");
    // No finding may advise replicating the central row, which would give the target a copy of it.
    let harmful = "SELECT fix FROM seg_check() WHERE fix ~ '^ALTER PUBLICATION'";
    assert_eq!(dbs[0].connect().texts(harmful), [""; 0]);
    manage("shards cancel 128 256 default db3").unwrap();
    assert_eq!(stored_rows(&dbs).len(), stored.len());
}
