//! Where in a cluster's history a row was written.

/// A stretch of one cluster's history.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Timeline {
    /// The cluster's system identifier.
    pub system: i64,
    pub number: i64,
}

impl Timeline {
    /// From the two columns of a row.
    pub fn of(system: Option<i64>, number: Option<i64>) -> Option<Self> {
        Some(Self {
            system: system?,
            number: number?,
        })
    }

    /// How many failovers there can have been since a stored row was written.
    ///
    /// A row gets this timeline as it is inserted, so one from another cluster's history has come
    /// with the files, by `pg_upgrade`. It has then been here since timeline 1.
    pub fn failovers_since(self, written_on: Option<Timeline>) -> i64 {
        let is_earlier = |then: &Timeline| {
            then.system == self.system && (1..=self.number).contains(&then.number)
        };
        self.number - written_on.filter(is_earlier).map_or(1, |then| then.number)
    }
}
