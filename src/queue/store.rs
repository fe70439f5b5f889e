//! Finding a counter or a queue, checking the caller's rights on it, and naming it in errors.

use std::ffi::CStr;
use std::fmt::{self, Display};

use serde::de::DeserializeOwned;

use crate::catalog::Config;
use crate::model::text::Text;
use crate::pg::report::Report;
use crate::pg::user_table::{Right, Shape, UserTable};
use crate::pg::{roles, session};

pub type Result<T> = std::result::Result<T, Report>;

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum StoreKind {
    Counter,
    Queue,
}

/// A counter or a queue, as an error names it.
#[derive(Clone, Copy)]
pub struct Store<'a>(pub StoreKind, pub &'a [u8]);

/// What a role can be granted, and the rights on the table that stand for it.
pub struct Access {
    /// "draw", or as `seg_queue_grant` calls it. For anything else, the rights in SQL's words.
    pub name: &'static str,
    pub rights: &'static [Right],
    pub writes: bool,
}

impl StoreKind {
    pub fn schema(self) -> &'static CStr {
        [c"seg_gapless", c"seg_queue"][self as usize]
    }
}

impl Display for Store<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = ["counter", "queue"][self.0 as usize];
        write!(f, "{kind} \"{}\"", Text::from(self.1))
    }
}

impl Store<'_> {
    /// Locks its table, if the caller has the privilege.
    pub fn open(self, privilege: &Access) -> Result<UserTable> {
        let Self(kind, name) = self;
        if privilege.writes && session::is_read_only() {
            return Err(self.is(b"25006", "cannot be changed in a read-only transaction"));
        }
        let table = UserTable::find(kind.schema(), name, privilege.writes)
            .filter(|table| table.settings.is_some() && !name.starts_with(b"segseq_"))
            .ok_or_else(|| self.missing())?;
        if privilege.rights.iter().all(|&right| table.allows(right)) {
            return Ok(table);
        }
        let (name, role) = (Text::from(name).literal(), roles::name_of(session::user()));
        let grant = match privilege.name {
            "draw" => call(format!("seg_gapless_grant({name}, {})", role.literal())),
            word @ ("produce" | "consume" | "read") => call(format!(
                "seg_queue_grant({name}, {}, '{word}')",
                role.literal()
            )),
            rights => format!(
                "GRANT {rights} ON {} TO {};",
                table.name(),
                role.identifier()
            ),
        };
        Err(self.refuses(b"42501", "permission denied").hint(grant))
    }

    pub fn settings<S: DeserializeOwned>(self, table: &UserTable) -> Result<S> {
        let settings = table.settings.as_ref().ok_or_else(|| self.missing())?;
        serde_json::from_slice(&settings.0)
            .map_err(|_| self.unusable("The settings in its trigger \"segseq\" cannot be read."))
    }

    pub fn checked(self, mut table: UserTable, shape: &Shape) -> Result<UserTable> {
        table.check(shape).map_err(|flaw| self.unusable(flaw))?;
        Ok(table)
    }

    /// An error that says what state it is in.
    #[track_caller]
    pub fn is(self, code: &[u8; 5], state: impl Display) -> Report {
        Report::new(code, format!("{self} {state}"))
    }

    /// An error that says what is wrong with the call.
    #[track_caller]
    pub fn refuses(self, code: &[u8; 5], cause: impl Display) -> Report {
        Report::new(code, format!("{cause} for {self}"))
    }

    #[track_caller]
    pub fn require(self, holds: bool, rule: impl Display) -> Result<()> {
        match holds {
            true => Ok(()),
            false => Err(self.refuses(b"22023", rule)),
        }
    }

    #[track_caller]
    pub fn limit(self, argument: &str, size: usize, most: usize, unit: &str) -> Result<()> {
        if size <= most {
            return Ok(());
        }
        let cause = format!("{argument} has {size} {unit}, more than the limit of {most}");
        Err(self.refuses(b"54000", cause))
    }

    #[track_caller]
    pub fn unusable(self, why: impl ToString) -> Report {
        self.is(b"55000", "cannot be used in its present form")
            .detail(why)
    }

    #[track_caller]
    pub fn missing(self) -> Report {
        let view = ["seg_gapless_counters", "seg_queues"][self.0 as usize];
        self.is(b"42704", "does not exist")
            .hint(format!("The view {view} lists them."))
    }
}

/// The statement that calls one of the extension's functions, for a hint.
pub fn call(call: String) -> String {
    let qualified = Config::find().map(|config| config.qualified(&call));
    format!("SELECT {};", qualified.unwrap_or(call))
}
