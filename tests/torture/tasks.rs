//! The transactions that clients run on sequences.

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};

use crate::client::{Outcome, Role, Session};
use crate::journal::{Promise, Run};
use crate::sequences::{Kind, Sequence, Site};

type Task<'a> = (
    &'static str,
    u32,
    fn(&mut Session<'a>, &Sequence) -> Outcome,
);

impl<'a> Session<'a> {
    pub fn sequence_task(&mut self) -> Outcome {
        let (role, site) = (self.client.role, self.client.site);
        let timed = role == Role::Timed;
        let suitable = site
            .sequences()
            .filter(|sequence| (sequence.kind == Kind::Timed) == timed);
        let sequence = suitable.choose(&mut self.rng).unwrap();
        let writes = u32::from(role != Role::Reader);
        let only_if = |condition: bool| writes * u32::from(condition);
        let tasks: [Task<'a>; 10] = [
            ("draw", 8, Self::draw),
            ("transaction", 3, Self::transaction),
            ("savepoint", 2, Self::savepoint),
            ("cursor", 1, Self::cursor),
            ("failing statement", 1, Self::draw_and_fail),
            ("statement timeout", 1, Self::hurry),
            ("config edit", 3 * writes, Self::edit),
            ("seg_setval", only_if(!timed), Self::setval),
            (
                "explicit id",
                6 * only_if(sequence.kind == Kind::AutoIncrement),
                Self::explicit_id,
            ),
            (
                "range by hand",
                6 * only_if(sequence.kind == Kind::Plain && site == Site::Main),
                Self::by_hand,
            ),
        ];
        let &(name, _, task) = tasks.choose_weighted(&mut self.rng, |task| task.1).unwrap();
        self.begin_task(name, sequence.name);
        task(self, sequence)
    }

    /// What a client draws is its own at once, whatever becomes of the transaction.
    fn draw(&mut self, sequence: &Sequence) -> Outcome {
        let receipts = self.draw_somehow(sequence)?;
        self.keep(receipts);
        Ok(())
    }

    fn transaction(&mut self, sequence: &Sequence) -> Outcome {
        self.conn.try_run("BEGIN")?;
        self.draw(sequence)?;
        self.draw(sequence)?;
        self.end_somehow()
    }

    fn savepoint(&mut self, sequence: &Sequence) -> Outcome {
        self.conn.try_run("BEGIN; SAVEPOINT s")?;
        if self.rng.random() {
            self.draw(sequence)?
        } else {
            self.draw_and_fail(sequence)?
        }
        self.conn.try_run("ROLLBACK TO s")?;
        self.draw(sequence)?;
        self.end_somehow()
    }

    /// Other statements draw between the fetches of one that is still open.
    fn cursor(&mut self, sequence: &Sequence) -> Outcome {
        let (name, shard) = (sequence.name, self.any_shard(sequence));
        self.conn.try_run(&format!(
            "BEGIN; DECLARE c CURSOR FOR SELECT seg_nextval('{name}', {shard}) FROM generate_series(1, 1000)"
        ))?;
        for _ in 0..2 {
            let values = self
                .conn
                .try_ints(&format!("FETCH {} FROM c", sequence.step.min(50)))?;
            self.keep(self.drawn(sequence, shard, values));
            self.draw(sequence)?;
        }
        self.end_somehow()
    }

    fn hurry(&mut self, sequence: &Sequence) -> Outcome {
        let limit = self.rng.random_range(1..5);
        self.conn
            .try_run(&format!("BEGIN; SET LOCAL statement_timeout = {limit}"))?;
        self.draw(sequence)?;
        self.conn.try_run("ROLLBACK")
    }

    /// Rolling back a change to the row also takes back what was drawn after it, so until the
    /// commit those values are provisional.
    fn edit(&mut self, sequence: &Sequence) -> Outcome {
        let name = sequence.name;
        let change = match self.rng.random_range(0..3) {
            0 => format!(
                "offset_value = {}",
                self.rng.random_range(sequence.step..=sequence.max_step)
            ),
            1 => format!(
                "cache = {}",
                [1, 16, 1024, 1024].choose(&mut self.rng).unwrap()
            ),
            _ => format!(
                "start_value = start_value + {}",
                self.rng.random_range(1..100)
            ),
        };
        let mark = self.conn.try_int(&format!(
            "BEGIN; SAVEPOINT s;
             UPDATE increment_config SET {change} WHERE table_name = '{name}' RETURNING start_value"
        ))?;
        if change.starts_with("start_value") {
            self.provisional = self.receipts(name, Promise::Passed, vec![Run::single(mark - 1)]);
        }
        if self.rng.random() {
            let receipts = self.draw_somehow(sequence)?;
            self.provisional.extend(receipts);
        }
        if self.rng.random_bool(0.3) {
            self.conn.try_run("ROLLBACK TO s")?;
            self.provisional.clear();
            self.draw(sequence)?;
        }
        self.end_somehow()
    }

    fn by_hand(&mut self, sequence: &Sequence) -> Outcome {
        let row = format!("table_name = '{}'", sequence.name);
        let range = self.conn.try_ints(&format!(
            "BEGIN;
             SELECT unnest(ARRAY[start_value, offset_value])
             FROM (SELECT * FROM increment_config WHERE {row} FOR UPDATE) locked"
        ))?;
        self.conn.try_run(&format!(
            "UPDATE increment_config SET start_value = start_value + offset_value WHERE {row}"
        ))?;
        let run = Run {
            first: range[0],
            increment: 1,
            count: range[1],
        };
        self.provisional = self.receipts(sequence.name, Promise::Owned, vec![run]);
        self.end_somehow()
    }

    fn setval(&mut self, sequence: &Sequence) -> Outcome {
        self.pass(sequence, |value| {
            format!("SELECT seg_setval('{}', {value})", sequence.name)
        })
    }

    fn explicit_id(&mut self, sequence: &Sequence) -> Outcome {
        self.pass(sequence, |value| {
            format!("INSERT INTO {} (id) VALUES ({value})", sequence.name)
        })
    }

    /// Moves the sequence past a value that lies in the pool or beyond it, and draws again.
    fn pass(&mut self, sequence: &Sequence, statement: impl Fn(i64) -> String) -> Outcome {
        let receipts = self.draw_one(sequence)?;
        let value = receipts[0].run.first + self.rng.random_range(1..=sequence.step * 3);
        self.keep(receipts);
        self.conn.try_run(&statement(value))?;
        self.keep(self.receipts(sequence.name, Promise::Passed, vec![Run::single(value)]));
        self.draw(sequence)
    }
}
