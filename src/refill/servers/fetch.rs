//! Getting one range: servers are asked in turn until one grants it.
//!
//! The others are asked for their stripes meanwhile, so a range is never used while two servers
//! that answer could overlap. The same question finds out when a server that was down is back.

use super::link::Route;
use super::{Exchange, Replies, check_replies, onward, reasons};
use crate::error::{Error, Result};
use crate::model::grant::Demand;
use crate::model::range::Range;
use crate::model::row::{Row, Settings};
use crate::model::step;
use crate::model::ticket::{Ask, Ticket};
use crate::pg::latch::Socket;

pub struct Fetch {
    settings: Settings,
    ask: Ask,
    timeout_ms: i64,
    /// The servers still to be asked, the next one last.
    untried: Vec<Route>,
    current: Option<Exchange>,
    tried: Replies,
    /// Questions to servers that are up, which are waited for, and to those that are down.
    probes: Vec<Exchange>,
    revivals: Vec<Exchange>,
}

impl Fetch {
    /// `turn` picks the server to begin with. This reads catalogs; polling does not.
    pub fn new(row: &Row, demand: &Demand, turn: usize) -> Result<Self> {
        let settings = &row.settings;
        let (probe, timeout_ms) = onward(None)?;
        let floor = demand.start(row);
        let count = step::cut(demand.step, (settings.max_value - floor) / settings.width());
        let ask = Ask {
            count,
            extra: demand.extra,
            floor,
            ..probe.clone()
        };

        let mut routes = Route::all(settings)?;
        let first = turn % routes.len().max(1);
        routes.rotate_left(first);
        routes.sort_by_cached_key(Route::is_down);
        let (mut probes, mut revivals) = (Vec::new(), Vec::new());
        for route in routes.iter().skip(1) {
            let exchange = || Exchange::new(route.clone(), settings, probe.clone(), timeout_ms);
            if !route.is_down() {
                probes.push(exchange());
            } else if route.is_worth_asking() {
                revivals.push(exchange());
            }
        }
        routes.reverse();
        Ok(Self {
            settings: settings.clone(),
            ask,
            timeout_ms,
            untried: routes,
            current: None,
            tried: Vec::new(),
            probes,
            revivals,
        })
    }

    fn exchanges(&mut self) -> impl Iterator<Item = &mut Exchange> {
        self.current
            .iter_mut()
            .chain(&mut self.probes)
            .chain(&mut self.revivals)
    }

    pub fn sockets(&self) -> impl Iterator<Item = Socket> {
        self.current
            .iter()
            .chain(&self.probes)
            .chain(&self.revivals)
            .filter_map(Exchange::socket)
    }

    fn granted(&self) -> Option<Range> {
        self.tried.last()?.1.as_ref().ok()?.range
    }

    /// The outcome, once there is one.
    pub fn poll(&mut self) -> Option<Result<Ticket>> {
        self.exchanges().for_each(|exchange| _ = exchange.poll());
        while self.granted().is_none() {
            if let Some(current) = &self.current {
                self.tried.push(current.reply()?);
                self.current = None;
            } else if let Some(route) = self.untried.pop() {
                self.current
                    .insert(Exchange::new(
                        route,
                        &self.settings,
                        self.ask.clone(),
                        self.timeout_ms,
                    ))
                    .poll();
            } else {
                return Some(Err(self.failure().into()));
            }
        }
        let mut replies: Replies = self
            .probes
            .iter()
            .map(Exchange::reply)
            .collect::<Option<_>>()?;
        replies.extend(self.revivals.iter().filter_map(Exchange::reply));
        replies.retain(|(server, reply)| {
            reply.is_ok() && self.tried.iter().all(|(tried, _)| tried != server)
        });
        replies.extend(self.tried.last().cloned());
        replies.sort_by_key(|(server, _)| {
            self.settings
                .servers()
                .iter()
                .position(|other| other == server)
        });
        let ticket = Ticket {
            range: self.granted().unwrap_or_default(),
            first_value: replies
                .iter()
                .filter_map(|(_, reply)| reply.as_ref().ok()?.first_value)
                .filter(|&first| first >= 0)
                .min(),
        };
        Some(check_replies(&self.settings.name, &replies).map(|()| ticket))
    }

    fn failure(&self) -> Error {
        let name = self.settings.name.clone();
        if let Err(cycle) = check_replies(&name, &self.tried) {
            return cycle.0;
        }
        if self
            .tried
            .iter()
            .all(|(_, reply)| reply.as_ref().is_err_and(|fault| fault.is(b"2200H")))
        {
            return Error::ServersExhausted(name, reasons(&self.tried));
        }
        Error::NoServer(name, reasons(&self.tried))
    }

    /// The questions that are still open when the range has come.
    pub fn take_revivals(&mut self) -> Vec<Exchange> {
        std::mem::take(&mut self.revivals)
    }

    /// Counts the servers that are still being waited for as down.
    pub fn give_up(&mut self) {
        self.exchanges().for_each(Exchange::give_up);
    }
}
