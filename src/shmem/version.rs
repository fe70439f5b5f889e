//! Which builds of the library may share their memory.

use super::Plan;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Raise the number whenever a type in shared memory changes, or the meaning of one of its fields.
/// Users must then restart their servers. `tests/model` notices a changed type, but not a changed
/// meaning. It is text, so that `strings segseq.so` shows it.
static LAYOUT: &str = "segseq shared memory layout 2";

/// The compiler counts too, as it is free to lay out an `Option` or a tuple in another way.
pub fn fingerprint() -> u64 {
    let layout = (
        std::hint::black_box(LAYOUT),
        env!("SEGSEQ_COMPILER"),
        Plan::new(1).size,
    );
    BuildHasherDefault::<DefaultHasher>::new().hash_one(layout)
}
