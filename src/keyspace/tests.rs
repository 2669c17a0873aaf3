use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::*;
use crate::rdb::{self, Reader, Record, Style};

type Model = BTreeMap<(usize, Vec<u8>), (Vec<u8>, Option<i64>)>;

fn keyspace() -> (Keyspace, Rc<Cell<i64>>) {
    let time = Rc::new(Cell::new(1_000));
    let source = time.clone();
    (Keyspace::new(3, Clock::new(move || source.get(), || 0)), time)
}

fn contents(keys: &Keyspace) -> Model {
    let entries = keys.databases.iter().enumerate().flat_map(|(n, it)| it.table.iter().map(move |e| (n, e)));
    entries
        .map(|(n, e)| ((n, e.key().to_vec()), (e.value().string().unwrap().to_vec(), e.deadline())))
        .collect()
}

fn decode(body: &[u8]) -> Model {
    let (mut model, mut reader) = (Model::new(), Reader::default());
    reader.feed(&[&rdb::header(rdb::NEWEST_VERSION), body].concat());
    while let Some(record) = reader.next(&Default::default()).unwrap() {
        if let Record::Text { db, key, text, deadline } = record {
            assert!(
                model.insert((db, key.into()), (text.into(), deadline)).is_none(),
                "a key was written twice"
            );
        }
    }
    model
}

fn random_write(keys: &mut Keyspace, time: &Cell<i64>, random: &mut fastrand::Rng) {
    time.set(time.get() + 1);
    keys.clock.advance();
    keys.selected = random.usize(..3);
    let key = format!("k{}", random.u32(..400)).into_bytes();
    let deadline = time.get() + random.i64(..3000).rem_euclid(3000);
    let value = "7".repeat(if random.u8(..40) == 0 { 20_000 } else { random.usize(..60) }).into_bytes();
    match random.u32(..1000) {
        0 => _ = keys.flush(keys.selected, random.bool()),
        1..5 => keys.swap(keys.selected, random.usize(..3)),
        5..20 => keys.expire_due(20),
        20..150 => _ = keys.remove(&key),
        150..250 => keys.set_deadline(&key, random.bool().then_some(deadline)),
        250..350 => {
            let len = keys.check_string(&key).ok().unwrap().map_or(0, |it| it.text().len());
            let at = random.usize(..=len);
            let string = keys.string_mut(&key, &mut std::iter::once(at..at + 1)).ok().unwrap();
            string.push(b'x');
            string[at] = random.u8(..);
        }
        350..450 => _ = keys.rename(&key, random.usize(..3), format!("k{}", random.u32(..400)).as_bytes()),
        _ => {
            let expiry = random.choice([Expiry::Keep, Expiry::Never, Expiry::At(deadline)]).unwrap();
            keys.set_string(&key, &value, expiry);
        }
    }
}

#[test]
fn a_snapshot_is_one_point_in_time_whatever_is_written_meanwhile() {
    let (mut keys, time) = keyspace();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        (0..500).for_each(|_| random_write(&mut keys, &time, &mut random));
        let expected = contents(&keys);
        keys.start_snapshot(Style::Compact);
        let (mut written, mut done) = (Vec::new(), None);
        while done.is_none() {
            (0..random.u32(..40)).for_each(|_| random_write(&mut keys, &time, &mut random));
            let slice;
            (slice, done) = keys.continue_snapshot(300);
            written.extend(slice);
        }
        assert_eq!(decode(&written), expected);
    }
}

#[test]
fn rolling_back_takes_back_every_change() {
    let (mut keys, time) = keyspace();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..100 {
        (0..300).for_each(|_| random_write(&mut keys, &time, &mut random));
        let expected = contents(&keys);
        keys.start_undo();
        (0..random.u32(..1000)).for_each(|_| random_write(&mut keys, &time, &mut random));
        let mut undo = keys.end_undo().unwrap();
        while !keys.roll_back(&mut undo, 50, &Default::default()) {}
        keys.discard_undo(undo);
        assert_eq!(contents(&keys), expected);
        let indexed: usize = keys.databases.iter().map(|database| database.deadlines.len()).sum();
        assert_eq!(indexed, expected.values().filter(|(_, deadline)| deadline.is_some()).count());
    }
}

#[test]
fn active_expiry_removes_exactly_the_keys_that_are_due() {
    let (mut keys, time) = keyspace();
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..50 {
        (0..500).for_each(|_| random_write(&mut keys, &time, &mut random));
        let mut expected = contents(&keys);
        expected.retain(|_, (_, deadline)| deadline.is_none_or(|deadline| deadline >= time.get()));
        while keys.next_expiry() <= time.get() {
            keys.expire_due(7);
        }
        assert_eq!(contents(&keys), expected);
        let indexed: usize = keys.databases.iter().map(|database| database.deadlines.len()).sum();
        assert_eq!(indexed, expected.values().filter(|(_, deadline)| deadline.is_some()).count());
    }
}
