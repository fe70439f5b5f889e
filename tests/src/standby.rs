//! Streaming replication and failover.

use crate::{Cluster, CommandExt, literal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replication {
    /// The primary's commits wait for this standby, also while it is down.
    Sync,
    Async,
}

impl Cluster {
    /// A running standby of this cluster, with the same settings and environment.
    pub fn standby(&self, replication: Replication) -> Cluster {
        let standby = self.base_backup();
        standby.follow(self);
        standby.start();
        self.wait_for_standby(&standby, replication);
        standby
    }

    /// A stopped copy of this running cluster.
    pub fn base_backup(&self) -> Cluster {
        let copy = Cluster::empty(self.recipe.clone());
        let mut backup = self.tool("pg_basebackup");
        backup.args(["--checkpoint=fast", "--no-sync", "--no-manifest", "-D"]);
        backup.arg(copy.data_dir()).as_server_user().run();
        copy.set("synchronous_standby_names", "");
        copy
    }

    /// Makes this stopped cluster a standby of `primary` from its next start.
    pub fn follow(&self, primary: &Cluster) {
        let conninfo = primary.admin().conninfo();
        self.set(
            "primary_conninfo",
            format!("{conninfo} application_name={}", self.standby_name()),
        );
        self.set("synchronous_standby_names", "");
        self.append("standby.signal", "");
    }

    /// Waits until `standby` streams from this cluster, and makes it synchronous if asked.
    pub fn wait_for_standby(&self, standby: &Cluster, replication: Replication) {
        let mut condition = "state = 'streaming'";
        if replication == Replication::Sync {
            self.set("synchronous_standby_names", standby.standby_name());
            self.reload();
            // The checkpointer turns waiting on, and rereads its settings before a checkpoint.
            self.connect().run("CHECKPOINT");
            condition = "state = 'streaming' AND sync_state = 'sync'";
        }
        self.connect().wait_until(&format!(
            "SELECT EXISTS (SELECT FROM pg_stat_replication WHERE application_name = {} AND {condition})",
            literal(&standby.standby_name())
        ));
    }

    /// Waits until this standby has replayed all that `primary` has flushed.
    pub fn catch_up(&self, primary: &Cluster) {
        let position = primary.connect().text("SELECT pg_current_wal_flush_lsn()");
        self.connect()
            .wait_until(&format!("SELECT pg_last_wal_replay_lsn() >= '{position}'"));
    }

    pub fn promote(&self) {
        let mut conn = self.connect();
        conn.run("SELECT pg_promote(wait => false)");
        conn.wait_until("SELECT NOT pg_is_in_recovery()");
    }

    /// Its `application_name` on the primary.
    pub fn standby_name(&self) -> String {
        format!("standby_{}", self.port())
    }
}
