//! Arguments and results that pass between SQL and a table without being converted.

use pgrx::pg_sys::{self, Datum, Interval};

use super::column::{Json, Scalar, SqlType};
use crate::pg::call::{Call, Reply};
use crate::pg::value;

/// One value of a result, of the type that the function declares for it.
#[derive(Clone, Copy)]
pub struct Output(Option<Datum>);

impl<T: SqlType> From<T> for Output {
    fn from(value: T) -> Self {
        Output(Some(value.datum()))
    }
}

impl From<Option<Json>> for Output {
    fn from(value: Option<Json>) -> Self {
        Output(value.map(Json::datum))
    }
}

impl From<Output> for Reply {
    fn from(output: Output) -> Self {
        Reply(output.0)
    }
}

impl Call<'_> {
    pub fn scalar<T: Scalar>(self, n: usize) -> Option<T> {
        self.datum(n).map(T::from_datum)
    }

    pub fn interval(self, n: usize) -> Option<Interval> {
        // SAFETY: the argument is declared as an interval.
        self.datum(n)
            .map(|datum| unsafe { datum.cast_mut_ptr::<Interval>().read_unaligned() })
    }

    pub fn json(self, n: usize) -> Option<Json> {
        // SAFETY: the argument is declared as jsonb, and lives as long as the call.
        self.datum(n).map(|datum| unsafe { Json::new(datum) })
    }

    pub fn jsons(self, n: usize) -> Option<Vec<Option<Json>>> {
        // SAFETY: the argument is declared as jsonb[], and lives as long as the call.
        self.items(n, Json::TYPE, |datum| unsafe { Json::new(datum) })
    }

    pub fn bigints(self, n: usize) -> Option<Vec<Option<i64>>> {
        self.items(n, i64::TYPE, i64::from_datum)
    }

    fn items<T>(
        self,
        n: usize,
        element: pg_sys::Oid,
        read: impl Fn(Datum) -> T,
    ) -> Option<Vec<Option<T>>> {
        // SAFETY: the argument is declared as such an array.
        let items = unsafe { value::elements(element, self.datum(n)?) };
        Some(items.map(|item| item.map(&read)).collect())
    }

    /// The result of a function that `RETURNS SETOF bigint`.
    pub fn reply_bigints(self, values: Vec<i64>) -> Reply {
        self.reply_outputs(values.into_iter().map(|value| [value.into()]))
    }

    /// Like [`Call::reply_rows`].
    pub fn reply_outputs<const N: usize>(
        self,
        rows: impl IntoIterator<Item = [Output; N]>,
    ) -> Reply {
        let (store, columns) = self.result_store();
        // SAFETY: the store was made for these columns, and copies one value and flag for each.
        unsafe {
            assert_eq!(
                (*columns).natts as usize,
                N,
                "a function's result is not as declared"
            );
            for row in rows {
                let mut datums = row.map(|output| output.0.unwrap_or(Datum::null()));
                let mut nulls = row.map(|output| output.0.is_none());
                pg_sys::tuplestore_putvalues(
                    store,
                    columns,
                    datums.as_mut_ptr(),
                    nulls.as_mut_ptr(),
                );
            }
        }
        Reply::NULL
    }
}
