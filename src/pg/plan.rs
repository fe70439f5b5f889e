//! One cached plan, and running it in the executor. See `statement` for why SPI does not run it.

use super::entry::ResultSet;
use super::identity::as_owner;
use super::local::Local;
use super::param::Param;
use super::report::Report;
use super::sys::{self, Columns, Received, Valid};
use super::tuple::Tuple;
use super::version;
use crate::model::text::Text;
use pgrx::pg_sys::{self, Datum, NodeTag, Oid};
use std::cell::Cell;
use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

/// A queue is often empty when a plan is made and huge when it runs, so statistics must not decide.
const PLANNER_SETTINGS: [(&CStr, &CStr); 6] = [
    (c"search_path", c"pg_catalog, pg_temp"),
    (c"enable_seqscan", c"off"),
    (c"enable_bitmapscan", c"off"),
    (c"enable_indexscan", c"on"),
    (c"enable_tidscan", c"on"),
    (c"jit", c"off"),
];

pub(super) struct KeptPlan {
    /// PostgreSQL tells a plan of changes only while its statement is kept.
    _prepared: Kept,
    source: Valid<'static, pg_sys::CachedPlanSource>,
    cached: Valid<'static, pg_sys::CachedPlan>,
    sql: std::ffi::CString,
    parameters: Vec<Oid>,
}

/// What a statement returned. It lasts as long as the current memory context.
#[derive(Clone, Copy)]
pub struct Tuples {
    tuples: &'static [Valid<'static, pg_sys::HeapTupleData>],
    columns: Columns<'static>,
}

impl KeptPlan {
    /// `index` is the table, and the only one of its indexes that the plan may use.
    pub fn new(sql: &str, index: (Oid, Option<Oid>), params: &[Param]) -> Self {
        let sql = Text::from(sql).to_c();
        let mut parameters: Vec<_> = params.iter().map(|param| param.kind).collect();
        // SAFETY: the text is one statement. Both handles are kept until `drop`.
        let (_prepared, source, cached) = unsafe {
            let outer_settings = pg_sys::NewGUCNestLevel();
            for (name, value) in PLANNER_SETTINGS {
                let (context, source) = (
                    pg_sys::GucContext::PGC_USERSET,
                    pg_sys::GucSource::PGC_S_SESSION,
                );
                let action = pg_sys::GucAction::GUC_ACTION_SAVE;
                sys::set_config_option(name, value, context, source, action, true, 0, false);
            }
            pg_sys::SPI_connect();
            let (count, kinds) = (parameters.len() as c_int, parameters.as_mut_ptr());
            let prepared = sys::SPI_prepare_cursor(&sql, count, kinds, 0);
            pg_sys::SPI_keepplan(prepared);
            pg_sys::SPI_finish();
            let sources = pg_sys::SPI_plan_get_plan_sources(prepared);
            let source = <&[Valid<pg_sys::CachedPlanSource>]>::from_c(sources)[0];
            let plan = || sys::GetCachedPlan(source.as_ptr(), null_mut(), null_mut(), null_mut());
            let plan = || get_relation_info_hook.during(Some(hide_other_indexes), plan);
            let (kept, cached) = (Kept(prepared), ONLY_INDEX.during(index, plan));
            pg_sys::AtEOXact_GUC(false, outer_settings);
            (kept, source, cached)
        };
        let plan = Self {
            _prepared,
            source,
            cached,
            sql,
            parameters,
        };
        if cached.stmt_list().len() != 1 {
            let table = sys::get_rel_name(index.0).unwrap_or_default();
            Report::new(
                b"55000",
                format!("segseq cannot write to table \"{table}\", because it has a rule"),
            )
            .throw();
        }
        plan
    }

    /// PostgreSQL clears these flags when anything changes that the plan depends on: only the
    /// statement's, if the change comes during planning. Asking it for the plan again instead would
    /// parse the statement under the caller's `search_path`.
    pub fn is_valid(&self) -> bool {
        let (source, cached) = (self.source, self.cached);
        source.is_valid && cached.is_valid && cached.saved_xmin == pg_sys::TransactionId::INVALID
    }

    pub fn is_custom_scan(&self) -> bool {
        self.cached.stmt_list()[0].planTree().type_ == NodeTag::T_CustomScan
    }

