//! Names the compiler, which chooses the layout of some types in shared memory.

use std::process::Command;
use std::{env, io};

fn main() -> io::Result<()> {
    let compiler = env::var_os("RUSTC").unwrap_or("rustc".into());
    let version = Command::new(compiler).arg("--version").output()?.stdout;
    let version = String::from_utf8_lossy(&version);
    println!("cargo::rustc-env=SEGSEQ_COMPILER={}", version.trim());
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
