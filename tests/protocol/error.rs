//! The errors that the protocol can raise. Any of them fails a scenario.

use crate::model::text::Text;
use crate::pg::report::Report;

pub type Result<T> = std::result::Result<T, Box<Error>>;

#[derive(Debug)]
pub enum Holder {
    Unknown,
}

#[derive(Debug)]
pub enum Error {
    Ahead(Text),
    ForTrigger(Text),
    NoServer(Text, String),
    NoStandby(Text),
    NoWorker(Text),
    Replaced,
    Reported(Report),
    RowLocked(Text, Holder),
    Slow(Text),
}
