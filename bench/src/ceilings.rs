//! The functions of `ceilings.c`, which show how fast any extension could be.

use std::fs;
use std::process::Command;

use segseq_tests::{Cluster, CommandExt, Db};

/// Creates `add_one(text, bigint)` and the trigger function `keep_row()`.
pub fn create_ceilings(cluster: &Cluster, db: &Db) {
    let directory = cluster.dir();
    let library = directory.join("ceilings.so");
    if !library.exists() {
        fs::write(directory.join("ceilings.c"), include_str!("ceilings.c")).unwrap();
        // conda-forge's headers include this one, which glibc no longer has.
        fs::write(directory.join("xlocale.h"), "#include <locale.h>\n").unwrap();
        Command::new("cc")
            .current_dir(directory)
            .args(["-O2", "-shared", "-fPIC", "ceilings.c", "-I.", "-I"])
            .arg(cluster.install().pg_config("--includedir-server"))
            .arg("-o")
            .arg(&library)
            .run();
    }
    let library = library.display();
    db.run(&format!(
        "CREATE FUNCTION add_one(text, bigint) RETURNS bigint LANGUAGE c AS '{library}';
         CREATE FUNCTION keep_row() RETURNS trigger LANGUAGE c AS '{library}'"
    ));
}
