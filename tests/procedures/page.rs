//! The code blocks of a page of the manual, and a shell to run them in.

use std::process::Command;

use segseq_tests::{CommandExt, Db, Install, TempDir, repository};

pub struct Block {
    pub language: String,
    pub code: String,
}

pub fn blocks(page: &str) -> Vec<Block> {
    let text = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let fenced = text.split("\n```").skip(1).step_by(2);
    fenced
        .map(|block| block.split_once('\n').unwrap())
        .map(|(language, code)| Block {
            language: language.to_owned(),
            code: format!("{code}\n"),
        })
        .collect()
}

/// The only block of the page that contains `part`.
#[track_caller]
pub fn block(page: &str, part: &str) -> String {
    let mut found = blocks(page);
    found.retain(|block| block.code.contains(part));
    assert_eq!(found.len(), 1, "blocks with {part:?} in {page}");
    found.remove(0).code
}

/// The only block of docs/procedures.md that contains `part`.
#[track_caller]
pub fn recipe(part: &str) -> String {
    block("procedures.md", part)
}

/// Runs scripts as the clusters' user, in an empty directory, with an installation's programs.
pub struct Shell {
    install: Install,
    directory: TempDir,
    variables: Vec<(String, String)>,
}

impl Shell {
    pub fn new(install: &Install) -> Shell {
        Shell {
            install: install.clone(),
            directory: TempDir::create(),
            variables: Vec::new(),
        }
    }

    /// With `$OLD` and `$NEW`.
    pub fn between(old: &Db, new: &Db) -> Shell {
        Shell::new(&Install::current())
            .set("OLD", old.conninfo())
            .set("NEW", new.conninfo())
    }

    pub fn set(mut self, name: &str, value: impl ToString) -> Shell {
        self.variables.push((name.to_owned(), value.to_string()));
        self
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let path = std::env::var("PATH").unwrap();
        // A recipe that waits for something that never happens must fail, not hang.
        Command::new("timeout")
            .args(["300", "bash", "-euo", "pipefail", "-c", script])
            .env_clear()
            // It leads to the libraries that the set-up has unpacked.
            .envs(std::env::vars_os().filter(|(name, _)| name == "LD_LIBRARY_PATH"))
            .env(
                "PATH",
                format!("{}:{path}", self.install.bindir().display()),
            )
            .env("PSQLRC", "/dev/null")
            .envs(self.variables.clone())
            .current_dir(&*self.directory)
            .as_server_user()
            .run()
    }
}
