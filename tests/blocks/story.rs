//! An application that is split by tenant, from its first copy to a restore.

use std::io::{Read, Write};

use segseq_tests::{CommandExt, Db, TempDir, assert_distinct};

use crate::edition::{BLOCK, Edition, FINDINGS, create_tables, lend_at};

const TABLES: usize = 100;
const POSITIONS: &str = "SELECT sequencename, min_value, max_value, last_value FROM pg_sequences
                         WHERE schemaname = 'public' ORDER BY 1";

struct Fleet {
    edition: Edition,
    central: Db,
    tables: usize,
    /// Every ID that any database has given, with its table.
    given: Vec<String>,
}

impl Fleet {
    fn lend(&self, db: &Db) {
        let lend = match self.edition {
            Edition::Extension => {
                "SELECT action, problem FROM segseq.seg_lend('public', 'blocks')".to_owned()
            }
            Edition::Plain => lend_at(self.central.connect().int(&format!(
                "SELECT first_value FROM segseq.seg_reserve('blocks', {BLOCK})"
            ))),
        };
        assert_eq!(db.connect().texts(&lend), vec!["lent|NULL"; self.tables]);
        assert_findings(db, &[]);
    }

    fn write(&mut self, db: &Db, tenant: &str) {
        let insert = |n| {
            format!(
                "INSERT INTO t{n} (tenant) VALUES ('{tenant}'), ('{tenant}') RETURNING {n}, id;"
            )
        };
        let inserts: String = (1..=self.tables).map(insert).collect();
        self.given.extend(db.connect().texts(&inserts));
    }

    fn move_tenant(&self, tenant: &str, from: &Db, to: &Db) {
        let (mut from, mut to) = (from.connect(), to.connect());
        for n in 1..=self.tables {
            let take = format!("DELETE FROM t{n} WHERE tenant = '{tenant}' RETURNING *");
            let (mut out, mut rows) = (
                from.copy_out(&format!("COPY ({take}) TO STDOUT")).unwrap(),
                Vec::new(),
            );
            out.read_to_end(&mut rows).unwrap();
            let mut copy = to.copy_in(&format!("COPY t{n} FROM STDIN")).unwrap();
            copy.write_all(&rows).unwrap();
            assert_eq!(copy.finish().unwrap(), 2);
        }
    }

    fn restore(&self, db: &Db, options: &[&str]) -> Db {
        let (directory, copy) = (TempDir::create(), self.edition.empty_database(""));
        let file = directory.join("dump.sql");
        db.tool("pg_dump").args(options).arg("-f").arg(&file).run();
        copy.tool("psql")
            .args(["-1", "-v", "ON_ERROR_STOP=1", "-f"])
            .arg(&file)
            .run();
        copy
    }
}

#[track_caller]
fn assert_findings(db: &Db, codes: &[&str]) {
    let mut found = db.connect().texts(FINDINGS);
    found.retain(|code| code.starts_with("block"));
    assert_eq!(found, codes);
}

fn tell_the_story(edition: Edition) {
    let (central, old) = (edition.database(), edition.database());
    central.run(&format!(
        "SELECT segseq.seg_create('blocks', start => {BLOCK})"
    ));
    create_tables(&old, TABLES);
    let mut fleet = Fleet {
        edition,
        central: central.clone(),
        tables: TABLES,
        given: Vec::new(),
    };
    fleet.write(&old, "from before");
    if edition == Edition::Extension {
        old.link("central", &central);
        old.run("SELECT segseq.seg_create('blocks', servers => '{central}')");
    }

    let new = edition.empty_database(&format!("TEMPLATE {}", old.name()));
    for (db, tenant) in [(&old, "moves up"), (&new, "moves down")] {
        fleet.lend(db);
        fleet.write(db, tenant);
    }
    fleet.move_tenant("moves up", &old, &new);
    fleet.move_tenant("moves down", &new, &old);

    fleet.tables += 1;
    for db in [&old, &new] {
        db.run("CREATE TABLE t101 (id bigserial PRIMARY KEY, tenant text)");
        // Only the extension's owner here may create event triggers.
        if edition == Edition::Plain {
            assert_findings(db, &["block_missing"]);
            db.run("SELECT segseq.seg_lend('public')");
        }
        assert_findings(db, &[]);
        fleet.write(db, "after the migration");
    }

    let restored = fleet.restore(&new, &[]);
    assert_eq!(
        restored.connect().texts(POSITIONS),
        new.connect().texts(POSITIONS)
    );
    let empty = fleet.restore(&old, &["--schema-only"]);
    if edition == Edition::Extension {
        empty.run("SELECT segseq.seg_create('blocks', servers => '{central}')");
    }
    let twin = edition.empty_database(&format!("TEMPLATE {}", old.name()));
    for copy in [&restored, &empty, &twin] {
        assert_findings(copy, &["block_copied"]);
        fleet.lend(copy);
        fleet.write(copy, "in a copy");
    }
    for db in [&old, &new] {
        assert_findings(db, &[]);
        fleet.write(db, "at the end");
    }
    assert_eq!(fleet.given.len(), 2 * (3 * TABLES + 7 * (TABLES + 1)));
    assert_distinct(fleet.given);
}

#[test]
fn no_id_comes_twice_with_the_extension() {
    tell_the_story(Edition::Extension);
}

#[test]
fn no_id_comes_twice_with_the_plain_file() {
    tell_the_story(Edition::Plain);
}

#[test]
fn the_manuals_dump_of_rows_leaves_the_sequences_behind() {
    let db = Edition::Plain.database();
    create_tables(&db, 2);
    let positions = |options: &[&str]| {
        let mut dump = db.tool("pg_dump");
        dump.args(["--data-only", "-t", "t1", "-t", "t2"]);
        dump.args(options).run().matches("setval").count()
    };
    assert_eq!(positions(&[]), 2);
    assert_eq!(positions(&["--exclude-table-data=*_seq"]), 0);
}
