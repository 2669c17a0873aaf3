use std::collections::BTreeSet;

use super::*;

impl Keyed for [u8; 4] {
    fn key(&self) -> &[u8] {
        self
    }
}

fn toggle(table: &mut Table<[u8; 4]>, model: &mut BTreeSet<[u8; 4]>, key: [u8; 4], present: bool) {
    assert_eq!(table.get(&key).is_some(), model.contains(&key));
    if !present {
        assert_eq!(table.remove(&key).is_some(), model.remove(&key));
    } else if model.insert(key) {
        table.insert(key);
    }
}

#[test]
fn matches_a_plain_set_while_it_grows_and_shrinks() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut table, mut model) = (Table::default(), BTreeSet::new());
    for share_present in [90, 5, 60, 0] {
        for _ in 0..100_000 {
            let key = random.u32(..20_000).to_le_bytes();
            toggle(&mut table, &mut model, key, random.u32(..100) < share_present);
        }
        let mut cursor = table.move_links(0, usize::MAX);
        while cursor != 0 {
            cursor = table.move_links(cursor, usize::MAX);
        }
        for bucket in (0..table.buckets).map(|index| table.bucket(index)) {
            assert_eq!(bucket.chain().count(), bucket.entries().count().div_ceil(SLOTS).max(1));
        }
        assert_eq!(table.len(), model.len());
        assert_eq!(table.iter().copied().collect::<BTreeSet<_>>(), model);
        assert_eq!(table.clone().into_entries().count(), model.len());
        assert!((0..table.buckets).all(|index| table.bucket(index).chain().count() <= table.longest_chain));
        assert!(table.buckets <= model.len() / MERGE_LOAD + 1);
    }
}

#[test]
fn a_scan_meets_every_lasting_key_whatever_the_table_does() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut table, mut model) = (Table::default(), BTreeSet::new());
        let lasting: BTreeSet<_> = (0..random.u32(1..200)).map(|n| (n + 5000).to_le_bytes()).collect();
        lasting.iter().for_each(|key| toggle(&mut table, &mut model, *key, true));
        let (mut seen, mut cursor) = (BTreeSet::new(), 0);
        loop {
            cursor = match seed % 2 {
                0 => table.scan(cursor, |key| _ = seen.insert(*key)),
                _ => table.scan_some(cursor, random.usize(1..12), &mut |key| _ = seen.insert(*key)),
            };
            if cursor == 0 {
                break;
            }
            let present = random.bool();
            for n in 0..random.u32(..600) {
                toggle(&mut table, &mut model, n.to_le_bytes(), present);
            }
        }
        assert!(seen.is_superset(&lasting), "seed {seed}");
    }
}

#[test]
fn a_scan_of_a_still_table_meets_each_key_once() {
    let mut table = Table::default();
    for n in 0..300u32 {
        table.insert(n.to_le_bytes());
        let mut count = 0;
        let mut cursor = table.scan(0, |_| count += 1);
        while cursor != 0 {
            cursor = table.scan(cursor, |_| count += 1);
        }
        assert_eq!(count, n + 1);
    }
}

#[test]
fn entries_in_the_order_of_a_scan_leave_sampling_quick() {
    let (mut original, mut copy, mut cursor) = (Table::default(), Table::default(), 0);
    (0..100_000u32).for_each(|n| _ = original.insert(n.to_le_bytes()));
    while copy.len() < original.len() {
        cursor = original.scan(cursor, |key| _ = copy.insert(*key));
    }
    let longest = (0..copy.buckets).map(|index| copy.bucket(index).chain().count()).max().unwrap();
    assert!((longest..8).contains(&copy.longest_chain), "{}", copy.longest_chain);
}

#[test]
fn a_false_promise_of_entries_costs_a_bounded_share() {
    let mut table = Table::default();
    for n in 0..1000u32 {
        table.grow_ahead(usize::MAX, 1);
        table.insert(n.to_le_bytes());
    }
    assert_eq!(table.buckets, 1000 * MAX_HEAD_START / SPLIT_LOAD);
    assert!((0..1000u32).all(|n| table.get(&n.to_le_bytes()).is_some()));
}

#[test]
fn sampling_is_fair() {
    let mut table = Table::default();
    (0..200u32).for_each(|n| _ = table.insert(n.to_le_bytes()));
    let (mut random, mut hits) = (fastrand::Rng::with_seed(2), [0; 200]);
    for _ in 0..200_000 {
        hits[u32::from_le_bytes(*table.random(&mut random).unwrap()) as usize] += 1;
    }
    assert!(hits.iter().all(|count| (850..1150).contains(count)));
}
