//! Servers without the extension, and the plain SQL file that stands in for it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::{CommandExt, Db, Install, TempDir, repository};

impl Install {
    /// Copies a staged installation to `root`, and removes the extension's files from the copy.
    ///
    /// Hard links are enough: every installer replaces files, and writes into none.
    pub fn copy_without_extension(&self, root: &Path) -> Install {
        let is_stage = |path: &&Path| path.join("origin").is_file();
        let stage = self.bindir().ancestors().find(is_stage).unwrap();
        let copy = |options| {
            let mut cp = Command::new("cp");
            cp.arg(options).arg(stage).arg(root).try_run()
        };
        if copy("-aTl").is_err() {
            let _ = fs::remove_dir_all(root);
            copy("-aT").unwrap();
        }
        let install = Install::at(root.join(self.bindir().strip_prefix(stage).unwrap()));
        let extensions = Path::new(&install.pg_config("--sharedir")).join("extension");
        for directory in [extensions, install.pg_config("--pkglibdir").into()] {
            for file in fs::read_dir(directory).unwrap().map(Result::unwrap) {
                if file.file_name().as_encoded_bytes().starts_with(b"segseq") {
                    fs::remove_file(file.path()).unwrap();
                }
            }
        }
        install
    }
}

impl Db {
    /// Runs the file of `make sql` in one transaction, and without psql.
    #[track_caller]
    pub fn load_plain_file(&self) {
        static FILE: LazyLock<String> = LazyLock::new(|| {
            let directory = TempDir::create();
            let mut script = Command::new(repository().join("scripts/sql"));
            fs::read_to_string(script.arg(&*directory).run().trim()).unwrap()
        });
        self.run(&FILE);
    }
}
