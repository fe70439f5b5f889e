//! What a backend asks of servers by itself, and waits for. It keeps no connection between calls.

use super::fetch::{Fetch, FetchRequest};
use super::{Exchange, Replies, Route, check_replies, link, question, reasons};
use crate::error::{Error, Result};
use crate::model::grant::Demand;
use crate::model::row::{Row, Settings};
use crate::model::ticket::{Ask, Fetched};
use crate::pg::foreign;
use crate::pg::latch::{self, WaitEvent};
use crate::pg::report::{Level, Report};
use crate::shmem::Shared;
use std::collections::{BTreeMap, VecDeque};

/// How often it looks at its deadlines.
const POLL_MS: i64 = 50;

struct CloseAfter;

impl Drop for CloseAfter {
    fn drop(&mut self) {
        link::close_idle(0);
    }
}

/// Asks every server at once for its stripe, and has it move past all values below `floor`.
pub fn probe(settings: &Settings, floor: i64, from: Option<&Ask>) -> Result<Replies> {
    Ok(probe_all(&[settings], floor, from)?.concat())
}

/// The same for many sequences. Those that share a login are asked about one after another, over
/// one connection. If that fails, they share its fault too.
pub fn probe_all(sequences: &[&Settings], floor: i64, from: Option<&Ask>) -> Result<Vec<Replies>> {
    let (shared, _close) = (Shared::get()?, CloseAfter);
    let (mut replies, mut queues) = (Vec::new(), BTreeMap::<_, VecDeque<_>>::new());
    for (sequence, settings) in sequences.iter().enumerate() {
        latch::check_for_interrupts();
        let question = question(shared, settings, floor, from);
        replies.push(vec![None; settings.servers().len()]);
        for (server, route) in Route::all(settings).into_iter().enumerate() {
            let queue = queues.entry(route.login.as_ref().ok().map(|login| login.key()));
            let exchange = Exchange::new(shared, route, question.clone(), floor > 0);
            queue.or_default().push_back((sequence, server, exchange));
        }
    }
    loop {
        for queue in queues.values_mut() {
            let mut cut_off = None;
            while let Some((sequence, server, exchange)) = queue.front_mut() {
                if cut_off.is_none() && !exchange.poll() {
                    break;
                }
                let reply = (cut_off.clone()).or(exchange.reply().map(|(_, reply)| reply));
                if exchange.is_cut_off {
                    cut_off.clone_from(&reply);
                }
                replies[*sequence][*server] = reply.map(|reply| (exchange.server.clone(), reply));
                queue.pop_front();
            }
        }
        queues.retain(|_, queue| !queue.is_empty());
        if queues.is_empty() {
            let complete = |replies: Vec<_>| replies.into_iter().flatten().collect();
            return Ok(replies.into_iter().map(complete).collect());
        }
        let sockets = queues.values().flat_map(|queue| queue[0].2.sockets());
        latch::sleep_on(&Vec::from_iter(sockets), POLL_MS, WaitEvent::Server);
    }
}

/// A range for a backend that refills by itself.
pub fn fetch_now(row: &Row, demand: &Demand) -> Result<Fetched> {
    let (shared, _close) = (Shared::get()?, CloseAfter);
    let request = FetchRequest::new(shared, row, Route::all(&row.settings), demand, 0);
    let mut fetch = Fetch::new(shared, request);
    loop {
        if let Some(outcome) = fetch.poll() {
            return outcome;
        }
        latch::sleep_on(&Vec::from_iter(fetch.sockets()), POLL_MS, WaitEvent::Server);
    }
}

/// Why some servers did not move past `floor`. Empty if all did.
fn try_to_raise(settings: &Settings, floor: i64, from: Option<&Ask>) -> Result<String> {
    let replies = probe(settings, floor, from)?;
    check_replies(&settings.name, &replies).map(|()| reasons(&replies))
}

/// Has every server move past the values below `floor`, so that no other database is granted them.
pub fn raise(settings: &Settings, floor: i64, from: Option<&Ask>) -> Result<()> {
    match try_to_raise(settings, floor, from)? {
        reasons if reasons.is_empty() => Ok(()),
        reasons => Err(Error::ServerBehind(settings.name.clone(), reasons).into()),
    }
}

/// Checks the servers that a user is giving a row.
pub fn adopt(row: &Row, is_used: bool) -> Result<()> {
    let settings = &row.settings;
    let role = settings.servers_role.clone().unwrap_or_default();
    for server in settings.servers() {
        foreign::login(server, &role).map_err(|why| Error::Unusable(server.clone(), why))?;
    }
    // Values below the mark may be in use, here or by hand, and the servers know nothing of them.
    if is_used {
        return raise(settings, row.mark, None);
    }
    let reasons = try_to_raise(settings, row.mark, None)?;
    if !reasons.is_empty() {
        let name = &settings.name;
        Report::new(
            b"01000",
            format!("not every server of sequence \"{name}\" answered"),
        )
        .detail(reasons)
        .emit(Level::Warning);
    }
    Ok(())
}