    /// With a `set`, the rows go there instead, and must have its columns.
    pub fn run(
        &self,
        owner: Oid,
        params: &[Param],
        is_latest: bool,
        set: Option<&ResultSet>,
    ) -> Tuples {
        assert!(params.iter().map(|param| &param.kind).eq(&self.parameters));
        sys::CommandCounterIncrement();
        let statement = self.cached.stmt_list()[0];
        for entry in statement.rtable() {
            if entry.rtekind == pg_sys::RTEKind::RTE_RELATION {
                sys::LockRelationOid(entry.relid, entry.rellockmode);
            }
        }
        // SAFETY: the steps of SPI_execute_plan. The parameters are of the plan's types, and
        // they, the plan and the collector outlive the executor.
        let rows = unsafe {
            let list = pg_sys::makeParamList(params.len() as c_int);
            for (slot, param) in (*list)
                .params
                .as_mut_slice(params.len())
                .iter_mut()
                .zip(params)
            {
                *slot = pg_sys::ParamExternData {
                    value: param.datum.unwrap_or(Datum::null()),
                    isnull: param.datum.is_none(),
                    pflags: pg_sys::PARAM_FLAG_CONST as u16,
                    ptype: param.kind,
                };
            }
            let mut collector = Collector {
                receiver: pg_sys::DestReceiver {
                    receiveSlot: Some(collect),
                    ..*pg_sys::None_Receiver
                },
                memory: pg_sys::CurrentMemoryContext,
                tuples: null_mut(),
                store: set.map_or(null_mut(), |set| set.store),
            };
            let take_snapshot =
                [sys::GetTransactionSnapshot, sys::GetLatestSnapshot][usize::from(is_latest)];
            pg_sys::PushActiveSnapshot(take_snapshot());
            let (snapshot, receiver) = (pg_sys::GetActiveSnapshot(), (&raw mut collector).cast());
            let query = pg_sys::CreateQueryDesc(
                statement.as_ptr(),
                self.sql.as_ptr(),
                snapshot,
                null_mut(),
                receiver,
                list,
                null_mut(),
                0,
            );
            as_owner(owner, || sys::ExecutorStart(query, 0));
            version::run_executor(query);
            sys::ExecutorFinish(query);
            let columns = sys::CreateTupleDescCopy(Columns::from_c((*query).tupDesc));
            sys::ExecutorEnd(query);
            pg_sys::FreeQueryDesc(query);
            pg_sys::PopActiveSnapshot();
            Tuples {
                tuples: Received::from_c(collector.tuples.cast_const()),
                columns,
            }
        };
        sys::CommandCounterIncrement();
        rows
    }
}

struct Kept(pg_sys::SPIPlanPtr);

impl Drop for Kept {
    fn drop(&mut self) {
        // SAFETY: nothing else has the statement.
        unsafe { pg_sys::SPI_freeplan(self.0) };
    }
}

impl Drop for KeptPlan {
    fn drop(&mut self) {
        // SAFETY: this is the last use of our reference.
        unsafe { pg_sys::ReleaseCachedPlan(self.cached.as_ptr(), null_mut()) };
    }
}

unsafe extern "C" {
    safe static get_relation_info_hook: Local<Cell<pg_sys::get_relation_info_hook_type>>;
}
static ONLY_INDEX: Local<Cell<(Oid, Option<Oid>)>> = Local::new(Cell::new((Oid::INVALID, None)));

unsafe extern "C-unwind" fn hide_other_indexes(
    _: *mut pg_sys::PlannerInfo,
    table: Oid,
    _: bool,
    relation: *mut pg_sys::RelOptInfo,
) {
    let (ours, wanted) = ONLY_INDEX.get();
    // SAFETY: the planner passes its own list of indexes, which is cut down in place.
    unsafe {
        let list = (*relation).indexlist;
        let indexes = <&[Valid<pg_sys::IndexOptInfo>]>::from_c(list);
        match indexes.iter().position(|it| Some(it.indexoid) == wanted) {
            Some(n) => (*(*list).elements, (*list).length) = (*(*list).elements.add(n), 1),
            None if table == ours => (*relation).indexlist = null_mut(),
            None => {}
        }
    }
}

#[repr(C)]
struct Collector {
    receiver: pg_sys::DestReceiver,
    memory: pg_sys::MemoryContext,
    tuples: *mut pg_sys::List,
    store: *mut pg_sys::Tuplestorestate,
}

unsafe extern "C-unwind" fn collect(
    slot: *mut pg_sys::TupleTableSlot,
    receiver: *mut pg_sys::DestReceiver,
) -> bool {
    unsafe extern "C-unwind" {
        fn lappend(list: *mut pg_sys::List, item: pg_sys::HeapTuple) -> *mut pg_sys::List;
        fn tuplestore_puttupleslot(
            to: *mut pg_sys::Tuplestorestate,
            row: *mut pg_sys::TupleTableSlot,
        );
    }
    // SAFETY: the receiver is a collector. An error may jump over this frame, which drops nothing.
    unsafe {
        let collector = &mut *receiver.cast::<Collector>();
        let outer = (&raw mut pg_sys::CurrentMemoryContext).replace(collector.memory);
        if !collector.store.is_null() {
            tuplestore_puttupleslot(collector.store, slot);
        } else if let Some(copy) = (*(*slot).tts_ops).copy_heap_tuple {
            collector.tuples = lappend(collector.tuples, copy(slot));
        }
        pg_sys::CurrentMemoryContext = outer;
    }
    true
}

impl Tuples {
    /// `N` must be the number of columns.
    pub fn all<const N: usize>(self) -> impl ExactSizeIterator<Item = [Param; N]> {
        let columns = self.columns;
        assert_eq!(columns.natts as usize, N);
        let kinds: [_; N] = std::array::from_fn(|n| sys::SPI_gettypeid(columns, n as c_int + 1));
        self.tuples.iter().map(move |&tuple| {
            std::array::from_fn(|n| Param {
                kind: kinds[n],
                datum: Tuple { tuple, columns }.datum(n as c_int + 1),
            })
        })
    }

    pub fn first<const N: usize>(self) -> Option<[Param; N]> {
        self.all().next()
    }

    /// The only column of the first row, unless that is missing or null.
    pub fn value<'a, T: super::entry::FromSql<'a>>(self) -> Option<T> {
        self.first().and_then(|[value]| value.get())
    }
}
