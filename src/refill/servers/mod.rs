//! Taking ranges from other databases. The worker polls these steps; a backend waits for them.

mod exchange;
pub mod fetch;
pub mod link;
pub mod neighbour;

use crate::error::{CYCLE, Error, Result};
use crate::model::grant::Demand;
use crate::model::row::{Row, Settings};
use crate::model::text::Text;
use crate::model::ticket::{self, Answer, Ask, Ticket};
use crate::pg::latch::{self, WaitEvent};
use crate::pg::libpq::Fault;
use crate::pg::report::{Level, Report};
use crate::pg::{foreign, session};
use crate::settings::SERVER_TIMEOUT;
use crate::shmem::Shared;
pub use exchange::Exchange;
use fetch::Fetch;
use link::Route;

/// How often those who wait look at their deadlines.
const POLL_MS: i64 = 50;

/// What each server of a sequence said.
pub type Replies = Vec<(Text, std::result::Result<Answer, Fault>)>;

/// This database, as it stands in the path of a request.
pub fn own_name() -> Result<String> {
    Ok(format!("{}{}", own_prefix()?, session::database().to_u32()))
}

fn own_prefix() -> Result<String> {
    Ok(format!("{:x}/", Shared::get()?.header().identity))
}

/// Whether another database of this server sent a request.
pub fn is_from_this_server(ask: &Ask) -> Result<bool> {
    let prefix = own_prefix()?;
    Ok(ask
        .path
        .last()
        .is_some_and(|name| name.starts_with(&prefix)))
}

/// A request that goes on from here, and leaves the next server less time than this one has.
fn onward(from: Option<&Ask>) -> Result<(Ask, i64)> {
    let timeout = i64::from(SERVER_TIMEOUT.get());
    let timeout = from.map_or(timeout, |ask| ask.patience_ms.min(timeout));
    let path = from
        .into_iter()
        .flat_map(|ask| ask.path.clone())
        .chain([own_name()?])
        .collect();
    Ok((
        Ask {
            path,
            patience_ms: timeout * 4 / 5,
            ..Ask::default()
        },
        timeout,
    ))
}

/// A backend keeps no connection between calls.
struct CloseAfter;

impl Drop for CloseAfter {
    fn drop(&mut self) {
        link::close_idle(0);
    }
}

/// Asks every server at once for its stripe, and has it move past all values below `floor`.
pub fn probe(settings: &Settings, floor: i64, from: Option<&Ask>) -> Result<Replies> {
    let _close = CloseAfter;
    let (ask, timeout) = onward(from)?;
    let ask = Ask { floor, ..ask };
    let routes = Route::all(settings)?;
    let mut exchanges: Vec<_> = routes
        .into_iter()
        .map(|route| Exchange::new(route, settings, ask.clone(), timeout))
        .collect();
    while exchanges
        .iter_mut()
        .map(Exchange::poll)
        .filter(|&is_over| !is_over)
        .count()
        > 0
    {
        let sockets: Vec<_> = exchanges.iter().filter_map(Exchange::socket).collect();
        latch::sleep_on(&sockets, POLL_MS, WaitEvent::Server);
    }
    Ok(exchanges.iter().filter_map(Exchange::reply).collect())
}

/// A range for a backend that refills by itself.
pub fn fetch_now(row: &Row, demand: &Demand) -> Result<Ticket> {
    let _close = CloseAfter;
    let mut fetch = Fetch::new(row, demand, 0)?;
    loop {
        match fetch.poll() {
            Some(outcome) => return outcome,
            None => latch::sleep_on(
                &fetch.sockets().collect::<Vec<_>>(),
                POLL_MS,
                WaitEvent::Server,
            ),
        }
    }
}

/// Refuses servers that lead back here, or that could grant the same values.
pub fn check_replies(name: &Text, replies: &Replies) -> Result<()> {
    if replies
        .iter()
        .any(|(_, reply)| reply.as_ref().is_err_and(|fault| fault.is(CYCLE)))
    {
        return Err(Error::Cycle(name.clone()).into());
    }
    let stripes: Vec<_> = replies
        .iter()
        .filter_map(|(server, reply)| Some((server, reply.as_ref().ok()?.stripe)))
        .collect();
    for (i, &(one, stripe)) in stripes.iter().enumerate() {
        for &(other, other_stripe) in &stripes[i + 1..] {
            if let Some(why) = ticket::clash(stripe, other_stripe) {
                return Err(Error::Clash {
                    name: name.clone(),
                    servers: [one.clone(), other.clone()],
                    why,
                }
                .into());
            }
        }
    }
    Ok(())
}

/// One line for each server that failed.
fn reasons(replies: &Replies) -> String {
    let line = |(server, reply): &(Text, std::result::Result<_, Fault>)| {
        reply
            .as_ref()
            .err()
            .map(|fault| format!("Server \"{server}\": {}", fault.reason))
    };
    replies
        .iter()
        .filter_map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Has every server move past the values below `floor`, so that no other database is granted them.
pub fn raise(settings: &Settings, floor: i64, from: Option<&Ask>) -> Result<()> {
    let replies = probe(settings, floor, from)?;
    check_replies(&settings.name, &replies)?;
    let reasons = reasons(&replies);
    if reasons.is_empty() {
        Ok(())
    } else {
        Err(Error::ServerBehind(settings.name.clone(), reasons).into())
    }
}

/// Checks the servers that a user is giving a row.
pub fn adopt(row: &Row) -> Result<()> {
    let settings = &row.settings;
    let role = settings.servers_role.clone().unwrap_or_default();
    for server in settings.servers() {
        foreign::login(server, &role).map_err(|why| Error::Unusable(server.clone(), why))?;
    }
    // Values below the mark may be in use, here or by hand, and the servers know nothing of them.
    if row.is_drawn() {
        return raise(settings, row.mark, None);
    }
    let replies = probe(settings, row.mark, None)?;
    check_replies(&settings.name, &replies)?;
    let reasons = reasons(&replies);
    if !reasons.is_empty() {
        let message = format!(
            "not every server of sequence \"{}\" answered",
            settings.name
        );
        Report::new(b"01000", message)
            .detail(reasons)
            .emit(Level::Warning);
    }
    Ok(())
}
