//! The modules of one directory can be read in an order in which each needs only earlier ones.

use std::collections::BTreeMap;
use std::fs;

use segseq_tests::repository;

/// The words in the paths of a file that begin with one of these prefixes.
fn imported<'a>(source: &'a str, prefixes: &[String]) -> Vec<&'a str> {
    let paths = prefixes
        .iter()
        .flat_map(|it| source.split(it.as_str()).skip(1));
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let heads = paths.map(|path| match path.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap(),
        None => path.split(|c| !is_word(c)).next().unwrap(),
    });
    heads
        .flat_map(|head| head.split(move |c| !is_word(c)))
        .collect()
}

#[test]
fn no_modules_import_each_other() {
    let directories = fs::read_dir(repository().join("src")).unwrap();
    for directory in directories
        .map(|it| it.unwrap().path())
        .filter(|it| it.is_dir())
    {
        let own = format!("crate::{}::", directory.file_name().unwrap().display());
        let prefixes = [own, "super::".into()];
        let files = fs::read_dir(&directory)
            .unwrap()
            .map(|it| it.unwrap().path());
        let mut left: BTreeMap<_, _> = files
            .filter(|file| file.is_file())
            .map(|file| {
                (
                    file.file_stem().unwrap().display().to_string(),
                    fs::read_to_string(&file).unwrap(),
                )
            })
            .collect();
        while let Some(ready) = left.keys().find(|&name| {
            let needs = imported(&left[name], &prefixes);
            needs
                .iter()
                .all(|&other| other == name || !left.contains_key(other))
        }) {
            left.remove(&ready.clone());
        }
        let stuck = Vec::from_iter(left.keys());
        assert!(
            stuck.is_empty(),
            "some of {stuck:?} in {} import each other",
            directory.display()
        );
    }
}
