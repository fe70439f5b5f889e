//! Locking, inserting, updating and deleting rows.

use std::ops::Deref;
use std::ptr::null_mut;
use std::slice;

use pgrx::pg_sys::{self, EState, ResultRelInfo, TM_Result, TupleTableSlot};

use super::{Cell, Place, Row, Table};
use crate::pg::version;
use crate::pg::xact::keeps_snapshot;

/// How many rows `insert_all` holds at a time.
const ROWS_AT_ONCE: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// Take exactly this version, if nobody holds it.
    Skip,
    /// Take its latest version, if nobody holds that.
    Never,
    /// Wait for its latest version.
    Block,
}

/// Why a row could not be locked.
#[derive(Clone, Copy, PartialEq)]
pub enum Busy {
    Held,
    Gone,
    /// Another transaction changed it after a snapshot that the caller's isolation level keeps.
    Conflict,
}

/// It must be finished, unless an error ends the transaction.
#[must_use]
pub struct Writer<'a> {
    table: &'a Table,
    state: *mut EState,
    target: *mut ResultRelInfo,
    old: *mut TupleTableSlot,
    new: *mut TupleTableSlot,
}

pub struct Locked<'a> {
    writer: &'a Writer<'a>,
    row: Row<'a>,
}

impl Table {
    pub fn writer(&self) -> Writer<'_> {
        // SAFETY: this is the set-up that ExecSimpleRelationInsert and its kin need. The slots
        // are registered with the state, which `finish` frees.
        unsafe {
            let state = pg_sys::CreateExecutorState();
            (*state).es_snapshot = self.snapshot;
            (*state).es_output_cid = pg_sys::GetCurrentCommandId(true);
            let target = pg_sys::palloc0(size_of::<ResultRelInfo>()).cast::<ResultRelInfo>();
            pg_sys::InitResultRelInfo(target, self.relation, 0, null_mut(), 0);
            (*state).es_opened_result_relations = pg_sys::lappend(null_mut(), target.cast());
            pg_sys::AfterTriggerBeginQuery();
            let slot = || pg_sys::table_slot_create(self.relation, &raw mut (*state).es_tupleTable);
            Writer {
                table: self,
                state,
                target,
                old: slot(),
                new: slot(),
            }
        }
    }

    /// Runs `work`, which must not wait for a transaction, while no other backend runs its own.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> T) -> T {
        let mode = pg_sys::ExclusiveLock as i32;
        // SAFETY: the table is open. PostgreSQL itself takes no such lock on a table's page.
        unsafe { pg_sys::LockPage(self.relation, 0, mode) };
        let result = work();
        // SAFETY: it was taken above; an error would have released it.
        unsafe { pg_sys::UnlockPage(self.relation, 0, mode) };
        result
    }
}

