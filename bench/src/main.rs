//! The benchmark's command line. `scripts/bench` builds what it needs and runs it.

mod adopt;
mod queue;
mod sequences;
mod servers;
mod snowflake;

use segseq_bench::Bench;

type Area = (&'static str, fn(&Bench));

const AREAS: [Area; 5] = [
    ("sequences", sequences::run),
    ("adopt", adopt::run),
    ("servers", servers::run),
    ("snowflake", snowflake::run),
    ("queue", queue::run),
];

fn main() {
    let (flags, filters): (Vec<_>, _) = std::env::args()
        .skip(3)
        .partition(|argument| argument == "--quick");
    let scale = std::env::var("SCALE").map_or(1, |scale| scale.parse().expect("SCALE"));
    let mut bench = Bench::new(!flags.is_empty(), scale, filters);
    for (area, run) in AREAS {
        bench.area = area;
        if bench.wants_area() {
            run(&bench);
        }
    }
}
