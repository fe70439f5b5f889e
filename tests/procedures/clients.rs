//! The example projects for Django and for SQLAlchemy with Alembic.

use std::path::PathBuf;
use std::process::Command;

use segseq_tests::{Cluster, CommandExt, Db, repository, skip};

use crate::page::{block, blocks};

const SHARD_DEFAULTS: &str = "SELECT relation, shard FROM seg_columns ORDER BY shard";

/// An example project, and an empty database for it.
struct Project {
    python: String,
    directory: PathBuf,
    db: Db,
}

impl Project {
    fn open(name: &str) -> Option<Project> {
        let Ok(python) = std::env::var("SEGSEQ_PYTHON") else {
            skip("SEGSEQ_PYTHON is not set; run \"make setup\"");
            return None;
        };
        let directory = repository().join("examples/clients").join(name);
        Some(Project {
            python,
            directory,
            db: Cluster::shared().empty_database(""),
        })
    }

    fn python(&self) -> Command {
        let mut python = Command::new(&self.python);
        for (name, value) in self.db.tool("psql").get_envs() {
            match value {
                Some(value) => python.env(name, value),
                None => python.env_remove(name),
            };
        }
        python
            .env("PYTHONPATH", &self.directory)
            .env("DJANGO_SETTINGS_MODULE", "settings");
        python.arg("-B").current_dir(&self.directory);
        python
    }

    /// Runs a module, as in `django migrate`.
    #[track_caller]
    fn run(&self, command: &str) -> String {
        self.python().arg("-m").args(command.split(' ')).run()
    }

    /// Runs a file of tests/clients.
    fn script(&self, file: &str) -> String {
        self.python()
            .arg(repository().join("tests/clients").join(file))
            .run()
    }

    /// Runs the project's own tests, and asserts that there were that many.
    fn assert_tests_pass(&self, command: &str, count: usize) {
        let output = self
            .python()
            .arg("-m")
            .args(command.split(' '))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && report.contains(&format!("Ran {count} tests")),
            "{report}"
        );
    }

    fn insert(&self, shard: u32) -> i64 {
        self.db.connect().int(&format!(
            "INSERT INTO msg_{shard} (body) VALUES ('') RETURNING id"
        ))
    }

    /// Goes up from the tables alone, down again, and up once more, with rows at each stage.
    fn assert_migrates(&self, to_tables: &str, up: &str, down: &str) {
        self.run(to_tables);
        let mut ids = vec![self.insert(0)];
        for command in [up, down, up] {
            self.run(command);
            ids.extend([self.insert(1), self.insert(0)]);
        }
        assert!(ids.is_sorted_by(|a, b| a < b), "{ids:?}");
        assert_eq!(
            self.db.connect().texts(SHARD_DEFAULTS),
            ["msg_0|0", "msg_1|1"]
        );
    }
}

#[test]
fn django_migrates_both_ways_and_loads_fixtures() {
    let Some(project) = Project::open("django") else {
        return;
    };
    project.assert_migrates(
        "django migrate chat 0001",
        "django migrate",
        "django migrate chat 0001",
    );
    project.run("django makemigrations --check --dry-run");

    let mut conn = project.db.connect();
    conn.run("INSERT INTO msg_0 VALUES (900000, 'explicit')");
    conn.run(&project.run("django sqlsequencereset chat"));
    assert!(
        project.insert(0) < 900_000,
        "sqlsequencereset now works; tell the manual"
    );
    project.run("django loaddata messages");
    assert_eq!(project.insert(0), 900_001);
}

#[test]
fn django_tests_run_on_cloned_databases() {
    let Some(project) = Project::open("django") else {
        return;
    };
    project.assert_tests_pass("django test --parallel=2 --no-input", 6);
}

#[test]
fn django_loses_ids_with_db_default() {
    let Some(project) = Project::open("django") else {
        return;
    };
    project.db.run("CREATE EXTENSION segseq");
    assert_eq!(project.script("django_db_default.py"), "2 0\n");
}

#[test]
fn alembic_migrates_both_ways_and_leaves_our_tables_alone() {
    let Some(mut project) = Project::open("sqlalchemy") else {
        return;
    };
    let owner = format!("ALTER DATABASE {} OWNER TO migrator", project.db.name());
    project
        .db
        .run(&format!("CREATE ROLE migrator LOGIN; {owner}"));
    project.db.run(&block("clients.md", "TO migrator"));
    project.db = project.db.as_user("migrator");
    project.assert_migrates(
        "alembic upgrade 1",
        "alembic upgrade head",
        "alembic downgrade 1",
    );
    project.db.run("SELECT seg_gapless_create('invoice'), seg_queue_create('jobs'), seg_queue_create('A-b', gapless => false)");
    project.db.run("CREATE TABLE stray ()");
    let report = project
        .python()
        .args(["-m", "alembic", "check"])
        .try_run()
        .unwrap_err();
    let verdict = report
        .lines()
        .find(|line| line.starts_with("FAILED"))
        .expect(&report);
    assert!(
        verdict.contains("[('remove_table', Table('stray'") && !verdict.contains("), ('"),
        "{verdict}"
    );
}

#[test]
fn sqlalchemy_batches_and_matches_ids_to_objects() {
    let Some(project) = Project::open("sqlalchemy") else {
        return;
    };
    project.assert_tests_pass("unittest", 4);
}

#[test]
fn sqlalchemy_loses_batching_with_server_default() {
    let Some(project) = Project::open("sqlalchemy") else {
        return;
    };
    project.db.run("CREATE EXTENSION segseq");
    assert_eq!(project.script("sqlalchemy_server_default.py"), "50\n");
}

#[test]
fn the_manual_quotes_the_example_projects() {
    let unindented = |code: &str| code.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let quoted: Vec<_> = blocks("clients.md")
        .into_iter()
        .filter(|block| block.language == "python")
        .collect();
    assert!(!quoted.is_empty());
    for block in quoted {
        let (heading, code) = block.code.split_once('\n').unwrap();
        let file = heading
            .strip_prefix("# ")
            .expect("a block starts with its file's name");
        let source = ["django", "sqlalchemy"]
            .iter()
            .find_map(|project| {
                std::fs::read_to_string(
                    repository()
                        .join("examples/clients")
                        .join(project)
                        .join(file),
                )
                .ok()
            })
            .expect(file);
        assert!(
            unindented(&source).contains(&unindented(code)),
            "{file} does not have:\n{code}"
        );
    }
}