impl Writer<'_> {
    /// Columns without a cell are null.
    pub fn insert(&mut self, cells: &[Cell]) -> Place {
        pg_sys::check_for_interrupts!();
        self.open_indexes();
        self.compose(self.new, None, cells);
        // SAFETY: the slot holds a row of the target.
        unsafe {
            pg_sys::ExecSimpleRelationInsert(self.target, self.state, self.new);
            Place((*self.new).tts_tid)
        }
    }

    /// Fills whole pages at a time, as `COPY` does.
    pub fn insert_all<const N: usize>(&mut self, rows: impl IntoIterator<Item = [Cell; N]>) {
        self.open_indexes();
        let (mut slots, mut filled) = (vec![self.new], 0);
        for cells in rows {
            if filled == ROWS_AT_ONCE {
                self.insert_slots(&mut slots);
                filled = 0;
            } else if filled == slots.len() {
                // SAFETY: the slot is registered with the state, which `finish` frees.
                slots.push(unsafe {
                    pg_sys::table_slot_create(
                        self.table.relation,
                        &raw mut (*self.state).es_tupleTable,
                    )
                });
            }
            self.compose(slots[filled], None, &cells);
            filled += 1;
        }
        self.insert_slots(&mut slots[..filled]);
    }

    fn insert_slots(&self, slots: &mut [*mut TupleTableSlot]) {
        pg_sys::check_for_interrupts!();
        let Writer { target, state, .. } = *self;
        let relation = self.table.relation;
        // SAFETY: each slot holds a row of the target. These are the steps of
        // ExecSimpleRelationInsert, less those for BEFORE triggers and generated columns, which
        // the table lacks.
        unsafe {
            for &slot in slots.iter() {
                (*slot).tts_tableOid = self.table.oid();
                if !(*(*relation).rd_att).constr.is_null() {
                    pg_sys::ExecConstraints(target, slot, state);
                }
                if (*(*relation).rd_rel).relispartition {
                    pg_sys::ExecPartitionCheck(target, slot, state, true);
                }
            }
            let (count, command) = (slots.len() as i32, (*state).es_output_cid);
            pg_sys::table_multi_insert(relation, slots.as_mut_ptr(), count, command, 0, null_mut());
            for &slot in slots.iter() {
                let deferred = version::index_new_row(target, slot, state);
                pg_sys::ExecARInsertTriggers(state, target, slot, deferred, null_mut());
            }
            if let Some(expressions) = (*state).es_per_tuple_exprcontext.as_ref() {
                pg_sys::MemoryContextReset(expressions.ecxt_per_tuple_memory);
            }
        }
    }

    /// Deletes exactly this version of a row of this call's snapshot, after any transaction that
    /// holds it, and saves the WAL of locking it first. After `false`, go by way of `lock`.
    pub fn delete_unlocked(&mut self, Place(mut place): Place) -> bool {
        let Table {
            relation, snapshot, ..
        } = *self.table;
        // SAFETY: the table is open, and the snapshot keeps the row from being vacuumed away.
        unsafe {
            if (*relation)
                .trigdesc
                .as_ref()
                .is_some_and(|has| has.trig_delete_after_row)
            {
                return false;
            }
            pg_sys::CheckCmdReplicaIdentity(relation, pg_sys::CmdType::CMD_DELETE);
            let (command, waits, moves) = ((*self.state).es_output_cid, true, false);
            let result = pg_sys::table_tuple_delete(
                relation,
                &mut place,
                command,
                snapshot,
                null_mut(),
                waits,
                &mut Default::default(),
                moves,
            );
            result == TM_Result::TM_Ok
        }
    }

    /// Deleting needs none of them.
    fn open_indexes(&self) {
        // SAFETY: the target is live, and gets a description for each index that it opens.
        unsafe {
            if (*self.target).ri_NumIndices > 0 {
                return;
            }
            pg_sys::ExecOpenIndices(self.target, false);
            // PostgreSQL searches a full page for old versions of unchanged keys, and cannot tell
            // here which those are. Only the unique keys never change.
            for number in 0..(*self.target).ri_NumIndices as usize {
                let index = &mut **(*self.target).ri_IndexRelationInfo.add(number);
                version::hint_key_unchanged(index, index.ii_Unique);
            }
        }
    }

    /// What is stored at a remembered place, if that is still a row of this call's snapshot.
    pub fn fetch(&mut self, Place(mut place): Place) -> Option<Row<'_>> {
        let Table {
            relation,
            snapshot,
            shape,
            ..
        } = *self.table;
        // SAFETY: the page is checked to exist, and the fetch checks the place within it.
        unsafe {
            let pages =
                pg_sys::RelationGetNumberOfBlocksInFork(relation, pg_sys::ForkNumber::MAIN_FORKNUM);
            (pgrx::itemptr::item_pointer_get_both(place).0 < pages
                && pg_sys::table_tuple_fetch_row_version(relation, &mut place, snapshot, self.old))
            .then(|| Row::new(self.old, shape.fields))
        }
    }

    /// `place` must hold a row of this call's snapshot.
    pub fn lock(&mut self, Place(mut place): Place, wait: Wait) -> Result<Locked<'_>, Busy> {
        let follows = wait != Wait::Skip && !keeps_snapshot();
        let policy = match wait {
            Wait::Block => pg_sys::LockWaitPolicy::LockWaitBlock,
            Wait::Skip | Wait::Never => pg_sys::LockWaitPolicy::LockWaitSkip,
        };
        // SAFETY: the snapshot keeps the row from being vacuumed away.
        let result = unsafe {
            pg_sys::table_tuple_lock(
                self.table.relation,
                &mut place,
                self.table.snapshot,
                self.old,
                (*self.state).es_output_cid,
                pg_sys::LockTupleMode::LockTupleNoKeyExclusive,
                policy,
                if follows {
                    pg_sys::TUPLE_LOCK_FLAG_FIND_LAST_VERSION as u8
                } else {
                    0
                },
                &mut Default::default(),
            )
        };
        match result {
            TM_Result::TM_Ok => Ok(Locked {
                // SAFETY: the slot now holds the locked row.
                row: unsafe { Row::new(self.old, self.table.shape.fields) },
                writer: self,
            }),
            TM_Result::TM_WouldBlock => Err(Busy::Held),
            TM_Result::TM_Updated | TM_Result::TM_Deleted if keeps_snapshot() => {
                Err(Busy::Conflict)
            }
            _ => Err(Busy::Gone),
        }
    }

    /// Fills one of this writer's slots with `cells`, and the rest from `base`.
    fn compose(&self, slot: *mut TupleTableSlot, base: Option<&Row>, cells: &[Cell]) {
        let fields = self.table.shape.fields;
        // SAFETY: a cleared slot has one value and one flag for each column, to be filled.
        let (values, nulls) = unsafe {
            pg_sys::ExecClearTuple(slot);
            let count = (*(*slot).tts_tupleDescriptor).natts as usize;
            (
                slice::from_raw_parts_mut((*slot).tts_values, count),
                slice::from_raw_parts_mut((*slot).tts_isnull, count),
            )
        };
        nulls.fill(true);
        let kept = fields.iter().filter_map(|&field| {
            Some(Cell {
                field,
                datum: base?.datum(field)?,
            })
        });
        for Cell { field, datum } in kept.chain(cells.iter().copied()) {
            assert!(fields[field.place] == field);
            (values[field.place], nulls[field.place]) = (datum, false);
        }
        // SAFETY: every column is null or has a value of its type.
        unsafe { pg_sys::ExecStoreVirtualTuple(slot) };
    }

    /// Fires the AFTER triggers, and shows the changes to the rest of the transaction.
    pub fn finish(self) {
        // SAFETY: this consumes the only owner of the state.
        unsafe {
            pg_sys::AfterTriggerEndQuery(self.state);
            pg_sys::ExecResetTupleTable((*self.state).es_tupleTable, false);
            pg_sys::ExecCloseResultRelations(self.state);
            pg_sys::FreeExecutorState(self.state);
            pg_sys::CommandCounterIncrement();
        }
    }
}

impl Locked<'_> {
    pub fn update(self, cells: &[Cell]) -> Place {
        let Writer {
            target,
            state,
            old,
            new,
            ..
        } = *self.writer;
        self.writer.open_indexes();
        self.writer.compose(new, Some(&self.row), cells);
        // SAFETY: the old row is locked. Only BEFORE triggers, which the table lacks, need the null.
        unsafe {
            pg_sys::ExecSimpleRelationUpdate(target, state, null_mut(), old, new);
            Place((*new).tts_tid)
        }
    }

    pub fn delete(self) {
        let Writer {
            target, state, old, ..
        } = *self.writer;
        // SAFETY: as for `update`.
        unsafe { pg_sys::ExecSimpleRelationDelete(target, state, null_mut(), old) }
    }
}

impl<'a> Deref for Locked<'a> {
    type Target = Row<'a>;

    fn deref(&self) -> &Row<'a> {
        &self.row
    }
}
