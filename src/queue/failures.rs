//! Why entries failed, and what ends an entry other than an ack.

use pgrx::pg_sys::{INT8OID, TEXTOID, TIMESTAMPTZOID};

use super::entries::{BY_LANE, BY_SEQ, ENTRIES_AT_ONCE, Queue};
use super::store::Result;
use crate::pg::param::{Param, Time};
use crate::pg::statement::Statement;
use crate::pg::user_table::Shape;

const ERRORS: Shape = Shape {
    columns: &[
        ("seq", INT8OID),
        ("error", TEXTOID),
        ("failed_at", TIMESTAMPTZOID),
    ],
    indexes: &[&[1]],
};

const RECORD: Statement = Statement::new(
    "INSERT INTO {table} VALUES ($1, $2, clock_timestamp())
     ON CONFLICT (seq) DO UPDATE SET error = excluded.error, failed_at = excluded.failed_at",
);
const FORGET: Statement = Statement::by(0, "DELETE FROM ONLY {table} WHERE seq = ANY ($1)");

// In these two, OFFSET makes the plan look up the entry of each error, whatever the statistics say.
const LIST: Statement = Statement::by(
    BY_SEQ,
    "SELECT e.seq, segseq_internal.queue_state(q.lane, q.leased, q.timeout, $1), q.attempts, e.error, e.failed_at
     FROM ONLY {other} e, LATERAL (SELECT * FROM ONLY {table} WHERE seq = e.seq OFFSET 0) q
     WHERE q.lane <> 'f' ORDER BY e.seq",
);
const FORGET_FINISHED: Statement = Statement::by(
    BY_SEQ,
    "DELETE FROM ONLY {other} e WHERE NOT EXISTS (SELECT FROM ONLY {table} WHERE seq = e.seq AND lane <> 'f' OFFSET 0)",
);

const CANCEL: Statement = Statement::by(
    BY_SEQ,
    "DELETE FROM ONLY {table} WHERE seq = $1 AND lane <> 'f' AND NOT (leased AND timeout > $2) RETURNING true",
);
const CANCEL_AND_RETAIN: Statement = Statement::by(
    BY_SEQ,
    "UPDATE ONLY {table} SET lane = 'f', leased = false, timeout = $2
     WHERE seq = $1 AND lane <> 'f' AND NOT (leased AND timeout > $2) RETURNING true",
);

/// $1 is the last attempt. An entry that is dead already stays so.
const APPLY_MAX_ATTEMPTS: Statement = Statement::by(
    BY_LANE,
    "UPDATE ONLY {table}
     SET lane = CASE lane WHEN 't' THEN 'l' ELSE 't' END::\"char\",
         timeout = CASE WHEN leased THEN timeout ELSE least(timeout, $2) END
     WHERE lane IN ('l', 't') AND CASE lane WHEN 't' THEN attempts >= $1 ELSE attempts < $1 AND timeout > $2 END",
)
.latest();

impl Queue<'_> {
    pub fn record_error(&self, seq: i64, error: Param) -> Result<()> {
        self.part_or_new("errors", &ERRORS)?
            .run(RECORD, &[seq.into(), error]);
        Ok(())
    }

    pub fn errors(&self) -> Result<impl Iterator<Item = [Param; 5]> + use<>> {
        let errors = self.part("errors", &ERRORS, false)?;
        let rows = errors.map(|errors| self.table.run_with(&errors, LIST, &[Time::now().into()]));
        Ok(rows.into_iter().flat_map(|rows| rows.all()))
    }

    /// An error that stays behind is never shown. So if their table cannot be used, the caller goes on.
    pub fn forget_errors(&self, seqs: &[i64]) {
        if !seqs.is_empty()
            && let Ok(Some(errors)) = self.part("errors", &ERRORS, true)
        {
            for some in seqs.chunks(ENTRIES_AT_ONCE) {
                errors.run(FORGET, &[Param::array(some.iter().copied())]);
            }
        }
    }

    pub fn forget_errors_of_finished(&self) {
        if let Ok(Some(errors)) = self.part("errors", &ERRORS, true) {
            self.table.run_with(&errors, FORGET_FINISHED, &[]);
        }
    }

    pub fn cancel(&self, seq: i64) -> bool {
        let statement = [CANCEL, CANCEL_AND_RETAIN][usize::from(self.settings.retain_us > 0)];
        let cancelled = self
            .table
            .run(statement, &[seq.into(), Time::now().into()])
            .value()
            == Some(true);
        if cancelled {
            self.forget_errors(&[seq]);
        }
        cancelled
    }

    pub fn apply_max_attempts(&self) {
        self.table.run(
            APPLY_MAX_ATTEMPTS,
            &[self.last_attempt().into(), Time::now().into()],
        );
    }
}
