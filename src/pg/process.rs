//! Starting a background worker, and being one.

use super::{report, session, sys, version};
use pgrx::bgworkers::BackgroundWorkerBuilder;
use pgrx::pg_sys::{self, Oid};
use std::ffi::{CStr, c_int};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// The number of `LOCK_TIMEOUT` among the timeouts, in every supported major.
const LOCK_TIMEOUT: c_int = 2;

// pgrx's are guarded wrappers, which cannot serve in a signal handler. None of these can fail.
unsafe extern "C-unwind" {
    fn die(signal: c_int);
    fn SignalHandlerForConfigReload(signal: c_int);
    safe fn StatementCancelHandler(signal: c_int);
    safe fn get_timeout_indicator(timeout: c_int, reset: bool) -> bool;
    #[allow(improper_ctypes)]
    safe fn before_shmem_exit(hook: unsafe extern "C-unwind" fn(c_int, fn()), with: fn());
    safe fn LWLockReleaseAll();
    safe fn kill(pid: libc::pid_t, signal: c_int) -> c_int;
    safe fn proc_exit(code: c_int) -> !;
}

/// Exports a `fn()` as the main function of a worker.
macro_rules! worker_main {
    ($symbol:ident = $body:expr) => {
        $crate::pg::report::callback!(#[unsafe(no_mangle)] fn $symbol(_argument: pgrx::pg_sys::Datum) = $body());
    };
}
pub(crate) use worker_main;

fn builder(name: &str, function: &str) -> BackgroundWorkerBuilder {
    BackgroundWorkerBuilder::new(name)
        .set_library("$libdir/segseq")
        .set_function(function)
        .enable_spi_access()
}

/// If it exits with 1, the postmaster starts it again. The pause keeps one that cannot start from
/// being forked as fast as the machine allows.
fn worker() -> BackgroundWorkerBuilder {
    builder("segseq refill worker", "segseq_worker_main")
        .set_restart_time(Some(Duration::from_secs(1)))
}

/// False if no background worker slot is free, or the library is gone.
pub fn start_worker() -> bool {
    is_library_installed() && worker().load_dynamic().is_ok()
}

/// Only while the library is being preloaded.
pub fn start_worker_with_server() {
    worker().load();
}

/// Has the postmaster look for workers to start again. Up to PostgreSQL 15, if it was busy when one
/// exited, it sleeps until its next connection or signal, for as long as a minute.
pub fn wake_postmaster() {
    if !session::is_single_user() {
        // With no reason flagged, the signal only wakes it.
        kill(sys::PostmasterPid.get(), libc::SIGUSR1);
    }
}

/// Whether a worker could be started now. PostgreSQL tells only by starting one, so this starts one
/// that ends at once. On a standby no worker starts, and none is needed.
pub fn has_free_worker_slot() -> bool {
    if session::is_standby() {
        return session::worker_slots() > 0;
    }
    let probe = builder("segseq slot probe", "segseq_slot_probe_main");
    let started = probe.set_notify_pid(session::pid()).load_dynamic();
    started.map(|probe| probe.wait_for_shutdown()).is_ok()
}

#[unsafe(no_mangle)]
extern "C-unwind" fn segseq_slot_probe_main(_: pg_sys::Datum) {}

/// Whether the file that this library was loaded from is still there, wherever that is.
pub fn is_library_installed() -> bool {
    // SAFETY: `dladdr` fills the struct, with a C string that lasts as long as the library.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(is_library_installed as *const _, &mut library) == 0
            || libc::access(library.dli_fname, libc::F_OK) == 0
    }
}

/// A cancel is ignored, as it would only cost the callers a refill. But `lock_timeout` works
/// through the same signal.
pub fn accept_signals() {
    extern "C-unwind" fn cancel(signal: c_int) {
        if get_timeout_indicator(LOCK_TIMEOUT, false) {
            StatementCancelHandler(signal);
        }
    }
    // SAFETY: all three are signal handlers.
    unsafe {
        version::pqsignal(libc::SIGINT, Some(cancel));
        version::pqsignal(libc::SIGTERM, Some(die));
        version::pqsignal(libc::SIGHUP, Some(SignalHandlerForConfigReload));
    }
    sys::BackgroundWorkerUnblockSignals();
}

/// Reads the configuration files again if that was asked for. Only between transactions.
pub fn reload_if_asked() {
    if sys::ConfigReloadPending.swap(0, Relaxed) != 0 {
        sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
    }
}

/// Whether the synchronous standbys, if any are named, have flushed this process's last commit.
///
/// It goes by the setting. A commit goes by the checkpointer's copy of that, which before
/// PostgreSQL 14.18, 15.13, 16.9 and 17.5 is missing just after a start.
pub fn standbys_have_last_commit() -> bool {
    // SAFETY: the names are null or a C string. The position is one aligned word that only rises.
    unsafe {
        let flushed = &raw const (*pg_sys::WalSndCtl).lsn[pg_sys::SYNC_REP_WAIT_FLUSH as usize];
        pg_sys::max_wal_senders == 0
            || pg_sys::SyncRepStandbyNames.as_ref().is_none_or(|&c| c == 0)
            || flushed.read_volatile() >= pg_sys::XactLastCommitEnd
    }
}

/// Also from an exit callback, whose exit code it then replaces.
pub fn exit(restart: bool) -> ! {
    proc_exit(restart.into())
}

/// Calls back when the process exits in any orderly way, while shared memory is still there.
pub fn on_exit(callback: fn()) {
    report::callback!(fn exiting(_code: c_int, callback: fn()) = {
        // An error may have struck under a lock that the callback takes again, and older minor
        // versions have not released it by now.
        LWLockReleaseAll();
        callback();
        Ok(())
    });
    before_shmem_exit(exiting, callback);
}

/// Shows in `pg_stat_activity` what the worker does, or that it is idle.
pub fn show_activity(activity: Option<&CStr>) {
    use pg_sys::BackendState::{STATE_IDLE, STATE_RUNNING};
    let state = activity.map_or(STATE_IDLE, |_| STATE_RUNNING);
    sys::pgstat_report_activity(state, activity.map(Into::into));
}

/// Lets autovacuum know of the worker's updates. Only between transactions.
pub fn report_statistics() {
    if session::database() != Oid::INVALID {
        sys::pgstat_report_stat(false);
    }
}
