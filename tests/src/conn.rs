//! A connection with short ways to ask and assert.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use postgres::{Client, NoTls, SimpleQueryMessage};

use crate::error::expect;
use crate::{SqlError, wait_until};

/// Its methods use the simple protocol: they take several statements, and see values as text.
/// It dereferences to `postgres::Client` for parameters, prepared statements and COPY.
pub struct Conn {
    client: Client,
    notices: Arc<Mutex<Vec<SqlError>>>,
}

impl Conn {
    /// For a server that is not a `Db`, such as a pooler.
    pub fn open(mut config: postgres::Config) -> Result<Conn, SqlError> {
        let notices = Arc::<Mutex<Vec<SqlError>>>::default();
        let sink = notices.clone();
        config.notice_callback(move |notice| sink.lock().unwrap().push((&notice).into()));
        Ok(Conn {
            client: config.connect(NoTls)?,
            notices,
        })
    }

    pub fn try_run(&mut self, sql: &str) -> Result<(), SqlError> {
        Ok(self.client.batch_execute(sql)?)
    }

    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        expect(self.try_run(sql), sql);
    }

    /// The rows of all the statements. A null is the text `NULL`.
    pub fn try_rows(&mut self, sql: &str) -> Result<Vec<Vec<String>>, SqlError> {
        let mut rows = Vec::new();
        for message in self.client.simple_query(sql)? {
            if let SimpleQueryMessage::Row(row) = message {
                let cell = |column| row.get(column).unwrap_or("NULL").to_owned();
                rows.push((0..row.len()).map(cell).collect());
            }
        }
        Ok(rows)
    }

    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<Vec<String>> {
        expect(self.try_rows(sql), sql)
    }

    /// One string for each row, with `|` between its columns.
    #[track_caller]
    pub fn texts(&mut self, sql: &str) -> Vec<String> {
        self.rows(sql).iter().map(|row| row.join("|")).collect()
    }

    /// The only row, with `|` between its columns.
    #[track_caller]
    pub fn text(&mut self, sql: &str) -> String {
        only(self.texts(sql), sql)
    }

    /// The only column, of any integer type.
    #[track_caller]
    pub fn try_ints(&mut self, sql: &str) -> Result<Vec<i64>, SqlError> {
        let mut values = Vec::new();
        for row in self.try_rows(sql)? {
            let text = only(row, sql);
            let Ok(value) = text.parse() else {
                panic!("{sql}\ngave {text}, not an integer")
            };
            values.push(value);
        }
        Ok(values)
    }

    #[track_caller]
    pub fn ints(&mut self, sql: &str) -> Vec<i64> {
        expect(self.try_ints(sql), sql)
    }

    #[track_caller]
    pub fn try_int(&mut self, sql: &str) -> Result<i64, SqlError> {
        Ok(only(self.try_ints(sql)?, sql))
    }

    #[track_caller]
    pub fn int(&mut self, sql: &str) -> i64 {
        expect(self.try_int(sql), sql)
    }

    #[track_caller]
    pub fn float(&mut self, sql: &str) -> f64 {
        self.text(sql).parse().expect(sql)
    }

    #[track_caller]
    pub fn bool(&mut self, sql: &str) -> bool {
        let text = self.text(sql);
        assert!(
            text == "t" || text == "f",
            "{sql}\ngave {text}, not a boolean"
        );
        text == "t"
    }

    /// Asserts that `sql` fails with this SQLSTATE.
    #[track_caller]
    pub fn fails(&mut self, sql: &str, code: &str) -> SqlError {
        let Err(error) = self.try_run(sql) else {
            panic!("{sql}\nsucceeded, but should fail with {code}")
        };
        assert!(
            error.code == code,
            "{sql}\nshould fail with {code}, not {error}"
        );
        error
    }

    /// Polls until `sql` gives one row, `true`.
    #[track_caller]
    pub fn wait_until(&mut self, sql: &str) {
        wait_until(sql, || self.texts(sql) == ["t"]);
    }

    /// The notices and warnings since the last call.
    pub fn take_notices(&mut self) -> Vec<SqlError> {
        std::mem::take(&mut self.notices.lock().unwrap())
    }

    pub fn pid(&mut self) -> i32 {
        self.int("SELECT pg_backend_pid()") as i32
    }
}

impl Deref for Conn {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl DerefMut for Conn {
    fn deref_mut(&mut self) -> &mut Client {
        &mut self.client
    }
}

#[track_caller]
fn only<T: std::fmt::Debug>(mut values: Vec<T>, sql: &str) -> T {
    assert!(values.len() == 1, "{sql}\ngave {values:?}, not one value");
    values.remove(0)
}

/// Quotes text as an SQL string.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Quotes text as an SQL name.
pub fn ident(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
