//! Streams against plain models, with seeded operations.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

type Model = BTreeMap<Id, Vec<Vec<u8>>>;

fn listed<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Vec<(Id, Vec<Vec<u8>>)> {
    let words =
        |entry: Entry| entry.pairs().flat_map(|(field, value)| [field.to_vec(), value.to_vec()]).collect();
    entries.map(|entry| (entry.id, words(entry))).collect()
}

fn near(random: &mut Rng, last: Id) -> Id {
    Id { ms: last.ms.saturating_sub(random.u64(..60)), seq: random.u64(..3) }
}

fn add(stream: &mut Stream, model: &mut Model, limits: &Limits, random: &mut Rng) {
    let next_ms = Id { ms: stream.last_id.ms + 1, seq: random.u64(..2) };
    let id = if random.bool() { next_ms } else { stream.last_id.next().unwrap() };
    let mut words = Vec::new();
    for _ in 0..random.usize(1..3) {
        words.push(random.choice(["f", "f", "f", "7", ""]).unwrap().into());
        words.push(if random.bool() {
            random.i64(..).to_string().into()
        } else {
            vec![b'v'; random.usize(..200)]
        });
    }
    stream.add(id, &words.iter().map(Vec::as_slice).collect::<Vec<_>>(), limits);
    model.insert(id, words);
}

/// Whatever a trim removes, its exact form must remove the same from a copy and from the model.
fn trim(stream: &mut Stream, model: &mut Model, random: &mut Rng) {
    let by_id = Threshold::MinId(near(random, stream.last_id));
    let threshold = if random.bool() { Threshold::MaxLen(random.usize(..150)) } else { by_id };
    let references = random.choice([References::Keep, References::Delete, References::Respect]).unwrap();
    let (approximate, mut copy) = (random.bool(), stream.clone());
    let limit = if approximate { random.usize(1..200) } else { usize::MAX };
    let trimmed = stream.trim(Trim { threshold, approximate, limit }, references);
    assert!(trimmed.count <= limit);

    let is_exact = !approximate && references != References::Respect;
    let mut len = model.len();
    model.retain(|id, _| {
        let is_past = match if is_exact { threshold } else { trimmed.exactly } {
            Threshold::MaxLen(max) => len > max,
            Threshold::MinId(min) => *id < min,
        };
        let goes = is_past && references.release(&mut copy.groups, *id);
        len -= usize::from(goes);
        !goes
    });
    let again =
        copy.trim(Trim { threshold: trimmed.exactly, approximate: false, limit: usize::MAX }, references);
    assert_eq!((again.count, copy.entries.len()), (trimmed.count, model.len()));
}

#[test]
fn entries_match_a_sorted_map() {
    for seed in 0..30 {
        let random = &mut Rng::with_seed(seed);
        let limits = Limits {
            stream_node_max_entries: random.choice([0, 1, 3, 100]).unwrap(),
            stream_node_max_bytes: random.choice([0, 300, 4096]).unwrap(),
            ..Limits::default()
        };
        let (mut stream, mut model) = (Stream::default(), Model::new());
        stream.groups.insert(b"g", Group { last_delivered: Id::MAX, ..Group::default() });
        for _ in 0..400 {
            let id = near(random, stream.last_id);
            match random.u8(..40) {
                0 => trim(&mut stream, &mut model, random),
                1 => stream.last_id = model.keys().next_back().copied().unwrap_or_default(),
                2..6 => stream.groups.get_mut(b"g").unwrap().pending.set(id, None, 0, 0),
                6..18 => assert_eq!(stream.delete(id), model.remove(&id).is_some()),
                _ => add(&mut stream, &mut model, &limits, random),
            }
            let (start, end) = (near(random, id), near(random, stream.last_id));
            let mut expected: Vec<_> =
                model.clone().into_iter().filter(|(id, _)| (start..=end).contains(id)).collect();
            assert_eq!(listed(stream.entries.range(start, end, false)), expected, "seed {seed}");
            expected.reverse();
            assert_eq!(listed(stream.entries.range(start, end, true)), expected, "seed {seed}");
            assert_eq!(stream.entries.len(), model.len());
        }
        let mut reloaded = Entries::default();
        for node in stream.entries.nodes() {
            assert!(reloaded.push_node(Node::from_listpack(node.base, node.listpack().clone()).unwrap()));
        }
        assert_eq!(listed(reloaded.after(Id::MIN)), Vec::from_iter(model));
    }
}

#[test]
fn pending_entries_match_a_list() {
    let random = &mut Rng::with_seed(1);
    let owners = [None, Some(Name::from(&b""[..])), Some(Name::from(&b"b"[..]))];
    let (mut list, mut model) = (PendingList::default(), Vec::<(Id, Option<Name>, i64)>::new());
    for _ in 0..3000 {
        let (id, owner) = (Id::from(random.u128(..300)), random.choice(&owners).unwrap().clone());
        let old = model.iter().position(|it| it.0 == id).map(|index| model.remove(index));
        if random.u8(..4) == 0 {
            assert_eq!(list.remove(id).map(|it| (it.id, it.owner, it.delivered)), old);
        } else {
            let delivered = if owner.is_some() { random.i64(0..9) } else { 0 };
            list.set(id, owner.clone(), delivered, 1);
            model.push((id, owner.clone(), delivered));
        }
        model.sort_by_key(|it| (it.1.is_some(), it.2));
        assert!(list.oldest_first().map(|it| it.id).eq(model.iter().map(|it| it.0)));
        assert_eq!(list.count_of(owner.as_deref()), model.iter().filter(|it| it.1 == owner).count());
        let mut later: Vec<_> = model.iter().filter(|it| it.0 >= id).collect();
        later.sort();
        assert!(list.range(id, Id::MAX).map(|it| it.id).eq(later.iter().map(|it| it.0)));
        later.retain(|it| it.1 == owners[2]);
        assert!(list.range_of(b"b", id, Id::MAX).map(|it| it.id).eq(later.iter().map(|it| it.0)));
    }
}

#[test]
fn content_ids_are_those_in_a_dump_from_redis() {
    let id = |pairs: &[&[u8]]| u128::from_be_bytes(content_id(pairs));
    assert_eq!(id(&[b"f", b"v"]), 0x6e95729e_e727f081_4aedffba_55730079);
    assert_eq!(id(&[b"g", b"w", b"f", b"v"]), 0x845d0993_5adce8c4_9c7b2395_50de2bcd);
    assert_eq!(id(&[b"f", b"v", b"f", b"v"]), 0x9a79073b_2d2a35cb_a229f103_f1b26a64);
}
