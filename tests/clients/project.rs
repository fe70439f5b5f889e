//! A copy of an example project, with an empty database and the tools to run it.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use segseq_tests::{Cluster, CommandExt, Db, TempDir, repository, skip};

pub const BLOCK: i64 = 1_000_000_000_000;

pub struct Project {
    /// The interpreter, or for Node.js its packages.
    runtime: String,
    directory: TempDir,
    pub db: Db,
}

impl Project {
    pub fn open(name: &str) -> Option<Project> {
        let variable = match name {
            "django" | "sqlalchemy" => "SEGSEQ_PYTHON",
            "rails" => "SEGSEQ_RUBY",
            _ => "SEGSEQ_NODE_MODULES",
        };
        let Ok(runtime) = env::var(variable) else {
            skip(&format!("{variable} is not set; run \"make setup\""));
            return None;
        };
        let (examples, directory) = (repository().join("examples/clients"), TempDir::create());
        Command::new("cp")
            .arg("-R")
            .args([
                &format!("{name}/."),
                "package.json",
                "tsconfig.json",
                "attach.sql",
            ])
            .arg(&*directory)
            .current_dir(examples)
            .run();
        if variable == "SEGSEQ_NODE_MODULES" {
            std::os::unix::fs::symlink(&runtime, directory.join("node_modules")).unwrap();
        }
        Some(Project {
            runtime,
            directory,
            db: Cluster::shared().empty_database(""),
        })
    }

    /// A command line as a user would type it, such as `django migrate`.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let program = words.next().unwrap();
        let (runtime, bin) = (
            Path::new(&self.runtime),
            self.directory.join("node_modules/.bin"),
        );
        let (program, arguments): (&Path, &[&str]) = match program {
            "python" => (runtime, &["-B"]),
            "django" | "alembic" | "unittest" => (runtime, &["-B", "-m", program]),
            "rake" => (runtime, &["-e", "load Gem.bin_path('rake', 'rake')", "--"]),
            "typeorm" => (
                &bin.join("tsx"),
                &["node_modules/typeorm/cli.js", "--dataSource=data-source.ts"],
            ),
            _ => (&bin.join(program), &[]),
        };
        let mut command = Command::new(program);
        for (name, value) in self.db.tool("psql").get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
            .env("DATABASE_URL", self.db.url())
            .env("PYTHONPATH", &*self.directory)
            .env("DJANGO_SETTINGS_MODULE", "settings")
            // Otherwise Prisma asks its makers for news.
            .env("CHECKPOINT_DISABLE", "1");
        command.args(arguments).args(words).stdin(Stdio::null());
        command.current_dir(&*self.directory);
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.command(line).run()
    }

    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        self.command(line).try_run().unwrap_err()
    }

    /// Runs a command whose last line of output is the IDs of three new rows.
    #[track_caller]
    pub fn assert_gives(&self, line: &str, first: i64) {
        let expected = format!("{first} {} {}", first + 1, first + 2);
        assert_eq!(self.run(line).lines().last(), Some(&*expected));
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.directory.join(file)).expect(file)
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.directory.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn append(&self, file: &str, text: &str) {
        self.write(file, &format!("{}\n{text}\n", self.read(file)));
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} does not have {old}");
        self.write(file, &text.replace(old, new));
    }

    pub fn remove(&self, file: &str) {
        fs::remove_file(self.directory.join(file)).unwrap();
    }

    /// From here on, the project runs as on a managed service: as an owner who is no superuser.
    pub fn use_plain_file(&mut self) {
        let name = self.db.name().to_owned();
        self.db.run(&format!(
            "CREATE ROLE {name} LOGIN; ALTER DATABASE {name} OWNER TO {name};
             ALTER SCHEMA public OWNER TO {name}"
        ));
        self.db = self.db.as_user(&name);
        self.db.load_plain_file();
    }

    /// Lends the block that starts at `number` times its size.
    pub fn lend(&self, number: i64) {
        self.db.run(&format!(
            "SELECT segseq.seg_lend('public', first_value => {number} * {BLOCK},
                                    exclude => ARRAY(SELECT oid FROM pg_class WHERE relname = 'migrations_id_seq'))"
        ));
    }

    /// Runs what follows each migration, and asserts how many of the application's sequences have a block.
    #[track_caller]
    pub fn lend_after_migration(&self, sequences: i64) {
        let mut conn = self.db.connect();
        conn.run("SELECT segseq.seg_lend('public')");
        let lent = "SELECT count(*) FROM segseq.seg_blocks WHERE sequence::text !~ 'migrations'";
        assert_eq!(conn.int(lent), sequences);
        assert_eq!(self.errors(), [""; 0]);
    }

    /// The codes of the errors that `seg_check` finds.
    pub fn errors(&self) -> Vec<String> {
        let query = "SELECT code FROM segseq.seg_check() WHERE severity = 'error'";
        self.db.connect().texts(query)
    }
}
