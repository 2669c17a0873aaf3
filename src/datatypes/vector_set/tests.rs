use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::codes::Quantization;
use super::graph::Search;
use super::projection::Projection;
use super::set::VectorSet;
use super::undo::{go_back, way_back};
use crate::rdb::{self, payload};
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::output::{Output, Step};
use crate::types::value::{Kind, Value, ValueRef};

const QUANTIZATIONS: [Quantization; 3] = [Quantization::Bytes, Quantization::None, Quantization::Bits];

fn stored(set: &VectorSet) -> Vec<u8> {
    let mut bytes = Vec::new();
    set.write(&mut Output::whole(&mut bytes));
    bytes
}

fn dump(set: &VectorSet) -> Vec<u8> {
    payload::dump_unchecked(ValueRef::Object(&Value::from(set.clone())))
}

fn restore(payload: &[u8]) -> Option<VectorSet> {
    rdb::register(&super::TYPE);
    let (body, dialect) = payload::unseal(payload)?;
    VectorSet::of(&payload::restore(body, dialect, &Limits::default()).ok()?).cloned()
}

/// Around one of twenty centres.
fn clustered(random: &mut Rng, dimensions: usize) -> Vec<f32> {
    let mut centre = Rng::with_seed(random.u64(..20));
    (0..dimensions).map(|_| centre.f32() - 0.5 + 0.5 * (random.f32() - 0.5)).collect()
}

fn add(set: &mut VectorSet, name: u32, attributes: Option<&[u8]>, random: &mut Rng) {
    let code = set.codes().encode(&clustered(random, set.codes().dimensions));
    set.put(name.to_string().as_bytes(), &code, attributes, 24);
}

fn change(set: &mut VectorSet, random: &mut Rng) {
    let attributes = [None, Some(&b""[..]), Some(b"{}")][random.usize(..3)];
    match random.u8(..8) {
        0..3 if set.len() > 1 => drop(set.remove(random.u32(..set.graph.len))),
        3 if set.len() > 0 => set.set_attributes(random.u32(..set.graph.len), attributes.unwrap_or(b"1")),
        _ => add(set, random.u32(..300), attributes, random),
    }
}

fn check(set: &VectorSet) {
    let (links, nodes) = (&set.graph.links, 0..set.graph.len);
    for node in nodes.clone() {
        assert_eq!(set.find(set.name(node)), Some(node));
        for (level, list) in (0..).zip(set.graph.lists(node)) {
            assert!(list.is_sorted_by(|a, b| a < b) && !list.contains(&node));
            assert!(list.iter().all(|it| nodes.contains(it) && links.of(*it, level).contains(&node)));
        }
    }
    assert_eq!(set.names.len(), set.len());
    assert_eq!(set.attributed, nodes.clone().filter(|it| !set.attributes(*it).is_empty()).count());
    assert_eq!(links.entry, nodes.rev().max_by_key(|it| links.level(*it)));
}

#[test]
fn a_set_holds_what_a_map_does() {
    let (mut random, mut model) = (Rng::with_seed(1), BTreeMap::new());
    let mut set = VectorSet::new(Quantization::Bytes, 5, 4);
    for _ in 0..1500 {
        let name = random.u32(..150).to_string().into_bytes();
        if random.u8(..3) == 0 {
            assert_eq!(
                set.find(&name).and_then(|it| set.remove(it)).is_some(),
                model.remove(&name).is_some()
            );
        } else {
            let code = set.codes().encode(&clustered(&mut random, 5));
            assert_eq!(set.put(&name, &code, Some(&name), 10), model.insert(name, code).is_none());
        }
    }
    check(&set);
    assert!(set.names_in(0..set.len()).eq(model.keys()));
    for (name, code) in &model {
        let node = set.find(name).unwrap();
        assert!(set.codes().matches(node, code) && set.attributes(node) == name);
    }
}

#[test]
fn a_copy_that_is_reloaded_and_undone_stays_identical() {
    for (seed, quantization) in (0..).zip(QUANTIZATIONS) {
        let mut random = Rng::with_seed(seed);
        let mut set = VectorSet::new(quantization, 9, 4);
        add(&mut set, 0, None, &mut random);
        let mut copy = set.clone();
        for round in 0..500 {
            let before = copy.clone();
            change(&mut copy, &mut random);
            let way = way_back(&copy, &before).unwrap();
            assert!(way.is_empty() || go_back(&mut copy, &way).is_some());
            change(&mut copy, &mut random.clone());
            change(&mut set, &mut random);
            if round % 25 == 0 {
                check(&copy);
                assert_eq!(stored(&copy), stored(&set));
                copy = restore(&dump(&copy)).unwrap();
            }
        }
    }
}

