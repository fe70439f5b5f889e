//! Queues, beside a hand-written `SKIP LOCKED` table.

mod outbox;

use segseq_bench::{Bench, Target, pgbench_times, seconds};
use segseq_tests::Db;

const PAYLOAD: &str = r#"'{"task": "send_mail", "user": 123456, "template": "welcome"}'::jsonb"#;
const BATCH: u64 = 100;
/// Commits take most of the time, and a disk is less steady than a processor.
const ROUNDS: usize = 25;
const BASELINE: &str = "hand-written SKIP LOCKED";

/// The statements of one contender.
struct Queue {
    table: &'static str,
    create: &'static str,
    /// Appends the array `PAYLOADS`.
    push: &'static str,
    claim_and_ack: &'static str,
    claim_and_ack_batch: &'static str,
}

const OURS: Queue = Queue {
    table: "seg_queue.jobs",
    create: "SELECT seg_queue_create('jobs')",
    push: "SELECT * FROM seg_queue_push_batch('jobs', PAYLOADS)",
    claim_and_ack: r"
        SELECT seq, token, payload FROM seg_queue_claim('jobs', '1 min', 1, 'bench') \gset
        SELECT seg_queue_ack('jobs', :seq, :token)",
    claim_and_ack_batch: r"
        SELECT array_agg(seq) AS seqs, array_agg(token) AS tokens, array_agg(payload) AS payloads
        FROM seg_queue_claim('jobs', '1 min', 100, 'bench') \gset
        SELECT count(*) FROM seg_queue_ack_batch('jobs', :seqs, :tokens)",
};

