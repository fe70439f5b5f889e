//! The ways to get values from a sequence.

use std::io::Write;

use rand::Rng;
use rand::seq::IndexedRandom;
use segseq_tests::SqlError;
use segseq_tests::postgres::fallible_iterator::FallibleIterator;

use crate::client::{Outcome, Role, Session};
use crate::journal::{Promise, Receipt, Run};
use crate::sequences::{Kind, Sequence};

type Way<'a> = fn(&mut Session<'a>, &Sequence) -> Outcome<Vec<Receipt>>;

impl<'a> Session<'a> {
    /// One statement or a few, of any kind that suits the client.
    pub fn draw_somehow(&mut self, sequence: &Sequence) -> Outcome<Vec<Receipt>> {
        let ways: [Way<'a>; 6] = [
            Self::draw_one,
            Self::draw_many,
            Self::draw_many,
            Self::reserve,
            Self::insert,
            Self::copy,
        ];
        let allowed = if self.client.role == Role::Reader {
            &ways[..4]
        } else {
            &ways
        };
        allowed.choose(&mut self.rng).unwrap()(self, sequence)
    }

    pub fn any_shard(&mut self, sequence: &Sequence) -> i64 {
        self.rng.random_range(0..sequence.shards.max(1))
    }

    /// Often enough to cross a refill.
    fn any_count(&mut self, sequence: &Sequence, most: i64) -> i64 {
        self.rng.random_range(1..=most.min(sequence.step * 3))
    }

    pub fn drawn(
        &self,
        sequence: &Sequence,
        shard: i64,
        values: impl IntoIterator<Item = i64>,
    ) -> Vec<Receipt> {
        let runs = Run::pack(values);
        let routed = |run: &Run| {
            run.values()
                .take(2)
                .all(|value| value % sequence.shards == shard)
        };
        if sequence.kind == Kind::Routable && !runs.iter().all(routed) {
            self.surprise(format!("{} gave {runs:?} for shard {shard}", sequence.name));
        }
        self.receipts(sequence.name, Promise::Drawn { shard }, runs)
    }

    pub fn draw_one(&mut self, sequence: &Sequence) -> Outcome<Vec<Receipt>> {
        let shard = self.any_shard(sequence);
        let value = self
            .conn
            .try_int(&format!("SELECT seg_nextval('{}', {shard})", sequence.name))?;
        Ok(self.drawn(sequence, shard, [value]))
    }

    fn draw_many(&mut self, sequence: &Sequence) -> Outcome<Vec<Receipt>> {
        let (shard, count) = (self.any_shard(sequence), self.any_count(sequence, i64::MAX));
        let sql = "SELECT string_agg(int8send(seg_nextval($1, $2)), '')
                   FROM (SELECT generate_series(1, $3::bigint)) g";
        let row = self
            .conn
            .query_one(sql, &[&sequence.name, &shard, &count])?;
        let (values, _) = row.get::<_, &[u8]>(0).as_chunks();
        Ok(self.drawn(
            sequence,
            shard,
            values.iter().map(|&bytes| i64::from_be_bytes(bytes)),
        ))
    }

    fn reserve(&mut self, sequence: &Sequence) -> Outcome<Vec<Receipt>> {
        let count = self.any_count(sequence, 1000);
        let whole_slots = sequence.kind == Kind::Routable && self.rng.random();
        let (shard, width) = match whole_slots {
            true => ("NULL".to_owned(), sequence.shards),
            false => (self.any_shard(sequence).to_string(), 1),
        };
        let ends = self.conn.try_ints(&format!(
            "SELECT unnest(ARRAY[first_value, last_value, increment])
             FROM seg_reserve('{}', {count}, shard => {shard})",
            sequence.name
        ))?;
        let run = Run {
            first: ends[0],
            increment: ends[2],
            count,
        };
        if run.last() != ends[1] {
            self.surprise(format!(
                "{} reserved {ends:?} for a count of {count}",
                sequence.name
            ));
        }
        let runs = (0..width)
            .map(|shard| Run {
                first: run.first + shard,
                ..run
            })
            .collect();
        Ok(self.receipts(sequence.name, Promise::Owned, runs))
    }

    fn insert(&mut self, sequence: &Sequence) -> Outcome<Vec<Receipt>> {
        let (name, count) = (sequence.name, self.any_count(sequence, 40));
        let column = if sequence.kind == Kind::AutoIncrement {
            "id"
        } else {
            "line"
        };
        let ids = self.conn.try_ints(&format!(
            "INSERT INTO {name} ({column}) SELECT nullif(g % 2, 1) FROM generate_series(1, {count}) g RETURNING id"
        ))?;
        Ok(self.drawn(sequence, 0, ids))
    }

    fn copy(&mut self, sequence: &Sequence) -> Outcome<Vec<Receipt>> {
        let (name, batch) = (sequence.name, self.rng.random::<i64>());
        let lines = 0..self.any_count(sequence, 200);
        let text: String = lines.map(|line| format!("{batch}\t{line}\n")).collect();
        let mut writer = self
            .conn
            .copy_in(&format!("COPY {name} (batch, line) FROM STDIN"))?;
        let lost = |error: std::io::Error| SqlError {
            message: error.to_string(),
            ..SqlError::default()
        };
        writer.write_all(text.as_bytes()).map_err(lost)?;
        writer.finish()?;
        let ids = self.conn.try_ints(&format!(
            "SELECT id FROM {name} WHERE batch = {batch} ORDER BY line"
        ))?;
        Ok(self.drawn(sequence, 0, ids))
    }

    /// A statement that fails in the middle of a segment. The rows before the error count.
    pub fn draw_and_fail(&mut self, sequence: &Sequence) -> Outcome {
        let (shard, count) = (self.any_shard(sequence), self.any_count(sequence, 200));
        let sql = format!(
            "SELECT seg_nextval('{}', {shard}), 1 / g FROM generate_series({count}, 0, -1) g",
            sequence.name
        );
        let mut values = Vec::new();
        let outcome = self.conn.query_raw(&sql, [0; 0]).and_then(|rows| {
            rows.for_each(|row| {
                values.push(row.get(0));
                Ok(())
            })
        });
        self.keep(self.drawn(sequence, shard, values));
        match outcome.map_err(SqlError::from) {
            Err(error) if error.code == "22012" => Ok(()),
            other => other,
        }
    }
}
