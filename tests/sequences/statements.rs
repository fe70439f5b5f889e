//! A draw works wherever `nextval` does, and leaves native sequences alone.

use segseq_tests::Cluster;

use crate::support::*;

#[test]
fn a_migration_creates_a_sequence_a_table_and_rows_in_one_transaction() {
    let db = Cluster::shared().empty_database("");
    db.run(
        "BEGIN; CREATE EXTENSION segseq; SELECT seg_create('s');
         CREATE TABLE t (id bigint PRIMARY KEY DEFAULT seg_nextval('s'), n int);
         INSERT INTO t (n) SELECT generate_series(1, 3); COMMIT",
    );
    let ids = "INSERT INTO t DEFAULT VALUES; SELECT id FROM t ORDER BY id";
    assert_eq!(db.connect().ints(ids), [1, 2, 3, 4]);
}

#[test]
fn upserts_partitions_and_new_columns_give_each_row_its_own_value() {
    let mut conn = sequence(STEP_10).connect();
    conn.run(
        "CREATE TABLE parted (id bigint DEFAULT seg_nextval('s'), n int UNIQUE) PARTITION BY RANGE (n);
         CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (20);
         CREATE TABLE high PARTITION OF parted DEFAULT;
         INSERT INTO parted (n) SELECT generate_series(1, 30);
         INSERT INTO parted (n) SELECT generate_series(1, 40) ON CONFLICT (n) DO UPDATE SET id = excluded.id;
         ALTER TABLE parted ADD COLUMN added bigint DEFAULT seg_nextval('s')",
    );
    let values = conn.ints("SELECT unnest(ARRAY[id, added]) FROM parted ORDER BY 1");
    assert_eq!(values, Vec::from_iter(31..=110));
}

#[test]
fn a_trigger_that_draws_leaves_lastval_to_the_serial_column() {
    let mut conn = sequence("start => 500").connect();
    conn.run(
        "CREATE TABLE native (id serial);
         CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN INSERT INTO t DEFAULT VALUES; RETURN NULL; END $$;
         CREATE TRIGGER audit AFTER INSERT ON native FOR EACH ROW EXECUTE FUNCTION audit();
         INSERT INTO native DEFAULT VALUES",
    );
    assert_eq!(conn.text("SELECT lastval(), seg_currval('s')"), "1|500");
}