/// It does less than ours: its ids have gaps, and its acks check no token.
const HAND_WRITTEN: Queue = Queue {
    table: "jobs",
    create: "
        CREATE TABLE jobs (
            id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
            pushed_at timestamptz NOT NULL DEFAULT now(),
            timeout timestamptz NOT NULL DEFAULT now(),
            attempts integer NOT NULL DEFAULT 0,
            worker text,
            payload jsonb NOT NULL
        ) WITH (autovacuum_vacuum_scale_factor = 0.01, vacuum_index_cleanup = on, vacuum_truncate = off);
        CREATE INDEX ON jobs (timeout, id)",
    push: "INSERT INTO jobs (payload) SELECT unnest(PAYLOADS) RETURNING id",
    claim_and_ack: r"
        UPDATE jobs SET timeout = now() + '1 min', attempts = attempts + 1, worker = 'bench'
        WHERE id = (SELECT id FROM jobs WHERE timeout <= now() ORDER BY timeout, id LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING id, payload \gset
        DELETE FROM jobs WHERE id = :id;",
    claim_and_ack_batch: r"
        WITH claimed AS (
            UPDATE jobs SET timeout = now() + '1 min', attempts = attempts + 1, worker = 'bench'
            WHERE id = ANY (ARRAY(
                SELECT id FROM jobs WHERE timeout <= now() ORDER BY timeout, id LIMIT 100 FOR UPDATE SKIP LOCKED))
            RETURNING id, payload)
        SELECT array_agg(id) AS ids, array_agg(payload) AS payloads FROM claimed \gset
        DELETE FROM jobs WHERE id = ANY (:ids)",
};

/// The same statements on the same table, behind functions as ours are. It shows what the calls cost.
const IN_FUNCTIONS: Queue = Queue {
    create: "
        CREATE FUNCTION claim(who text) RETURNS TABLE (seq bigint, body jsonb) LANGUAGE plpgsql AS $$ BEGIN
            RETURN QUERY UPDATE jobs SET timeout = now() + '1 min', attempts = attempts + 1, worker = who
            WHERE id = (SELECT id FROM jobs WHERE timeout <= now() ORDER BY timeout, id LIMIT 1 FOR UPDATE SKIP LOCKED)
            RETURNING id, payload;
        END $$;
        CREATE FUNCTION ack(seq bigint) RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
            DELETE FROM jobs WHERE id = seq;
            RETURN found;
        END $$",
    claim_and_ack: r"
        SELECT seq, body FROM claim('bench') \gset
        SELECT ack(:seq)",
    ..HAND_WRITTEN
};

fn payloads(count: u64) -> String {
    format!("array_fill({PAYLOAD}, '{{{count}}}')")
}

impl Queue {
    fn push_of(&self, count: u64) -> String {
        self.push.replace("PAYLOADS", &payloads(count))
    }

    /// Leaves exactly that many entries, with fresh statistics and nothing to vacuum.
    fn refill(&self, db: &Db, entries: u64) {
        let mut conn = db.connect();
        conn.run(&format!("TRUNCATE {}", self.table));
        conn.run(&format!(
            "WITH pushed AS ({}) SELECT count(*) FROM pushed",
            self.push_of(entries)
        ));
        conn.run(&format!("VACUUM ANALYZE {}", self.table));
    }

    /// Entries a second, taken `size` at a time.
    fn consume(&self, db: &Db, size: u64, clients: u64, entries: u64) -> f64 {
        let script = if size == BATCH {
            self.claim_and_ack_batch
        } else {
            self.claim_and_ack
        };
        size as f64 * pgbench_times(db, script, clients, entries / size)
    }
}

pub fn run(bench: &Bench) {
    let cluster = bench.cluster().start();
    let db = &cluster.database();
    db.run(OURS.create);
    db.run(HAND_WRITTEN.create);
    db.run(IN_FUNCTIONS.create);
    let compare = |line: &str, target: f64, rounds: usize, measure: &dyn Fn(&Queue) -> f64| {
        if bench.wants(line) {
            let mut comparison = bench.compare(line, "entries/s", || measure(&OURS)).against(
                BASELINE,
                Target::AtLeast(target),
                || measure(&HAND_WRITTEN),
            );
            if line == "claim and ack" {
                let name = "the same in PL/pgSQL functions";
                comparison = comparison.against(name, Target::None, || measure(&IN_FUNCTIONS));
            }
            comparison.rounds(rounds).run();
        }
    };
    let backlog = bench.size(10_000);

    for (line, size, clients, entries) in [
        ("claim and ack", 1, 1, 1000),
        ("claim and ack, 4 consumers", 1, 4, 2000),
        ("claim and ack, batches of 100", BATCH, 1, 30_000),
    ] {
        let entries = bench.work(entries);
        compare(line, 0.95, ROUNDS, &|queue| {
            queue.refill(db, entries + backlog);
            queue.consume(db, size, clients, entries)
        });
    }

    compare("push, batches of 100", 0.9, ROUNDS, &|queue| {
        queue.refill(db, backlog);
        BATCH as f64 * pgbench_times(db, &queue.push_of(BATCH), 1, bench.work(500))
    });

    compare(
        "claim and ack, vacuum held back for 20,000 entries",
        4.0,
        7,
        &|queue| {
            queue.refill(db, 20_000 + backlog);
            let mut old = db.connect();
            old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
            queue.consume(db, BATCH, 1, 20_000);
            queue.consume(db, 1, 1, bench.work(300))
        },
    );

    outbox::run(bench, db);
    depths(bench, db);
}

/// The cost of a claim in a deep queue and in a shallow one. One pair of queues has its entries
/// waiting, then leased, then retained.
fn depths(bench: &Bench, db: &Db) {
    let line = |state: &str| format!("claim with 100 times as many {state}");
    let states = ["waiting", "leased", "retained", "delayed"];
    if !states.iter().any(|state| bench.wants(&line(state))) {
        return;
    }
    let shallow = bench.work(bench.size(10_000));
    let mut conn = db.connect();
    for state in states {
        for (queue, depth) in [("deep", 100 * shallow), ("shallow", shallow)] {
            let fill = |delay| {
                let create = format!("seg_queue_create('{queue}', retain => '1 day')");
                let push = format!(
                    "SELECT count(*) FROM seg_queue_push_batch('{queue}', {}, '{delay}');",
                    payloads(depth / 10)
                );
                format!(
                    "SELECT seg_queue_drop('{queue}', true); SELECT {create}; {}",
                    push.repeat(10)
                )
            };
            conn.run(&match state {
                "waiting" => fill("0"),
                "delayed" => fill("1 day"),
                "leased" => format!("SELECT count(*) FROM seg_queue_claim('{queue}', '1 day', {});", depth / 10).repeat(10),
                _ => format!(
                    "SELECT count(*) FROM (SELECT seg_queue_ack_batch('{queue}', array_agg(seq ORDER BY seq), array_agg(token ORDER BY seq))
                     FROM seg_queue.{queue} GROUP BY seq / 100000) acked"
                ),
            });
            conn.run(&format!("VACUUM ANALYZE seg_queue.{queue}"));
        }
        if bench.wants(&line(state)) {
            conn.run("CHECKPOINT");
            let comparison = bench.compare(&line(state), "µs", || claim_cost(db, "deep"));
            comparison
                .against(&format!("with {shallow}"), Target::AtMost(1.5), || {
                    claim_cost(db, "shallow")
                })
                .rounds(15)
                .run();
        }
    }
}

/// Microseconds for one claim, without the commit, which would hide a difference.
fn claim_cost(db: &Db, queue: &str) -> f64 {
    const CLAIMS: u64 = 300;
    let mut conn = db.connect();
    conn.run(&format!(
        "SELECT count(*) FROM seg_queue_push_batch('{queue}', {}); BEGIN",
        payloads(CLAIMS)
    ));
    let mut claimed = 0;
    let elapsed = seconds(|| {
        claimed = conn.int(&format!("SELECT count(*) FROM (SELECT seg_queue_claim('{queue}', '1 day') FROM generate_series(1, {CLAIMS})) claims"));
    });
    conn.run("COMMIT");
    assert_eq!(claimed as u64, CLAIMS);
    elapsed * 1e6 / CLAIMS as f64
}