#[test]
fn a_snapshot_shows_one_moment() {
    let (mut random, mut set) = (Rng::with_seed(2), VectorSet::new(Quantization::Bytes, 8, 4));
    set.projection = Some(Projection::new(600, 8));
    (0..200).for_each(|name| add(&mut set, name, Some(b"{}"), &mut random));
    let (expected, mut tail, mut steps, mut written) =
        (stored(&set), Vec::new(), Default::default(), Vec::new());
    set.write(&mut Output { bytes: &mut tail, steps: Some(&mut steps) });
    for step in steps {
        match step {
            Step::Bytes(bytes) => written.extend(bytes),
            Step::Run(mut run) => {
                while run(&mut written) {
                    change(&mut set, &mut random);
                }
            }
            Step::InPlace(_) => unreachable!(),
        }
    }
    assert_eq!([written, tail].concat(), expected);
}

#[test]
fn damage_is_refused_or_leaves_a_sound_set() {
    let (mut random, mut set) = (Rng::with_seed(3), VectorSet::new(Quantization::Bytes, 3, 4));
    set.projection = Some(Projection::new(4, 3));
    (0..12).for_each(|name| add(&mut set, name, Some(b"1"), &mut random));
    let mut later = set.clone();
    later.remove(2);
    let (payload, way) = (dump(&set), way_back(&later, &set).unwrap());
    let mut accepted = [0; 2];
    for _ in 0..1000 {
        let mut damage = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            let at = random.usize(..bytes.len());
            bytes[at] = if random.bool() { random.u8(..) } else { random.u8(..16) };
            bytes
        };
        let mut undone = later.clone();
        let sets = [restore(&damage(&payload)), go_back(&mut undone, &damage(&way)).map(|()| undone)];
        for (count, set) in accepted.iter_mut().zip(sets) {
            let Some(mut set) = set else { continue };
            *count += 1;
            check(&set);
            change(&mut set, &mut random);
            check(&set);
        }
    }
    assert!(accepted.iter().all(|count| (100..950).contains(count)), "{accepted:?}");
}

/// The share of the true nearest ten that walks find.
fn recall(set: &VectorSet, filter: Option<&dyn Fn(u32) -> bool>, random: &mut Rng) -> f64 {
    let mut hits = 0;
    for _ in 0..20 {
        let probe = &set.codes().probe_of_query(&clustered(random, set.codes().dimensions));
        let find = |ef| set.graph.nearest(&Search { probe, count: 10, ef, filter, effort: usize::MAX });
        let exact = BTreeSet::from_iter(find(None));
        hits += find(Some(16)).iter().filter(|it| exact.contains(it)).count();
    }
    hits as f64 / 200.0
}

#[test]
fn walks_find_the_nearest_after_most_elements_are_replaced() {
    let (mut random, mut set) = (Rng::with_seed(4), VectorSet::new(Quantization::Bytes, 16, 8));
    (0..1000).for_each(|name| add(&mut set, name, None, &mut random));
    assert!(recall(&set, None, &mut random) >= 0.95);
    for name in 1000..2200 {
        set.remove(random.u32(..set.graph.len));
        add(&mut set, name, None, &mut random);
    }
    check(&set);
    assert!(recall(&set, None, &mut random) >= 0.95);
    assert!(recall(&set, Some(&|node| node % 3 == 0), &mut random) >= 0.95);
}

#[test]
fn equal_vectors_all_stay_reachable() {
    let mut set = VectorSet::new(Quantization::Bytes, 2, 4);
    for name in 0..600u32 {
        let code = set.codes().encode(&[[1.0, 2.0], [0.0, 0.0], [-3.0, 1.0]][name as usize % 3]);
        set.put(&name.to_le_bytes(), &code, None, 16);
    }
    let (mut reached, mut frontier) = (BTreeSet::from([0]), vec![0]);
    while let Some(node) = frontier.pop() {
        frontier.extend(set.graph.links.of(node, 0).iter().filter(|it| reached.insert(**it)));
    }
    assert_eq!(reached.len(), 600);
}
