//! Being a ticket server, and looking at one's own.

use super::named;
use crate::catalog::rights;
use crate::draw;
use crate::error::{Error, Result};
use crate::model::range::Range;
use crate::model::step;
use crate::model::text::Text;
use crate::model::ticket::{Answer, Ask};
use crate::pg::entry::{Name, Returned, Rows, sql_function};
use crate::pg::roles::Privilege;
use crate::pg::session;
use crate::pg::value::Value;
use crate::refill::obtain::Waiter;
use crate::refill::requests::Target;
use crate::refill::sequence::Sequence;
use crate::refill::servers::{self, neighbour};
use crate::shmem::Shared;

sql_function!(segseq_ticket = ticket(name, ask));
sql_function!(segseq_probe = probe(name));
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
    if ask.path.contains(&servers::own_name()?) {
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
    let is_neighbour = servers::is_from_this_server(ask)?;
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

fn probe(name: Name) -> Result<impl Returned + use<>> {
    let (config, name) = named(name, Privilege::Select)?;
    let replies = servers::probe(&config.require(&name)?.row.settings, 0, None)?;
    Ok(Rows(replies.into_iter().map(|(server, reply)| {
        let numbers = match &reply {
            Ok(Answer {
                stripe,
                table_total,
                mark,
                max_value,
                ..
            }) => [
                stripe.node,
                stripe.nodes,
                stripe.width,
                *table_total,
                *mark,
                *max_value,
            ]
            .map(Value::from),
            Err(_) => [const { Value::Null }; 6],
        };
        let fault = reply.err();
        let error = fault
            .as_ref()
            .map(|fault| Text::from(fault.reason.as_str()));
        let code = fault.and_then(|fault| fault.code);
        [server.into()]
            .into_iter()
            .chain(numbers)
            .chain([error.into(), code.into()])
            .collect()
    })))
}

/// What is remembered of each server, without asking it.
fn seen(name: Name) -> Result<impl Returned + use<>> {
    let (config, name) = named(name, Privilege::Select)?;
    let (shared, row) = (
        Shared::get()?,
        config
            .by_name(&name)
            .map(|stored| stored.row)
            .unwrap_or_default(),
    );
    let servers = row.settings.servers.into_iter().flatten();
    Ok(Rows(servers.map(move |server| {
        let health = shared
            .header()
            .health
            .lock()
            .get(session::database().to_u32(), &server);
        let asked = health.map_or(Value::Null, |health| Value::timestamp(health.asked_wall_ms));
        vec![
            server.into(),
            asked,
            health.and_then(|health| health.error()).into(),
        ]
    })))
}
