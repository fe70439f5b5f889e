//! Getting one range: servers are asked one after another until one grants it.
//!
//! The others are asked for their stripes meanwhile, so a range is never used while two servers
//! that answer could overlap. The same question finds out when a server that was down is back.

use super::exchange::Question;
use super::{Exchange, Replies, Route, check_replies, question, reasons};
use crate::error::{Error, Result};
use crate::model::grant::Demand;
use crate::model::range::Range;
use crate::model::row::Row;
use crate::model::step;
use crate::model::text::Text;
use crate::model::ticket::Fetched;
use crate::pg::latch::Socket;
use crate::shmem::Shared;
use serde::{Deserialize, Serialize};

/// All that a fetch must know, so that a process without the database can make it.
#[derive(Deserialize, Serialize)]
pub struct FetchRequest {
    question: Question,
    routes: Vec<Route>,
    /// The server to begin with.
    first: usize,
    step: i64,
}

impl FetchRequest {
    /// The number of `refills` so far picks the server, so that each is used in rotation.
    pub fn new(
        shared: Shared,
        row: &Row,
        routes: Vec<Route>,
        demand: &Demand,
        refills: usize,
    ) -> Self {
        let settings = &row.settings;
        let mut question = question(shared, settings, demand.start(row), None);
        let left = (settings.max_value - demand.start(row)) / settings.width();
        (question.ask.count, question.ask.extra) = (step::cut(demand.step, left), demand.extra);
        Self {
            question,
            first: refills % routes.len().max(1),
            routes,
            step: demand.step,
        }
    }
}

pub struct Fetch {
    shared: Shared,
    question: Question,
    step: i64,
    /// In the order of the row.
    servers: Vec<Text>,
    /// The servers still to be asked, the next one last.
    untried: Vec<Route>,
    current: Option<Exchange>,
    tried: Replies,
    /// Questions to servers that are up, which are waited for, and to those that are down.
    probes: Vec<Exchange>,
    rechecks: Vec<Exchange>,
}

impl Fetch {
    pub fn new(shared: Shared, request: FetchRequest) -> Self {
        let (question, mut routes) = (request.question, request.routes);
        let servers = routes.iter().map(|route| route.server.clone()).collect();
        routes.rotate_left(request.first);
        routes.sort_by_cached_key(|route| route.is_down(shared));

        let mut probe = question.clone();
        (probe.ask.count, probe.ask.extra, probe.ask.floor) = (0, 0, 0);
        let (mut probes, mut rechecks) = (Vec::new(), Vec::new());
        for route in routes.iter().skip(1) {
            let list = match route.is_down(shared) {
                false => &mut probes,
                true if route.is_worth_asking(shared) => &mut rechecks,
                true => continue,
            };
            let mut exchange = Exchange::new(shared, route.clone(), probe.clone(), false);
            exchange.poll();
            list.push(exchange);
        }
        routes.reverse();
        Self {
            shared,
            question,
            step: request.step,
            servers,
            untried: routes,
            current: None,
            tried: Vec::new(),
            probes,
            rechecks,
        }
    }

    pub fn sockets(&self) -> impl Iterator<Item = Socket> {
        let exchanges = self.current.iter().chain(&self.probes);
        exchanges.chain(&self.rechecks).flat_map(Exchange::sockets)
    }

    fn granted(&self) -> Option<Range> {
        self.tried.last()?.1.as_ref().ok()?.range
    }

    /// The outcome, once there is one.
    pub fn poll(&mut self) -> Option<Result<Fetched>> {
        let others = self.probes.iter_mut().chain(&mut self.rechecks);
        others.for_each(|exchange| _ = exchange.poll());
        let range = loop {
            if let Some(range) = self.granted() {
                break range;
            } else if let Some(current) = &mut self.current {
                current.poll();
                self.tried.push(current.reply()?);
                self.current = None;
            } else if let Some(route) = self.untried.pop() {
                let (question, is_last) = (self.question.clone(), self.untried.is_empty());
                self.current = Some(Exchange::new(self.shared, route, question, is_last));
            } else {
                return Some(Err(self.failure().into()));
            }
        };
        let probed = self.probes.iter().map(Exchange::reply);
        let mut replies: Replies = probed.collect::<Option<_>>()?;
        replies.extend(self.rechecks.iter().filter_map(Exchange::reply));
        replies.retain(|(server, reply)| {
            reply.is_ok() && self.tried.iter().all(|(tried, _)| tried != server)
        });
        replies.extend(self.tried.last().cloned());
        replies.sort_by_key(|(server, _)| self.servers.iter().position(|other| other == server));
        let first_values =
            (replies.iter()).filter_map(|(_, reply)| reply.as_ref().ok()?.first_value);
        let fetched = Fetched {
            range,
            first_value: first_values.filter(|&first| first >= 0).min(),
            step: self.step,
        };
        Some(check_replies(&self.question.name, &replies).map(|()| fetched))
    }

    fn failure(&self) -> Error {
        let name = self.question.name.clone();
        if let Err(cycle) = check_replies(&name, &self.tried) {
            return cycle.0;
        }
        let mut replies = self.tried.iter().map(|(_, reply)| reply.as_ref());
        if replies.all(|reply| reply.is_err_and(|fault| fault.is(b"2200H"))) {
            return Error::ServersExhausted(name, reasons(&self.tried));
        }
        Error::NoServer(name, reasons(&self.tried))
    }

    /// The questions that are still open when the range has come.
    pub fn take_rechecks(&mut self) -> Vec<Exchange> {
        std::mem::take(&mut self.rechecks)
    }
}
