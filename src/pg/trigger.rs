//! Calls of a `BEFORE` row trigger.

use super::call::{Call, Reply};
use super::tuple::Tuple;
use pgrx::pg_sys::{self, Oid};

pub enum Change<'a> {
    Insert { new: Tuple<'a> },
    Update { old: Tuple<'a>, new: Tuple<'a> },
    Delete { old: Tuple<'a> },
}

impl<'a> Call<'a> {
    /// The table and the change, if this is a call of a `BEFORE` row trigger.
    pub fn row_change(self) -> Option<(Oid, Change<'a>)> {
        // SAFETY: the context is checked by its tag. A row trigger has the rows that its
        // operation implies, and they last as long as the call.
        unsafe {
            let context = (*self.info).context;
            let data = pgrx::is_a(context, pg_sys::NodeTag::T_TriggerData)
                .then(|| &*context.cast::<pg_sys::TriggerData>())?;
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
