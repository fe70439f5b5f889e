//! `auto_increment => true` beside a real MariaDB, on the same seeded scripts.

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use segseq_tests::{Cluster, Conn, MariaDb, Stop};

const TABLES: u64 = 4;
const STEPS: u32 = 150;

/// Writes statements that both servers understand. Each row has a `tag` of its own.
struct Script {
    random: StdRng,
    table: String,
    tag: i64,
    /// Neither server's counter is above this.
    ceiling: i64,
    statements: Vec<String>,
}

impl Script {
    fn generated(&mut self) -> String {
        self.ceiling += 1;
        (*["DEFAULT", "NULL", "0"].choose(&mut self.random).unwrap()).to_owned()
    }

    fn high(&mut self) -> String {
        self.ceiling += *[1, 2, 50, 30_000, 5_000_000]
            .choose(&mut self.random)
            .unwrap();
        self.ceiling.to_string()
    }

    fn explicit(&mut self) -> String {
        match self.random.random_range(0..4) {
            // A negative ID raises a new InnoDB counter to 3.
            0 if self.ceiling > 3 => self.random.random_range(-9..0).to_string(),
            1 => self.random.random_range(1..=self.ceiling).to_string(),
            _ => self.high(),
        }
    }

    fn any(&mut self) -> String {
        if self.random.random() {
            self.generated()
        } else {
            self.explicit()
        }
    }

    fn insert(&mut self, rows: u32, id: fn(&mut Self) -> String) {
        let first = self.tag + 1;
        let mut values = Vec::new();
        for _ in 0..rows {
            self.tag += 1;
            values.push(format!("({}, {})", id(self), self.tag));
        }
        self.push(format!(
            "INSERT INTO {} VALUES {}",
            self.table,
            values.join(", ")
        ));
        self.push(format!(
            "SELECT tag, id FROM {} WHERE tag >= {first} ORDER BY tag",
            self.table
        ));
    }

    fn push(&mut self, statement: impl Into<String>) {
        self.statements.push(statement.into());
    }

    fn step(&mut self) {
        let (table, rows) = (self.table.clone(), self.random.random_range(2..=12));
        match self.random.random_range(0..10) {
            0 => {
                (self.tag, self.ceiling) = (self.tag + 1, self.ceiling + 1);
                self.push(format!("INSERT INTO {table} (tag) VALUES ({})", self.tag));
            }
            1 | 2 => self.insert(1, Self::generated),
            3 => self.insert(1, Self::explicit),
            4 => self.insert(rows, Self::generated),
            5 => self.insert(rows * 5, Self::generated),
            6 => self.insert(rows, Self::explicit),
            7 => {
                // InnoDB takes a value for each row of a mixed statement, and wastes the spare.
                self.insert(rows, Self::any);
                self.ceiling += 100;
                self.insert(1, Self::high);
            }
            8 => {
                self.push("BEGIN");
                self.insert(1, Self::any);
                self.insert(rows, Self::generated);
                self.push("ROLLBACK");
            }
            _ => self.push(format!("DELETE FROM {table} WHERE tag > {}", self.tag - 3)),
        }
        self.push("SELECT last_insert_id()");
    }

    fn compare(&mut self, mariadb: &MariaDb, conn: &mut Conn) {
        let statements = std::mem::take(&mut self.statements);
        let theirs = mariadb.run(&format!("USE test; {}", statements.join(";")));
        let mut theirs = theirs.into_iter();
        for (n, statement) in statements.iter().enumerate() {
            for ours in conn.texts(&statement.replace("last_insert_id", "seg_last_insert_id")) {
                let recent = &statements[n.saturating_sub(6)..=n];
                assert_eq!(Some(ours), theirs.next(), "after {recent:#?}");
            }
        }
        assert_eq!(theirs.next(), None);
    }
}

#[test]
fn ids_and_the_last_insert_id_match_innodb() {
    let Some(mut mariadb) = MariaDb::or_skip() else {
        return;
    };
    let cluster = Cluster::started();
    let db = cluster.database();
    mariadb.run("CREATE DATABASE test");
    let mut scripts = Vec::new();
    for seed in 0..TABLES {
        let table = format!("t{seed}");
        mariadb.run(&format!(
            "CREATE TABLE test.{table} (id bigint AUTO_INCREMENT, tag int UNIQUE, KEY (id)) ENGINE InnoDB"
        ));
        db.run(&format!(
            "CREATE TABLE {table} (id bigint NOT NULL, tag int UNIQUE);
             SELECT seg_create('{table}'); SELECT seg_attach('{table}', auto_increment => true)"
        ));
        let random = StdRng::seed_from_u64(seed);
        scripts.push(Script {
            random,
            table,
            tag: 0,
            ceiling: 1,
            statements: Vec::new(),
        });
    }

    for restarts in 0..2 {
        for script in &mut scripts {
            if restarts > 0 {
                script.ceiling += 100_000_000;
                script.insert(1, Script::high);
            }
            (0..STEPS).for_each(|_| script.step());
            script.insert(1, Script::high);
            script.push(format!("SELECT tag, id FROM {} ORDER BY tag", script.table));
            script.push(format!("DELETE FROM {}", script.table));
            script.compare(&mariadb, &mut db.connect());
        }
        mariadb.restart();
        cluster.restart(Stop::Fast);
        // Neither forgets the deleted rows. InnoDB goes on exactly, and we leave a gap.
        for Script { table, ceiling, .. } in &scripts {
            let insert = format!("INSERT INTO {table} VALUES (NULL, NULL) RETURNING id");
            assert_eq!(
                mariadb.run(&format!("USE test; {insert}")),
                [(ceiling + 1).to_string()]
            );
            assert!(db.connect().int(&insert) > *ceiling);
            mariadb.run(&format!("DELETE FROM test.{table}"));
            db.run(&format!("DELETE FROM {table}"));
        }
    }
}

