//! The ways to a sequence's servers, and the connections that are open on each.

use crate::error::Result;
use crate::model::Clock;
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::pg::clock::{SystemClock, steady_ms};
use crate::pg::foreign::{self, Login};
use crate::pg::libpq::{self, Connection, Fault};
use crate::pg::local::Local;
use crate::pg::session;
use crate::shmem::Shared;
use crate::shmem::health::Health;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// So that a sequence that is slow on a server does not hold up the others there.
const MOST_CONNECTIONS: usize = 4;

/// An open connection, and the schema of the extension at its other end.
pub(super) struct Session {
    pub connection: Connection,
    pub schema: Text,
}

/// All connections of this process under one login.
pub(super) struct Link {
    pub login: Login,
    /// Each with the time it fell idle.
    idle: RefCell<Vec<(Session, i64)>>,
    busy: Cell<usize>,
    /// How many requests have timed out, and the fault of the last.
    pub failures: RefCell<(u64, Option<Fault>)>,
}

static LINKS: Local<RefCell<Vec<Rc<Link>>>> = Local::new(RefCell::new(Vec::new()));

/// The right to use one of a link's connections.
pub(super) struct Permit(pub Rc<Link>);

impl Link {
    fn with(login: Login) -> Rc<Self> {
        let mut links = LINKS.borrow_mut();
        links
            .iter()
            .find(|link| link.login == login)
            .cloned()
            .unwrap_or_else(|| {
                let link = Rc::new(Self {
                    login,
                    idle: RefCell::default(),
                    busy: Cell::new(0),
                    failures: RefCell::default(),
                });
                links.push(link.clone());
                link
            })
    }

    pub fn is_in_use(&self) -> bool {
        self.busy.get() > 0
    }

    pub fn permit(self: &Rc<Self>) -> Option<Permit> {
        (self.busy.get() < MOST_CONNECTIONS).then(|| {
            self.busy.set(self.busy.get() + 1);
            Permit(self.clone())
        })
    }

    pub fn take_idle(&self) -> Option<Session> {
        self.idle.borrow_mut().pop().map(|(session, _)| session)
    }

    pub fn keep(&self, session: Session) {
        self.idle.borrow_mut().push((session, steady_ms()));
    }

    /// libpq waits for ever on a host that hangs, unless it blocks. So after each timeout
    /// the next host of a list is tried first.
    pub fn connect(&self, timeouts: usize) -> std::result::Result<Connection, Fault> {
        let defaults = [
            ("fallback_application_name", "segseq"),
            ("target_session_attrs", "read-write"),
        ];
        let defaults = defaults.map(|(name, value)| (Text::unspell(name), Text::unspell(value)));
        let rotated = self.login.options.iter().map(|(name, value)| {
            let mut items: Vec<_> = value.0.split(|&byte| byte == b',').collect();
            if matches!(&name.0[..], b"host" | b"hostaddr" | b"port") {
                let turn = timeouts % items.len();
                items.rotate_left(turn);
            }
            (name.clone(), Text(items.join(&b',')))
        });
        Connection::start(&defaults.into_iter().chain(rotated).collect::<Vec<_>>())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.busy.set(self.0.busy.get() - 1);
    }
}

/// Closes the connections that have been idle for `idle_ms`.
pub fn close_idle(idle_ms: i64) {
    LINKS.borrow_mut().retain(|link| {
        link.idle
            .borrow_mut()
            .retain(|(_, since)| steady_ms() - since < idle_ms);
        Rc::strong_count(link) > 1 || !link.idle.borrow().is_empty()
    });
}

/// One server of a sequence. Unlike the catalogs that it comes from, it needs no transaction.
#[derive(Clone)]
pub struct Route {
    pub server: Text,
    pub(super) link: std::result::Result<Rc<Link>, Fault>,
    pub(super) shared: Shared,
}

impl Route {
    pub fn all(settings: &Settings) -> Result<Vec<Self>> {
        libpq::prepare();
        let (shared, role) = (
            Shared::get()?,
            settings.servers_role.clone().unwrap_or_default(),
        );
        let link = |server| {
            foreign::login(server, &role)
                .map(Link::with)
                .map_err(Fault::new)
        };
        Ok(settings
            .servers()
            .iter()
            .map(|server| Self {
                server: server.clone(),
                link: link(server),
                shared,
            })
            .collect())
    }

    pub(super) fn health(&self) -> Option<Health> {
        self.shared
            .header()
            .health
            .lock()
            .get(session::database().to_u32(), &self.server)
    }

    /// Whether to ask a server that is down if it is back.
    pub(super) fn is_worth_asking(&self) -> bool {
        let is_resting = |health: Health| {
            (0..health.rest_ms).contains(&(SystemClock.wall_ms() - health.asked_wall_ms))
        };
        !self.link.as_ref().is_ok_and(|link| link.is_in_use())
            && !self.health().is_some_and(is_resting)
    }

    pub(super) fn is_down(&self) -> bool {
        self.health().is_some_and(|health| health.error().is_some())
    }
}
