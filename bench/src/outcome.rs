//! What was measured, and whether it is enough.

use std::fmt;

/// A bound on ours divided by a baseline, or on a figure that has no baseline.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Target::AtLeast(bound) => write!(f, "at least {bound}"),
            Target::AtMost(bound) => write!(f, "at most {bound}"),
            Target::None => Ok(()),
        }
    }
}

/// The rounds of one contender.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub median: f64,
    /// Half the distance between the quartiles, as a share of the median.
    pub spread: f64,
}

impl Summary {
    pub fn of(samples: &[f64]) -> Summary {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let quantile = |share: f64| {
            let position = share * (sorted.len() - 1) as f64;
            let (below, above) = (sorted[position as usize], sorted[position.ceil() as usize]);
            below + (above - below) * position.fract()
        };
        let median = quantile(0.5);
        Summary {
            median,
            spread: (quantile(0.75) - quantile(0.25)) / 2.0 / median,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = match self.spread {
            spread if spread > 0.0 => format!("{} ±{:.0}%", short(self.median), spread * 100.0),
            _ => short(self.median),
        };
        f.pad(&text)
    }
}

pub struct Outcome {
    pub area: &'static str,
    pub line: String,
    pub unit: String,
    pub ours: Summary,
    pub baseline: Option<(String, Summary)>,
    /// What the target bounds: the median of the rounds' ratios, or the figure itself.
    pub value: f64,
    pub target: Target,
    pub headline: bool,
}

impl Outcome {
    pub(crate) fn figure(
        area: &'static str,
        line: &str,
        value: f64,
        unit: &str,
        target: Target,
    ) -> Outcome {
        Outcome {
            area,
            line: line.to_owned(),
            unit: unit.to_owned(),
            ours: Summary::of(&[value]),
            baseline: None,
            value,
            target,
            headline: false,
        }
    }

    pub fn is_met(&self) -> bool {
        match self.target {
            Target::AtLeast(bound) => self.value >= bound,
            Target::AtMost(bound) => self.value <= bound,
            Target::None => true,
        }
    }

    pub fn verdict(&self) -> String {
        match self.target {
            Target::None => String::new(),
            target => format!("{target}: {}", if self.is_met() { "met" } else { "MISSED" }),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}: {} ", self.area, self.line, short(self.value))?;
        match &self.baseline {
            Some((name, _)) => write!(f, "× {name}")?,
            None => f.write_str(&self.unit)?,
        }
        write!(f, "  {}", self.verdict())
    }
}

/// A number to about three digits.
pub fn short(value: f64) -> String {
    let (scaled, suffix) = match value.abs() {
        1e6.. => (value / 1e6, "M"),
        1e4.. => (value / 1e3, "k"),
        _ => (value, ""),
    };
    let decimals = match scaled.abs() {
        0.0 | 100.0.. => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 5,
    };
    format!("{scaled:.decimals$}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wild_round_moves_neither_median_nor_spread() {
        let summary = Summary::of(&[110.0, 5000.0, 90.0, 100.0, 80.0]);
        assert_eq!((summary.median, summary.spread), (100.0, 0.1));
    }

    #[test]
    fn a_figure_that_is_not_a_number_meets_no_target() {
        for target in [Target::AtLeast(1.0), Target::AtMost(1.0)] {
            assert!(!Outcome::figure("", "", f64::NAN, "", target).is_met());
            assert!(Outcome::figure("", "", 1.0, "", target).is_met());
        }
    }
}
