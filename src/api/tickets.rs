//! Being a ticket server, and looking at one's own.

use super::named;
use crate::catalog::{Config, rights};
use crate::draw;
use crate::error::{Error, Result};
use crate::model::Clock;
use crate::model::range::{Range, Stripe};
use crate::model::row::Row;
use crate::model::step;
use crate::model::text::Text;
use crate::model::ticket::{Answer, Ask};
use crate::pg::clock::SystemClock;
use crate::pg::entry::{Name, Returned, Rows, sql_function};
use crate::pg::roles::Privilege;
use crate::pg::session;
use crate::pg::value::Value;
use crate::refill::obtain::Waiter;
use crate::refill::requests::Target;
use crate::refill::sequence::Sequence;
use crate::refill::servers::{self, Route, ServerReply, neighbour};
use crate::shmem::Shared;

sql_function!(segseq_ticket = ticket(name, ask));
sql_function!(segseq_probe = probe(name));
sql_function!(segseq_probe_all = probe_all());
sql_function!(segseq_servers_seen = seen(name));

fn ticket(name: Name, ask: Option<&[u8]>) -> Result<Option<Text>> {
    rights::require_writable("segseq_ticket")?;
    let (config, name) = named(name, Privilege::Update)?;
    let ask = ask.and_then(|json| serde_json::from_slice::<Ask>(json).ok());
    let is_sane = |ask: &Ask| {
        ask.count.min(ask.extra).min(ask.floor) >= 0
            && (0..=i32::MAX.into()).contains(&ask.patience_ms)
    };
    let ask = ask
        .filter(is_sane)
        .ok_or_else(|| Error::BadAsk(name.clone()))?;
    if ask.path.contains(&servers::own_name(Shared::get()?)) {
        return Err(Error::Cycle(name).into());
    }
    draw::end_segments();
    let mut target = Target::find(config, &name)?;
    let check = |sequence: &Sequence| {
        if sequence.layout.is_some() {
            let reason =
                "It has a layout, and time-based IDs come from each node's own clock.".into();
            return Err(Error::Refused {
                name: sequence.name(),
                action: "grant ranges of",
                reason,
            }
            .into());
        }
        rights::require_usage(config, sequence.settings())
    };
    check(&target)?;
    let range = if ask.count == 0 {
        target.advance(ask.floor, Some(&ask))?;
        None
    } else {
        Some(grant(&mut target, &ask, check)?)
    };
    let settings = target.settings();
    let answer = Answer {
        stripe: target.stripe()?,
        range,
        table_total: settings.table_total,
        mark: target.row.mark.max(ask.floor),
        max_value: settings.max_value,
        // The first grant has only now set it.
        first_value: (target.row.first_value).or_else(|| config.by_name(&name)?.row.first_value),
    };
    Ok(serde_json::to_vec(&answer).map(Text).ok())
}

fn grant(
    target: &mut Target,
    ask: &Ask,
    mut check: impl FnMut(&Sequence) -> Result<()>,
) -> Result<Range> {
    let is_neighbour = servers::is_from_this_server(Shared::get()?, ask);
    if is_neighbour && let Some(range) = neighbour::grant(target, ask, &mut check)? {
        return Ok(range);
    }
    // A request that goes round in a circle would only time out. This names the cause.
    if target.settings().servers.is_some()
        && target.with_pool(|pool| (pool.held() == 0, false)) != Some(false)
    {
        servers::check_replies(
            &target.name(),
            &servers::probe(target.settings(), 0, Some(ask))?,
        )?;
    }
    let next = target
        .with_pool(|pool| (pool.least_mark(), false))
        .unwrap_or(0);
    let left = target
        .stripe()?
        .slots(next.max(ask.floor), target.settings().max_value)
        .count;
    let most = step::cut(ask.count, left)
        .saturating_add(ask.extra)
        .min(left)
        .max(1);
    // The worker that asks may be the only one, so without one here, part of a step must do.
    let least = if is_neighbour && !has_worker()? {
        1
    } else {
        most
    };
    target.reserve(
        (least.max(ask.extra), most.max(ask.extra)),
        ask.floor,
        Waiter::within(ask.patience_ms),
        check,
    )
}

fn has_worker() -> Result<bool> {
    let (shared, database) = (Shared::get()?, session::database().to_u32());
    Ok(shared.header().roster.lock().serving(database).is_some())
}

/// A server's name and what it said, as columns.
fn columns((server, reply): (Text, ServerReply)) -> Vec<Value> {
    let numbers = reply.as_ref().map_or([None; 6], |answer| {
        let Stripe { node, nodes, width } = answer.stripe;
        [
            node,
            nodes,
            width,
            answer.table_total,
            answer.mark,
            answer.max_value,
        ]
        .map(Some)
    });
    let fault = reply.err();
    let error = (fault.as_ref()).map(|fault| Text::from(fault.reason.as_str()));
    let texts = [error, fault.and_then(|fault| fault.code)];
    let rest = (numbers.map(Value::from).into_iter()).chain(texts.map(Value::from));
    [server.into()].into_iter().chain(rest).collect()
}

fn probe(name: Name) -> Result<impl Returned + use<>> {
    let (config, name) = named(name, Privilege::Select)?;
    let replies = servers::probe(&config.require(&name)?.row.settings, 0, None)?;
    Ok(Rows(replies.into_iter().map(columns)))
}

fn probe_all() -> Result<impl Returned> {
    let config = Config::get()?;
    rights::require(config, Privilege::Select, None)?;
    let has_servers = |row: &Row| row.settings.flag == 0 && row.settings.servers.is_some();
    let rows = config.filter_rows(|row| Some(row).filter(has_servers));
    let replies = servers::probe_all(
        &Vec::from_iter(rows.iter().map(|row| &row.settings)),
        0,
        None,
    )?;
    Ok(Rows(rows.into_iter().zip(replies).flat_map(
        |(row, replies)| {
            let named =
                move |reply| [vec![row.settings.name.clone().into()], columns(reply)].concat();
            replies.into_iter().map(named)
        },
    )))
}

/// What is remembered of each server, without asking it.
fn seen(name: Name) -> Result<impl Returned + use<>> {
    let ((config, name), shared) = (named(name, Privilege::Select)?, Shared::get()?);
    let routes = (config.by_name(&name)).map(|stored| Route::all(&stored.row.settings));
    Ok(Rows(routes.into_iter().flatten().map(move |route| {
        let (asked_ms, error) = match (route.health(shared), &route.login) {
            (_, Err(why)) => (Some(SystemClock.wall_ms()), why.as_str().into()),
            (Some(health), _) => (Some(health.asked_wall_ms), health.error.bytes().into()),
            (None, _) => (None, Text::default()),
        };
        vec![
            route.server.into(),
            asked_ms.map_or(Value::Null, Value::timestamp),
            Some(error).filter(|error| !error.0.is_empty()).into(),
        ]
    })))
}
