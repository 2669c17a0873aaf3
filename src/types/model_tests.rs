//! Each collection against a plain model, under limits small enough to cross every encoding.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::hash::Hash;
use super::intset::Intset;
use super::limits::Limits;
use super::list::{End, List};
use super::listpack::Listpack;
use super::set::Set;
use super::sorted_set::SortedSet;
use crate::text::element::Element;

const LIMITS: Limits = Limits {
    hash_max_listpack_entries: 12,
    hash_max_listpack_value: 64,
    set_max_intset_entries: 12,
    set_max_listpack_entries: 12,
    set_max_listpack_value: 64,
    zset_max_listpack_entries: 12,
    zset_max_listpack_value: 64,
    list_max_listpack_size: 6,
    list_compress_depth: 1,
    stream_node_max_bytes: 0,
    stream_node_max_entries: 0,
    stream_idmp_duration: 1,
    stream_idmp_maxsize: 1,
    hll_sparse_max_bytes: 0,
};

/// An integer on or beside a boundary between widths.
fn integer(random: &mut Rng) -> i64 {
    (random.choice([1i64, -1]).unwrap() << random.choice([0, 7, 12, 15, 23, 31, 63]).unwrap())
        .wrapping_add(random.i64(-1..=0))
}

fn text(random: &mut Rng) -> Vec<u8> {
    match random.u8(..40) {
        0 => vec![b'x'; random.choice([0, 63, 64, 125, 126, 4095, 4096, 9000, 16_378]).unwrap()],
        1..20 => integer(random).to_string().into_bytes(),
        _ => vec![b'm', random.u8(..20)],
    }
}

fn texts<'a>(elements: impl Iterator<Item = Element<'a>>) -> Vec<Vec<u8>> {
    elements.map(Element::to_vec).collect()
}

/// Runs `step` on many fresh pairs of a collection and its model, and returns the encodings it saw.
fn explore<T: Default, Model: Default>(
    step: impl Fn(&mut T, &mut Model, &mut Rng) -> &'static str,
) -> Vec<&'static str> {
    let mut encodings = BTreeSet::new();
    for seed in 0..60 {
        let (mut subject, mut model, mut random) = (T::default(), Model::default(), Rng::with_seed(seed));
        encodings.extend((0..150).map(|_| step(&mut subject, &mut model, &mut random)));
    }
    encodings.into_iter().collect()
}

#[test]
fn listpack_behaves_as_a_vector() {
    explore(|pack: &mut Listpack, model: &mut Vec<Vec<u8>>, random| {
        let (index, added) = (random.usize(..=model.len()), text(random));
        let removed = random.usize(..=2).min(model.len() - index);
        pack.splice(pack.position_of(index), removed, &[Element::Bytes(&added)]);
        model.splice(index..index + removed, [added.clone()]);
        assert_eq!(
            pack.find(&added, 1).map(|found| found.index),
            model.iter().position(|other| *other == added)
        );
        assert_eq!(&texts(pack.iter()), model);
        assert!(texts(pack.iter().rev()).iter().eq(model.iter().rev()));
        assert_eq!(Listpack::from_bytes(pack.as_bytes().to_vec()).unwrap().len(), model.len());
        "listpack"
    });
}

#[test]
fn listpack_counts_past_its_count_field() {
    let mut pack: Listpack = (0..65_536).map(Element::Integer).collect();
    assert_eq!(pack.len(), 65_536);
    pack.splice(pack.position_of(0), 2, &[]);
    assert_eq!(pack.as_bytes()[4..6], 65_534u16.to_le_bytes());
}

#[test]
fn damaged_listpacks_are_refused_or_still_consistent() {
    let mut random = Rng::with_seed(1);
    let sound: Listpack =
        [&b"a"[..], b"-5", b"70000", &[b'x'; 130], b""].map(Element::Bytes).into_iter().collect();
    for size in 0..sound.size() {
        assert!(Listpack::from_bytes(sound.as_bytes()[..size].to_vec()).is_none());
    }
    for _ in 0..20_000 {
        let mut bytes = sound.as_bytes().to_vec();
        bytes[random.usize(..sound.size())] = random.u8(..);
        if let Some(pack) = Listpack::from_bytes(bytes) {
            assert_eq!([pack.iter().count(), pack.iter().rev().count()], [pack.len(); 2]);
        }
    }
}

#[test]
fn intset_behaves_as_an_ordered_set() {
    explore(|set: &mut Intset, model: &mut BTreeSet<i64>, random| {
        let value = integer(random);
        assert_eq!(set.contains(value), model.contains(&value));
        if random.bool() {
            assert_eq!(set.insert(value), model.insert(value));
        } else {
            assert_eq!(set.remove(value), model.remove(&value));
        }
        assert!(Intset::from_bytes(set.as_bytes().to_vec()).unwrap().iter().eq(model.iter().copied()));
        "intset"
    });
    for damaged in [&[2, 0, 0, 0, 2, 0, 0, 0, 1, 0, 1, 0][..], &[2, 0, 0, 0, 2, 0, 0, 0, 1, 0], &[0; 8]] {
        assert!(Intset::from_bytes(damaged.to_vec()).is_none());
    }
}

