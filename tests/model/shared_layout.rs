//! Shared memory never changes its layout under the same version.

use std::collections::BTreeSet;
use std::fs;

use segseq_tests::repository;

/// The top-level types and constants of a source file, by name, without comments or visibility.
fn definitions(source: &str) -> Vec<(String, String)> {
    let (mut found, mut text) = (Vec::new(), String::new());
    for line in source.lines() {
        let code = line.split("//").next().unwrap_or_default().trim();
        if code.is_empty() || code.starts_with("#[derive") {
            continue;
        }
        let words = code.split(' ').filter(|word| !word.starts_with("pub"));
        text += &(Vec::from_iter(words).join(" ") + " ");
        if line.starts_with(' ') || !code.ends_with(['}', ';']) {
            continue;
        }
        let item = std::mem::take(&mut text).trim().to_owned();
        let declaration = item.rsplit(")] ").find(|part| !part.starts_with("#["));
        let name = match Vec::from_iter(identifiers(declaration.unwrap_or_default()).take(2))[..] {
            ["const", "fn"] => continue,
            ["struct" | "enum" | "union" | "type" | "const", name] | ["impl", name @ "Plan"] => {
                name
            }
            _ => continue,
        };
        found.push((name.to_owned(), item));
    }
    found
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !word.is_empty())
}

/// All that `Plan`, which places everything in shared memory, leads to.
fn layout(sources: &[String]) -> String {
    let all = Vec::from_iter(sources.iter().flat_map(|source| definitions(source)));
    let (mut reached, mut wanted) = (BTreeSet::new(), vec!["Plan"]);
    while let Some(name) = wanted.pop() {
        for (_, item) in all.iter().filter(|(other, _)| other == name) {
            if reached.insert(item) {
                wanted.extend(identifiers(item));
            }
        }
    }
    reached
        .into_iter()
        .map(|item| item.clone() + "\n")
        .collect()
}

fn sources() -> Vec<String> {
    let mut paths = ["src/model", "src/shmem", "src/pg/lwlock.rs"]
        .map(|path| repository().join(path))
        .to_vec();
    let mut sources = Vec::new();
    while let Some(path) = paths.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => sources.push(fs::read_to_string(path).unwrap()),
        }
    }
    sources
}

#[test]
fn the_layout_is_the_one_recorded_for_its_version() {
    let source = fs::read_to_string(repository().join("src/shmem/version.rs")).unwrap();
    let (_, stamp) = source.split_once("segseq shared memory layout ").unwrap();
    let version = identifiers(stamp).next().unwrap();
    let record = repository().join(format!("tests/model/shared_layout/{version}.txt"));
    let layout = layout(&sources());
    let Ok(recorded) = fs::read_to_string(&record) else {
        fs::write(&record, layout).unwrap();
        panic!(
            "{} is new. Commit it, and remove the old one.",
            record.display()
        );
    };
    let [now, then] = [&layout, &recorded].map(|text| BTreeSet::from_iter(text.lines()));
    let changed = Vec::from_iter(now.symmetric_difference(&then));
    assert!(
        changed.is_empty(),
        "Raise the version in src/shmem/version.rs. If only names have changed, or layout {version} \
         has never been released, delete {} instead. These differ: {changed:#?}",
        record.display()
    );
}

#[test]
fn a_new_field_changes_the_layout_and_a_new_comment_does_not() {
    let edited = |to: &str| {
        let edit = |source: &String| source.replace("pub struct Range {\n", to);
        layout(&Vec::from_iter(sources().iter().map(edit)))
    };
    let before = layout(&sources());
    assert_eq!(edited("pub struct Range {\n    /// A comment.\n"), before);
    assert_ne!(edited("pub struct Range {\n    extra: u8,\n"), before);
}
