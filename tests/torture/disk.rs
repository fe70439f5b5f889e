//! A small disk that can really fill up: a tmpfs that only this test and its servers see.

use std::ffi::CString;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use segseq_tests::CommandExt;

const ROOMY: &str = "size=512m";

fn outcome(status: libc::c_int) -> io::Result<()> {
    if status == 0 {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

fn mount(target: &Path, flags: libc::c_ulong, options: &str) -> io::Result<()> {
    let target = CString::new(target.as_os_str().as_bytes())?;
    let options = CString::new(options)?;
    let tmpfs = c"tmpfs".as_ptr();
    // SAFETY: all four pointers are to strings that outlive the call.
    outcome(unsafe {
        libc::mount(
            tmpfs,
            target.as_ptr(),
            tmpfs,
            flags,
            options.as_ptr().cast(),
        )
    })
}

/// Proof that the calling thread, and all that it starts from now on, has mounts of its own.
/// They end with it, however it ends.
pub struct PrivateMounts(());

impl PrivateMounts {
    pub fn enter() -> io::Result<PrivateMounts> {
        // SAFETY: unshare touches no memory.
        outcome(unsafe { libc::unshare(libc::CLONE_NEWNS) })?;
        mount(Path::new("/"), libc::MS_REC | libc::MS_PRIVATE, "")?;
        Ok(PrivateMounts(()))
    }

    pub fn disk(&self, directory: &Path) -> Disk {
        mount(directory, 0, ROOMY).expect("cannot mount a tmpfs");
        Disk(directory.to_owned())
    }
}

pub struct Disk(PathBuf);

impl Disk {
    /// Shrinks it to what is in use. That has no effect if more was written just then.
    pub fn fill(&self) {
        let used = Command::new("df")
            .args(["-k", "--output=used"])
            .arg(&self.0)
            .run();
        let size = format!("size={}k", used.split_whitespace().last().unwrap());
        if let Err(error) = mount(&self.0, libc::MS_REMOUNT, &size) {
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
        }
    }

    pub fn free(&self) {
        mount(&self.0, libc::MS_REMOUNT, ROOMY).unwrap();
    }
}
