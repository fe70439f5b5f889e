//! Being told when a function that may insert rows begins and ends. Triggers are such functions.
//! Procedures and `DO` blocks are not.

use crate::pg::local::Local;
use crate::pg::report;
use crate::pg::sys::{self, Received};
use pgrx::pg_sys::{self, Datum, FmgrHookEventType, Oid, SysCacheIdentifier::PROCOID};
use std::cell::{Cell, RefCell};
use std::ffi::c_int;

/// The built-in languages.
const INTERNAL: u32 = 12;
const C: u32 = 13;
const SQL: u32 = 14;

/// What the callbacks of [`around_functions`] keep while a function runs.
type Saved = i64;

#[derive(Clone, Copy)]
struct Hooks {
    begin: fn() -> Saved,
    end: fn(Saved),
    /// Those of other extensions.
    next_needs: pg_sys::needs_fmgr_hook_type,
    next: pg_sys::fmgr_hook_type,
}

static HOOKS: Local<Cell<Option<Hooks>>> = Local::new(Cell::new(None));
/// One for each running function that PostgreSQL has told of. It tells of some without being asked.
static RUNNING: Local<RefCell<Vec<Option<Saved>>>> = Local::new(RefCell::new(Vec::new()));
/// Recent functions in C. Ours are among them, and each statement looks those up.
static IN_C: Local<[Cell<Oid>; 16]> = Local::new([const { Cell::new(Oid::INVALID) }; 16]);

/// Starts calling `begin` and `end`, also when a function fails, and returns false if it does so
/// already. It misses the functions that a statement has looked up before. Neither may fail.
pub fn around_functions(begin: fn() -> Saved, end: fn(Saved)) -> bool {
    if HOOKS.get().is_some() {
        return false;
    }
    unsafe extern "C" {
        safe static needs_fmgr_hook: Local<Cell<pg_sys::needs_fmgr_hook_type>>;
        safe static fmgr_hook: Local<Cell<pg_sys::fmgr_hook_type>>;
    }
    HOOKS.set(Some(Hooks {
        begin,
        end,
        next_needs: needs_fmgr_hook.replace(Some(needs_hook)),
        next: fmgr_hook.replace(Some(hook)),
    }));
    true
}

unsafe extern "C-unwind" fn needs_hook(function: Oid) -> bool {
    let next = HOOKS.get().and_then(|hooks| hooks.next_needs);
    // SAFETY: this is the outermost Rust frame, and holds nothing to drop.
    unsafe {
        next.is_some_and(|next| next(function))
            || in_c(function).get() != function && report::guard(|| Ok(may_insert(function)))
    }
}

unsafe extern "C-unwind" fn hook(
    event: FmgrHookEventType::Type,
    site: *mut pg_sys::FmgrInfo,
    state: *mut Datum,
) {
    let Some(hooks) = HOOKS.get() else { return };
    let is_start = event == FmgrHookEventType::FHET_START;
    // A function that began before the hook existed finds nothing here.
    if !is_start && let Some(kept) = RUNNING.borrow_mut().pop().flatten() {
        (hooks.end)(kept);
    }
    // SAFETY: this is the outermost Rust frame, and holds nothing to drop. The site is valid.
    unsafe {
        if let Some(next) = hooks.next {
            next(event, site, state);
        }
        if is_start {
            report::guard(|| {
                let is_function =
                    read_function((*site).fn_oid, |form, _| is_volatile_function(form));
                RUNNING.borrow_mut().push(is_function.then(hooks.begin));
                Ok(())
            });
        }
    }
}

fn in_c(function: Oid) -> &'static Cell<Oid> {
    &IN_C[function.to_u32() as usize % IN_C.len()]
}

fn is_volatile_function(form: &pg_sys::FormData_pg_proc) -> bool {
    (form.prokind as u8, form.provolatile as u8)
        == (pg_sys::PROKIND_FUNCTION, pg_sys::PROVOLATILE_VOLATILE)
}

fn may_insert(function: Oid) -> bool {
    read_function(function, |form, row| match form.prolang.to_u32() {
        INTERNAL | C => {
            in_c(function).set(function);
            false
        }
        // PostgreSQL inlines no function that has a hook, so one that only selects must not get one.
        SQL => is_volatile_function(form) && names_an_insert(row),
        _ => is_volatile_function(form),
    })
}

/// The body is either text or, after `BEGIN ATOMIC`, a printed tree that numbers its commands.
fn names_an_insert(row: pg_sys::HeapTuple) -> bool {
    let has = |column: u32, words: &[&str]| {
        let mut is_null = false;
        // SAFETY: the row is of this cache, and both columns are stored as text.
        let body = unsafe {
            let body = pg_sys::SysCacheGetAttr(PROCOID as c_int, row, column as i16, &mut is_null);
            if is_null {
                &[]
            } else {
                sys::Varlena::from_c(body.cast_mut_ptr()).bytes()
            }
        };
        words.iter().any(|word| {
            body.windows(word.len())
                .any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
        })
    };
    has(pg_sys::Anum_pg_proc_prosrc, &["insert", "merge", "call"])
        || has(
            pg_sys::Anum_pg_proc_prosqlbody,
            &[":commandType 3", ":commandType 5"],
        )
}

/// False for a function that has been dropped.
fn read_function(
    function: Oid,
    read: impl FnOnce(&pg_sys::FormData_pg_proc, pg_sys::HeapTuple) -> bool,
) -> bool {
    unsafe extern "C-unwind" {
        fn SearchSysCache1(cache: c_int, key: Datum) -> pg_sys::HeapTuple;
        fn ReleaseSysCache(row: pg_sys::HeapTuple);
    }
    // SAFETY: the key suits the cache, and the row is read before it is released.
    unsafe {
        let row = sys::protect(|| SearchSysCache1(PROCOID as c_int, function.into()));
        if row.is_null() {
            return false;
        }
        let answer = read(&*pg_sys::GETSTRUCT(row).cast(), row);
        ReleaseSysCache(row);
        answer
    }
}
