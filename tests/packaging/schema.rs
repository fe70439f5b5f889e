//! A database's whole schema as text, the extension's own objects included.

use std::collections::BTreeSet;

use segseq_tests::{CommandExt, Db};

/// One string for each object. It takes the extension apart, because pg_dump leaves members out.
pub fn dismantle(db: &Db) -> BTreeSet<String> {
    let mut conn = db.connect();
    let dumped = conn.texts(
        "SELECT format('dumped: %s %s', relation::regclass, condition)
         FROM pg_extension, unnest(extconfig, extcondition) AS config(relation, condition)
         WHERE extname = 'segseq'",
    );
    let members = conn.texts(
        "SELECT replace(type, 'composite ', '') || ' ' || identity
         FROM pg_depend, pg_identify_object(classid, objid, objsubid)
         WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'segseq')
           -- Array types and row types leave with their owners.
           AND NOT EXISTS (SELECT FROM pg_depend owner
                           WHERE (owner.classid, owner.objid, owner.deptype)
                               = (pg_depend.classid, pg_depend.objid, 'i'))",
    );
    assert!(!members.is_empty());
    for member in &members {
        conn.run(&format!("ALTER EXTENSION segseq DROP {member}"));
    }
    let dump = db.tool("pg_dump").arg("--schema-only").run();
    // psql's \restrict has a random key.
    let lines: Vec<_> = dump
        .lines()
        .filter(|line| !line.starts_with('\\'))
        .collect();
    let dump = lines.join("\n");
    let objects = dump
        .split("--\n-- Name: ")
        .map(|object| object.trim().to_owned());
    objects.chain(dumped).chain(members).collect()
}

/// What only one of the two has.
pub fn differences(updated: &BTreeSet<String>, fresh: &BTreeSet<String>) -> Vec<String> {
    let extra = updated
        .difference(fresh)
        .map(|object| format!("only after the update: {object}"));
    let missing = fresh
        .difference(updated)
        .map(|object| format!("only in a fresh install: {object}"));
    extra.chain(missing).collect()
}