/// Each script of the manual's table of differences, and the next ID after it: InnoDB's, then ours.
#[test]
fn the_documented_differences_are_real() {
    let Some(mariadb) = MariaDb::or_skip() else {
        return;
    };
    let mut conn = Cluster::shared().database().connect();
    mariadb.run("CREATE DATABASE test");
    let same = |sql| (sql, sql);
    let differences = [
        (
            same("INSERT INTO T VALUES (NULL, 1), (-5, 2), (-6, 3)"),
            4,
            2,
        ),
        (same("INSERT INTO T (tag) SELECT 1 UNION SELECT 2"), 4, 3),
        (
            same("INSERT INTO T VALUES (1, 1); UPDATE T SET id = 70"),
            71,
            2,
        ),
        (same("INSERT INTO T VALUES (70, 1); TRUNCATE T"), 1, 71),
        (
            same("INSERT INTO T VALUES (NULL, 1); INSERT INTO T VALUES (-8, 2)"),
            3,
            2,
        ),
        (
            (
                "INSERT IGNORE INTO T VALUES (1, 1), (70, 1)",
                "INSERT INTO T VALUES (1, 1), (70, 1) ON CONFLICT DO NOTHING",
            ),
            2,
            71,
        ),
    ];
    for (n, ((theirs, ours), their_next, our_next)) in differences.into_iter().enumerate() {
        let table = format!("t{n}");
        let script = |sql: &str| {
            format!("{sql}; INSERT INTO T (tag) VALUES (0)")
                .replace(" T ", &format!(" {table} "))
                .replace(" T;", &format!(" {table};"))
                + &format!("; SELECT id FROM {table} WHERE tag = 0")
        };
        let create = format!(
            "USE test; CREATE TABLE {table} (id int AUTO_INCREMENT PRIMARY KEY, tag int UNIQUE)"
        );
        assert_eq!(
            mariadb.run(&format!("{create}; {}", script(theirs))),
            [their_next.to_string()],
            "{theirs}"
        );
        conn.run(&format!(
            "CREATE TABLE {table} (id int PRIMARY KEY, tag int UNIQUE);
             SELECT seg_create('{table}'); SELECT seg_attach('{table}', auto_increment => true)"
        ));
        assert_eq!(conn.int(&script(ours)), our_next, "{ours}");
    }
}

/// A routine: its kind, its name, and the statements that both servers run in it.
const ROUTINES: [(&str, &str, &str); 7] = [
    (
        "FUNCTION",
        "f",
        "SEE; INSERT INTO inner_t (tag) VALUES (NULL), (NULL); SEE",
    ),
    (
        "PROCEDURE",
        "p",
        "INSERT INTO inner_t (tag) VALUES (NULL); SEE",
    ),
    ("FUNCTION", "calls_p", "CALL p(); SEE"),
    (
        "FUNCTION",
        "calls_f",
        "INSERT INTO inner_t (tag) VALUES (NULL); n := f(); SEE",
    ),
    (
        "PROCEDURE",
        "calls_both",
        "CALL p(); SEE; n := f(); SEE; n := calls_f(); SEE",
    ),
    (
        "BEFORE",
        "before_t",
        "SEE; INSERT INTO inner_t (tag) VALUES (NULL); SEE",
    ),
    (
        "AFTER",
        "after_t",
        "SEE; INSERT INTO inner_t (tag) VALUES (NULL); SEE",
    ),
];

