//! How large ranges and segments are.

/// A step doubles if the refill before it is younger than this, so that half a range outlasts
/// a slow disk or a ticket server's timeout.
const GROW_BELOW_MS: i64 = 10_000;
/// A step halves if the refill before it is older than this.
const SHRINK_ABOVE_MS: i64 = 300_000;
/// A statement draws this many values singly, so small inserts are dense whoever else draws.
const SINGLE_DRAWS: i64 = 16;

/// The step of the next refill, within `least ..= most`.
pub fn adapt(step: i64, since_refill_ms: i64, least: i64, most: i64) -> i64 {
    let step = match since_refill_ms {
        ..GROW_BELOW_MS => step * 2,
        GROW_BELOW_MS..=SHRINK_ABOVE_MS => step,
        _ => step / 2,
    };
    step.min(most).max(least)
}

/// Cuts a step to a thousandth of the slots `left`, so that restarts cannot use up a small type.
pub fn cut(step: i64, left: i64) -> i64 {
    step.min(left / 1000).max(1)
}

/// The next segment of a statement that has drawn `drawn` values.
pub fn segment(drawn: i64, cache: i64) -> i64 {
    if drawn < SINGLE_DRAWS {
        1
    } else {
        (drawn / 8).min(cache)
    }
}
