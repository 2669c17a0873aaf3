use std::collections::VecDeque;

use fastrand::Rng;

use super::TYPES;
use super::bloom::{Bloom, Hashes, Plan};
use super::count_min::CountMin;
use super::cuckoo::{Cuckoo, Mark};
use super::digest::Digest;
use super::pages::{PAGE, Pages};
use super::stored::Sketch;
use super::top_k::TopK;
use crate::rdb::module::{self, ModuleName};
use crate::rdb::{Format, Input, Stop, write_length, write_number};
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::lzf;
use crate::types::output::{Output, Step};
use crate::types::value::{Kind, Value};

/// A sketch that the tests can make, and feed a random item. Feeding reads it too.
trait Subject: Sketch {
    fn sample(scale: usize) -> Self;
    fn feed(&mut self, random: &mut Rng);
}

fn item(random: &mut Rng) -> [u8; 2] {
    random.u16(..3000).to_le_bytes()
}

impl Subject for Bloom {
    fn sample(scale: usize) -> Self {
        let (mut filter, plan) = (Self::new(true, 2), Plan::first(8 * scale as u64, 0.01, true));
        filter.add_layer(plan, Pages::zeroed(plan.bytes() as usize));
        filter
    }

    fn feed(&mut self, random: &mut Rng) {
        let hashes = Hashes::of(&item(random));
        match self.add(hashes) {
            Some(_) => assert!(self.contains(hashes) && self.capacity() > 0),
            None if let Some(plan) = self.next_plan().filter(|it| it.bytes() < 1 << 20) => {
                self.add_layer(plan, Pages::zeroed(plan.bytes() as usize));
            }
            None => {}
        }
    }
}

impl Subject for Cuckoo {
    fn sample(scale: usize) -> Self {
        let bytes = 6 * scale.next_power_of_two();
        Self::from_parts(&[0, 0, 3, 20, 2], vec![Pages::zeroed(bytes), Pages::zeroed(2 * bytes)]).unwrap()
    }

    fn feed(&mut self, random: &mut Rng) {
        let mark = Mark::of(&item(random));
        assert!(!self.add(mark) || self.count(mark) > 0);
        if random.bool() {
            self.remove(mark);
        }
    }
}

impl Subject for CountMin {
    fn sample(scale: usize) -> Self {
        Self::from_parts(&[scale as u64, 3, 0], vec![Pages::zeroed(12 * scale)]).unwrap()
    }

    fn feed(&mut self, random: &mut Rng) {
        let item = item(random);
        assert_eq!(self.add(&item, random.u64(..9)), self.estimate(&item));
    }
}

impl Subject for TopK {
    fn sample(scale: usize) -> Self {
        let numbers = [scale as u64, scale as u64, 2, 0, 0.9f64.to_bits()];
        Self::from_parts(&numbers, vec![Pages::zeroed(16 * scale)]).unwrap()
    }

    fn feed(&mut self, random: &mut Rng) {
        self.add(&item(random), random.u32(..9));
    }
}

impl Subject for Digest {
    fn sample(scale: usize) -> Self {
        Self::new(scale as u64)
    }

    fn feed(&mut self, random: &mut Rng) {
        self.add(&[[random.f64(), f64::MAX, f64::MIN, -0.0][random.usize(..40).saturating_sub(36)]]);
        if let Some(curve) = self.curve().filter(|it| it.total < 99.0) {
            let rank = curve.rank_of(curve.value_at(random.f64() * curve.total));
            assert!((0.0..=curve.total).contains(&rank) && curve.mean_between(0.0, 0.7).is_finite());
        }
    }
}

macro_rules! for_each_type {
    ($check:ident) => {{
        $check::<Bloom>();
        $check::<Cuckoo>();
        $check::<CountMin>();
        $check::<TopK>();
        $check::<Digest>();
    }};
}

fn fed<T: Subject>(scale: usize, items: usize, random: &mut Rng) -> T {
    let mut sketch = T::sample(scale);
    (0..items).for_each(|_| sketch.feed(random));
    sketch
}

fn bytes_of(sketch: &dyn Extension) -> Vec<u8> {
    let mut bytes = Vec::new();
    sketch.write(&mut Output::whole(&mut bytes));
    bytes
}

/// Loads from input that arrives `step` bytes at a time.
fn load<T: Subject>(bytes: &[u8], step: usize) -> Option<T> {
    let value_type = TYPES.iter().find(|it| it.format == Format::Module(T::NAME)).unwrap();
    let (mut input, limits) = (Input(bytes), Limits::default());
    let mut loader = (value_type.start)(7, &mut input, &limits).ok()?;
    let (mut rest, mut arrived) = (input.0, 0);
    loop {
        let mut input = Input(&rest[..arrived]);
        match loader.read_part(&mut input, &limits) {
            Ok(Some(value)) => return T::of(&value).cloned(),
            Ok(None) => (rest, arrived) = (&rest[arrived - input.0.len()..], input.0.len()),
            Err(Stop::Incomplete) if arrived < rest.len() => arrived = rest.len().min(arrived + step),
            Err(_) => {
                drop::<Option<Value>>(loader.abandon());
                return None;
            }
        }
    }
}

