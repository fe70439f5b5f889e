//! Prisma, Drizzle and TypeORM, each with a block and with `seg_nextval` as the key's default.

use crate::project::{BLOCK, Project};

const INSERT: &str = "tsx main.ts";

struct Tool {
    name: &'static str,
    model: &'static str,
    /// Applies the project's migrations to an empty database.
    first_migration: &'static [&'static str],
    /// Writes a migration from the given model to the present one, and applies it.
    next_migration: fn(&Project, &str),
    /// Adds a migration with this SQL.
    add_sql: fn(&Project, &str),
    /// Gives the column `title` a default.
    change: (&'static str, &'static str),
    new_table: &'static str,
    /// A command, and what it prints when the database agrees with the project.
    no_drift: (&'static str, &'static str),
    reset: fn(&Project),
    /// Makes the database agree with a model whose key is the tool's own kind.
    undeclare: fn(&Project, &str),
}

/// Prisma's WebAssembly engine cannot read a database's schema, which rules out `migrate dev` and
/// `db push`. So migrations come from two models, and only their history is compared with the database.
fn migrate_with_prisma(project: &Project, old: &str) {
    project.write("old.prisma", old);
    let sql = project.run(
        "prisma migrate diff --script --from-schema-datamodel old.prisma --to-schema-datamodel schema.prisma",
    );
    let applied = "SELECT count(*) FROM _prisma_migrations";
    let number = project.db.connect().int(applied) + 2;
    project.write(&format!("migrations/{number}_next/migration.sql"), &sql);
    project.run("prisma migrate deploy");
}

const PRISMA: Tool = Tool {
    name: "prisma",
    model: "schema.prisma",
    first_migration: &["prisma migrate deploy", "prisma generate"],
    next_migration: migrate_with_prisma,
    add_sql: |project, sql| project.write("migrations/2_segseq/migration.sql", sql),
    change: ("String?", "String? @default(\"none\")"),
    new_table: "model Tag {\n  id BigInt @id @default(autoincrement())\n}",
    no_drift: ("prisma migrate status", "Database schema is up to date"),
    reset: |project| drop(project.run("prisma migrate reset --force --skip-generate")),
    undeclare: |project, ordinary| {
        let declared = project.read("schema.prisma");
        project.write("schema.prisma", ordinary);
        migrate_with_prisma(project, &declared);
    },
};

fn push_identity_with_drizzle(project: &Project, ordinary: &str) {
    project.write("schema.ts", &ordinary.replace("bigserial", "bigint"));
    project.edit("schema.ts", "Key()", "Key().generatedByDefaultAsIdentity()");
    project.run("drizzle-kit push --force");
}

const DRIZZLE: Tool = Tool {
    name: "drizzle",
    model: "schema.ts",
    first_migration: &["drizzle-kit generate", "drizzle-kit migrate"],
    next_migration: |project, _| {
        project.run("drizzle-kit generate");
        project.run("drizzle-kit migrate");
    },
    add_sql: |project, sql| {
        project.run("drizzle-kit generate --custom --name segseq");
        project.append("migrations/0001_segseq.sql", sql);
    },
    change: ("text()", "text().default('none')"),
    new_table: "import * as pg from 'drizzle-orm/pg-core';
                export const tags = pgTable('tags', { id: pg.bigserial({ mode: 'number' }) });",
    no_drift: ("drizzle-kit push", "No changes detected"),
    reset: |project| {
        let drop = "DROP SCHEMA public, drizzle CASCADE; CREATE SCHEMA public";
        project.db.run(drop);
        project.run("drizzle-kit migrate");
    },
    undeclare: push_identity_with_drizzle,
};

