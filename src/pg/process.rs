//! Starting a background worker, and being one.

use super::sys::{self, c_text};
use super::{hooks, latch, session, version};
use pgrx::pg_sys::{self, Oid};
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

// pgrx's are guarded wrappers, which cannot serve as signal handlers.
unsafe extern "C-unwind" {
    fn die(signal: c_int);
    fn SignalHandlerForConfigReload(signal: c_int);
}

/// Exports a `fn()` as the main function of a worker.
macro_rules! worker_main {
    ($symbol:ident = $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $symbol(_: pgrx::pg_sys::Datum) {
            // SAFETY: this is the outermost Rust frame.
            unsafe { $crate::pg::report::guard(|| $body()) }
        }
    };
}
pub(crate) use worker_main;

/// A worker that the postmaster starts again, in the same slot, whenever it exits with 1.
pub struct Worker {
    pub name: &'static CStr,
    pub symbol: &'static CStr,
}

fn copy_into(field: &mut [c_char], text: &CStr) {
    field
        .iter_mut()
        .zip(text.to_bytes())
        .for_each(|(to, &byte)| *to = byte as c_char);
}

impl Worker {
    fn entry(&self) -> pg_sys::BackgroundWorker {
        let mut entry = pg_sys::BackgroundWorker {
            bgw_flags: (pg_sys::BGWORKER_SHMEM_ACCESS
                | pg_sys::BGWORKER_BACKEND_DATABASE_CONNECTION) as c_int,
            bgw_start_time: pg_sys::BgWorkerStartTime::BgWorkerStart_RecoveryFinished,
            bgw_restart_time: 0,
            ..Default::default()
        };
        copy_into(&mut entry.bgw_name, self.name);
        copy_into(&mut entry.bgw_type, self.name);
        copy_into(&mut entry.bgw_library_name, c"$libdir/segseq");
        copy_into(&mut entry.bgw_function_name, self.symbol);
        entry
    }

    /// False if no slot is free.
    pub fn start(&self) -> bool {
        // SAFETY: the entry is complete, and is copied.
        unsafe { pg_sys::RegisterDynamicBackgroundWorker(&mut self.entry(), std::ptr::null_mut()) }
    }

    /// Only while the library is being preloaded.
    pub fn start_with_server(&self) {
        // SAFETY: the entry is complete, and is copied.
        unsafe { pg_sys::RegisterBackgroundWorker(&mut self.entry()) }
    }
}

/// Has the postmaster look for workers to start again. Up to PostgreSQL 15, if it was busy when one
/// exited, it sleeps until its next connection or signal, for as long as a minute.
pub fn wake_postmaster() {
    if !session::is_single_user() {
        // SAFETY: with no reason flagged, the signal only wakes it.
        unsafe { libc::kill(sys::PostmasterPid.get(), libc::SIGUSR1) };
    }
}

/// Whether a worker could be started now. PostgreSQL tells only by giving a slot, so this takes one
/// for a worker that ends at once. On a standby no worker starts, and none is needed.
pub fn has_free_slot() -> bool {
    if session::is_standby() {
        return session::worker_slots() > 0;
    }
    let mut entry = Worker {
        name: c"segseq slot probe",
        symbol: c"segseq_slot_probe_main",
    }
    .entry();
    entry.bgw_restart_time = pg_sys::BGW_NEVER_RESTART;
    let mut handle = std::ptr::null_mut();
    // SAFETY: the entry is complete, and a handle comes with a slot.
    unsafe {
        entry.bgw_notify_pid = pg_sys::MyProcPid;
        let is_free = pg_sys::RegisterDynamicBackgroundWorker(&mut entry, &mut handle);
        if is_free {
            pg_sys::WaitForBackgroundWorkerShutdown(handle);
        }
        is_free
    }
}

#[unsafe(no_mangle)]
extern "C-unwind" fn segseq_slot_probe_main(_: pg_sys::Datum) {}

/// Whether the postmaster could load this library again.
pub fn is_library_installed() -> bool {
    // SAFETY: the path is a C string, set at start-up.
    let directory = unsafe { c_text((&raw const pg_sys::pkglib_path).cast()) }.unwrap_or_default();
    ["segseq.so", "segseq.dylib"].iter().any(|file| {
        Path::new(OsStr::from_bytes(&directory.0))
            .join(file)
            .exists()
    })
}

/// Cancels are ignored: a cancelled wait for a standby would look like a successful commit.
pub fn accept_signals() {
    unsafe extern "C-unwind" fn ignore(_: c_int) {}
    // SAFETY: all three are signal handlers.
    unsafe {
        version::handle_signal(libc::SIGINT, ignore);
        version::handle_signal(libc::SIGTERM, die);
        version::handle_signal(libc::SIGHUP, SignalHandlerForConfigReload);
    }
    sys::BackgroundWorkerUnblockSignals();
}

/// Connects, once in a worker's life. Without a database only shared catalogs can be read.
pub fn connect(database: Option<Oid>) {
    let flags = pg_sys::BGWORKER_BYPASS_ALLOWCONN;
    sys::BackgroundWorkerInitializeConnectionByOid(
        database.unwrap_or_default(),
        Oid::INVALID,
        flags,
    )
}

/// Lets a role, and its members, terminate this process as one of their own. It gives no rights.
pub fn answer_to(role: Oid) {
    // SAFETY: a process may write this field of its own entry.
    unsafe { (*pg_sys::MyProc).roleId = role };
}

/// Reads the configuration files again if that was asked for, and says so.
pub fn reload_if_asked() -> bool {
    let asked = sys::ConfigReloadPending.swap(0, Relaxed) != 0;
    if asked {
        sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
    }
    asked
}

/// Exits if the worker has been told to, which also cuts short a commit's wait for a standby.
pub fn exit_if_terminated() {
    latch::check_for_interrupts();
    // The postmaster's death sets this without an interrupt.
    if sys::ProcDiePending.load(Relaxed) != 0 {
        exit(true);
    }
}

pub fn exit(restart: bool) -> ! {
    // SAFETY: runs the exit callbacks, and ends the process.
    unsafe { pg_sys::proc_exit(restart.into()) };
    #[allow(unreachable_code)]
    {
        unreachable!("proc_exit does not return")
    }
}

/// Calls back when the process exits in any orderly way, while shared memory is still there.
pub fn on_exit(callback: fn()) {
    unsafe extern "C-unwind" fn exiting(_: c_int, callback: pg_sys::Datum) {
        // SAFETY: it was registered with a `fn()`.
        unsafe { hooks::run_callback(callback.cast_mut_ptr()) }
    }
    // SAFETY: the library is never unloaded.
    unsafe { pg_sys::before_shmem_exit(Some(exiting), (callback as *const ()).into()) }
}

/// Shows in `pg_stat_activity` what the worker does, or that it is idle.
pub fn show_activity(activity: Option<&CStr>) {
    use pg_sys::BackendState::{STATE_IDLE, STATE_RUNNING};
    // SAFETY: the text is null or a C string.
    unsafe {
        let state = if activity.is_some() {
            STATE_RUNNING
        } else {
            STATE_IDLE
        };
        pg_sys::pgstat_report_activity(state, activity.map_or(std::ptr::null(), CStr::as_ptr));
    }
}

/// Lets autovacuum know of the worker's updates. Only between transactions.
pub fn report_statistics() {
    if session::database() != Oid::INVALID {
        sys::pgstat_report_stat(false);
    }
}
