//! The directory of pools, beside a plain list of keys.

use proptest::prelude::*;

use crate::model::directory::{Directory, Entry, Key, Usage};
use crate::support::seeded;

fn key(id: i32) -> Key {
    Key {
        database: 5,
        table: 7,
        id,
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_key_is_found_in_its_slot_until_it_is_evicted(
        capacity in 1..9usize, arrivals in prop::collection::vec((0..20i32, any::<u8>()), 1..40),
    ) {
        let (mut usage, mut entries) = (Usage::default(), vec![Entry::default(); capacity]);
        let mut directory = Directory { usage: &mut usage, entries: &mut entries };
        let mut ids = Vec::new();
        for (id, idle) in arrivals {
            let is_idle = |slot: usize| idle >> slot & 1 == 1;
            if ids.contains(&id) {
                continue;
            } else if let Some(slot) = directory.add(key(id)) {
                prop_assert!(slot == ids.len() && slot < capacity);
                ids.push(id);
            } else if let Some(slot) = directory.evict(key(id), is_idle) {
                prop_assert!(ids.len() == capacity && is_idle(slot));
                ids[slot] = id;
            } else {
                prop_assert!(!(0..capacity).any(is_idle));
            }
            for id in 0..20 {
                prop_assert_eq!(directory.find(key(id)), ids.iter().position(|&held| held == id));
            }
        }
    }
}
