//! A coordinator and two workers.

use segseq_tests::{Cluster, Db, Install, assert_distinct, skip};

use crate::fixture::*;

pub const DISTRIBUTE: &str = "SELECT seg_distribute('s')";
pub const TABLE: &str = "CREATE TABLE msg (id bigint DEFAULT seg_nextval('s'), tenant int);
                     SELECT create_distributed_table('msg', 'tenant', shard_count => 6)";

/// The coordinator comes first.
pub struct Citus {
    pub clusters: Vec<Cluster>,
    before: &'static str,
}

impl Citus {
    pub fn start() -> Option<Citus> {
        Citus::start_with("CREATE EXTENSION segseq")
    }

    pub fn start_with(installation: &str) -> Option<Citus> {
        Citus::start_after("", installation)
    }

    /// Runs `before` on each node before it has Citus, and `installation` on the whole cluster.
    pub fn start_after(before: &'static str, installation: &str) -> Option<Citus> {
        let share = Install::current().pg_config("--sharedir");
        if !std::fs::exists(format!("{share}/extension/citus.control")).unwrap() {
            skip("Citus is not installed for this PostgreSQL");
            return None;
        }
        let mut citus = Citus {
            clusters: vec![Citus::node(before)],
            before,
        };
        citus.head().run(&format!(
            "SELECT citus_set_coordinator_host('127.0.0.1', {})",
            citus.clusters[0].port()
        ));
        citus.add_worker();
        citus.add_worker();
        citus.head().run(installation);
        Some(citus)
    }

    /// With the sequence, and the distributed table `msg` that draws from it.
    pub fn with_table() -> Option<Citus> {
        let citus = Citus::start()?;
        create(&citus.head(), SMALL);
        citus.head().run(TABLE);
        Some(citus)
    }

    pub fn distributed() -> Option<Citus> {
        let citus = Citus::with_table()?;
        citus.head().run(DISTRIBUTE);
        Some(citus)
    }

    fn node(before: &str) -> Cluster {
        let cluster = Cluster::builder()
            .set("shared_preload_libraries", "citus")
            .set("citus.local_hostname", "127.0.0.1")
            .set("max_prepared_transactions", 100)
            .start();
        cluster.admin().run(before);
        cluster.admin().run("CREATE EXTENSION citus");
        cluster
    }

    pub fn add_worker(&mut self) {
        self.clusters.push(Citus::node(self.before));
        self.manage("citus_add_node", self.clusters.len() - 1);
    }

    pub fn manage(&self, function: &str, node: usize) {
        let port = self.clusters[node].port();
        (self.head()).run(&format!("SELECT {function}('127.0.0.1', {port})"));
    }

    pub fn head(&self) -> Db {
        self.clusters[0].admin()
    }

    pub fn nodes(&self) -> Vec<Db> {
        self.clusters.iter().map(Cluster::admin).collect()
    }

    #[track_caller]
    pub fn assert_all_draw_above(&self, floor: i64) {
        let values = draw_everywhere(&self.nodes());
        assert!(values.iter().all(|&value| value > floor), "{values:?}");
        assert_distinct(values);
    }
}
