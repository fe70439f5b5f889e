//! Calls of a `BEFORE` row trigger.

use super::call::{Call, Reply};
use super::sys::{self, Valid};
use super::tuple::Tuple;
use pgrx::pg_sys::{self, Oid};
use std::ffi::CStr;

pub enum Change<'a> {
    Insert { new: Tuple<'a> },
    Update { old: Tuple<'a>, new: Tuple<'a> },
    Delete { old: Tuple<'a> },
}

pub(super) type Firing<'a> = Valid<'a, pg_sys::TriggerData>;

impl<'a> Firing<'a> {
    /// `None` unless the trigger fires for each row.
    #[inline]
    pub fn change(self) -> Option<Change<'a>> {
        let columns = self.tg_relation().rd_att();
        let row = |tuple| Tuple { tuple, columns };
        let first = row(self.tg_trigtuple()?);
        Some(match self.tg_event & pg_sys::TRIGGER_EVENT_OPMASK {
            pg_sys::TRIGGER_EVENT_INSERT => Change::Insert { new: first },
            pg_sys::TRIGGER_EVENT_UPDATE => Change::Update {
                old: first,
                new: row(self.tg_newtuple()?),
            },
            _ => Change::Delete { old: first },
        })
    }

    pub fn is_before(self) -> bool {
        self.tg_event & pg_sys::TRIGGER_EVENT_TIMINGMASK == pg_sys::TRIGGER_EVENT_BEFORE
    }
}

impl<'a> Call<'a> {
    /// What a trigger is told, if this is a call of one.
    #[inline]
    pub(super) fn trigger(self) -> Option<Firing<'a>> {
        self.0.context()?.cast()
    }

    /// Whether the `UPDATE` that fires this row trigger assigns to a column, whatever the value.
    pub fn assigns(self, name: &CStr) -> bool {
        self.trigger().is_some_and(|firing| {
            let (number, _) = firing.tg_relation().rd_att().require(name);
            let member = number - pg_sys::FirstLowInvalidHeapAttributeNumber;
            sys::bms_is_member(member, firing.tg_updatedcols())
        })
    }

    /// The table and the change, if this is a call of a `BEFORE` row trigger.
    pub fn row_change(self) -> Option<(Oid, Change<'a>)> {
        let firing = self.trigger().filter(|firing| firing.is_before())?;
        Some((firing.tg_relation().rd_id, firing.change()?))
    }
}

/// A trigger goes on with a row, or skips the change with `None`.
impl From<Option<Tuple<'_>>> for Reply {
    fn from(row: Option<Tuple>) -> Self {
        Self(Some(
            row.map_or(pg_sys::Datum::null(), |row| row.tuple.into()),
        ))
    }
}