const TYPEORM: Tool = Tool {
    name: "typeorm",
    model: "entities.ts",
    first_migration: &["typeorm migration:run"],
    next_migration: |project, _| {
        project.run("typeorm migration:generate migrations/next");
        project.run("typeorm migration:run");
    },
    add_sql: |project, sql| {
        let class = format!(
            "export class Segseq1700000000001 {{ up(runner) {{ return runner.query(`{sql}`); }} }}"
        );
        project.write("migrations/1700000000001-segseq.ts", &class);
        project.run("typeorm migration:run");
    },
    change: ("nullable: true", "nullable: true, default: 'none'"),
    new_table: "import * as orm from 'typeorm';
                @Entity() export class Tag { @orm.PrimaryGeneratedColumn({ type: 'bigint' }) id!: string; }",
    no_drift: ("typeorm schema:log", "Your schema is up to date"),
    reset: |project| {
        project.run("typeorm schema:drop");
        project.run("typeorm migration:run");
    },
    undeclare: |project, ordinary| {
        project.write("entities.ts", ordinary);
        project.run("typeorm schema:sync");
    },
};

impl Tool {
    fn migrate(&self, project: &Project) {
        for command in self.first_migration {
            project.run(command);
        }
    }

    fn change_another_column(&self, project: &Project, addition: &str) {
        let old = project.read(self.model);
        project.edit(self.model, self.change.0, self.change.1);
        project.append(self.model, addition);
        (self.next_migration)(project, &old);
        let default = "SELECT column_default FROM information_schema.columns
                       WHERE (table_name, column_name) = ('posts', 'title')";
        assert_eq!(project.db.connect().text(default), "'none'::text");
    }

    fn assert_no_drift(&self, project: &Project) {
        let report = project.run(self.no_drift.0);
        assert!(report.contains(self.no_drift.1), "{report}");
        assert_eq!(project.errors(), [""; 0]);
    }

    fn lives_in_a_block(&self) {
        let Some(mut project) = Project::open(self.name) else {
            return;
        };
        project.use_plain_file();
        self.migrate(&project);
        project.lend(1);
        project.assert_gives(INSERT, BLOCK);

        self.change_another_column(&project, self.new_table);
        assert_eq!(project.errors(), ["block_missing"], "only the new table");
        project.lend_after_migration(2);
        project.run("tsx main.ts seed");
        self.assert_no_drift(&project);
        project.assert_gives(INSERT, BLOCK + 3);

        (self.reset)(&project);
        project.lend(2);
        project.assert_gives(INSERT, 2 * BLOCK);
    }

    fn lives_with_the_declared_default(&self) {
        let Some(project) = Project::open(self.name) else {
            return;
        };
        let declared = project.read(&format!("seg_nextval/{}", self.model));
        let ordinary = project.read(self.model);
        self.migrate(&project);
        (self.add_sql)(&project, &project.read("attach.sql"));
        project.write(self.model, &declared);
        self.change_another_column(&project, "");
        project.assert_gives(INSERT, 1);

        project.run("tsx main.ts seed");
        project.db.run("SELECT segseq.seg_sync()");
        self.assert_no_drift(&project);
        project.assert_gives(INSERT, 5001);
        (self.reset)(&project);
        project.assert_gives(INSERT, 5004);

        // Without the declaration the tool takes the default away, and seg_check says so.
        (self.undeclare)(&project, &ordinary);
        let drawing = "SELECT count(*) FROM segseq.seg_columns";
        assert_eq!(project.db.connect().int(drawing), 0);
        assert_eq!(project.errors(), ["not_attached"]);
    }
}

#[test]
fn prisma_lives_in_a_block() {
    PRISMA.lives_in_a_block();
}

#[test]
fn prisma_lives_with_the_declared_default() {
    PRISMA.lives_with_the_declared_default();
}

#[test]
fn drizzle_lives_in_a_block() {
    DRIZZLE.lives_in_a_block();
}

#[test]
fn drizzle_lives_with_the_declared_default() {
    DRIZZLE.lives_with_the_declared_default();
}

#[test]
fn typeorm_lives_in_a_block() {
    TYPEORM.lives_in_a_block();
}

#[test]
fn typeorm_lives_with_the_declared_default() {
    TYPEORM.lives_with_the_declared_default();
}

#[test]
fn drizzle_push_lifts_the_bounds_of_an_identity_and_seg_check_says_so() {
    let Some(mut project) = Project::open("drizzle") else {
        return;
    };
    project.use_plain_file();
    push_identity_with_drizzle(&project, &project.read("schema.ts"));
    project.lend(1);
    project.run("drizzle-kit push --force");
    assert_eq!(project.errors(), ["block_missing"]);
    project.lend_after_migration(1);
}