#[test]
fn a_snapshot_shows_its_moment_and_loads_in_pieces() {
    fn check<T: Subject>() {
        let mut random = Rng::with_seed(1);
        let mut sketch: T = fed(5000, 1000, &mut random);
        let (then, mut written, mut steps) = (bytes_of(&sketch), Vec::new(), VecDeque::new());
        let mut last = Vec::new();
        sketch.write(&mut Output { bytes: &mut last, steps: Some(&mut steps) });
        assert!(sketch.is_large(), "{}", T::TYPE);
        for step in steps {
            match step {
                Step::Bytes(bytes) => written.extend(bytes),
                Step::Run(mut run) => {
                    while run(&mut written) {
                        (0..3).for_each(|_| sketch.feed(&mut random));
                    }
                }
                Step::InPlace(_) => unreachable!(),
            }
        }
        written.extend(last);
        assert!(written == then && bytes_of(&sketch) != then, "{}", T::TYPE);
        for step in [7, 5000, usize::MAX / 2] {
            assert!(bytes_of(&load::<T>(&then, step).unwrap()) == then, "{}", T::TYPE);
        }
    }
    for_each_type!(check);
}

#[test]
fn a_loaded_sketch_goes_on_as_the_original() {
    fn check<T: Subject>() {
        let mut original: T = fed(3, 200, &mut Rng::with_seed(2));
        let mut loaded = load::<T>(&bytes_of(&original), 99).unwrap();
        for sketch in [&mut original, &mut loaded] {
            let mut random = Rng::with_seed(3);
            (0..500).for_each(|_| sketch.feed(&mut random));
        }
        assert_eq!(bytes_of(&original), bytes_of(&loaded), "{}", T::TYPE);
    }
    for_each_type!(check);
}

#[test]
fn the_way_back_leads_to_the_earlier_copy() {
    fn check<T: Subject>() {
        let mut random = Rng::with_seed(4);
        for scale in [2, 5000] {
            let mut sketch: T = fed(scale, 10, &mut random);
            let old = sketch.clone();
            assert_eq!(sketch.write_way_back(&old), Some(Vec::new()));
            (0..50).for_each(|_| sketch.feed(&mut random));
            let way = sketch.write_way_back(&old).unwrap();
            assert_eq!(sketch.go_back(&way), Some(()));
            assert!(bytes_of(&sketch) == bytes_of(&old), "{}", T::TYPE);
        }
    }
    for_each_type!(check);
}

#[test]
fn a_damaged_value_is_refused_or_is_sound() {
    fn check<T: Subject>() {
        let (mut random, mut refused) = (Rng::with_seed(5), 0);
        let sound = bytes_of(&fed::<T>(2, 40, &mut random));
        for _ in 0..3000 {
            let mut bytes = sound.clone();
            for _ in 0..random.u8(1..3) {
                let at = random.usize(9..bytes.len());
                match random.u8(..4) {
                    0 => {
                        _ = bytes.splice(
                            at..=at,
                            [0x81].into_iter().chain([random.choice([0x7f, 0xff]).unwrap(); 8]),
                        )
                    }
                    1 => bytes[at] = random.u8(..6),
                    _ => bytes[at] = random.u8(..),
                }
            }
            let Some(mut sketch) = load::<T>(&bytes, 999) else {
                refused += 1;
                continue;
            };
            (0..20).for_each(|_| sketch.feed(&mut random));
            assert!(load::<T>(&bytes_of(&sketch), 999).is_some(), "{}: {bytes:?}", T::TYPE);
        }
        assert!((300..2900).contains(&refused), "{}: {refused}", T::TYPE);
    }
    for_each_type!(check);
}

#[test]
fn a_compressed_array_is_expanded_in_pieces() {
    let mut random = Rng::with_seed(6);
    // Runs refer back across the ends of pages.
    let motif: Vec<_> = (0..8000).map(|_| random.u8(..)).collect();
    let mut counters = motif.repeat(9)[..4 * PAGE + 4].to_vec();
    (0..300).for_each(|_| counters[random.usize(..4 * PAGE)] = 0);
    let (compressed, mut bytes) = (lzf::compress(&counters).unwrap(), Vec::new());
    module::write(&mut Output::whole(&mut bytes), ModuleName::new(b"MiniumCms"), 1, |out| {
        for number in [counters.len() as u64 / 4, 1, 0] {
            out.bytes.push(2);
            write_number(out.bytes, number);
        }
        out.bytes.extend([5, 0xc3]);
        [compressed.len(), counters.len()].into_iter().for_each(|len| write_length(out.bytes, len));
        out.bytes.extend(&compressed);
    });
    for step in [1, 700, 99_999] {
        let written = bytes_of(&load::<CountMin>(&bytes, step).unwrap());
        assert!(written[..written.len() - 1].ends_with(&counters));
    }
    assert!(load::<CountMin>(&bytes[..bytes.len() - 9], 700).is_none());
}
