//! Which PostgreSQL the set-up takes, on machines in each state.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use segseq_tests::{CommandExt, TempDir, repository};

use crate::sandbox::Sandbox;

/// A machine whose own PostgreSQL is a copy of the one under test, and which has an empty cache.
struct Machine {
    sandbox: Sandbox,
    home: TempDir,
}

impl Machine {
    fn create() -> Machine {
        let (sandbox, home) = (Sandbox::create(), TempDir::create());
        let machine = Machine { sandbox, home };
        fs::create_dir_all(machine.server().parent().unwrap()).unwrap();
        symlink(
            machine.sandbox.install.bindir().join(".."),
            machine.server(),
        )
        .unwrap();
        // An ordinary user may be unable to read the checkout.
        let scripts = repository().join("scripts");
        Command::new("cp")
            .arg("-R")
            .args([&scripts, &*machine.home])
            .run();
        machine
    }

    fn server(&self) -> PathBuf {
        let major = self.sandbox.install.major();
        self.home
            .join(format!("machine/usr/lib/postgresql/{major}"))
    }

    fn headers(&self) -> PathBuf {
        self.sandbox.install.pg_config("--includedir-server").into()
    }

    /// The choice of `scripts/setup`, which is the same for root and for an ordinary user.
    fn choice(&self) -> String {
        let ask = |command: &mut Command, cache: &str| {
            let output = command
                .args(["--dry-run", "postgres"])
                .env_remove("PG_CONFIG")
                .env("PG", self.sandbox.install.major().to_string())
                .env("SEGSEQ_MACHINE", self.home.join("machine"))
                .env("SEGSEQ_CACHE", self.home.join(cache))
                .run();
            output.lines().next().unwrap().to_owned()
        };
        let setup = || Command::new(self.home.join("scripts/setup"));
        let choice = ask(&mut setup(), "cache");
        assert_eq!(ask(setup().as_server_user(), "user's cache"), choice);
        choice
    }
}

#[test]
fn the_machines_server_is_used_only_if_it_has_the_headers_of_its_release() {
    let machine = Machine::create();
    let bindir = machine.sandbox.install.pg_config("--bindir");
    assert!(machine.choice().ends_with(&bindir));

    // An older minor release, with the headers of a newer one.
    let (headers, original) = (machine.headers(), machine.headers().read_link().unwrap());
    let config = fs::read_to_string(original.join("pg_config.h")).unwrap();
    fs::remove_file(&headers).unwrap();
    fs::create_dir(&headers).unwrap();
    fs::copy(original.join("postgres.h"), headers.join("postgres.h")).unwrap();
    let major = format!("PG_VERSION \"{}.", machine.sandbox.install.major());
    let newer = config.replace(&major, &format!("{major}9"));
    fs::write(headers.join("pg_config.h"), newer).unwrap();
    let private = machine.choice();
    assert!(private.ends_with("the cache"), "{private}");

    // Without headers, and then without PostgreSQL.
    fs::remove_dir_all(headers).unwrap();
    assert_eq!(machine.choice(), private);
    fs::remove_file(machine.server()).unwrap();
    assert_eq!(machine.choice(), private);
}
