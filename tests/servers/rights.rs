//! Who may use a server, as whom, and where its password goes.

use segseq_tests::{Cluster, Db};

use crate::fixture::*;

const PASSWORD: &str = "it''s a s3cr3t\\";
const CREATE: &str = "SELECT seg_create('s', servers => '{central}', step => 10, max_offset => 0)";

/// A central row that `ticket` reaches with a password, and `trusted` without one.
struct Site {
    cluster: Cluster,
    central: Db,
    shard: Db,
}

impl Site {
    fn new() -> Site {
        let cluster = Cluster::builder().create();
        let rules = "local all all trust
                     host all ticket 127.0.0.1/32 scram-sha-256
                     host all all 127.0.0.1/32 trust";
        std::fs::write(cluster.data_dir().join("pg_hba.conf"), rules).unwrap();
        cluster.start();
        let (central, shard) = (central(&cluster, SMALL), cluster.database());
        central.run(&format!(
            "CREATE ROLE ticket LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE trusted LOGIN;
             CREATE ROLE operator LOGIN; CREATE ROLE app LOGIN;
             GRANT SELECT, UPDATE ON increment_config TO ticket, trusted"
        ));
        shard.link("central", &central);
        shard.run(&format!(
            "GRANT ALL ON increment_config TO operator; GRANT SELECT ON increment_config TO app;
             GRANT USAGE ON FOREIGN SERVER central TO operator;
             CREATE USER MAPPING FOR operator SERVER central
                 OPTIONS (user 'ticket', password '{PASSWORD}')"
        ));
        Site {
            cluster,
            central,
            shard,
        }
    }

    fn alter_mapping(&self, options: &str) {
        self.shard.run(&format!(
            "ALTER USER MAPPING FOR operator SERVER central OPTIONS ({options})"
        ));
    }

    /// Draws past all that is in memory, and returns why that fails.
    fn refusal(&self) -> String {
        let mut conn = self.shard.as_user("app").connect();
        (conn.fails(&format!("{DRAW} FROM generate_series(1, 50)"), "08006")).detail
    }

    fn wait_for_refusal(&self, reason: &str) {
        segseq_tests::wait_until(reason, || self.refusal().contains(reason));
    }
}

#[test]
fn setting_servers_needs_the_right_to_use_them_for_as_long_as_they_are_used() {
    let site = Site::new();
    site.shard.link("forbidden", &site.central);
    let mut operator = site.shard.as_user("operator").connect();
    operator.fails("SELECT seg_create('s', servers => '{forbidden}')", "42501");
    operator.run(CREATE);
    operator.fails(
        "UPDATE increment_config SET servers = '{central,forbidden}'",
        "42501",
    );
    assert_eq!(draw(&mut site.shard.as_user("app").connect(), 30)[0], 1);

    (site.shard).run("REVOKE USAGE ON FOREIGN SERVER central FROM operator");
    site.wait_for_refusal("lacks USAGE");
}

#[test]
fn a_role_cannot_borrow_the_user_mapping_of_another() {
    let site = Site::new();
    let mut operator = site.shard.as_user("operator").connect();
    let owner = "SELECT servers_role FROM increment_config";
    operator.run(
        "INSERT INTO increment_config (table_name, servers, servers_role, version)
         VALUES ('s', '{central}', 'postgres', 7)",
    );
    assert_eq!(operator.text(owner), "operator");
    // Refused or ignored: either keeps the role.
    let _ = operator.try_run("UPDATE increment_config SET servers_role = 'postgres'");
    assert_eq!(operator.text(owner), "operator");

    // Under another name, the row would reach another sequence with the superuser's mapping.
    site.shard.run(&format!("SELECT seg_drop('s'); {CREATE}"));
    operator.run("UPDATE increment_config SET table_name = 'other'");
    assert_eq!(operator.text(owner), "operator");
}

#[test]
fn a_role_that_is_no_superuser_must_be_asked_for_its_password() {
    let site = Site::new();
    site.shard.as_user("operator").run(CREATE);
    site.alter_mapping("SET user 'trusted'");
    site.wait_for_refusal("password");
    site.alter_mapping("DROP password");
    site.wait_for_refusal("password");
    assert_eq!(mark(&site.central), 1);

    site.alter_mapping("ADD password_required 'false'");
    assert_eq!(draw_after_recovery(&mut site.shard.connect()), 1);
}

#[test]
fn the_role_on_the_server_needs_update() {
    let site = Site::new();
    (site.central).run("REVOKE UPDATE ON increment_config FROM ticket");
    site.shard.as_user("operator").run(CREATE);
    site.wait_for_refusal("permission denied");
    assert_eq!(mark(&site.central), 1);
}

#[test]
fn passwords_reach_no_log_view_or_error() {
    let site = Site::new();
    site.shard.as_user("operator").run(CREATE);
    site.alter_mapping("SET password 'wrong s3cr3t'");
    site.cluster.set("log_min_messages", "debug1");
    site.cluster.reload();
    site.wait_for_refusal("authentication failed");
    let mut seen = site.refusal();
    let mut look = || {
        let views = "SELECT * FROM seg_check(); TABLE seg_sequences; TABLE increment_config;
                     SELECT * FROM segseq_internal.probe('s'); SELECT seg_ddl()";
        seen += &site.shard.connect().texts(views).concat();
    };
    look();
    site.alter_mapping(&format!("SET password '{PASSWORD}'"));
    draw_after_recovery(&mut site.shard.connect());
    look();
    seen += &site.cluster.log();
    assert!(!seen.contains("s3cr3t"), "{seen}");
}
