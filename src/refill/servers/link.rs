//! The ways to a sequence's servers, and the connections that this process has open on them.

use crate::model::Clock;
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::pg::clock::{SystemClock, steady_ms};
use crate::pg::foreign::{self, Login};
use crate::pg::libpq::{Connection, Fault};
use crate::pg::local::Local;
use crate::shmem::Shared;
use crate::shmem::health::Health;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many connections an address gets at once.
const FEW_CONNECTIONS: usize = 4;
/// It gets up to this many for requests that have waited `QUEUED_MS`, as behind a slow server.
const MOST_CONNECTIONS: usize = 32;
const QUEUED_MS: i64 = 100;

/// One server of a sequence. Unlike the catalogs that it comes from, it needs no database.
#[derive(Clone, Deserialize, Serialize)]
pub struct Route {
    pub server: Text,
    /// Or why the server cannot be used.
    pub login: Result<Login, String>,
}

impl Route {
    pub fn all(settings: &Settings) -> Vec<Self> {
        let role = settings.servers_role.clone().unwrap_or_default();
        let route = |server: &Text| Self {
            server: server.clone(),
            login: foreign::login(server, &role).map_err(|why| why.to_string()),
        };
        settings.servers().iter().map(route).collect()
    }

    /// How it last fared: at its address if that hangs, and otherwise under its login.
    pub fn health(&self, shared: Shared) -> Option<Health> {
        let login = self.login.as_ref().ok()?;
        let (address, own) = (login.address_key(), login.key());
        let table = shared.header().health.lock();
        table
            .get(address)
            .filter(Health::is_down)
            .or(table.get(own))
    }

    pub(super) fn is_down(&self, shared: Shared) -> bool {
        self.login.is_err() || self.health(shared).is_some_and(|health| health.is_down())
    }

    /// Whether to ask a server that is down if it is back. A hung one gets one question at a time.
    pub(super) fn is_worth_asking(&self, shared: Shared) -> bool {
        let is_resting = |health: Health| {
            (0..health.rest_ms).contains(&(SystemClock.wall_ms() - health.asked_wall_ms))
        };
        let is_asked = |login| Link::to(login).busy.borrow().contains(&login.key());
        let is_hung = |login: &Login| {
            let health = shared.header().health.lock().get(login.address_key());
            health.is_some_and(|health| health.is_down())
                && !Link::to(login).busy.borrow().is_empty()
        };
        (self.login.as_ref()).is_ok_and(|login| !is_hung(login) && !is_asked(login))
            && !self.health(shared).is_some_and(is_resting)
    }
}

/// An open connection, and the schema of the extension at its other end.
pub(super) struct Session {
    pub connection: Connection,
    pub schema: Text,
    /// Which of the login's hosts it leads to.
    pub host: usize,
}

/// All connections of this process to one address.
#[derive(Default)]
pub(super) struct Link {
    address: u64,
    /// Each with its login's key and the time it fell idle, oldest first.
    idle: RefCell<Vec<(u64, Session, i64)>>,
    /// The login's key of each request that is open.
    busy: RefCell<Vec<u64>>,
    /// How many requests have ended in time.
    pub replies: Cell<u64>,
    /// How often the address was found to hang, and what the last request there was told.
    pub hangs: RefCell<(u64, Option<Fault>)>,
}

static LINKS: Local<RefCell<Vec<Rc<Link>>>> = Local::new(RefCell::new(Vec::new()));

/// The right to use one of a link's connections, under one login.
pub(super) struct Permit(Rc<Link>, u64);

impl Link {
    pub fn to(login: &Login) -> Rc<Self> {
        let (address, mut links) = (login.address_key(), LINKS.borrow_mut());
        if let Some(link) = links.iter().find(|link| link.address == address) {
            return link.clone();
        }
        let link = Rc::new(Self {
            address,
            ..Self::default()
        });
        links.push(link.clone());
        link
    }

    pub fn permit(self: &Rc<Self>, login: &Login, queued_ms: i64) -> Option<Permit> {
        let most = match queued_ms {
            ..QUEUED_MS => FEW_CONNECTIONS,
            _ => MOST_CONNECTIONS,
        };
        let is_free = self.busy.borrow().len() < most;
        is_free.then(|| {
            self.busy.borrow_mut().push(login.key());
            Permit(self.clone(), login.key())
        })
    }

    /// An idle connection under this login. Failing that, one of another login makes room.
    pub fn take_idle(&self, login: &Login) -> Option<Session> {
        let (key, mut idle) = (login.key(), self.idle.borrow_mut());
        if let Some(place) = idle.iter().rposition(|(other, ..)| *other == key) {
            return Some(idle.remove(place).1);
        }
        if !idle.is_empty() && idle.len() + self.busy.borrow().len() > FEW_CONNECTIONS {
            idle.remove(0);
        }
        None
    }

    pub fn keep(&self, login: &Login, session: Session) {
        (self.idle.borrow_mut()).push((login.key(), session, steady_ms()));
    }

    /// Those in line for an address that hangs do not each wait for it too.
    pub fn note_hang(&self, fault: &Fault) {
        let mut hangs = self.hangs.borrow_mut();
        *hangs = (hangs.0 + 1, Some(fault.clone()));
        self.idle.borrow_mut().clear();
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut open = self.0.busy.borrow_mut();
        if let Some(place) = open.iter().position(|&key| key == self.1) {
            open.swap_remove(place);
        }
    }
}

/// Closes the connections that have been idle for `idle_ms`.
pub fn close_idle(idle_ms: i64) {
    LINKS.borrow_mut().retain(|link| {
        let mut idle = link.idle.borrow_mut();
        idle.retain(|(.., since)| steady_ms() - since < idle_ms);
        Rc::strong_count(link) > 1 || !idle.is_empty()
    });
}
