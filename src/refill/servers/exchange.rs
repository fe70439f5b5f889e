//! One request to one server.

use super::dial::Dial;
use super::link::{Link, Permit, Route, Session};
use crate::model::Clock;
use crate::model::text::{FixedText, Text};
use crate::model::ticket::{Answer, Ask, Nonsense};
use crate::pg::clock::{SystemClock, steady_ms};
use crate::pg::foreign::Login;
use crate::pg::latch::Socket;
use crate::pg::libpq::{self, Connection, Fault};
use crate::shmem::Shared;
use crate::shmem::health::Health;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

const FIND_SCHEMA: &str = "SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension \
    WHERE extname OPERATOR(pg_catalog.=) 'segseq'";

/// The SQLSTATE by which `seg_check` knows a server whose slots have another width.
const OTHER_WIDTH: &str = "42804";
/// A server that refuses is left alone for this many times as long as it took.
const REST_FACTOR: i64 = 3;
/// How long the resolver may take where no other server would do.
const LOOKUP_MS: i64 = 30_000;

/// What to ask about one sequence, whichever server is asked.
#[derive(Clone, Deserialize, Serialize)]
pub struct Question {
    pub name: Text,
    pub width: i64,
    pub ask: Ask,
    pub timeout_ms: i64,
}

pub type ServerReply = Result<Answer, Fault>;

enum Stage {
    /// Waiting for a connection to come free, since the address had hung this often.
    Queued(u64),
    Dialling(Box<Dial>),
    FindingSchema(Connection, usize),
    Asking {
        session: Session,
        is_reused: bool,
    },
}

pub struct Exchange {
    pub server: Text,
    /// The open request, or how it ended.
    state: Result<Box<Open>, ServerReply>,
    /// Whether it ended for want of a connection, as any other under its login would now.
    pub is_cut_off: bool,
}

struct Open {
    shared: Shared,
    login: Login,
    link: Rc<Link>,
    question: Question,
    /// The steady time at which it began to wait for a permit, and then for the server.
    since: i64,
    /// Until this steady time, waiting for the resolver does not count.
    lookup_until: i64,
    permit: Option<Permit>,
    /// How many replies the link had given when the permit was got.
    replies: u64,
    /// The host to try first next time.
    first_host: usize,
    stage: Stage,
}

impl Exchange {
    /// One that `is_needed`, as no other server would do, outwaits a slow resolver.
    pub fn new(shared: Shared, route: Route, question: Question, is_needed: bool) -> Self {
        let open = |login: Login| {
            let (link, now) = (Link::to(&login), steady_ms());
            let health = shared.header().health.lock().get(login.address_key());
            let stage = Stage::Queued(link.hangs.borrow().0);
            Box::new(Open {
                shared,
                login,
                link,
                question,
                since: now,
                lookup_until: now + LOOKUP_MS * i64::from(is_needed),
                permit: None,
                replies: 0,
                first_host: health.map_or(0, |health| health.first_host),
                stage,
            })
        };
        let login = route.login.and_then(|login| libpq::load().map(|()| login));
        Self {
            server: route.server,
            state: login.map(open).map_err(|why| Err(Fault::new(why))),
            is_cut_off: false,
        }
    }

    pub fn sockets(&self) -> Vec<Socket> {
        match self.state.as_ref().map(|open| &open.stage) {
            Ok(Stage::Dialling(dial)) => dial.sockets(),
            Ok(Stage::FindingSchema(connection, _)) => vec![connection.socket()],
            Ok(Stage::Asking { session, .. }) => vec![session.connection.socket()],
            Ok(Stage::Queued(_)) | Err(_) => Vec::new(),
        }
    }

    pub fn reply(&self) -> Option<(Text, ServerReply)> {
        Some((self.server.clone(), self.state.as_ref().err()?.clone()))
    }

    /// Does what can be done without waiting, and says whether the exchange is over.
    pub fn poll(&mut self) -> bool {
        let Ok(open) = &mut self.state else {
            return true;
        };
        let (reply, timed_out) = match open.advance() {
            Ok(Some(reply)) => (Ok(reply), false),
            Err(fault) => (Err(fault), false),
            Ok(None) => match open.time_out() {
                Some(fault) => (Err(fault), true),
                None => return false,
            },
        };
        self.is_cut_off = reply.is_err();
        let reply = reply.flatten();
        if open.permit.is_some() {
            open.record(reply.as_ref().err(), timed_out);
        }
        self.state = Err(reply);
        true
    }
}

