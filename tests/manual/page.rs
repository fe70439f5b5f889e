//! A Markdown page, read as far as the tests need.

use std::fs;
use std::path::PathBuf;

use segseq_tests::repository;

pub struct Page {
    pub path: PathBuf,
    text: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Prose,
    /// In an `sql` block that has no `<!-- not run: reason -->` before it.
    Example,
    OtherCode,
}

impl Page {
    pub fn new(path: PathBuf, text: String) -> Page {
        Page { path, text }
    }

    pub fn read(path: PathBuf) -> Page {
        let text = fs::read_to_string(&path).unwrap();
        Page::new(path, text)
    }

    pub fn all() -> Vec<Page> {
        let part = std::env::var("PAGE").unwrap_or_default();
        let pages: Vec<_> = [repository().to_owned(), repository().join("docs")]
            .iter()
            .flat_map(|directory| fs::read_dir(directory).unwrap())
            .map(|entry| entry.unwrap().path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
            .filter(|path| path.file_name().unwrap().to_string_lossy().contains(&part))
            .map(Page::read)
            .collect();
        assert!(!pages.is_empty(), "no page matches {part:?}");
        pages
    }

    fn lines(&self) -> impl Iterator<Item = (Kind, &str)> {
        let (mut kind, mut previous) = (Kind::Prose, "");
        self.text.lines().map(move |line| {
            let is_exempt = previous.starts_with("<!-- not run: ");
            if !line.trim().is_empty() {
                previous = line.trim();
            }
            let Some(language) = line.trim().strip_prefix("```") else {
                return (kind, line);
            };
            kind = match kind {
                Kind::Prose if language == "sql" && !is_exempt => Kind::Example,
                Kind::Prose => Kind::OtherCode,
                _ => Kind::Prose,
            };
            (Kind::Prose, "")
        })
    }

    fn prose(&self) -> impl Iterator<Item = &str> {
        self.lines()
            .filter_map(|(kind, line)| (kind == Kind::Prose).then_some(line))
    }

    /// The examples, with every other line blank.
    pub fn script(&self) -> String {
        let kept = |(kind, line)| [if kind == Kind::Example { line } else { "" }, "\n"];
        self.lines().flat_map(kept).collect()
    }

    pub fn creates_the_extension(&self) -> bool {
        self.script().contains("CREATE EXTENSION segseq")
    }

    pub fn links(&self) -> Vec<&str> {
        self.prose()
            .flat_map(|line| line.split("](").skip(1))
            .filter_map(|rest| rest.split(')').next())
            .collect()
    }

    /// Whether a heading gets this anchor on GitHub.
    pub fn has_anchor(&self, anchor: &str) -> bool {
        self.prose()
            .filter(|line| line.starts_with('#'))
            .any(|heading| {
                let words = heading
                    .trim_start_matches('#')
                    .trim()
                    .to_lowercase()
                    .replace(' ', "-");
                words
                    .chars()
                    .filter(|&c| c.is_alphanumeric() || "-_".contains(c))
                    .eq(anchor.chars())
            })
    }

    /// The targets that its code blocks and code spans give to `make`.
    pub fn make_targets(&self) -> Vec<&str> {
        self.lines()
            .flat_map(|(kind, line)| match kind {
                Kind::Prose => line.split('`').skip(1).step_by(2).collect(),
                _ => vec![line],
            })
            .filter_map(|code| {
                code.trim_start_matches("sudo ")
                    .strip_prefix("make ")?
                    .split(' ')
                    .next()
            })
            .filter(|word| word.starts_with(|c: char| c.is_ascii_lowercase()))
            .collect()
    }
}
