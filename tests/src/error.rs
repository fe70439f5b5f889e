//! Errors from the server, and assertions on them.

use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct SqlError {
    /// The SQLSTATE. Empty if the server sent none, as when the connection is lost.
    pub code: String,
    pub message: String,
    pub detail: String,
    pub hint: String,
    pub context: String,
}

impl SqlError {
    #[track_caller]
    pub fn assert_code(&self, code: &str) -> &Self {
        assert!(self.code == code, "expected SQLSTATE {code}, got {self}");
        self
    }

    #[track_caller]
    pub fn message_has(&self, part: &str) -> &Self {
        self.assert_has("message", &self.message, part)
    }

    #[track_caller]
    pub fn detail_has(&self, part: &str) -> &Self {
        self.assert_has("detail", &self.detail, part)
    }

    #[track_caller]
    pub fn hint_has(&self, part: &str) -> &Self {
        self.assert_has("hint", &self.hint, part)
    }

    #[track_caller]
    fn assert_has(&self, field: &str, text: &str, part: &str) -> &Self {
        assert!(
            text.contains(part),
            "expected {part:?} in the {field} of {self}"
        );
        self
    }
}

impl From<&postgres::error::DbError> for SqlError {
    fn from(error: &postgres::error::DbError) -> SqlError {
        SqlError {
            code: error.code().code().to_owned(),
            message: error.message().to_owned(),
            detail: error.detail().unwrap_or_default().to_owned(),
            hint: error.hint().unwrap_or_default().to_owned(),
            context: error.where_().unwrap_or_default().to_owned(),
        }
    }
}

impl From<postgres::Error> for SqlError {
    fn from(error: postgres::Error) -> SqlError {
        match error.as_db_error() {
            Some(error) => error.into(),
            None => SqlError {
                message: format!("{error:?}"),
                ..SqlError::default()
            },
        }
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)?;
        [
            ("DETAIL", &self.detail),
            ("HINT", &self.hint),
            ("CONTEXT", &self.context),
        ]
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .try_for_each(|(label, text)| write!(f, "\n{label}: {text}"))
    }
}

impl std::error::Error for SqlError {}

/// Like `Result::expect`, but prints the error as psql would.
#[track_caller]
pub(crate) fn expect<T>(result: Result<T, SqlError>, sql: &str) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{sql}\nfailed with {error}"),
    }
}
