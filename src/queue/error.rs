//! What can go wrong with a counter or a queue.

use super::store::Kind;
use crate::catalog::Config;
use crate::model::text::Text;
use crate::pg::direct::Flaw;
use crate::pg::report::Report;
use crate::pg::{names, roles, session};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// An error that does not yet know which counter or queue it is about.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{0} must not be null")]
    Null(&'static str),
    #[error("{0} must not contain a null")]
    NullItem(&'static str),
    #[error("{0}")]
    Invalid(&'static str),
    #[error("does not exist")]
    Missing,
    #[error("permission denied")]
    Denied(&'static str),
    #[error("cannot be changed in a read-only transaction")]
    ReadOnly,
    #[error("is in use by another transaction")]
    Busy,
    #[error("could not serialize access due to concurrent update")]
    Conflict,
    #[error("would pass its maximum value ({})", i64::MAX)]
    Exhausted,
    #[error("cannot be used in its present form")]
    Flawed(#[from] Flaw),
    #[error("cannot be used in its present form")]
    Unnumbered { numbers: Text, owner: Text },
}

impl Fault {
    pub fn report(self, kind: Kind, name: &Text) -> Report {
        let subject = format!("{kind} \"{name}\"");
        let about = |code| Report::new(code, format!("{subject} {self}"));
        let cause = |code| Report::new(code, format!("{self} for {subject}"));
        match self {
            Fault::Null(_) | Fault::NullItem(_) => cause(b"22004"),
            Fault::Invalid(_) => cause(b"22023"),
            Fault::Missing => about(b"42704").hint(match kind {
                Kind::Counter => "The view seg_gapless_counters lists them.",
                Kind::Queue => "The view seg_queues lists them.",
            }),
            Fault::Denied(privilege) => {
                let (name, role) = (name.literal(), roles::name_of(session::user()).literal());
                let call = match kind {
                    Kind::Counter => format!("seg_gapless_grant({name}, {role})"),
                    Kind::Queue => format!("seg_queue_grant({name}, {role}, '{privilege}')"),
                };
                let call = Config::find().map(|config| config.qualified(&call)).unwrap_or(call);
                cause(b"42501").hint(format!("SELECT {call};"))
            }
            Fault::ReadOnly => about(b"25006"),
            Fault::Busy => about(b"55P03"),
            Fault::Conflict => Report::new(b"40001", format!("{self} of {subject}")),
            Fault::Exhausted => about(b"2200H"),
            Fault::Flawed(flaw) => about(b"55000").detail(flaw),
            Fault::Unnumbered { ref numbers, ref owner } => about(b"55000")
                .detail("The table or sequence that numbers its entries is missing, or has another owner.")
                .hint(format!("ALTER TABLE seg_queue.{} OWNER TO {};", names::quoted(numbers), names::quoted(owner))),
        }
    }
}
