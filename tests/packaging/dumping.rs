//! Dumps and restores by a role that is no superuser, from a template that has the extension.

use segseq_tests::{Cluster, CommandExt, TempDir};

#[test]
fn the_owner_of_a_database_dumps_and_restores_it() {
    let cluster = Cluster::started();
    cluster.admin().run("CREATE ROLE migrator LOGIN");
    let template = cluster.database();
    let options = format!("TEMPLATE {} OWNER migrator", template.name());
    let [source, target] = [(); 2].map(|()| cluster.empty_database(&options));
    let files = TempDir::create();
    let dump = || {
        let mut pg_dump = source.as_user("migrator").tool("pg_dump");
        pg_dump.args(["-Fc", "-f"]).arg(files.join("dump")).run();
    };
    dump();

    for db in [&source, &target] {
        db.run("GRANT SELECT, INSERT, UPDATE, DELETE ON increment_config TO migrator WITH GRANT OPTION");
    }
    let mut conn = source.as_user("migrator").connect();
    conn.run(
        "CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t VALUES (70);
         SELECT seg_create('t'); SELECT seg_attach('t', auto_increment => true);
         SELECT seg_create_layout('mine', '2020-01-01 UTC', 'time:41, counter:18');
         SELECT seg_gapless_create('c'); SELECT seg_queue_create('q')",
    );
    let draw = "WITH new AS (INSERT INTO t VALUES (0) RETURNING id)
                SELECT unnest(ARRAY[id, seg_gapless_next('c'), seg_queue_push('q', '1')]) FROM new";
    assert_eq!(conn.ints(draw), [71, 1, 0]);
    dump();

    (target.as_user("migrator").tool("pg_restore"))
        .args(["--no-owner", "--no-comments", "--no-acl", "--exit-on-error"])
        .args(["--dbname", target.name()])
        .arg(files.join("dump"))
        .run();
    let mut conn = target.as_user("migrator").connect();
    let after = conn.ints(draw);
    assert!(after[0] > 71 && after[1..] == [2, 1], "{after:?}");
    conn.run("SELECT seg_id_at(now(), 'mine')");
}
