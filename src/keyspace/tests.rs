use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::*;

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

fn encode_as_line(out: &mut Vec<u8>, switch_to: Option<Heading>, entry: &Entry) -> u8 {
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
    let number = switch_to.map_or(String::new(), |it| it.number.to_string());
    let deadline = entry.deadline().map_or(String::new(), |deadline| deadline.to_string());
    let value = text(&entry.value().string().unwrap().text());
    out.extend(format!("{number},{},{value},{deadline}\n", text(entry.key())).bytes());
    0
}

fn decode_lines(bytes: Vec<u8>) -> Model {
    let (mut model, mut number) = (Model::new(), 0);
    for line in String::from_utf8(bytes).unwrap().lines() {
        let fields: Vec<_> = line.split(',').collect();
        number = fields[0].parse().unwrap_or(number);
        let twice = model.insert((number, fields[1].into()), (fields[2].into(), fields[3].parse().ok()));
        assert!(twice.is_none(), "{line} was written twice");
    }
    model
}

fn random_write(keys: &mut Keyspace, time: &Cell<i64>, random: &mut fastrand::Rng) {
    time.set(time.get() + 1);
    keys.clock.advance();
    keys.selected = random.usize(..3);
    let key = format!("k{}", random.u32(..400)).into_bytes();
    let deadline = time.get() + random.i64(..3000).rem_euclid(3000);
    let value = "7".repeat(random.usize(..60)).into_bytes();
    match random.u32(..1000) {
        0 => _ = keys.flush(keys.selected, random.bool()),
        1..5 => keys.swap(keys.selected, random.usize(..3)),
        5..20 => keys.expire_due(20),
        20..150 => _ = keys.remove(&key),
        150..250 => keys.set_deadline(&key, random.bool().then_some(deadline)),
        250..350 => keys.string_mut(&key).ok().unwrap().push(b'x'),
        350..450 => {
            if let Some(mut entry) = keys.remove(&key) {
                entry.rename(format!("k{}", random.u32(..400)).as_bytes());
                keys.within(random.usize(..3), |keys| _ = keys.put(entry));
            }
        }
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
        keys.start_snapshot(encode_as_line);
        let (mut written, mut done) = (Vec::new(), None);
        while done.is_none() {
            (0..random.u32(..40)).for_each(|_| random_write(&mut keys, &time, &mut random));
            let slice;
            (slice, done) = keys.continue_snapshot(300);
            written.extend(slice);
        }
        assert_eq!(decode_lines(written), expected);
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