/// Each runs on a new connection. `SEE` records the last insert id. In `{a|b}`, MariaDB gets `a`.
const SCENES: [&str; 13] = [
    "SELECT f(); SEE; SELECT f(); SEE",
    "CALL p(); SEE",
    "INSERT INTO t (tag) VALUES (1); SELECT f(); SEE; SELECT calls_f(); SEE; SELECT calls_p(); SEE",
    "BEGIN; INSERT INTO t (tag) VALUES (2); CALL calls_both(); SEE; COMMIT; CALL calls_both(); SEE",
    "CALL p(); INSERT INTO t (n) VALUES (f()), (f()); SEE",
    "INSERT INTO before_t (tag) VALUES (9); SEE; INSERT INTO before_t (tag) VALUES (1), (2); SEE; INSERT INTO before_t VALUES (500, 3, 0); SEE",
    "INSERT INTO after_t (tag) VALUES (1), (2); SEE; INSERT INTO after_t VALUES (500, 3, 0); SEE",
    "INSERT INTO after_t VALUES (600, 4, 0); SEE",
    "INSERT INTO t (tag) VALUES (3); INSERT INTO t (tag) VALUES (1) {ON DUPLICATE KEY UPDATE|ON CONFLICT (tag) DO UPDATE SET} n = 7; SEE",
    "INSERT INTO t VALUES (100, 4, 0); INSERT {IGNORE|} INTO t (tag) VALUES (1) {|ON CONFLICT DO NOTHING}; SEE",
    "INSERT INTO t VALUES (200, 5, 0); INSERT {IGNORE|} INTO t VALUES (NULL, 1, 0), (300, 6, 0) {|ON CONFLICT DO NOTHING}; SEE",
    // InnoDB gives the skipped row's value to the next row, so only the row can be compared.
    "INSERT {IGNORE|} INTO t (tag) VALUES (1), (7), (8) {|ON CONFLICT DO NOTHING}; SELECT tag FROM t WHERE id = last_insert_id()",
    "CREATE TABLE filled (id int, tag int); INSERT INTO filled VALUES (7, 1), (NULL, 2), (0, 3); \
     {DO 0|CREATE TABLE created AS SELECT FROM seg_create('filled')}; \
     {ALTER TABLE filled MODIFY id int AUTO_INCREMENT KEY|CREATE TABLE attached AS SELECT FROM seg_attach('filled', auto_increment => true)}; \
     SELECT * FROM filled ORDER BY tag; SEE",
];

#[test]
fn triggers_functions_upserts_and_old_rows_get_innodbs_ids() {
    let Some(mariadb) = MariaDb::or_skip() else {
        return;
    };
    let db = Cluster::shared().database();
    let dialect = |sql: &str, side: usize| {
        let sql = sql.replace(
            "SEE",
            "INSERT INTO seen SELECT count(*), last_insert_id() FROM seen",
        );
        let parts = sql.split(['{', '}']);
        let sql: String = parts
            .map(|part| part.split('|').nth(side).unwrap_or(part))
            .collect();
        match side {
            0 => sql.replace("n := ", "SET n = "),
            _ => sql.replace("last_insert_id", "seg_last_insert_id"),
        }
    };
    let run = |sql: &str| {
        let theirs = mariadb.run(&format!("USE test;\n{}", dialect(sql, 0)));
        let mut conn = db.connect();
        let ours = dialect(sql, 1);
        let ours: Vec<_> = ours.split("; ").flat_map(|each| conn.texts(each)).collect();
        assert_eq!(ours, theirs, "{sql}");
        ours.len()
    };

    mariadb.run("CREATE DATABASE test");
    run("CREATE TABLE seen (place int, id bigint)");
    for (table, start) in [
        ("t", 1),
        ("inner_t", 1000),
        ("before_t", 20),
        ("after_t", 40),
    ] {
        run(&format!(
            "CREATE TABLE {table} (id int {{AUTO_INCREMENT|}} PRIMARY KEY, tag int UNIQUE, n int) {{AUTO_INCREMENT {start}|}}"
        ));
        db.run(&format!(
            "SELECT seg_create('{table}', start => {start}); SELECT seg_attach('{table}', auto_increment => true)"
        ));
    }
    for (kind, name, body) in ROUTINES {
        let plpgsql = |kind, returns, last| {
            format!(
                "CREATE {kind} {name}() {returns} LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN {body}; {last} END $$"
            )
        };
        let trigger = format!("CREATE TRIGGER a_{name} {kind} INSERT ON {name} FOR EACH ROW");
        let (head, last, ours) = match kind {
            "FUNCTION" => (
                format!("CREATE FUNCTION {name}() RETURNS int"),
                "RETURN 0;",
                plpgsql(kind, "RETURNS int", "RETURN 0;"),
            ),
            "PROCEDURE" => (
                format!("CREATE PROCEDURE {name}()"),
                "",
                plpgsql(kind, "SECURITY DEFINER", ""),
            ),
            _ => {
                let function = plpgsql("FUNCTION", "RETURNS trigger", "RETURN NEW;");
                (
                    trigger.clone(),
                    "",
                    format!("{function}; {trigger} EXECUTE FUNCTION {name}()"),
                )
            }
        };
        let theirs =
            format!("USE test;\nDELIMITER //\n{head} BEGIN DECLARE n int; {body}; {last} END//");
        mariadb.run(&dialect(&theirs, 0));
        db.run(&dialect(&ours, 1));
    }
    for scene in SCENES {
        let compared = run(&format!(
            "{scene}; SELECT * FROM seen ORDER BY place; DELETE FROM seen"
        ));
        assert!(compared > 0, "{scene}");
    }
}
