//! The .deb, the tarball and `make install`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::thread;

use segseq_tests::{Cluster, CommandExt, TempDir, find_program, repository, skip};

use crate::sandbox::{Sandbox, build_command, build_turn, is_git_checkout, version};

fn package(extension: &str) -> PathBuf {
    static PACKAGES: LazyLock<TempDir> = LazyLock::new(|| {
        let directory = TempDir::create();
        let _turn = build_turn();
        build_command(repository().join("scripts/package"))
            .arg(&*directory)
            .run();
        directory
    });
    let mut files = fs::read_dir(&**PACKAGES)
        .unwrap()
        .map(|file| file.unwrap().path());
    files
        .find(|path| path.extension().unwrap() == extension)
        .unwrap()
}

fn assert_absent(cluster: &Cluster) {
    let offered = "SELECT count(*) FROM pg_available_extensions WHERE name = 'segseq'";
    assert_eq!(cluster.connect().int(offered), 0);
}

/// Four writers on 23 shard tables, before and after a crash.
pub fn assert_main_job_works(cluster: &Cluster) {
    let db = cluster.database();
    db.run("SELECT seg_create('msg_', shards => 23); CREATE TABLE messages (id bigint)");
    let mut inserts = String::new();
    for shard in 0..23 {
        db.run(&format!(
            "CREATE TABLE msg_{shard} (id bigint DEFAULT seg_nextval('msg_', {shard})) INHERITS (messages)"
        ));
        inserts += &format!("INSERT INTO msg_{shard} SELECT FROM generate_series(1, 100);");
    }
    let write = || {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| db.run(&inserts));
            }
        })
    };
    write();
    cluster.crash();
    write();
    let counts = db
        .connect()
        .text("SELECT count(*), count(DISTINCT id) FROM messages");
    assert_eq!(counts, "18400|18400");
}

/// dpkg, with the sandbox as its root and a copy of this machine's list of installed packages.
fn dpkg(sandbox: &Sandbox) -> Command {
    let mut dpkg = Command::new("dpkg");
    dpkg.arg(format!("--root={}", sandbox.root().display()))
        .arg(format!("--log={}", sandbox.scratch("dpkg.log").display()))
        .args(["--force-not-root", "--force-bad-path"]);
    // The server may be a private one, which dpkg does not know.
    dpkg.arg(format!(
        "--ignore-depends=postgresql-{}",
        sandbox.install.major()
    ));
    dpkg
}

fn prepare_for_dpkg(sandbox: &Sandbox) {
    let (root, major) = (sandbox.root(), sandbox.install.major());
    let database = root.join("var/lib/dpkg");
    for directory in ["info", "updates"] {
        fs::create_dir_all(database.join(directory)).unwrap();
    }
    fs::copy("/var/lib/dpkg/status", database.join("status")).unwrap();
    fs::write(database.join("info/format"), "1\n").unwrap();
    // A PostgreSQL that is not Debian's gets links from where Debian's would be.
    for (debian, option) in [
        (format!("usr/lib/postgresql/{major}/lib"), "--pkglibdir"),
        (format!("usr/share/postgresql/{major}"), "--sharedir"),
    ] {
        let link = root.join(debian);
        if !link.exists() {
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(sandbox.install.pg_config(option), link).unwrap();
        }
    }
}

#[test]
fn the_deb_installs_into_a_running_server_and_removes_cleanly() {
    if find_program("dpkg-deb").is_none() {
        return skip("this system has no dpkg");
    }
    let sandbox = Sandbox::create();
    let cluster = sandbox.start();
    assert_absent(&cluster);
    let major = cluster.major();
    let depends = Command::new("dpkg-deb")
        .arg("--field")
        .arg(package("deb"))
        .arg("Depends")
        .run();
    assert!(
        depends.starts_with(&format!("postgresql-{major}, libc6")),
        "{depends}"
    );

    install_package(&sandbox, true);
    assert_main_job_works(&cluster);
    dpkg(&sandbox)
        .arg("--purge")
        .arg(format!("postgresql-{major}-segseq"))
        .run();
    assert!(!sandbox.extension_dir().join("segseq.control").exists());
}

/// Installs the .deb, or else the tarball, as an administrator would.
pub fn install_package(sandbox: &Sandbox, deb: bool) {
    if deb {
        prepare_for_dpkg(sandbox);
        dpkg(sandbox).arg("--install").arg(package("deb")).run();
    } else {
        let pg_config = sandbox.install.bindir().join("pg_config");
        Command::new(unpack_tarball(sandbox))
            .env("PG_CONFIG", pg_config)
            .run();
    }
}

/// Returns the path of its installer.
fn unpack_tarball(sandbox: &Sandbox) -> PathBuf {
    let directory = sandbox.scratch("unpacked");
    fs::create_dir(&directory).unwrap();
    Command::new("tar")
        .current_dir(&directory)
        .args(["--strip-components=1", "-xf"])
        .arg(package("gz"))
        .run();
    directory.join("install.sh")
}

#[test]
fn the_tarball_installs_into_a_running_server() {
    let sandbox = Sandbox::create();
    let cluster = sandbox.start();
    assert_absent(&cluster);
    install_package(&sandbox, false);
    assert_main_job_works(&cluster);
}

#[test]
fn the_tarball_refuses_another_major() {
    let sandbox = Sandbox::create();
    let installer = unpack_tarball(&sandbox);
    let major = format!("PostgreSQL {}", sandbox.install.major());
    let script = fs::read_to_string(&installer).unwrap();
    fs::write(&installer, script.replace(&major, "PostgreSQL 13")).unwrap();
    let pg_config = sandbox.install.bindir().join("pg_config");
    let error = Command::new("sh")
        .arg(installer)
        .env("PG_CONFIG", pg_config)
        .try_run()
        .unwrap_err();
    assert!(error.contains("this build is for PostgreSQL 13"), "{error}");
    assert!(!sandbox.extension_dir().join("segseq.control").exists());
}

#[test]
fn a_fresh_clone_installs() {
    if !is_git_checkout() {
        return;
    }
    let sandbox = Sandbox::create();
    let cluster = sandbox.start();
    assert_absent(&cluster);
    let clone = sandbox.clone_at("HEAD");
    sandbox.make(&clone, "install");
    fs::remove_dir_all(clone).unwrap();
    assert_main_job_works(&cluster);
}

#[test]
fn every_manifest_names_the_same_version() {
    let read = |file| fs::read_to_string(repository().join(file)).unwrap();
    let meta: serde_json::Value = serde_json::from_str(&read("META.json")).unwrap();
    let version = version();
    assert_eq!(meta["version"], version);
    assert_eq!(meta["provides"]["segseq"]["version"], version);
    assert!(read("Cargo.toml").contains(&format!("\nversion = \"{version}\"\n")));
}
