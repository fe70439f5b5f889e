//! What a campaign prints.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use segseq_tests::CommandExt;

use crate::campaign::Campaign;
use crate::counts::Counts;

pub fn progress(campaign: &Campaign, elapsed: Duration) {
    let values: i64 = campaign.values().values().sum();
    let (seconds, faults) = (elapsed.as_secs(), campaign.history.len());
    let Counts {
        crashes,
        power_cuts,
        sync_failovers,
        async_failovers,
        ..
    } = campaign.counts;
    println!(
        "{seconds} s: {faults} faults, {crashes} crashes, {power_cuts} power cuts, \
         {sync_failovers} synchronous and {async_failovers} asynchronous failovers, {values} values"
    );
}

pub fn totals(campaign: &Campaign, elapsed: Duration) {
    let mut totals = BTreeMap::<String, u64>::new();
    for client in campaign.clients {
        for (what, count) in &client.record.lock().unwrap().tally {
            *totals.entry(what.clone()).or_default() += count;
        }
    }
    for fault in &campaign.history {
        let seconds = campaign.time_spent[fault].as_secs_f64();
        *totals
            .entry(format!("fault: {fault} ({seconds:.1} s)"))
            .or_default() += 1;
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
        totals.insert(format!("control: {what}"), count as u64);
    }
    let values = campaign.values().into_iter();
    totals.extend(values.map(|(series, count)| (format!("values: {series}"), count as u64)));
    for (what, count) in totals {
        println!("{count:>12}  {what}");
    }
    progress(campaign, elapsed);
    println!("Nothing came twice, fell, went missing or hung.");
}

/// Keeps what is needed to find the cause, since a seed does not repeat the timing.
pub fn failure(campaign: &Campaign, seed: u64) {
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
