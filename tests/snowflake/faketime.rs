//! Steps of the clock between starts, under libfaketime.
//!
//! Each start has a fixed offset. To follow a changing one, libfaketime reads a file inside
//! PostgreSQL's signal handlers, which is why the steps of a running server use `FakeClock`.

use std::process::Command;

use segseq_tests::{Cluster, CommandExt, Replication, Stop, TempDir, find_program, skip};

use crate::support::*;

struct Faketime {
    /// `select.c`, and the library that the `faketime` program preloads.
    libraries: String,
    _directory: TempDir,
}

impl Faketime {
    fn or_skip() -> Option<Faketime> {
        let Some(program) = find_program("faketime") else {
            skip("faketime is not installed");
            return None;
        };
        let library = Command::new(&program)
            .args(["-f", "+0", "printenv", "LD_PRELOAD"])
            .run();
        // An unpacked package still names the place where it would be installed.
        let root = program.to_str().unwrap().strip_suffix("/usr/bin/faketime");
        let library = format!("{}{library}", root.unwrap_or_default());
        let directory = TempDir::create();
        let select = directory.compile_library("select.so", include_str!("select.c"));
        Some(Faketime {
            libraries: format!("{} {}", select.display(), library.trim()),
            _directory: directory,
        })
    }

    fn start(&self, cluster: &Cluster, offset_ms: i64) {
        cluster.start_with_env(&[
            ("LD_PRELOAD", &self.libraries),
            ("FAKETIME", &format!("{:+.3}", offset_ms as f64 / 1000.0)),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
            ("FAKETIME_DISABLE_SHM", "1"),
            ("NO_FAKE_STAT", "1"),
        ]);
    }
}

#[test]
fn ids_rise_over_steps_back_and_a_leap_between_starts() {
    let Some(faketime) = Faketime::or_skip() else {
        return;
    };
    let cluster = Cluster::started();
    let db = event_database(&cluster);
    let mut ids = draw(&mut db.connect(), "event", 9000);
    for (offset_ms, crashes) in [
        (-5, true),
        (-HOUR_MS, false),
        (-2 * HOUR_MS, true),
        (YEAR_MS, false),
        (0, true),
    ] {
        match crashes {
            true => cluster.kill_all(),
            false => cluster.stop(Stop::Fast),
        }
        faketime.start(&cluster, offset_ms);
        ids.extend(draw(&mut db.connect(), "event", 9000));
    }
    assert_rising(&ids);
    let lead = twitter_ms(ids[ids.len() - 1]) - db.connect().int(&format!("SELECT {NOW_MS}"));
    assert!(lead > YEAR_MS / 2, "the server's clock did not leap");
}

#[test]
fn ids_rise_after_failover_to_a_standby_an_hour_behind() {
    let Some(faketime) = Faketime::or_skip() else {
        return;
    };
    let primary = Cluster::started();
    let db = event_database(&primary);
    let standby = primary.base_backup();
    standby.follow(&primary);
    faketime.start(&standby, -HOUR_MS);
    primary.wait_for_standby(&standby, Replication::Sync);

    let mut ids = draw(&mut db.connect(), "event", 9000);
    primary.kill_all();
    standby.promote();
    let mut conn = standby.db(db.name()).connect();
    ids.extend(draw(&mut conn, "event", 9000));
    assert_rising(&ids);
    assert_eq!(findings(&mut conn, "event"), ["warning|clock_behind"]);
}
