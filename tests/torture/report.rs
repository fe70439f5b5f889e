//! What a campaign prints.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use segseq_tests::CommandExt;

use crate::campaign::Campaign;

/// How often each thing happened.
pub type Totals = BTreeMap<String, u64>;

pub fn progress(campaign: &Campaign, elapsed: Duration) {
    let line = overall(campaign).map(|(what, count)| format!("{count} {what}"));
    println!(
        "seed {}, {} s: {}",
        campaign.seed,
        elapsed.as_secs(),
        line.join(", ")
    );
}

fn overall(campaign: &Campaign) -> [(&'static str, usize); 6] {
    let (counts, values) = (
        campaign.counts,
        campaign.values().into_values().sum::<i64>(),
    );
    [
        ("faults", campaign.history.len()),
        ("crashes", counts.crashes),
        ("power cuts", counts.power_cuts),
        ("synchronous failovers", counts.sync_failovers),
        ("asynchronous failovers", counts.async_failovers),
        ("values", values as usize),
    ]
}

pub fn totals(campaign: &Campaign) -> Totals {
    let mut totals = Totals::new();
    let mut add = |what, count: usize| *totals.entry(what).or_default() += count as u64;
    for client in campaign.clients {
        for (what, &count) in &client.record.lock().unwrap().tally {
            add(what.clone(), count as usize);
        }
    }
    for fault in &campaign.history {
        add(format!("fault: {fault}"), 1);
    }
    for (fault, time) in &campaign.time_spent {
        add(format!("ms: {fault}"), time.as_millis() as usize);
    }
    for (series, count) in campaign.values() {
        add(format!("values: {series}"), count as usize);
    }
    let counts = campaign.counts;
    for (what, count) in [
        (
            "power cuts that took back a write",
            counts.cuts_before_a_sync,
        ),
        (
            "power cuts that made nextval repeat",
            counts.nextval_repeats,
        ),
        (
            "failovers that made a sequence without failover_skip repeat",
            counts.unskipped_repeats,
        ),
    ] {
        add(format!("control: {what}"), count);
    }
    for (what, count) in overall(campaign) {
        add(format!("whole run: {what}"), count);
    }
    totals
}

/// For campaigns that ran side by side, and were all clean.
pub fn summary(campaigns: Vec<Totals>, elapsed: Duration) {
    let mut sum = Totals::new();
    for (what, count) in campaigns.into_iter().flatten() {
        *sum.entry(what).or_default() += count;
    }
    for (what, count) in sum {
        println!("{count:>12}  {what}");
    }
    println!(
        "In {} s, nothing came twice, fell, went missing or hung.",
        elapsed.as_secs()
    );
}

/// Keeps what is needed to find the cause, since a seed does not repeat the timing.
pub fn failure(campaign: &Campaign) {
    let seed = campaign.seed;
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("torture-{seed}"));
    fs::create_dir_all(&directory).unwrap();
    let write = |name: &str, lines: Vec<String>| {
        fs::write(directory.join(name), lines.join("\n") + "\n").unwrap()
    };

    let faults = (1..).zip(&campaign.history);
    write(
        "faults",
        faults
            .map(|(number, fault)| format!("{number} {fault}"))
            .collect(),
    );
    let clients = campaign.clients.iter().map(|client| {
        let record = client.record.lock().unwrap();
        let (id, site, role) = (client.id, client.site, client.role);
        format!(
            "{id} {site:?} {role:?}: in {:?}; last error {:?}",
            record.busy, record.last_error
        )
    });
    write("clients", clients.collect());
    for (number, server) in campaign.world.servers().enumerate() {
        write(&format!("server-{number}.log"), vec![server.cluster.log()]);
        if let Some(line) = server.log.lock().unwrap().trouble() {
            print!("server {number} logged {line}");
        }
        // The server may no longer answer.
        let mut psql = Command::new("timeout");
        psql.arg("20")
            .arg(server.cluster.install().bindir().join("psql"));
        psql.arg("-X").arg(server.cluster.admin().conninfo());
        psql.args(["-c", "SELECT pid, datname, backend_type, state, wait_event, pg_blocking_pids(pid), query FROM pg_stat_activity"]);
        psql.args([
            "-c",
            "TABLE pg_prepared_xacts",
            "-c",
            "SELECT * FROM segseq_internal.pools()",
        ]);
        let state = psql.try_run().unwrap_or_else(|error| error);
        write(&format!("server-{number}.state"), vec![state]);
    }
    println!(
        "The faults, the clients' states and the servers' logs are in {}",
        directory.display()
    );
}
