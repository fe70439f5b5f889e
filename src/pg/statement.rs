//! Running our own statements on a user's table, through the executor and with cached plans.
//!
//! A producer may push, but has too few rights to write the same row by hand. So the caller checks
//! the grant, and the statement is then planned and started with the rights of the table's owner,
//! which is when PostgreSQL checks privileges. It runs with the caller's, and so do all triggers and
//! constraints. SPI cannot change the user between those steps.

use super::call::{Call, Reply};
use super::entry::{ResultSet, Returned};
use super::identity::as_owner;
use super::local::Local;
use super::param::Param;
use super::plan::{KeptPlan, Tuples};
use super::user_table::{ColumnTypes, Shape, UserTable};
use super::xact;
use pgrx::pg_sys::Oid;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

const MOST_TABLES: usize = 1024;

#[derive(Clone, Copy)]
pub struct Statement {
    /// `{table}` stands for the table.
    sql: &'static str,
    /// The only index that the plan may use, as the table's shape numbers them.
    index: Option<usize>,
    is_latest: bool,
}

impl Statement {
    pub const fn new(sql: &'static str) -> Self {
        Self {
            sql,
            index: None,
            is_latest: false,
        }
    }

    pub const fn by(index: usize, sql: &'static str) -> Self {
        Self {
            index: Some(index),
            ..Self::new(sql)
        }
    }

    /// It sees all that has been committed, even if the transaction keeps an older snapshot.
    pub const fn latest(self) -> Self {
        Self {
            is_latest: true,
            ..self
        }
    }
}

/// A statement whose rows are the result of a function, which declares the same columns. There may
/// be any number of them, as they spill to disk.
pub struct Query<const N: usize>(pub UserTable, pub Statement, pub [Param; N]);

impl<const N: usize> Returned for Query<N> {
    fn reply(self, call: Call, _: Oid) -> Reply {
        let Self(table, statement, params) = self;
        table.run_into(&table, statement, &params, Some(&call.result_set()));
        Reply::NULL
    }
}

struct Cached {
    plan: KeptPlan,
    /// What `check` has found while this plan was valid: the table's columns, and its indexes.
    passed: OnceCell<(ColumnTypes, Vec<Oid>)>,
}

type PlansByTable = FxHashMap<Oid, Vec<(String, Rc<Cached>)>>;
static PLANS: Local<RefCell<PlansByTable>> =
    Local::new(RefCell::new(PlansByTable::with_hasher(FxBuildHasher)));

impl UserTable {
    /// Runs a statement, with a snapshot such as any new statement would get.
    pub fn run(&self, statement: Statement, params: &[Param]) -> Tuples {
        self.run_into(self, statement, params, None)
    }

    /// `{other}` stands for another table of the same owner.
    pub fn run_with(&self, other: &Self, statement: Statement, params: &[Param]) -> Tuples {
        self.run_into(other, statement, params, None)
    }

    fn run_into(
        &self,
        other: &Self,
        statement: Statement,
        params: &[Param],
        set: Option<&ResultSet>,
    ) -> Tuples {
        let sql = || {
            let pieces = statement
                .sql
                .split("{table}")
                .map(|it| it.replace("{other}", &other.name()));
            pieces.collect::<Vec<_>>().join(&self.name())
        };
        let cached = self.plan(statement.sql, statement.index, sql, params);
        cached
            .plan
            .run(self.owner, params, statement.is_latest, set)
    }

    /// Runs a statement whose text, for one `key`, changes only with the table's definition.
    pub fn run_composed(
        &self,
        key: &str,
        sql: impl FnOnce() -> String,
        params: &[Param],
    ) -> Tuples {
        self.plan(key, None, sql, params)
            .plan
            .run(self.owner, params, false, None)
    }

    /// The error says why the table cannot be used. A table that has passed is not looked at again
    /// until its definition changes, which a trivial plan tells by becoming invalid.
    pub fn check(&mut self, shape: &Shape) -> Result<(), &'static str> {
        let sql = || format!("SELECT FROM ONLY {} WHERE false", self.name());
        let probe = self.plan(
            ["reads", "writes"][usize::from(self.writes)],
            None,
            sql,
            &[],
        );
        if probe.plan.is_custom_scan() {
            // A scan of ours would find nothing.
            return Err("Another extension, such as Citus, has moved its rows.");
        }
        self.indexes = match probe.passed.get() {
            Some((columns, indexes)) if *columns == shape.columns => indexes.clone(),
            _ => self.indexes_if_it_has(shape)?,
        };
        probe
            .passed
            .get_or_init(|| (shape.columns, self.indexes.clone()));
        self.check_row_security()
    }

    fn plan(
        &self,
        key: &str,
        index: Option<usize>,
        sql: impl FnOnce() -> String,
        params: &[Param],
    ) -> Rc<Cached> {
        let known = PLANS.borrow().get(&self.oid).and_then(|plans| {
            let (_, cached) = plans.iter().find(|(known, _)| known == key)?;
            cached.plan.is_valid().then(|| cached.clone())
        });
        known.unwrap_or_else(|| {
            let (sql, index) = (sql(), (self.oid, index.map(|n| self.indexes[n])));
            let make = || xact::with_snapshot(|| KeptPlan::new(&sql, index, params));
            let cached = Rc::new(Cached {
                plan: as_owner(self.owner, make),
                passed: OnceCell::new(),
            });
            let mut all = PLANS.borrow_mut();
            // A queue that has been dropped never comes back to replace its plans.
            if !all.contains_key(&self.oid) {
                all.retain(|_, plans| plans.iter().any(|(_, it)| it.plan.is_valid()));
            }
            if let Some(&any) = all.keys().next().filter(|_| all.len() > MOST_TABLES) {
                all.remove(&any);
            }
            let plans = all.entry(self.oid).or_default();
            plans.retain(|(known, _)| known != key);
            plans.push((key.into(), cached.clone()));
            cached
        })
    }
}
