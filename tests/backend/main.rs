//! Runs the `#[pg_test]` functions of pg_test/, which a debug library holds.
//! Each gets a new connection, and a transaction that is rolled back.

use std::fs;

use segseq_tests::{Cluster, Db, repository, skip};

/// The names of the tests in one file.
fn names(file: &str) -> Vec<String> {
    let source = fs::read_to_string(repository().join("pg_test").join(file)).unwrap();
    let name = |rest: &str| {
        let function = rest
            .strip_prefix("]\nfn ")
            .expect("a #[pg_test] takes no options here");
        function.split('(').next().unwrap().to_owned()
    };
    source.split("\n#[pg_test").skip(1).map(name).collect()
}

fn passes(db: &Db, name: &str) -> bool {
    let result = db.connect().try_run(&format!(
        "BEGIN;
         SET LOCAL statement_timeout = '2min';
         CREATE FUNCTION pg_temp.test() RETURNS void LANGUAGE c AS 'segseq', '{name}_wrapper';
         SELECT pg_temp.test();
         ROLLBACK"
    ));
    match &result {
        Ok(()) => println!("ok      {name}"),
        Err(error) => println!("FAILED  {name}: {error}"),
    }
    result.is_ok()
}

#[test]
fn every_pg_test_passes() {
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        return skip("a release library holds no #[pg_test] functions");
    }
    let db = Cluster::shared().database();
    let mut tests: Vec<_> = fs::read_dir(repository().join("pg_test"))
        .unwrap()
        .flat_map(|file| names(file.unwrap().file_name().to_str().unwrap()))
        .collect();
    assert!(!tests.is_empty(), "pg_test/ has no tests");
    tests.retain(|name| !passes(&db, name));
    assert!(tests.is_empty(), "these failed: {tests:?}");
}
