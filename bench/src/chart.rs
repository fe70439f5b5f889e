//! The headline ratios as an SVG bar chart.

use crate::Outcome;
use crate::outcome::short;

const WIDTH: usize = 800;
const TOP: usize = 64;
const ROW: usize = 44;
/// Where the bars begin, and the length of the longest.
const LEFT: f64 = 310.0;
const LONGEST: f64 = 420.0;

pub fn chart(outcomes: &[Outcome], machine: &str) -> String {
    let rows: Vec<_> = outcomes.iter().filter(|each| each.headline).collect();
    let unit = LONGEST / rows.iter().map(|row| row.value).fold(1.0, f64::max);
    let bottom = TOP + ROW * rows.len();
    let height = bottom + 30;
    let machine = escape(machine);
    let bars: String = (rows.iter().enumerate())
        .map(|(index, row)| bar(row, TOP + ROW * index, unit))
        .collect();
    let par = LEFT + unit;
    // The background is its own, so that it reads on dark pages too.
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>The rate of segseq as a multiple of its baseline's</title>
<rect width="{WIDTH}" height="{height}" rx="6" fill="#fff"/>
<text x="16" y="28" font-size="16" font-weight="bold">The rate of segseq as a multiple of its baseline's</text>
<text x="16" y="47" font-size="12" fill="#59636e">{machine}</text>
{bars}<path d="M{par:.1} {TOP}V{bottom}" stroke="#1f2328" stroke-dasharray="3 3"/>
<text x="{par:.1}" y="{}" font-size="12" fill="#59636e" text-anchor="middle">baseline = 1</text>
</svg>
"##,
        bottom + 16
    )
}

fn bar(outcome: &Outcome, top: usize, unit: f64) -> String {
    let (line, area) = (escape(&outcome.line), outcome.area);
    let baseline = escape(outcome.baseline.as_ref().map_or("", |(name, _)| name));
    let (length, ratio) = (outcome.value * unit, short(outcome.value));
    let (label, figure) = (LEFT - 10.0, LEFT + length.max(unit) + 8.0);
    format!(
        r##"<g transform="translate(0 {top})">
<text x="{label}" y="19" text-anchor="end">{line}</text>
<text x="{label}" y="34" text-anchor="end" font-size="11" fill="#59636e">{area}, beside {baseline}</text>
<rect x="{LEFT}" y="10" width="{length:.1}" height="24" rx="2" fill="#5b9bd5"/>
<text x="{figure:.1}" y="27" font-weight="bold">{ratio} ×</text>
</g>
"##
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Target;

    #[test]
    fn only_headlines_get_bars_and_those_are_to_scale() {
        let outcome = |line, ratio, headline| Outcome {
            headline,
            ..Outcome::figure("area", line, ratio, "", Target::None)
        };
        let outcomes = [
            outcome("a < b", 4.0, true),
            outcome("half", 2.0, true),
            outcome("detail", 99.0, false),
        ];
        let svg = chart(&outcomes, "");
        assert!(svg.contains(r#"width="420.0""#) && svg.contains(r#"width="210.0""#));
        assert!(svg.contains("a &lt; b") && !svg.contains("detail"));
    }
}
