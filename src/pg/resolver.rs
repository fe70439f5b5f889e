//! Looking up a host's name without blocking.
//!
//! The system's resolver can only block, so each lookup has a thread. That thread takes no signal
//! and calls nothing of PostgreSQL, so the process may be cancelled or exit meanwhile.

use super::latch::Socket;
use super::local::Local;
use std::cell::RefCell;
use std::io::{self, PipeReader};
use std::net::{IpAddr, ToSocketAddrs};
use std::os::fd::AsRawFd;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// How long an answer serves further connections.
const FRESH: Duration = Duration::from_secs(5);

type Addresses = Result<Vec<IpAddr>, String>;

pub struct Lookup {
    name: String,
    answer: Arc<OnceLock<(Addresses, Instant)>>,
    /// The thread closes the other end when it is done.
    done: PipeReader,
}

static LOOKUPS: Local<RefCell<Vec<Rc<Lookup>>>> = Local::new(RefCell::new(Vec::new()));

impl Lookup {
    /// Joins a lookup of the same name if there is one, so threads cannot pile up.
    pub fn start(name: &str) -> io::Result<Rc<Self>> {
        let mut lookups = LOOKUPS.borrow_mut();
        lookups.retain(|lookup| {
            (lookup.answer.get()).is_none_or(|(answer, at)| answer.is_ok() && at.elapsed() < FRESH)
        });
        if let Some(lookup) = lookups.iter().find(|lookup| lookup.name == name) {
            return Ok(lookup.clone());
        }
        let (done, running) = io::pipe()?;
        let (name, answer) = (name.to_owned(), Arc::new(OnceLock::new()));
        let (host, result) = (name.clone(), answer.clone());
        spawn_without_signals(move || {
            let found = (host, 0)
                .to_socket_addrs()
                .map_err(|error| error.to_string());
            let addresses = found.map(|found| found.map(|address| address.ip()).collect());
            result.get_or_init(|| (addresses, Instant::now()));
            drop(running);
        })?;
        let lookup = Rc::new(Self { name, answer, done });
        lookups.push(lookup.clone());
        Ok(lookup)
    }

    pub fn answer(&self) -> Option<&Addresses> {
        self.answer.get().map(|(answer, _)| answer)
    }

    pub fn socket(&self) -> Socket {
        Socket {
            descriptor: self.done.as_raw_fd(),
            wants_write: false,
        }
    }
}

/// PostgreSQL's signal handlers must run on its own thread.
fn spawn_without_signals(body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // SAFETY: both sets are filled before they are read, and the caller's mask is restored.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let thread = std::thread::Builder::new().spawn(body);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        thread.map(drop)
    }
}
