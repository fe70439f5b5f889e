//! The files of examples/monitoring: a real exporter runs the queries, and promtool runs the
//! rules on what it serves.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use segseq_tests::{
    Cluster, CommandExt, Daemon, Db, Port, TempDir, find_program, repository, skip, wait_for,
};
use serde_json::json;

fn shipped(file: &str) -> PathBuf {
    repository().join("examples/monitoring").join(file)
}

/// Our lines of one scrape, each a series and its value.
fn scrape(exporter: &Path, db: &Db) -> Vec<String> {
    let (port, directory) = (Port::reserve(), TempDir::create());
    let address = format!("127.0.0.1:{}", port.number());
    let mut command = Command::new(exporter);
    command
        .env("DATA_SOURCE_NAME", db.conninfo() + " sslmode=disable")
        .args(["--disable-default-metrics", "--disable-settings-metrics"])
        .args(["--web.listen-address", &address, "--extend.query-path"])
        .arg(shipped("queries.yaml"));
    let _exporter = Daemon::spawn(&mut command, &directory.join("log"));
    let mut stream = wait_for("the exporter listens", || TcpStream::connect(&address).ok());
    let mut page = String::new();
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    let ours = page.lines().filter(|line| line.starts_with("segseq_"));
    ours.map(str::to_owned).collect()
}

/// Asserts which alerts fire once these series have lasted for 40 minutes.
#[track_caller]
fn assert_firing(promtool: &Path, scraped: &[String], alerts: &[&str]) {
    assert!(!scraped.is_empty(), "the exporter served none of ours");
    let series = scraped.iter().map(|line| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        json!({"series": series, "values": vec![value; 41].join(" ")})
    });
    let firing = alerts
        .iter()
        .map(|name| json!({"labels": format!("{{alertname=\"{name}\"}}"), "value": 1}));
    let test = json!({
        "rule_files": [shipped("alerts.yaml")],
        "tests": [{
            "interval": "1m",
            "input_series": series.collect::<Vec<_>>(),
            "promql_expr_test": [{
                "expr": "group by (alertname) (ALERTS{alertstate=\"firing\"})",
                "eval_time": "40m",
                "exp_samples": firing.collect::<Vec<_>>(),
            }],
        }],
    });
    let directory = TempDir::create();
    let file = directory.join("test.json");
    std::fs::write(&file, test.to_string()).unwrap();
    Command::new(promtool)
        .args(["test", "rules"])
        .arg(file)
        .run();
}

#[test]
fn each_alert_fires_for_its_trouble_and_none_for_a_healthy_database() {
    let exporter = find_program("prometheus-postgres-exporter");
    let (Some(promtool), Some(exporter)) = (find_program("promtool"), exporter) else {
        return skip("promtool or postgres_exporter is not installed; run \"make setup\"");
    };
    let mut check = Command::new(&promtool);
    check
        .args(["check", "rules"])
        .arg(shipped("alerts.yaml"))
        .run();
    let cluster = Cluster::started();
    let db = cluster.database();
    let expect = |alerts: &[&str]| {
        assert_firing(
            &promtool,
            &scrape(&exporter, &db.as_user("watcher")),
            alerts,
        )
    };
    db.run(
        "CREATE ROLE watcher LOGIN;
         CREATE TABLE orders (id bigserial PRIMARY KEY);
         CREATE TABLE items (order_id integer REFERENCES orders);
         SELECT seg_create('orders'); SELECT seg_attach('orders')",
    );
    expect(&["SegseqCheckLacksRights"]);
    db.run("GRANT pg_monitor TO watcher; GRANT SELECT ON increment_config TO watcher");
    expect(&["SegseqNotChecked"]);
    db.run("GRANT pg_read_all_data TO watcher");
    expect(&[]);

    db.run(
        "SELECT seg_queue_create('jobs', 1, '1 microsecond'), seg_queue_subscribe('jobs', 'audit');
         SELECT count(*) FROM seg_queue_push_batch('jobs', array_fill('0'::jsonb, '{10001}'));
         SELECT seg_queue_claim('jobs', '1 microsecond')",
    );
    expect(&[
        "SegseqDeadEntries",
        "SegseqReaderLagging",
        "SegseqReaderStalled",
    ]);
    db.run("SELECT seg_queue_drop('jobs')");

    db.run("SELECT seg_setval('orders', 2000000000)");
    expect(&["SegseqReferenceTooNarrow"]);
    db.run("DROP TABLE items; SELECT seg_create('short', start => 97, max_value => 100)");
    expect(&["SegseqNearLimit", "SegseqRunningOut"]);
    db.run("SELECT seg_drop('short'); INSERT INTO orders VALUES (3000000000)");
    expect(&["SegseqCheckFoundError"]);

    // The central database has no such sequence.
    db.link("central", &cluster.database());
    db.run("TRUNCATE orders; SELECT seg_create('lost', servers => '{central}')");
    db.connect().fails("SELECT seg_nextval('lost')", "08006");
    expect(&["SegseqRefillFailing", "SegseqCheckFoundError"]);
}