#[test]
fn list_behaves_as_a_vector() {
    let encodings = explore(|list: &mut List, model: &mut Vec<Vec<u8>>, random| {
        let (added, back, index) = (text(random), random.bool(), random.usize(..model.len().max(1)));
        let end = if back { End::Back } else { End::Front };
        list.expect(1, added.len(), &LIMITS);
        match if model.is_empty() { 0 } else { random.u8(..12) } {
            0..4 => {
                list.push(end, &added, &LIMITS);
                model.insert(if back { model.len() } else { 0 }, added);
            }
            4..9 => {
                list.insert(index, end, &added, &LIMITS);
                model.insert(index + usize::from(back), added);
            }
            9 => {
                list.replace(index, &added, &LIMITS);
                model[index] = added;
            }
            10 => {
                let indexes = index..model.len().min(index + random.usize(..14));
                list.remove(indexes.clone(), &LIMITS);
                model.drain(indexes);
            }
            _ => {
                let (unwanted, most) = (model[index].clone(), random.usize(1..4));
                let found: Vec<_> = (0..model.len()).filter(|index| model[*index] == unwanted).collect();
                let count = found.len().min(most);
                assert_eq!(list.remove_equal(&unwanted, end, most, &LIMITS), count);
                let doomed = if back { &found[found.len() - count..] } else { &found[..count] };
                doomed.iter().rev().for_each(|index| drop(model.remove(*index)));
            }
        }
        let read = |indexes, end| {
            let mut texts = Vec::new();
            list.for_each(indexes, end, |element| texts.push(element.to_vec()));
            texts
        };
        let split = index.min(model.len());
        assert_eq!((list.len(), &read(0..list.len(), End::Front)), (model.len(), &*model));
        assert_eq!(read(split..model.len(), End::Front), model[split..]);
        assert!(read(0..split, End::Back).iter().eq(model[..split].iter().rev()));
        list.encoding()
    });
    assert_eq!(encodings, ["listpack", "quicklist"]);
}

#[test]
fn list_converts_back_at_half_the_limit() {
    let mut list = List::default();
    for _ in 0..7 {
        assert_eq!(list.encoding(), "listpack");
        list.expect(1, 1, &LIMITS);
        list.push(End::Back, b"a", &LIMITS);
    }
    for len in (3..7).rev() {
        assert_eq!(list.encoding(), "quicklist");
        list.remove(len..len + 1, &LIMITS);
    }
    assert_eq!(list.encoding(), "listpack");
}

#[test]
fn hash_behaves_as_a_map() {
    let encodings = explore(|hash: &mut Hash, model: &mut BTreeMap<Vec<u8>, Vec<u8>>, random| {
        let (field, value) = (text(random), text(random));
        assert_eq!(hash.get(&field).map(Element::to_vec).as_ref(), model.get(&field));
        if random.bool() {
            assert_eq!(hash.insert(&field, &value, &LIMITS), model.insert(field, value).is_none());
        } else {
            assert_eq!(hash.remove(&field), model.remove(&field).is_some());
        }
        let fields: BTreeMap<_, _> =
            hash.iter().map(|(field, value)| (field.to_vec(), value.to_vec())).collect();
        assert_eq!((hash.len(), &fields), (model.len(), &*model));
        hash.encoding()
    });
    assert_eq!(encodings, ["hashtable", "listpack"]);
}

#[test]
fn set_behaves_as_a_set() {
    let encodings = explore(|set: &mut Set, model: &mut BTreeSet<Vec<u8>>, random| {
        let member = text(random);
        let element = Element::compact(&member);
        assert_eq!(set.contains(element), model.contains(&member));
        match random.u8(..9) {
            0 => set.prefer_integers(&LIMITS),
            1..5 => assert_eq!(set.insert(element, &LIMITS), model.insert(member.clone())),
            _ => assert_eq!(set.remove(element), model.remove(&member)),
        }
        assert_eq!((set.len(), &BTreeSet::from_iter(texts(set.iter()))), (model.len(), &*model));
        assert_eq!(
            set.random(random).is_some_and(|member| model.contains(&member.to_vec())),
            !model.is_empty()
        );
        set.encoding()
    });
    assert_eq!(encodings, ["hashtable", "intset", "listpack"]);
}

#[test]
fn sorted_set_behaves_as_a_sorted_vector() {
    let encodings = explore(|set: &mut SortedSet, model: &mut Vec<(f64, Vec<u8>)>, random| {
        let (member, score) = (text(random), f64::from(random.i8(-6..6)) / f64::from(random.u8(1..4)));
        let rank = model.iter().position(|(_, other)| *other == member);
        assert_eq!(set.rank(&member), rank.map(|rank| (rank, model[rank].0)));
        assert_eq!(set.score(&member), rank.map(|rank| model.remove(rank).0));
        if random.u8(..4) == 0 {
            assert_eq!(set.remove(&member), rank.is_some());
        } else {
            assert_eq!(set.insert(&member, score, &LIMITS), rank.is_none());
            model.push((score, member));
            model.sort_by(|left, right| left.partial_cmp(right).unwrap());
        }
        let ranks =
            set.ranks_between(&|it| it.score() < score, &|it| it.score() > score + 1.0, random.bool());
        let expected = model.iter().filter(|(other, _)| (score..=score + 1.0).contains(other)).cloned();
        assert!(set.range(ranks.clone()).rev().map(|it| (it.score(), it.member.to_vec())).eq(expected.rev()));
        if random.u8(..20) == 0 {
            set.remove_range(ranks.clone());
            model.drain(ranks);
        }
        assert!(set.iter().map(|it| (it.score(), it.member.to_vec())).eq(model.iter().cloned()));
        set.encoding()
    });
    assert_eq!(encodings, ["listpack", "skiplist"]);
}
