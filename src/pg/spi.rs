//! Running SQL. pgrx's `Spi` takes only UTF-8, and changes the errors that pass it.

use super::local::Local;
use super::tuple::{Tuple, split};
use super::value::Value;
use super::{sys, xact};
use crate::model::text::Text;
use pgrx::pg_sys::{self, Oid};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int};

/// A parameter, with its SQL type.
pub struct Argument(Oid, Value);

impl Argument {
    /// `None` for a null, which has no type to go by.
    pub fn of(value: Value) -> Option<Self> {
        let kind = match &value {
            Value::Null => return None,
            Value::Bool(_) => pg_sys::BOOLOID,
            Value::Int(_) => pg_sys::INT8OID,
            Value::Float(_) => pg_sys::FLOAT8OID,
            Value::Text(_) => pg_sys::TEXTOID,
            Value::Array(items) if matches!(items.first(), Some(Value::Text(_))) => {
                pg_sys::TEXTARRAYOID
            }
            Value::Array(_) => pg_sys::INT4ARRAYOID,
        };
        Some(Self(kind, value))
    }

    pub fn bigint(value: impl Into<Value>) -> Self {
        Self(pg_sys::INT8OID, value.into())
    }

    pub fn text(value: &Text) -> Self {
        Self(pg_sys::TEXTOID, value.clone().into())
    }

    pub fn integers(value: Option<Vec<i64>>) -> Self {
        Self(pg_sys::INT4ARRAYOID, value.into())
    }
}

type Plans = BTreeMap<CString, pg_sys::SPIPlanPtr>;
static PLANS: Local<RefCell<Option<Plans>>> = Local::new(RefCell::new(None));

/// Has [`run`] plan each statement only once. For a process that runs the same few all its life.
pub fn keep_plans() {
    PLANS.replace(Some(Plans::new()));
}

/// Runs one statement, and reads the rows that it returns.
/// The caller's `search_path` applies, so the statement must qualify every name and operator.
pub fn run<R>(sql: &str, arguments: &[Argument], mut read: impl FnMut(Tuple) -> R) -> Vec<R> {
    let sql = Text::from(sql).to_c();
    let mut kinds: Vec<Oid> = arguments.iter().map(|argument| argument.0).collect();
    // SAFETY: the three arrays describe the same arguments, and the rows are read before
    // `SPI_finish` frees them.
    xact::with_snapshot(|| unsafe {
        pg_sys::SPI_connect();
        let (mut datums, nulls): (Vec<_>, Vec<_>) = arguments
            .iter()
            .map(|Argument(kind, value)| split(value.to_datum(*kind)))
            .map(|(datum, is_null)| (datum, if is_null { b'n' } else { b' ' } as c_char))
            .unzip();
        let count = arguments.len() as c_int;
        let (kinds, datums, nulls) = (kinds.as_mut_ptr(), datums.as_mut_ptr(), nulls.as_ptr());
        let kept = (PLANS.borrow().as_ref()).map(|plans| plans.get(&sql).copied());
        let keep = || {
            let generic = pg_sys::CURSOR_OPT_GENERIC_PLAN as c_int;
            let plan = sys::SPI_prepare_cursor(&sql, count, kinds, generic);
            pg_sys::SPI_keepplan(plan);
            PLANS
                .borrow_mut()
                .get_or_insert_default()
                .insert(sql.clone(), plan);
            plan
        };
        let status = match kept {
            Some(plan) => sys::SPI_execute_plan(plan.unwrap_or_else(keep), datums, nulls, false, 0),
            None => sys::SPI_execute_with_args(&sql, count, kinds, datums, nulls, false, 0),
        };
        assert!(status > 0, "SPI refused a statement with status {status}");
        let rows = pg_sys::SPI_tuptable
            .as_ref()
            .map_or_else(Vec::new, |table| {
                (0..table.numvals as usize)
                    .map(|i| read(Tuple::new(*table.vals.add(i), table.tupdesc)))
                    .collect()
            });
        pg_sys::SPI_finish();
        rows
    })
}