impl Open {
    /// The server's reply once it has come. An error is the connection's.
    fn advance(&mut self) -> Result<Option<ServerReply>, Fault> {
        loop {
            let stage = std::mem::replace(&mut self.stage, Stage::Queued(0));
            let (stage, goes_on) = match stage {
                Stage::Queued(hangs) => {
                    if let (now, Some(fault)) = &*self.link.hangs.borrow()
                        && *now != hangs
                    {
                        return Err(fault.clone());
                    }
                    self.permit = self.link.permit(&self.login, steady_ms() - self.since);
                    if self.permit.is_none() {
                        (stage, false)
                    } else {
                        (self.since, self.replies) = (steady_ms(), self.link.replies.get());
                        let idle = self.link.take_idle(&self.login);
                        let sent = idle.and_then(|session| self.send(session, true).ok());
                        (sent.unwrap_or_else(|| self.dial()), true)
                    }
                }
                Stage::Dialling(mut dial) => {
                    if dial.is_looking_up() && steady_ms() < self.lookup_until {
                        self.since = steady_ms();
                    }
                    match dial.poll()? {
                        None => (Stage::Dialling(dial), false),
                        Some((connection, host)) => (self.find_schema(connection, host)?, true),
                    }
                }
                Stage::FindingSchema(mut connection, host) => match connection.poll_result()? {
                    None => (Stage::FindingSchema(connection, host), false),
                    Some(schema) => {
                        let schema = schema?;
                        if schema.0.is_empty() {
                            return Err(Fault::new("extension segseq is not installed there"));
                        }
                        let session = Session {
                            connection,
                            schema,
                            host,
                        };
                        (self.send(session, false)?, true)
                    }
                },
                Stage::Asking {
                    mut session,
                    is_reused,
                } => match session.connection.poll_result() {
                    Ok(None) => (Stage::Asking { session, is_reused }, false),
                    // The server's database may default to SERIALIZABLE.
                    Ok(Some(Err(fault))) if fault.is(b"40001") => {
                        (self.send(session, is_reused)?, true)
                    }
                    Ok(Some(result)) if !result.as_ref().is_err_and(ends_session) => {
                        self.link.keep(&self.login, session);
                        return Ok(Some(result.and_then(|json| self.believe(&json))));
                    }
                    // The server may have restarted, or been replaced, while the connection was idle.
                    _ if is_reused => (self.dial(), true),
                    Ok(Some(result)) => return result.map(|_| None),
                    Err(fault) => return Err(fault),
                },
            };
            self.stage = stage;
            if !goes_on {
                return Ok(None);
            }
        }
    }

    fn dial(&self) -> Stage {
        let dial = Dial::new(&self.login, self.first_host, self.question.timeout_ms);
        Stage::Dialling(Box::new(dial))
    }

    fn find_schema(&self, mut connection: Connection, host: usize) -> Result<Stage, Fault> {
        if self.login.must_use_password && !connection.used_password() {
            return Err(Fault::new(
                "it did not ask for the password, which only a superuser may do without",
            ));
        }
        connection.send(&FIND_SCHEMA.into(), &[])?;
        Ok(Stage::FindingSchema(connection, host))
    }

    fn send(&mut self, mut session: Session, is_reused: bool) -> Result<Stage, Fault> {
        let sql = format!("SELECT {}.segseq_ticket($1, $2)", session.schema);
        let ask = Text(serde_json::to_vec(&self.question.ask).map_err(Fault::new)?);
        (session.connection).send(&sql.as_str().into(), &[&self.question.name, &ask])?;
        self.first_host = session.host;
        Ok(Stage::Asking { session, is_reused })
    }

    fn believe(&self, json: &Text) -> ServerReply {
        let answer: Answer =
            serde_json::from_slice(&json.0).map_err(|_| Fault::new("its answer cannot be read"))?;
        let checked = answer.check(&self.question.ask, self.question.width);
        checked.map(|()| answer).map_err(|why| Fault {
            code: (why == Nonsense::Width).then(|| OTHER_WIDTH.into()),
            reason: why.to_string(),
        })
    }

    /// The fault, once the time is up.
    fn time_out(&mut self) -> Option<Fault> {
        let limit = self.question.timeout_ms;
        if self.permit.is_none() || steady_ms() - self.since < limit {
            return None;
        }
        let what = match &self.stage {
            Stage::Dialling(dial) if dial.is_looking_up() => "its name was not resolved",
            _ => "it did not answer",
        };
        self.first_host += 1;
        // The host of an old connection may have hung since, and another have taken over.
        if let Stage::Asking {
            is_reused: true, ..
        } = self.stage
            && let Stage::Dialling(dial) = self.dial()
            && dial.host_count > 1
        {
            (self.stage, self.since) = (Stage::Dialling(dial), steady_ms());
            return None;
        }
        let reason = format!("{what} within {limit} ms (segseq.server_timeout)");
        Some(Fault::new(reason))
    }

    /// Tells every database how the server fared. The address as a whole counts as hung only if
    /// it has answered nobody meanwhile.
    fn record(&self, fault: Option<&Fault>, timed_out: bool) {
        let replies = &self.link.replies;
        let hang = fault.filter(|_| timed_out && replies.get() == self.replies);
        replies.set(replies.get() + u64::from(!timed_out));
        hang.inspect(|fault| self.link.note_hang(fault));
        let health = |fault: Option<&Fault>| Health {
            error: FixedText::new(&Text::from(fault.map_or("", |fault| &fault.reason)).0),
            asked_wall_ms: SystemClock.wall_ms(),
            // A server that is slow to refuse a range, as when its row is locked, still answers a
            // recheck. Without a rest, every other refill would wait for it.
            rest_ms: match fault {
                Some(_) if !timed_out => REST_FACTOR * (steady_ms() - self.since),
                _ => 0,
            },
            first_host: self.first_host,
        };
        let (address, own) = (self.login.address_key(), self.login.key());
        let (of_address, of_login) = (health(hang), health(fault));
        let mut table = self.shared.header().health.lock();
        table.record(address, of_address);
        if hang.is_none() {
            table.record(own, of_login);
        }
    }
}

/// Whether an error says that the server is going away, or has become a standby.
fn ends_session(fault: &Fault) -> bool {
    (fault.code.as_ref()).is_none_or(|code| code.0.starts_with(b"57") || code.0 == b"25006")
}
