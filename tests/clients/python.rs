//! The example projects for Django and for SQLAlchemy with Alembic.

use segseq_tests::{CommandExt, repository};

use crate::page::block;
use crate::project::{BLOCK, Project};

const SHARD_DEFAULTS: &str = "SELECT relation, shard FROM seg_columns ORDER BY shard";

impl Project {
    /// Runs a file of tests/clients.
    fn script(&self, file: &str) -> String {
        self.command("python")
            .arg(repository().join("tests/clients").join(file))
            .run()
    }

    /// Runs the project's own tests, and asserts that there were that many.
    fn assert_tests_pass(&self, command: &str, count: usize) {
        let output = self.command(command).output().unwrap();
        let report = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && report.contains(&format!("Ran {count} tests")),
            "{report}"
        );
    }

    fn insert_into_shard(&self, shard: u32) -> i64 {
        self.db.connect().int(&format!(
            "INSERT INTO msg_{shard} (body) VALUES ('') RETURNING id"
        ))
    }

    /// Goes up from the tables alone, down again, and up once more, with rows at each stage.
    fn assert_migrates(&self, to_tables: &str, up: &str, down: &str) {
        self.run(to_tables);
        let mut ids = vec![self.insert_into_shard(0)];
        for command in [up, down, up] {
            self.run(command);
            ids.extend([self.insert_into_shard(1), self.insert_into_shard(0)]);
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
        project.insert_into_shard(0) < 900_000,
        "sqlsequencereset now works; tell the manual"
    );
    project.run("django loaddata messages");
    assert_eq!(project.insert_into_shard(0), 900_001);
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
    let report = project.command("alembic check").try_run().unwrap_err();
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
fn django_knows_nothing_of_its_block() {
    let Some(mut project) = Project::open("django") else {
        return;
    };
    project.remove("chat/migrations/0002_segseq.py");
    project.remove("chat/management/commands/loaddata.py");
    project.use_plain_file();
    project.run("django migrate");
    project.lend(1);
    let error = project.fails("django loaddata messages");
    assert!(error.contains("is out of bounds for sequence"), "{error}");

    project.edit("chat/models.py", "TextField()", "TextField(null=True)");
    project.append("chat/models.py", "class Room(models.Model): pass");
    project.run("django makemigrations");
    project.run("django migrate");
    project.lend_after_migration(3);
    let insert = "from chat.models import *\n\
                  rows = [Message0.objects.create(), *Room.objects.bulk_create([Room(), Room()])]\n\
                  print(*(row.id for row in rows))";
    let ids = || project.command("django shell -v0 -c").arg(insert).run();
    assert_eq!(ids(), format!("{BLOCK} {BLOCK} {}\n", BLOCK + 1));
    project.run("django flush --no-input");
    assert_eq!(ids(), format!("{BLOCK} {BLOCK} {}\n", BLOCK + 1));
    project.run("django makemigrations --check --dry-run");
}
