//! The benchmark's command line. `scripts/bench` builds what it needs and runs it.

mod adopt;
mod blocks;
mod check;
mod queue;
mod sequences;
mod servers;
mod snowflake;
mod split;

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use segseq_bench::{Bench, chart, table};
use segseq_tests::{Install, repository};

type Area = (&'static str, fn(&Bench));

const AREAS: [Area; 8] = [
    ("sequences", sequences::run),
    ("adopt", adopt::run),
    ("blocks", blocks::run),
    ("check", check::run),
    ("split", split::run),
    ("servers", servers::run),
    ("snowflake", snowflake::run),
    ("queue", queue::run),
];

#[derive(Default)]
struct Options {
    output: PathBuf,
    quick: bool,
    strict: bool,
    scale: u64,
    filters: Vec<String>,
}

impl Options {
    fn read() -> Result<Options, String> {
        let scale = env::var("SCALE").unwrap_or_else(|_| "1".into());
        let mut options = Options {
            scale: (scale.parse().ok().filter(|&scale| scale > 0))
                .ok_or(format!("SCALE is {scale:?}, not a positive whole number"))?,
            ..Options::default()
        };
        let mut arguments = env::args().skip(1);
        while let Some(argument) = arguments.next() {
            let area = argument.split('/').next();
            match argument.as_str() {
                "--output" => options.output = arguments.next().unwrap_or_default().into(),
                "--quick" => options.quick = true,
                "--strict" => options.strict = true,
                _ if AREAS.iter().any(|&(name, _)| Some(name) == area) => {
                    options.filters.push(argument)
                }
                _ => {
                    let areas = AREAS.map(|(name, _)| name).join(", ");
                    return Err(format!("{argument:?} is no option, and none of {areas}"));
                }
            }
        }
        Ok(options)
    }

    /// Only such a run may replace the README's chart.
    fn is_standard(&self) -> bool {
        let is_release = env::var("PROFILE").is_ok_and(|profile| profile == "release");
        is_release && !self.quick && self.scale == 1 && self.filters.is_empty()
    }
}

fn machine() -> String {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpuinfo
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "))
        .map_or(env::consts::ARCH, |(_, model)| model);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let major = Install::current().major();
    format!("PostgreSQL {major}, {cores} cores of {model}")
}

fn run(options: Options) -> Result<(), String> {
    let machine = machine();
    println!("{machine}. Medians of interleaved rounds, ± half the interquartile range.");
    let mut bench = Bench::new(options.quick, options.scale, options.filters.clone());
    for (area, run) in AREAS {
        bench.area = area;
        if bench.wants_area() {
            run(&bench);
        }
    }
    let outcomes = bench.into_outcomes();
    if outcomes.is_empty() {
        return Err(format!("no line matches {}", options.filters.join(" ")));
    }

    println!();
    let chart = chart(&outcomes, &machine);
    save(options.output.join("results.md"), &table(&outcomes))?;
    save(options.output.join("benchmark.svg"), &chart)?;
    if options.is_standard() {
        save(repository().join("docs/benchmark.svg"), &chart)?;
    }
    let missed: Vec<_> = outcomes.iter().filter(|each| !each.is_met()).collect();
    for outcome in &missed {
        println!("{outcome}");
    }
    match missed.len() {
        0 => println!("No target was missed."),
        count if options.strict => return Err(format!("targets missed: {count}")),
        count => println!("Targets missed: {count}."),
    }
    Ok(())
}

fn save(path: PathBuf, text: &str) -> Result<(), String> {
    fs::create_dir_all(path.parent().unwrap())
        .and_then(|()| fs::write(&path, text))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("Wrote {}", path.display());
    Ok(())
}

fn main() -> ExitCode {
    match Options::read().and_then(run) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}
