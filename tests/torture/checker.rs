//! Holds receipts against the guarantees. Each client's receipts come in the order it got them.

use std::collections::{HashMap, HashSet};

use crate::journal::{Promise, Receipt};

#[derive(Debug, Eq, PartialEq, thiserror::Error)]
pub enum Violation {
    #[error("{value} came twice:\n  {one:?}\n  {other:?}")]
    Twice {
        value: i64,
        one: Box<Receipt>,
        other: Box<Receipt>,
    },
    #[error("a client's values fell:\n  {earlier:?}\n  {later:?}")]
    Fell {
        earlier: Box<Receipt>,
        later: Box<Receipt>,
    },
    #[error("{series} has a gap at {value}")]
    Gap { series: &'static str, value: i64 },
    #[error("entry {seq} was pushed and never acked: {push:?}")]
    Lost { seq: i64, push: Box<Receipt> },
}

pub fn nothing_twice(receipts: &[Receipt]) -> Result<(), Violation> {
    let mut by_series = HashMap::<_, Vec<_>>::new();
    for receipt in receipts.iter().filter(|receipt| receipt.is_owned()) {
        by_series.entry(receipt.series).or_default().push(receipt);
    }
    for mut owned in by_series.into_values() {
        owned.sort_by_key(|receipt| receipt.run.first);
        // Stripes and shards interleave, so runs may overlap without sharing a value.
        let mut open = Vec::<&Receipt>::new();
        for other in owned {
            open.retain(|one| one.run.last() >= other.run.first);
            for &one in &open {
                if let Some(value) = one.run.common(other.run) {
                    let (one, other) = (Box::new(*one), Box::new(*other));
                    return Err(Violation::Twice { value, one, other });
                }
            }
            open.push(other);
        }
    }
    Ok(())
}

pub fn each_client_rising(receipts: &[Receipt]) -> Result<(), Violation> {
    // A value that was passed binds every shard, and is kept under `None`.
    let mut highest = HashMap::<_, &Receipt>::new();
    for later in receipts {
        let key = |shard| (later.client, later.series, shard);
        match later.promise {
            Promise::Drawn { shard } => {
                let bounds = [
                    highest.get(&key(None)).copied(),
                    highest.insert(key(Some(shard)), later),
                ];
                let mut bounds = bounds.into_iter().flatten();
                if let Some(earlier) = bounds.find(|bound| bound.run.last() >= later.run.first) {
                    let (earlier, later) = (Box::new(*earlier), Box::new(*later));
                    return Err(Violation::Fell { earlier, later });
                }
            }
            Promise::Passed => {
                let bound = highest.entry(key(None)).or_insert(later);
                if later.run.last() > bound.run.last() {
                    *bound = later;
                }
            }
            Promise::MarkLost => highest.retain(|&(client, series, shard), _| {
                shard.is_none() || (client, series) != (later.client, later.series)
            }),
            Promise::Owned | Promise::InDoubt => {}
        }
    }
    Ok(())
}

/// Every number from `start` to `last` went to a transaction that committed, or may have.
pub fn no_gap(
    receipts: &[Receipt],
    series: &'static str,
    start: i64,
    last: i64,
) -> Result<(), Violation> {
    let mut seen = vec![false; (last - start + 1) as usize];
    let of_series = receipts.iter().filter(|receipt| receipt.series == series);
    for value in of_series.flat_map(|receipt| receipt.run.values()) {
        if (start..=last).contains(&value) {
            seen[(value - start) as usize] = true;
        }
    }
    match seen.iter().position(|seen| !seen) {
        Some(index) => Err(Violation::Gap {
            series,
            value: start + index as i64,
        }),
        None => Ok(()),
    }
}

/// Every entry whose push committed had an ack that committed, or may have.
pub fn nothing_lost(receipts: &[Receipt], pushed: &str, acked: &str) -> Result<(), Violation> {
    let acks = receipts.iter().filter(|receipt| receipt.series == acked);
    let finished: HashSet<_> = acks.flat_map(|ack| ack.run.values()).collect();
    let pushes = receipts
        .iter()
        .filter(|receipt| receipt.series == pushed && receipt.is_owned());
    for &push in pushes {
        if let Some(seq) = push.run.values().find(|seq| !finished.contains(seq)) {
            let push = Box::new(push);
            return Err(Violation::Lost { seq, push });
        }
    }
    Ok(())
}
