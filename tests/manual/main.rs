//! The README and the pages of docs/ say what is true: their SQL runs, and their links lead somewhere.
//!
//! `PAGE=part-of-name` limits a run to some pages.

mod page;

use std::fs;
use std::thread;

use page::Page;
use segseq_tests::{Cluster, CommandExt, repository};

/// Runs a page's examples in one psql session, on a cluster of its own.
fn run_examples(page: &Page) -> Result<(), String> {
    let script = page.script();
    if script.trim().is_empty() {
        return Ok(());
    }
    let cluster = Cluster::builder()
        .set("wal_level", "logical")
        .set("statement_timeout", "120s")
        .start();
    let db = match page.creates_the_extension() {
        true => cluster.empty_database(""),
        false => cluster.database(),
    };
    // Under the page's name and with its line numbers, so that psql's errors point into it.
    let file = page.path.file_name().unwrap();
    fs::write(cluster.dir().join(file), script).unwrap();
    db.tool("psql")
        .current_dir(cluster.dir())
        .env("PGCLIENTENCODING", "UTF8")
        .args([
            "--quiet",
            "--output=/dev/null",
            "--set=ON_ERROR_STOP=1",
            "--file",
        ])
        .arg(file)
        .try_run()
        .map(drop)
}

fn assert_none(problems: Vec<String>) {
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn every_sql_example_runs() {
    let pages = Page::all();
    let mut failures = Vec::new();
    for some in pages.chunks(4) {
        thread::scope(|scope| {
            let runs: Vec<_> = some
                .iter()
                .map(|page| scope.spawn(|| run_examples(page)))
                .collect();
            failures.extend(runs.into_iter().filter_map(|run| run.join().unwrap().err()));
        });
    }
    assert_none(failures);
}

#[test]
fn a_broken_example_is_reported_with_its_line() {
    let text = "<!-- not run: it needs another server -->\n```sql\nSELECT elsewhere;\n```\n\
                ```sh\nmake\n```\n1. A step:\n   ```sql\n   SELECT broken;\n   ```\n";
    let error = run_examples(&Page::new("page.md".into(), text.into())).unwrap_err();
    assert!(
        error.contains(r#"page.md:10: ERROR:  column "broken""#),
        "{error}"
    );
}

#[test]
fn every_link_leads_to_a_file_and_heading() {
    let mut broken = Vec::new();
    for page in Page::all() {
        for link in page
            .links()
            .into_iter()
            .filter(|link| !link.contains("://"))
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.path.clone(),
                _ => page.path.with_file_name(file),
            };
            if !target.exists() || !(anchor.is_empty() || Page::read(target).has_anchor(anchor)) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert_none(broken);
}

#[test]
fn every_make_command_has_a_target() {
    let makefile = fs::read_to_string(repository().join("Makefile")).unwrap();
    let mut unknown = Vec::new();
    for page in Page::all() {
        for target in page.make_targets() {
            if !makefile.contains(&format!("\n{target}:")) {
                unknown.push(format!("{}: make {target}", page.path.display()));
            }
        }
    }
    assert_none(unknown);
}

#[test]
fn the_reference_has_every_function_argument_table_and_setting() {
    let reference = fs::read_to_string(repository().join("docs/reference.md")).unwrap();
    let cluster = Cluster::builder().start();
    let mut conn = cluster.database().connect();
    conn.run("LOAD 'segseq'");
    let entries = conn.texts(
        r"SELECT proname || '( ' || coalesce(array_to_string(proargnames, ' '), '')
          FROM pg_proc WHERE proname LIKE 'seg\_%'
          UNION ALL SELECT relname::text FROM pg_class WHERE relname LIKE 'seg\_%' AND relkind IN ('r', 'v')
          UNION ALL SELECT attname::text FROM pg_attribute WHERE attrelid = 'increment_config'::regclass AND attnum > 0
          UNION ALL SELECT name FROM pg_settings WHERE name LIKE 'segseq.%'",
    );
    let is_documented = |entry: &String| {
        let mut lines = reference.lines();
        lines.any(|line| entry.split_whitespace().all(|word| line.contains(word)))
    };
    assert_none(
        entries
            .into_iter()
            .filter(|entry| !is_documented(entry))
            .collect(),
    );
}
