//! All outcomes as a Markdown table.

use crate::Outcome;
use crate::outcome::short;

pub fn table(outcomes: &[Outcome]) -> String {
    let mut table = String::from(
        "| Work | Unit | segseq | Baseline | Its figure | Ratio | Target |\n\
         |---|---|--:|---|--:|--:|---|\n",
    );
    for outcome in outcomes {
        let Outcome {
            area,
            line,
            unit,
            ours,
            ..
        } = outcome;
        let baseline = match &outcome.baseline {
            Some((name, theirs)) => format!("{name} | {theirs} | {}", short(outcome.value)),
            None => "| |".to_owned(),
        };
        let verdict = outcome.verdict();
        table += &format!("| {area}/{line} | {unit} | {ours} | {baseline} | {verdict} |\n");
    }
    table
}
