//! One request to one server.

use super::link::{Link, Permit, Route, Session};
use crate::model::Clock;
use crate::model::row::Settings;
use crate::model::text::Text;
use crate::model::ticket::{Answer, Ask, Nonsense};
use crate::pg::clock::{SystemClock, steady_ms};
use crate::pg::latch::Socket;
use crate::pg::libpq::{Connection, Fault};
use crate::pg::session;

const FIND_SCHEMA: &str = "SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension \
    WHERE extname OPERATOR(pg_catalog.=) 'segseq'";

/// The SQLSTATE by which `seg_check` knows a server whose slots have another width.
const OTHER_WIDTH: &str = "42804";

/// A server that refuses is left alone for this many times as long as it took.
const REST_FACTOR: i64 = 3;

enum Stage {
    /// Waiting for a connection to come free, since the link had this many failures.
    Queued(u64),
    Connecting(Connection),
    FindingSchema(Connection),
    Asking {
        session: Session,
        is_reused: bool,
    },
    Over(Result<Answer, Fault>),
}

pub struct Exchange {
    route: Route,
    settings: Settings,
    ask: Ask,
    timeout_ms: i64,
    /// How often the server had timed out when this began.
    timeouts: usize,
    /// With the steady time at which it was got.
    permit: Option<(Permit, i64)>,
    stage: Stage,
}

impl Exchange {
    pub fn new(route: Route, settings: &Settings, ask: Ask, timeout_ms: i64) -> Self {
        let stage = Stage::Queued(
            route
                .link
                .as_ref()
                .map_or(0, |link| link.failures.borrow().0),
        );
        let timeouts = route.health().map_or(0, |health| health.timeouts);
        Self {
            route,
            settings: settings.clone(),
            ask,
            timeout_ms,
            timeouts,
            permit: None,
            stage,
        }
    }

    pub fn socket(&self) -> Option<Socket> {
        match &self.stage {
            Stage::Connecting(connection) | Stage::FindingSchema(connection) => {
                Some(connection.socket())
            }
            Stage::Asking { session, .. } => Some(session.connection.socket()),
            Stage::Queued(_) | Stage::Over(_) => None,
        }
    }

    pub fn reply(&self) -> Option<(Text, Result<Answer, Fault>)> {
        let Stage::Over(reply) = &self.stage else {
            return None;
        };
        Some((self.route.server.clone(), reply.clone()))
    }

    /// Does what can be done without waiting, and says whether the exchange is over.
    pub fn poll(&mut self) -> bool {
        if matches!(self.stage, Stage::Over(_)) {
            return true;
        }
        let stage = std::mem::replace(&mut self.stage, Stage::Queued(0));
        match self.advance(stage) {
            Ok(Stage::Over(reply)) => self.finish(reply, false),
            Err(fault) => self.finish(Err(fault), false),
            Ok(_)
                if self
                    .permit
                    .as_ref()
                    .is_some_and(|(_, since)| steady_ms() - since >= self.timeout_ms) =>
            {
                self.give_up()
            }
            Ok(stage) => self.stage = stage,
        }
        matches!(self.stage, Stage::Over(_))
    }

    /// Ends it as unanswered, unless it is over.
    pub fn give_up(&mut self) {
        if let Some((_, since)) = &self.permit {
            let waited = (steady_ms() - since).min(self.timeout_ms);
            self.finish(
                Err(Fault::new(format!(
                    "it did not answer within {waited} ms (segseq.server_timeout)"
                ))),
                true,
            );
        }
    }

