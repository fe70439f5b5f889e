//! The shared memory. It is large, so a test lays it out once, and each execution gets a copy.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// A cache line, which is as far as anything in the memory is aligned. Copies of a whole page would
/// overflow the small stack of a loom thread.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(MaybeUninit<[u8; 64]>);

thread_local! {
    static FRESH: RefCell<Vec<Line>> = const { RefCell::new(Vec::new()) };
    static IN_USE: RefCell<Vec<Line>> = const { RefCell::new(Vec::new()) };
}

pub fn attach(
    _: u64,
    size: usize,
    initialise: impl FnOnce(NonNull<u8>),
    _: fn(),
) -> Option<NonNull<u8>> {
    IN_USE.with_borrow_mut(|lines| {
        if lines.is_empty() {
            lines.resize(
                size.div_ceil(size_of::<Line>()),
                Line(MaybeUninit::zeroed()),
            );
            initialise(NonNull::new(lines.as_mut_ptr())?.cast());
            FRESH.set(lines.clone());
        }
        NonNull::new(lines.as_mut_ptr().cast())
    })
}

pub fn reset() {
    IN_USE.with_borrow_mut(|lines| FRESH.with_borrow(|fresh| lines.copy_from_slice(fresh)));
}
