//! Rails, which takes a block and cannot live with `seg_nextval` as a default.

use segseq_tests::Cluster;

use crate::project::{BLOCK, Project};

const MIGRATION: &str = "
    class Next < ActiveRecord::Migration[6.1]
      def change
        change_column :posts, :title, :string, default: 'none'
        create_table :tags
      end
    end";

#[test]
fn rails_lives_in_a_block_and_leaves_the_extension_alone() {
    let Some(project) = Project::open("rails") else {
        return;
    };
    let mut conn = project.db.connect();
    conn.run(
        "CREATE SCHEMA segseq; CREATE EXTENSION segseq SCHEMA segseq; SELECT segseq.seg_create('kept')",
    );
    let ours = "SELECT table_name::text FROM segseq.increment_config
                UNION ALL SELECT name FROM segseq.seg_layouts ORDER BY 1";
    let rows = conn.texts(ours);
    project.run("rake db:migrate");
    let schema = project.read("db/schema.rb");
    project.lend(1);
    project.assert_gives("rake db:schema:dump insert", BLOCK);
    assert_eq!(project.read("db/schema.rb"), schema);

    project.write("db/migrate/20260102000000_next.rb", MIGRATION);
    project.assert_gives("rake db:migrate db:fixtures:load insert", BLOCK + 3);
    assert_eq!(
        conn.int("INSERT INTO tags DEFAULT VALUES RETURNING id"),
        BLOCK
    );
    project.assert_gives("rake db:truncate_all insert", BLOCK + 6);
    project.assert_gives("rake db:schema:load insert", BLOCK);
    assert_eq!(conn.texts(ours), rows);
    assert_eq!(project.errors(), [""; 0]);
}

#[test]
fn rails_needs_no_segseq_for_its_tests_and_the_initializer_only_in_a_block() {
    let Some(mut project) = Project::open("rails") else {
        return;
    };
    project.use_plain_file();
    project.run("rake db:migrate");
    project.lend(1);
    project.assert_gives("rake db:schema:dump db:fixtures:load insert", BLOCK);

    let lent = std::mem::replace(&mut project.db, Cluster::shared().empty_database(""));
    project.assert_gives(
        "rake db:test:prepare db:fixtures:load insert RAILS_ENV=test",
        5001,
    );
    project.db = lent;
    project.remove("config/initializers/keep_bounded_sequences.rb");
    let error = project.fails("rake db:fixtures:load");
    assert!(error.contains("is out of bounds for sequence"), "{error}");
}

#[test]
fn rails_takes_our_default_for_a_native_sequence() {
    let Some(project) = Project::open("rails") else {
        return;
    };
    project.run("rake db:migrate");
    project.db.run(&project.read("attach.sql"));
    let error = project.fails("rake db:fixtures:load");
    assert!(
        error.contains("is not a sequence") || error.contains("cannot open relation"),
        "{error}"
    );
}
