//! Measures contenders side by side, and holds their ratios against targets.

mod ceilings;
mod chart;
mod comparison;
mod load;
mod outcome;
mod table;

pub use ceilings::create_ceilings;
pub use chart::chart;
pub use comparison::Comparison;
pub use load::{
    bulk_query, on_one_core, pgbench, pgbench_connections, pgbench_times, rate, seconds,
};
pub use outcome::{Outcome, Target};
pub use table::table;

use std::cell::RefCell;
use std::time::Duration;

use segseq_tests::{Builder, Cluster};

/// One run of the benchmark. A line's full name is `area/line`.
pub struct Bench {
    pub area: &'static str,
    pub quick: bool,
    pub scale: u64,
    filters: Vec<String>,
    outcomes: RefCell<Vec<Outcome>>,
}

impl Bench {
    pub fn new(quick: bool, scale: u64, filters: Vec<String>) -> Bench {
        Bench {
            area: "",
            quick,
            scale,
            filters,
            outcomes: RefCell::default(),
        }
    }

    /// Whether to run this line of the current area. Ask before setting it up.
    pub fn wants(&self, line: &str) -> bool {
        self.any_filter(|part| line.contains(part))
    }

    pub fn wants_area(&self) -> bool {
        self.any_filter(|_| true)
    }

    fn any_filter(&self, matches_line: impl Fn(&str) -> bool) -> bool {
        self.filters.is_empty()
            || self.filters.iter().any(|filter| {
                let (area, part) = filter.split_once('/').unwrap_or((filter, ""));
                area == self.area && matches_line(part)
            })
    }

    /// A cluster with PostgreSQL's default settings and durability.
    pub fn cluster(&self) -> Builder {
        Cluster::builder().stock()
    }

    /// An amount of work, such as rows for each round: a tenth of it in a quick run.
    pub fn work(&self, usual: u64) -> u64 {
        if self.quick {
            usual.div_ceil(10)
        } else {
            usual
        }
    }

    /// A size, such as shards or queue depth, multiplied by `SCALE`.
    pub fn size(&self, usual: u64) -> u64 {
        usual * self.scale
    }

    /// How long a contender that runs by the clock should run in each round: the least that pgbench
    /// allows. For more precision add rounds, which also cancel the machine's changes of pace.
    pub fn duration(&self) -> Duration {
        Duration::from_secs(1)
    }

    /// Starts a line. `measure` runs one round of ours, and returns its figure in `unit`.
    pub fn compare<'a>(
        &'a self,
        line: &str,
        unit: &str,
        measure: impl FnMut() -> f64 + 'a,
    ) -> Comparison<'a> {
        Comparison::new(self, line, unit, measure)
    }

    /// Reports a figure that has no baseline, such as a size or a share.
    pub fn report(&self, line: &str, value: f64, unit: &str, target: Target) {
        let outcome = Outcome::figure(self.area, line, value, unit, target);
        println!("\n{outcome}");
        self.outcomes.borrow_mut().push(outcome);
    }

    pub fn into_outcomes(self) -> Vec<Outcome> {
        self.outcomes.into_inner()
    }
}
