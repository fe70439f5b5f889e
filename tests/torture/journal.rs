//! What a client has received, kept outside the database.

/// `count` evenly spaced, rising values.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Run {
    pub first: i64,
    pub increment: i64,
    pub count: i64,
}

impl Run {
    pub fn single(value: i64) -> Run {
        Run {
            first: value,
            increment: 1,
            count: 1,
        }
    }

    /// Packs values without loss: their order and any repeats stay.
    pub fn pack(values: impl IntoIterator<Item = i64>) -> Vec<Run> {
        let mut runs = Vec::<Run>::new();
        for value in values {
            match runs.last_mut() {
                Some(run) if run.count == 1 && value > run.first => {
                    run.increment = value - run.first;
                    run.count = 2;
                }
                Some(run) if value - run.last() == run.increment => run.count += 1,
                _ => runs.push(Run::single(value)),
            }
        }
        runs
    }

    pub fn last(&self) -> i64 {
        self.first + (self.count - 1) * self.increment
    }

    pub fn values(self) -> impl Iterator<Item = i64> {
        (0..self.count).map(move |index| self.first + index * self.increment)
    }

    /// The lowest value in both runs.
    pub fn common(self, other: Run) -> Option<i64> {
        let (from, to) = (self.first.max(other.first), self.last().min(other.last()));
        if self.increment == other.increment {
            return (from <= to && (self.first - other.first) % self.increment == 0)
                .then_some(from);
        }
        let (sparse, dense) = if self.increment > other.increment {
            (self, other)
        } else {
            (other, self)
        };
        let start = from + (sparse.first - from).rem_euclid(sparse.increment);
        (start..=to)
            .step_by(sparse.increment as usize)
            .find(|value| (value - dense.first) % dense.increment == 0)
    }
}

/// What the product has promised about a run.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Promise {
    /// The client's own, and above all that it drew earlier for this shard.
    Drawn { shard: i64 },
    /// The client's own, in no order.
    Owned,
    /// Not the client's, but all that it draws later lies above.
    Passed,
    /// The client's own if its commit took effect, which it could not learn.
    InDoubt,
    /// No values: the client has reconnected to a server that lost the mark of its earlier draws.
    MarkLost,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Receipt {
    /// The sequence or counter. Its values are unique across all servers.
    pub series: &'static str,
    pub run: Run,
    pub promise: Promise,
    pub client: usize,
    /// What the client was doing, and how many faults had begun: for the report.
    pub task: &'static str,
    pub faults: usize,
}

impl Receipt {
    pub fn is_owned(&self) -> bool {
        matches!(self.promise, Promise::Drawn { .. } | Promise::Owned)
    }
}
