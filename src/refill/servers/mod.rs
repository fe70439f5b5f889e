//! Taking ranges from other databases. The fetcher polls these steps; a backend waits for them.

mod backend;
mod dial;
mod exchange;
pub mod fetch;
pub mod link;
pub mod neighbour;

use crate::error::{CYCLE, Error, Result};
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::model::ticket::{self, Ask};
use crate::pg::session;
use crate::settings::SERVER_TIMEOUT;
use crate::shmem::Shared;
pub use backend::{adopt, fetch_now, probe, probe_all, raise};
use exchange::Question;
pub use exchange::{Exchange, ServerReply};
pub use link::Route;

/// What each server of a sequence said.
pub type Replies = Vec<(Text, ServerReply)>;

/// This database, as it stands in the path of a request.
pub fn own_name(shared: Shared) -> String {
    format!("{}{}", own_prefix(shared), session::database().to_u32())
}

fn own_prefix(shared: Shared) -> String {
    format!("{:x}/", shared.header().identity)
}

/// Whether another database of this server sent a request.
pub fn is_from_this_server(shared: Shared, ask: &Ask) -> bool {
    (ask.path.last()).is_some_and(|name| name.starts_with(&own_prefix(shared)))
}

/// A question that goes on from here, and leaves the next server less time than this one has.
fn question(shared: Shared, settings: &Settings, floor: i64, from: Option<&Ask>) -> Question {
    let timeout_ms = i64::from(SERVER_TIMEOUT.get());
    let timeout_ms = from.map_or(timeout_ms, |ask| ask.patience_ms.min(timeout_ms));
    let path = from.into_iter().flat_map(|ask| ask.path.clone());
    Question {
        name: settings.name.clone(),
        width: settings.width(),
        ask: Ask {
            floor,
            path: path.chain([own_name(shared)]).collect(),
            patience_ms: timeout_ms * 4 / 5,
            ..Ask::default()
        },
        timeout_ms,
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
    let line = |(server, reply): &(Text, ServerReply)| {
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
