//! The shared memory. It is large, so a test lays it out once, and each execution gets a copy.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

#[derive(Clone, Copy)]
#[repr(align(4096))]
struct Page(MaybeUninit<[u8; 4096]>);

thread_local! {
    static FRESH: RefCell<Vec<Page>> = const { RefCell::new(Vec::new()) };
    static IN_USE: RefCell<Vec<Page>> = const { RefCell::new(Vec::new()) };
}

pub fn attach(
    _: u64,
    size: usize,
    initialise: impl FnOnce(NonNull<u8>),
    _: fn(),
) -> Option<NonNull<u8>> {
    IN_USE.with_borrow_mut(|pages| {
        if pages.is_empty() {
            pages.resize(
                size.div_ceil(size_of::<Page>()),
                Page(MaybeUninit::zeroed()),
            );
            initialise(NonNull::new(pages.as_mut_ptr())?.cast());
            FRESH.set(pages.clone());
        }
        NonNull::new(pages.as_mut_ptr().cast())
    })
}

pub fn reset() {
    IN_USE.with_borrow_mut(|pages| FRESH.with_borrow(|fresh| pages.copy_from_slice(fresh)));
}
