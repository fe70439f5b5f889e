//! Calls of a `BEFORE` row trigger.

use super::call::{Call, Reply};
use super::sys;
use super::tuple::{Tuple, column};
use pgrx::pg_sys::{self, Oid};
use std::ffi::CStr;

pub enum Change<'a> {
    Insert { new: Tuple<'a> },
    Update { old: Tuple<'a>, new: Tuple<'a> },
    Delete { old: Tuple<'a> },
}

impl<'a> Call<'a> {
    /// What a trigger is told, if this is a call of one.
    pub(super) fn trigger(self) -> Option<&'a pg_sys::TriggerData> {
        // SAFETY: the context is null or a node, which lasts as long as the call.
        unsafe { sys::node((*self.info).context, pg_sys::NodeTag::T_TriggerData) }
    }

    /// Whether the `UPDATE` that fires this row trigger assigns to a column, whatever the value.
    pub fn assigns(self, name: &CStr) -> bool {
        // SAFETY: the table is open, and the set is null or valid.
        self.trigger().is_some_and(|data| unsafe {
            let (number, _) = column((*data.tg_relation).rd_att, name);
            let member = number - pg_sys::FirstLowInvalidHeapAttributeNumber;
            pg_sys::bms_is_member(member, data.tg_updatedcols)
        })
    }

    /// The table and the change, if this is a call of a `BEFORE` row trigger.
    pub fn row_change(self) -> Option<(Oid, Change<'a>)> {
        let data = self.trigger()?;
        // SAFETY: a row trigger has the rows that its operation implies, for as long as the call.
        unsafe {
            let when =
                data.tg_event & (pg_sys::TRIGGER_EVENT_TIMINGMASK | pg_sys::TRIGGER_EVENT_ROW);
            if when != pg_sys::TRIGGER_EVENT_BEFORE | pg_sys::TRIGGER_EVENT_ROW {
                return None;
            }
            let row = |tuple| Tuple::new(tuple, (*data.tg_relation).rd_att);
            let change = match data.tg_event & pg_sys::TRIGGER_EVENT_OPMASK {
                pg_sys::TRIGGER_EVENT_INSERT => Change::Insert {
                    new: row(data.tg_trigtuple),
                },
                pg_sys::TRIGGER_EVENT_UPDATE => Change::Update {
                    old: row(data.tg_trigtuple),
                    new: row(data.tg_newtuple),
                },
                _ => Change::Delete {
                    old: row(data.tg_trigtuple),
                },
            };
            Some(((*data.tg_relation).rd_id, change))
        }
    }
}

/// A trigger goes on with a row, or skips the change with `None`.
impl From<Option<Tuple<'_>>> for Reply {
    fn from(row: Option<Tuple>) -> Self {
        Self(Some(
            row.map_or(std::ptr::null_mut(), |row| row.tuple).into(),
        ))
    }
}
