//! Programs, signals and directories, for a server that may run as another user.

use std::fs;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crate::reaper;

/// PostgreSQL refuses to run as root, so root runs it as nobody: this uid and gid.
static SERVER_USER: LazyLock<Option<(u32, u32)>> = LazyLock::new(|| {
    let id = |args: &[&str]| Command::new("id").args(args).run().trim().parse().unwrap();
    (id(&["-u"]) == 0).then(|| (id(&["-u", "nobody"]), id(&["-g", "nobody"])))
});

pub(crate) fn give_to_server_user(path: &Path) {
    if let Some((uid, gid)) = *SERVER_USER {
        std::os::unix::fs::chown(path, Some(uid), Some(gid)).unwrap();
    }
}

pub trait CommandExt {
    /// Runs it to a successful end, and returns its standard output.
    fn run(&mut self) -> String;
    /// Runs it, and returns its standard output, or on failure both of its outputs.
    fn try_run(&mut self) -> Result<String, String>;
    /// Makes it run as the user that owns the clusters, in a directory which that user can write.
    fn as_server_user(&mut self) -> &mut Self;
}

impl CommandExt for Command {
    #[track_caller]
    fn run(&mut self) -> String {
        match self.try_run() {
            Ok(output) => output,
            Err(output) => panic!("{self:?} failed: {output}"),
        }
    }

    fn try_run(&mut self) -> Result<String, String> {
        let output = self.output().map_err(|error| error.to_string())?;
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        if output.status.success() {
            return Ok(stdout);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        Err(format!("{}\n{stdout}{stderr}", output.status))
    }

    fn as_server_user(&mut self) -> &mut Self {
        if let Some((uid, gid)) = *SERVER_USER {
            self.uid(uid).gid(gid);
        }
        if self.get_current_dir().is_none() {
            self.current_dir(reaper::directory());
        }
        self.env("HOME", reaper::directory())
    }
}

/// Looks on the PATH, and in the sbin directories that an ordinary user's PATH lacks.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .chain(["/usr/sbin".into(), "/sbin".into()])
        .map(|directory| directory.join(name))
        .find(|program| program.is_file())
}

#[derive(Clone, Copy, Debug)]
#[repr(i32)]
pub enum Signal {
    Hup = libc::SIGHUP,
    Int = libc::SIGINT,
    Quit = libc::SIGQUIT,
    Kill = libc::SIGKILL,
    Term = libc::SIGTERM,
    Stop = libc::SIGSTOP,
    Cont = libc::SIGCONT,
}

/// Signals one process, and says whether it existed.
pub fn signal(pid: i32, signal: Signal) -> bool {
    assert!(pid > 1, "{pid} is not the pid of a server");
    // SAFETY: kill touches no memory.
    unsafe { libc::kill(pid, signal as i32) == 0 }
}

/// A process's state letter and parent.
pub(crate) fn status(pid: i32) -> Option<(char, i32)> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
}

pub fn is_alive(pid: i32) -> bool {
    status(pid).is_some_and(|(state, _)| state != 'Z')
}

pub(crate) fn children(parent: i32) -> Vec<i32> {
    fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&pid| status(pid).is_some_and(|(_, its_parent)| its_parent == parent))
        .collect()
}

/// A directory that the server's user can write, removed on drop.
pub struct TempDir(PathBuf);

impl TempDir {
    /// Compiles C into a library of this name here, for `LD_PRELOAD`.
    pub fn compile_library(&self, name: &str, code: &str) -> PathBuf {
        let library = self.join(name);
        let source = library.with_extension("c");
        std::fs::write(&source, code).unwrap();
        Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .args([&library, &source])
            .arg("-ldl")
            .run();
        library
    }

    pub fn create() -> TempDir {
        static NEXT: AtomicU32 = AtomicU32::new(1);
        let path = reaper::directory().join(NEXT.fetch_add(1, Ordering::Relaxed).to_string());
        fs::create_dir(&path).unwrap();
        give_to_server_user(&path);
        TempDir(path)
    }
}

impl std::ops::Deref for TempDir {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl Drop for TempDir {
    fn drop(&mut self) {
        // The reaper removes whatever this leaves.
        let _ = fs::remove_dir_all(&self.0);
    }
}

/// A server running in the foreground. It gets SIGQUIT when dropped, or when this process ends.
pub struct Daemon(Child);

impl Daemon {
    /// Starts `command`, appending its output to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Daemon {
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(log)
            .unwrap();
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        // A shell's background job ignores SIGQUIT, and PgBouncer would inherit that.
        // SAFETY: signal() is safe to call between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGQUIT, libc::SIG_DFL);
                Ok(())
            })
        };
        let child = command.process_group(0).spawn();
        let daemon = Daemon(child.unwrap_or_else(|error| panic!("{command:?}: {error}")));
        reaper::add(daemon.pid());
        daemon
    }

    pub fn pid(&self) -> i32 {
        self.0.id() as i32
    }

    pub fn is_running(&self) -> bool {
        is_alive(self.pid())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // SIGKILL comes last, because it leaks the server's shared memory.
        signal(self.pid(), Signal::Quit);
        for pid in children(self.pid()).into_iter().chain([self.pid()]) {
            signal(pid, Signal::Cont);
        }
        let start = Instant::now();
        while self.is_running() && start.elapsed() < Duration::from_secs(30) {
            std::thread::sleep(Duration::from_millis(2));
        }
        let _ = self.0.kill();
        reaper::forget(self.pid());
        let _ = self.0.wait();
    }
}
