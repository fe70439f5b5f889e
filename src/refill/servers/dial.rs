//! Connecting to one of a server's hosts, without ever blocking.
//!
//! Left to itself, libpq blocks to look up a name, and when polled waits for ever on a host that
//! hangs. So it gets one numeric address at a time. The next is tried as soon as one has failed or
//! is late, and the first to accept wins.

use crate::model::text::Text;
use crate::pg::clock::steady_ms;
use crate::pg::foreign::Login;
use crate::pg::latch::Socket;
use crate::pg::libpq::{self, Connection, Fault, Options};
use crate::pg::resolver::Lookup;
use std::collections::VecDeque;
use std::net::IpAddr;
use std::rc::Rc;

/// The options that may list several hosts.
const LISTS: [&str; 3] = ["host", "hostaddr", "port"];
const MOST_STAGGER_MS: i64 = 500;

/// One host's place in the list, and its items of [`LISTS`].
#[derive(Clone)]
struct Host(usize, [Text; 3]);

enum HostAttempt {
    LookingUp(Rc<Lookup>),
    /// With the steady time at which `connect_timeout` ends it.
    Connecting(Connection, i64),
}

pub(super) struct Dial {
    /// All but [`LISTS`].
    options: Options,
    pub host_count: usize,
    untried: VecDeque<Host>,
    attempts: Vec<(Host, HostAttempt)>,
    next_at: i64,
    stagger_ms: i64,
    connect_timeout_ms: Option<i64>,
    reasons: Vec<String>,
}

impl Host {
    /// As libpq pairs them. Lists that do not match stay whole, for libpq to refuse.
    fn all(lists: [Text; 3]) -> Vec<Self> {
        let items = (lists.each_ref()).map(|list| Vec::from_iter(list.0.split(|&c| c == b',')));
        let count = items[0].len().max(items[1].len());
        let fits = |i: usize| items[i].len() == count || lists[i].0.is_empty();
        if !(fits(0) && fits(1) && (fits(2) || items[2].len() == 1)) {
            return vec![Self(0, lists)];
        }
        let host = |n| {
            Self(
                n,
                (items.each_ref()).map(|list| list[n % list.len()].into()),
            )
        };
        (0..count).map(host).collect()
    }

    /// The name to look up, unless it has an address or is a socket's directory.
    fn name(&self) -> Option<String> {
        let [host, address, _] = &self.1;
        let name = host.to_string();
        let is_name = !name.is_empty() && !name.starts_with(['/', '@']) && !name.contains(',');
        (is_name && address.0.is_empty() && name.parse::<IpAddr>().is_err()).then_some(name)
    }

    fn at(&self, address: &IpAddr) -> Self {
        let mut host = self.clone();
        host.1[1] = address.to_string().as_str().into();
        host
    }
}

impl Dial {
    pub fn new(login: &Login, first_host: usize, timeout_ms: i64) -> Self {
        let mut options = login.options.clone();
        // A service file or the environment may name the hosts too.
        let [host, address, port, seconds] =
            libpq::effective(&options, [LISTS[0], LISTS[1], LISTS[2], "connect_timeout"]);
        options.retain(|(name, _)| LISTS.iter().all(|list| name.0 != list.as_bytes()));
        let mut untried = VecDeque::from(Host::all([host, address, port]));
        let host_count = untried.len();
        untried.rotate_left(first_host % host_count);
        let seconds = seconds.to_string().trim().parse::<i32>().ok();
        Self {
            options,
            host_count,
            untried,
            attempts: Vec::new(),
            next_at: 0,
            stagger_ms: (timeout_ms / 2 / host_count.max(2) as i64).min(MOST_STAGGER_MS),
            connect_timeout_ms: seconds.filter(|&s| s > 0).map(|s| i64::from(s) * 1000),
            reasons: Vec::new(),
        }
    }

    pub fn sockets(&self) -> Vec<Socket> {
        let socket = |(_, attempt): &(_, HostAttempt)| match attempt {
            HostAttempt::LookingUp(lookup) => lookup.socket(),
            HostAttempt::Connecting(connection, _) => connection.socket(),
        };
        self.attempts.iter().map(socket).collect()
    }

    /// Whether it waits for nothing but the resolver.
    pub fn is_looking_up(&self) -> bool {
        (self.attempts.iter()).all(|(_, attempt)| matches!(attempt, HostAttempt::LookingUp(_)))
    }

    /// The connection and its host's place in the list, once there is one.
    pub fn poll(&mut self) -> Result<Option<(Connection, usize)>, Fault> {
        loop {
            for (host, attempt) in std::mem::take(&mut self.attempts) {
                match self.advance(&host, attempt) {
                    Ok(None) => {}
                    Ok(Some(connection)) => return Ok(Some((connection, host.0))),
                    Err(fault) => self.fail(fault),
                }
            }
            let is_due = self.attempts.is_empty() || steady_ms() >= self.next_at;
            let Some(host) = is_due.then(|| self.untried.pop_front()).flatten() else {
                break;
            };
            self.next_at = steady_ms() + self.stagger_ms;
            match self.start(&host) {
                Ok(attempt) => self.attempts.push((host, attempt)),
                Err(fault) => self.fail(fault),
            }
        }
        match self.attempts.is_empty() {
            true => Err(Fault::new(self.reasons.join("; "))),
            false => Ok(None),
        }
    }

    fn fail(&mut self, fault: Fault) {
        self.reasons.push(fault.reason);
        self.next_at = 0;
    }

    fn start(&self, host: &Host) -> Result<HostAttempt, Fault> {
        if let Some(name) = host.name() {
            return (Lookup::start(&name).map(HostAttempt::LookingUp)).map_err(Fault::new);
        }
        let items = LISTS.map(Text::from).into_iter().zip(host.1.clone());
        let options: Options = self.options.iter().cloned().chain(items).collect();
        let deadline = (self.connect_timeout_ms).map_or(i64::MAX, |ms| steady_ms() + ms);
        Ok(HostAttempt::Connecting(
            Connection::start(&options)?,
            deadline,
        ))
    }

    /// Keeps the attempt if it goes on.
    fn advance(
        &mut self,
        host: &Host,
        mut attempt: HostAttempt,
    ) -> Result<Option<Connection>, Fault> {
        let name = &host.1[0];
        match attempt {
            HostAttempt::LookingUp(ref lookup) => match lookup.answer() {
                None => {}
                Some(Err(why)) => return Err(Fault::new(format!("host \"{name}\": {why}"))),
                Some(Ok(addresses)) => {
                    let hosts = addresses.iter().rev().map(|address| host.at(address));
                    hosts.for_each(|host| self.untried.push_front(host));
                    self.next_at = 0;
                    return Ok(None);
                }
            },
            HostAttempt::Connecting(mut connection, deadline) => {
                if connection.poll_connect()? {
                    return Ok(Some(connection));
                }
                if steady_ms() >= deadline {
                    return Err(Fault::new(format!(
                        "host \"{name}\": connect_timeout expired"
                    )));
                }
                attempt = HostAttempt::Connecting(connection, deadline);
            }
        }
        self.attempts.push((host.clone(), attempt));
        Ok(None)
    }
}
