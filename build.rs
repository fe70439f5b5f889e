//! Fingerprints all that decides how shared memory is laid out and used.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut files = vec![PathBuf::from("src/pg/lwlock.rs")];
    for directory in ["src/model", "src/shmem"] {
        println!("cargo::rerun-if-changed={directory}");
        for entry in fs::read_dir(directory)? {
            files.push(entry?.path());
        }
    }
    println!("cargo::rerun-if-changed={}", files[0].display());
    files.sort();

    let mut hasher = DefaultHasher::new();
    for file in files {
        fs::read(file)?.hash(&mut hasher);
    }
    let compiler = env::var_os("RUSTC").unwrap_or("rustc".into());
    Command::new(compiler)
        .arg("--version")
        .output()?
        .stdout
        .hash(&mut hasher);
    println!("cargo::rustc-env=SEGSEQ_LAYOUT={:016x}", hasher.finish());
    Ok(())
}
