//! Every error, with its SQLSTATE, detail and hint.

use crate::model::grant::Unfit;
use crate::model::layout::BadLayout;
use crate::model::rules::{Invalid, Unsafe};
use crate::model::text::Text;
use crate::model::ticket::Clash;
use crate::pg::foreign::Unusable;
use crate::pg::report::Report;
use std::panic::Location;

pub type Result<T> = std::result::Result<T, Located>;

/// An error, and the `?` or `.into()` in the source that raised it.
#[derive(Debug)]
pub struct Located(pub Error, pub &'static Location<'static>);

impl From<Error> for Located {
    #[track_caller]
    fn from(error: Error) -> Self {
        Self(error, Location::caller())
    }
}

/// Who keeps a refill from its row.
#[derive(Clone, Copy, Debug)]
pub enum Holder {
    Own,
    Process(i32),
    /// A process that waits for the caller, in order to lock the table.
    Queued(i32),
    Unknown,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} must not be null")]
    Null(&'static str),
    #[error("sequence \"{name}\" does not exist")]
    Missing { name: Text, near: Option<Text> },
    #[error("layout \"{0}\" does not exist")]
    MissingLayout(Text),
    #[error("layout \"{0}\" is invalid")]
    BadLayout(Text, BadLayout),
    #[error("{id} is not an ID of layout \"{layout}\"")]
    NotOfLayout { id: i64, layout: Text, bits: u32 },
    #[error("relation {0} of extension \"segseq\" does not exist")]
    MissingTable(&'static str),
    #[error("shard {shard} is out of range for sequence \"{name}\"")]
    ShardRange { name: Text, shard: i64, shards: i64 },
    #[error("sequence \"{0}\" needs a shard")]
    ShardMissing(Text),
    #[error("the IDs of sequence \"{0}\" do not carry their shard")]
    NotRoutable(Text),
    #[error("{what} {value} is out of range for sequence \"{name}\"")]
    Argument {
        name: Text,
        what: &'static str,
        value: i64,
        least: i64,
        most: i64,
    },
    #[error("invalid configuration for sequence \"{0}\"")]
    Invalid(Text, Invalid),
    #[error("cannot make this change to sequence \"{name}\"")]
    Unsafe {
        name: Text,
        why: Unsafe,
        schema: Text,
    },
    #[error("cannot {action} sequence \"{name}\"")]
    Refused {
        name: Text,
        action: &'static str,
        reason: String,
    },
    #[error("could not serialize access due to concurrent creation of sequence \"{0}\"")]
    Unseen(Text),
    #[error("sequence \"{0}\" is void")]
    Void(Text),
    #[error("sequence \"{0}\" has not been drawn from in this session")]
    NotDrawn(Text),
    #[error("this node cannot draw from sequence \"{0}\"")]
    Unfit(Text, Unfit),
    #[error("sequence \"{name}\" has not been distributed to this Citus node")]
    NotDistributed { name: Text, schema: Text },
    #[error("this Citus node cannot tell which stripe of sequence \"{0}\" is its own")]
    NoMetadata(Text),
    #[error("the segseq library has been replaced since the server started using it")]
    Replaced,
    #[error("sequence \"{name}\" has reached its maximum value ({max_value})")]
    Exhausted {
        name: Text,
        max_value: i64,
        /// When a time-based sequence runs out.
        ends_at: Option<Text>,
    },
    #[error("cannot move the mark of sequence \"{name}\" while a skip is due")]
    SkipDue { name: Text, schema: Text },
    #[error("sequence \"{name}\" has no room for the skip that is due")]
    NoRoomToSkip {
        name: Text,
        mark: i64,
        max_value: i64,
    },
    #[error("permission denied for {object}")]
    Denied {
        object: String,
        needs: String,
        grant: String,
    },
    #[error("cannot execute {0}() in a read-only transaction")]
    ReadOnly(&'static str),
    #[error("cannot execute {0}() during a parallel operation")]
    Parallel(&'static str),
    #[error("no background worker came free to refill sequence \"{0}\"")]
    NoWorker(Text),
    #[error("no pool came free for sequence \"{0}\"")]
    NoPool(Text),
    #[error("timed out waiting for a refill of sequence \"{0}\"")]
    Slow(Text),
    #[error("timed out waiting for the clock to reach sequence \"{0}\"")]
    Ahead(Text),
    #[error("cannot refill sequence \"{0}\" while its row is locked")]
    RowLocked(Text, Holder),
    #[error("cannot refill sequence \"{0}\" for a trigger on increment_config")]
    ForTrigger(Text),
    #[error("cannot use sequence \"{0}\" while table increment_config is locked")]
    TableLocked(Text, Holder),
    #[error("timed out waiting for a lock on table increment_config")]
    ConfigLocked,
    #[error("no synchronous standby confirmed the refill of sequence \"{0}\"")]
    NoStandby(Text),
    #[error("no ticket server answered for sequence \"{0}\"")]
    NoServer(Text, String),
    #[error("sequence \"{0}\" has reached its maximum value on every server")]
    ServersExhausted(Text, String),
    #[error("not every server of sequence \"{0}\" could be moved past its values")]
    ServerBehind(Text, String),
    #[error("servers \"{}\" and \"{}\" of sequence \"{name}\" could hand out the same values", .servers[0], .servers[1])]
    Clash {
        name: Text,
        servers: [Text; 2],
        why: Clash,
    },
    #[error("the servers of sequence \"{0}\" form a cycle")]
    Cycle(Text),
    #[error("invalid request for a range of sequence \"{0}\"")]
    BadAsk(Text),
    #[error("cannot use server \"{0}\"")]
    Unusable(Text, Unusable),
    #[error("function {0}() may only be the BEFORE row trigger of increment_config")]
    Misfired(&'static str),
    #[error("function segseq_assign_id() may only be a trigger that seg_attach() creates")]
    NotAttached,
    #[error("table \"{table}\" has no column \"{column}\" of whole numbers")]
    TriggerColumn { table: Text, column: Text },
    #[error("column \"{column}\" of table \"{table}\" picks the shard, and must not be null")]
    NullShardKey { table: Text, column: Text },
    /// An error that another process met, or that is already worded.
    #[error("{}", .0.message)]
    Reported(Report),
}

impl Error {
    /// "cannot `action` sequence …", with the `reason` as its detail.
    #[track_caller]
    pub fn refused(name: &Text, action: &'static str, reason: impl ToString) -> Located {
        let (name, reason) = (name.clone(), reason.to_string());
        Self::Refused {
            name,
            action,
            reason,
        }
        .into()
    }
}

/// The SQLSTATE by which servers tell each other of a cycle.
pub const CYCLE: &[u8; 5] = b"42P19";
const TIMEOUT_HINT: &str = "The limit is segseq.refill_timeout.";

impl From<Error> for Report {
    #[track_caller]
    fn from(error: Error) -> Self {
        Located::from(error).into()
    }
}

impl From<Located> for Report {
    fn from(Located(error, place): Located) -> Self {
        let with = |code| Self::at(place, code, &error);
        match &error {
            Error::Null(_) => with(b"22004"),
            Error::Missing { near: None, .. } => with(b"42704"),
            Error::Missing { near: Some(near), .. } => with(b"42704").hint(format!("Perhaps you meant \"{near}\".")),
            Error::MissingLayout(_) => with(b"42704").hint("seg_layouts lists them, and seg_create_layout() adds one."),
            Error::BadLayout(_, why) => with(b"22023").detail(why),
            Error::NotOfLayout { bits, .. } => with(b"22023").detail(format!("Its IDs have {bits} bits, and are not negative.")),
            Error::MissingTable(_) => with(b"42P01").hint("If it was renamed or moved, give it its name and its schema back."),
            Error::ShardRange { shards: 0, .. } => with(b"22023").detail("The sequence is not sharded, so its only shard is 0."),
            Error::ShardRange { shards, .. } => {
                with(b"22023").detail(format!("The sequence has {shards} shards, numbered 0 to {}.", shards - 1))
            }
            Error::ShardMissing(_) => with(b"22023").detail("Its IDs carry their shard.").hint("Pass the shard as an argument."),
            Error::NotRoutable(_) => with(b"22023").detail("It is not routable, and has no layout with shard bits."),
            Error::Argument { least, most, .. } => with(b"22023").detail(format!("It must be from {least} to {most}.")),
            Error::Invalid(_, why) => with(b"22023").detail(why),
            Error::Unsafe { name, why, schema } => with(b"55000").detail(why).hint(unsafe_hint(name, why, schema)),
            Error::Refused { reason, .. } => with(b"55000").detail(reason),
            Error::Unseen(_) => with(b"40001").hint("Try the transaction again."),
            Error::Void(_) => with(b"55000")
                .detail("Its flag in increment_config is 1.")
                .hint("To draw from it again, set the flag to 0. If it was detached, attach its tables again in the same transaction."),
            Error::NotDrawn(_) => with(b"55000").hint("Draw a value first, or get the ID with INSERT ... RETURNING."),
            Error::Unfit(_, why @ Unfit::FutureEpoch) => with(b"55000").detail(why),
            Error::Unfit(_, why) => with(b"55000")
                .detail(why)
                .hint("Give each node its own segseq.node_id, with ALTER SYSTEM or ALTER DATABASE."),
            Error::NotDistributed { name, schema } => {
                with(b"55000").hint(format!("Run SELECT {schema}.seg_distribute({}) on the coordinator.", name.literal()))
            }
            Error::NoMetadata(_) => with(b"55000")
                .detail("Its pg_dist_node is empty, as on a worker whose metadata Citus has removed.")
                .hint("On the coordinator, run start_metadata_sync_to_node() for this worker. If this is the coordinator, run citus_set_coordinator_host()."),
            Error::Replaced => with(b"55000")
                .detail("Another version of the library laid out its shared memory.")
                .hint("Restart the server."),
            Error::Exhausted { ends_at: Some(at), .. } => {
                with(b"2200H").detail(format!("Its layout and max_value leave no IDs from {at} on."))
            }
            Error::Exhausted { .. } => with(b"2200H").hint("Widen the columns that draw from it, or raise its max_value in increment_config."),
            Error::SkipDue { name, schema } => with(b"55000")
                .detail("There has been a failover or a recovery, so values above start_value may have been handed out.")
                .hint(format!("Run SELECT {schema}.seg_skip(0, {}), and read the mark again.", name.literal())),
            Error::NoRoomToSkip { mark, max_value, .. } => with(b"2200H")
                .detail(format!("After a failover or a recovery it must go on from {mark}, but its max_value is {max_value}."))
                .hint("Raise max_value. Or lower failover_skip, if you know that fewer values were lost."),
            Error::Denied { needs, grant, .. } => with(b"42501").detail(needs).hint(grant),
            Error::ReadOnly(_) => with(b"25006"),
            Error::Parallel(_) => with(b"25000"),
            Error::NoWorker(_) => with(b"53400").hint("Raise segseq.max_workers, or max_worker_processes. Raise the latter on every standby first, or the standby stops recovering."),
            Error::NoPool(_) => with(b"53400").hint("Raise segseq.max_pools, and restart the server."),
            Error::Slow(_) => with(b"53400").detail("The refill worker has not committed it.").hint(TIMEOUT_HINT),
            Error::Ahead(_) => with(b"53400")
                .detail("Its IDs are further ahead of the clock than segseq.max_clock_lead allows.")
                .hint(TIMEOUT_HINT),
            Error::RowLocked(_, holder) | Error::TableLocked(_, holder) => match holder {
                Holder::Own => with(b"55P03")
                    .detail("This transaction holds the lock, and the pool is empty.")
                    .hint("Draw before taking the lock, or after the transaction ends."),
                Holder::Process(pid) => with(b"55P03").detail(format!("Process {pid} holds the lock.")).hint(TIMEOUT_HINT),
                Holder::Queued(pid) => with(b"55P03")
                    .detail(format!("Process {pid} is waiting for this transaction in order to lock it, and the pool is empty."))
                    .hint("Try the transaction again."),
                Holder::Unknown => with(b"55P03").detail("Another transaction holds the lock.").hint(TIMEOUT_HINT),
            },
            Error::ForTrigger(_) => with(b"55000")
                .detail("The trigger runs inside another refill, or at the very end of a commit.")
                .hint("Have the trigger take its IDs from a native sequence."),
            Error::ConfigLocked => with(b"55P03").hint(TIMEOUT_HINT),
            Error::NoStandby(_) => with(b"08006")
                .detail("The refill is waiting for the standbys in synchronous_standby_names.")
                .hint("Bring a standby back. You can also turn off segseq.wait_for_standby, but a failover can then repeat values."),
            Error::NoServer(_, reasons) | Error::ServerBehind(_, reasons) => with(b"08006").detail(reasons),
            Error::ServersExhausted(_, reasons) => with(b"2200H").detail(reasons),
            Error::Clash { why, .. } => with(b"55000")
                .detail(why)
                .hint("Give the sequence the same node_total on each server, and each server its own segseq.node_id."),
            Error::Cycle(_) => with(CYCLE).detail("Following servers from one database to the next leads back to the first."),
            Error::BadAsk(_) => with(b"22023").detail("The request is not one that a segseq database sends to its servers."),
            Error::Unusable(server, why) => match why {
                Unusable::Missing | Unusable::NoMapping(_) | Unusable::NoRole(_) => with(b"42704"),
                Unusable::Wrapper(_) => with(b"22023"),
                Unusable::Denied(role) => with(b"42501")
                    .hint(format!("GRANT USAGE ON FOREIGN SERVER {} TO {};", server.identifier(), role.identifier())),
                Unusable::NoPassword(_) => with(b"2F003"),
            }
            .detail(why),
            Error::Misfired(_) | Error::NotAttached => with(b"39P01"),
            Error::TriggerColumn { .. } => with(b"42703")
                .detail("The trigger that assigns its IDs needs that column.")
                .hint("seg_check() prints the fix."),
            Error::NullShardKey { .. } => with(b"22004"),
            Error::Reported(report) => report.clone(),
        }
    }
}

fn unsafe_hint(name: &Text, why: &Unsafe, schema: &Text) -> String {
    let name = name.literal();
    match why {
        Unsafe::LowerMark { to, .. } => {
            format!(
                "To restart it all the same, run SELECT {schema}.seg_setval({name}, {}, force => true).",
                to.saturating_sub(1)
            )
        }
        Unsafe::Shards => format!(
            "IDs carry their shard, so the number of shards is fixed. To grow, keep it, and spread the shards over more tables \
             or databases with {schema}.seg_hold({name}, relation, shards). For more shards, create a new sequence that starts above this one."
        ),
        Unsafe::Stripes => format!("Use {schema}.seg_restripe({name}, node_total, start)."),
        _ => String::new(),
    }
}