    fn advance(&mut self, mut stage: Stage) -> Result<Stage, Fault> {
        let link = self.route.link.clone()?;
        loop {
            stage = match stage {
                Stage::Queued(failures) => {
                    // Those in line for a server that has just failed do not each wait for it too.
                    if let (now, Some(fault)) = &*link.failures.borrow()
                        && *now != failures
                    {
                        return Err(fault.clone());
                    }
                    let Some(permit) = link.permit() else {
                        return Ok(stage);
                    };
                    self.permit = Some((permit, steady_ms()));
                    match link.take_idle() {
                        Some(session) => {
                            self.send(session, true).or_else(|_| self.connect(&link))?
                        }
                        None => self.connect(&link)?,
                    }
                }
                Stage::Connecting(mut connection) => {
                    if !connection.poll_connect()? {
                        return Ok(Stage::Connecting(connection));
                    }
                    if link.login.must_use_password && !connection.used_password() {
                        return Err(Fault::new(
                            "it did not ask for the password, which only a superuser may do without",
                        ));
                    }
                    connection.send(&Text::unspell(FIND_SCHEMA), &[])?;
                    Stage::FindingSchema(connection)
                }
                Stage::FindingSchema(mut connection) => match connection.poll_result()? {
                    None => return Ok(Stage::FindingSchema(connection)),
                    Some(schema) if schema.0.is_empty() => {
                        return Err(Fault::new("extension segseq is not installed there"));
                    }
                    Some(schema) => self.send(Session { connection, schema }, false)?,
                },
                Stage::Asking {
                    mut session,
                    is_reused,
                } => match session.connection.poll_result() {
                    Ok(None) => return Ok(Stage::Asking { session, is_reused }),
                    Ok(Some(json)) => {
                        let answer = self.believe(&json)?;
                        link.keep(session);
                        return Ok(Stage::Over(Ok(answer)));
                    }
                    // The server may have restarted, or been replaced, while the connection was idle.
                    Err(fault)
                        if is_reused
                            && fault.code.as_ref().is_none_or(|code| {
                                code.0.starts_with(b"57") || code.0 == b"25006"
                            }) =>
                    {
                        self.connect(&link)?
                    }
                    Err(fault) => return Err(fault),
                },
                Stage::Over(_) => return Ok(stage),
            };
        }
    }

    fn connect(&self, link: &Link) -> Result<Stage, Fault> {
        link.connect(self.timeouts).map(Stage::Connecting)
    }

    fn send(&self, mut session: Session, is_reused: bool) -> Result<Stage, Fault> {
        let sql = Text::unspell(&format!("SELECT {}.segseq_ticket($1, $2)", session.schema));
        let ask = Text(serde_json::to_vec(&self.ask).map_err(Fault::new)?);
        session
            .connection
            .send(&sql, &[&self.settings.name, &ask])?;
        Ok(Stage::Asking { session, is_reused })
    }

    fn believe(&self, json: &Text) -> Result<Answer, Fault> {
        let answer: Answer =
            serde_json::from_slice(&json.0).map_err(|_| Fault::new("its answer cannot be read"))?;
        answer
            .check(&self.ask, &self.settings)
            .map_err(|why| Fault {
                code: (why == Nonsense::Width).then(|| Text::unspell(OTHER_WIDTH)),
                reason: why.to_string(),
            })?;
        Ok(answer)
    }

    fn finish(&mut self, reply: Result<Answer, Fault>, timed_out: bool) {
        // A server that is slow to refuse a range, as when its row is locked, still answers the
        // question that revives it. Without a rest, every other refill would wait for it.
        let rest_ms = match &self.permit {
            Some((_, since)) if reply.is_err() && !timed_out => REST_FACTOR * (steady_ms() - since),
            _ => 0,
        };
        if let (Some((permit, _)), Err(fault), true) = (self.permit.take(), &reply, timed_out) {
            let mut failures = permit.0.failures.borrow_mut();
            *failures = (failures.0 + 1, Some(fault.clone()));
        }
        // Requests that time out together on one host all move on to the same next one.
        let timeouts = timed_out.then_some(self.timeouts + 1);
        let error = reply
            .as_ref()
            .err()
            .map(|fault| Text::unspell(&fault.reason))
            .unwrap_or_default();
        let (database, now) = (session::database().to_u32(), SystemClock.wall_ms());
        self.route.shared.header().health.lock().record(
            database,
            &self.route.server,
            &error,
            timeouts,
            now,
            rest_ms,
        );
        self.stage = Stage::Over(reply);
    }
}
