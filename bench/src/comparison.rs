//! One line of the benchmark: ours and its baselines, in interleaved rounds.

use crate::outcome::{Summary, short};
use crate::{Bench, Outcome, Target};

struct Contender<'a> {
    name: String,
    target: Target,
    measure: Box<dyn FnMut() -> f64 + 'a>,
    samples: Vec<f64>,
}

#[must_use = "nothing is measured until `run`"]
pub struct Comparison<'a> {
    bench: &'a Bench,
    line: String,
    unit: String,
    rounds: usize,
    headline: bool,
    /// Ours comes first.
    contenders: Vec<Contender<'a>>,
}

impl<'a> Comparison<'a> {
    pub(crate) fn new(
        bench: &'a Bench,
        line: &str,
        unit: &str,
        ours: impl FnMut() -> f64 + 'a,
    ) -> Self {
        let (line, unit) = (line.to_owned(), unit.to_owned());
        Comparison {
            bench,
            line,
            unit,
            rounds: 7,
            headline: false,
            contenders: Vec::new(),
        }
        .against("segseq", Target::None, ours)
    }

    /// Adds a baseline. `target` bounds our figure divided by its figure.
    pub fn against(
        mut self,
        name: &str,
        target: Target,
        measure: impl FnMut() -> f64 + 'a,
    ) -> Self {
        let (name, measure) = (name.to_owned(), Box::new(measure));
        self.contenders.push(Contender {
            name,
            target,
            measure,
            samples: Vec::new(),
        });
        self
    }

    /// Replaces the usual seven rounds. A quick run has at most three.
    pub fn rounds(mut self, rounds: usize) -> Self {
        self.rounds = rounds;
        self
    }

    /// Puts the ratio to the first baseline in the chart. The figures must be rates.
    pub fn headline(mut self) -> Self {
        self.headline = true;
        self
    }

    pub fn run(mut self) {
        println!("\n{}/{} ({})", self.bench.area, self.line, self.unit);
        self.measure();
        let (ours, baselines) = self.contenders.split_first().unwrap();
        let summary = Summary::of(&ours.samples);
        println!("  {:<34}{summary:>14}", ours.name);
        let alone = || Outcome {
            ours: summary,
            ..Outcome::figure(
                self.bench.area,
                &self.line,
                summary.median,
                &self.unit,
                Target::None,
            )
        };
        let mut outcomes = self.bench.outcomes.borrow_mut();
        if baselines.is_empty() {
            outcomes.push(alone());
        }
        for (index, baseline) in baselines.iter().enumerate() {
            // Dividing within each round cancels the machine's slow changes of pace.
            let pairs = ours.samples.iter().zip(&baseline.samples);
            let ratios: Vec<_> = pairs.map(|(ours, theirs)| ours / theirs).collect();
            let theirs = Summary::of(&baseline.samples);
            let outcome = Outcome {
                baseline: Some((baseline.name.clone(), theirs)),
                value: Summary::of(&ratios).median,
                target: baseline.target,
                headline: self.headline && index == 0,
                ..alone()
            };
            let (ratio, verdict) = (short(outcome.value), outcome.verdict());
            println!("  {:<34}{theirs:>14}{ratio:>8} ×  {verdict}", baseline.name);
            outcomes.push(outcome);
        }
    }

    /// Round 0 only warms up. Each round starts with another contender.
    fn measure(&mut self) {
        let rounds = if self.bench.quick {
            self.rounds.min(3)
        } else {
            self.rounds
        };
        let count = self.contenders.len();
        for round in 0..=rounds {
            for turn in 0..count {
                let contender = &mut self.contenders[(round + turn) % count];
                let sample = (contender.measure)();
                if round > 0 {
                    contender.samples.push(sample);
                }
            }
        }
    }
}
