use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;

use super::chunk::{Chunk, Sample};
use super::rules::{Rule, Update};
use super::samples::Span;
use super::series::{Series, Settings};
use super::summary::{Aggregator, Grid};
use crate::rdb::payload;
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::value::{Kind, Value, ValueRef};

fn series_with(chunk_size: usize, retention: i64) -> Series {
    Series {
        settings: Rc::new(Settings { chunk_size, retention, ..Settings::default() }),
        ..Series::default()
    }
}

fn any_value(random: &mut Rng) -> f64 {
    match random.u8(..5) {
        0 => random.i64(-9..9) as f64,
        1 => random.i64(..) as f64 / 2f64.powi(random.i32(0..64)),
        2 => random.i64(-99_999..99_999) as f64 / 10f64.powi(random.i32(0..12)),
        3 => [0.0, -0.0, f64::NAN, f64::MAX, f64::MIN_POSITIVE, f64::INFINITY][random.usize(..6)],
        _ => Some(f64::from_bits(random.u64(..))).filter(|it| !it.is_nan()).unwrap_or(1.0),
    }
}

fn bits(samples: impl Iterator<Item = Sample>) -> Vec<(i64, u64)> {
    samples.map(|it| (it.time, it.value.to_bits())).collect()
}

fn dump(series: &Series) -> Vec<u8> {
    payload::dump(ValueRef::Object(&series.clone().into()))
}

fn restore(dump: &[u8]) -> Option<Value> {
    crate::rdb::register(&super::TYPE);
    let (body, dialect) = payload::unseal(dump)?;
    payload::restore(body, dialect, &Limits::default()).ok()
}

#[test]
fn a_chunk_gives_back_any_times_and_values() {
    let mut random = Rng::with_seed(1);
    for _ in 0..2000 {
        let mut times: Vec<_> = (0..random.u8(1..40)).map(|_| random.i64(0..) >> random.u8(..64)).collect();
        times.extend(random.bool().then_some(i64::MAX));
        times.sort_unstable();
        times.dedup();
        let samples: Vec<_> =
            times.iter().map(|&time| Sample { time, value: any_value(&mut random) }).collect();
        let chunk = Chunk::of(&samples);
        assert!(chunk.is_valid());
        assert_eq!(bits(chunk.iter()), bits(samples.into_iter()));
    }
}

#[test]
fn a_series_follows_a_plain_map_and_finds_its_way_back() {
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let retention = [0, 700][seed as usize % 2];
        let (mut series, mut model) =
            (series_with([48, 256, 1 << 20][seed as usize % 3], retention), BTreeMap::new());
        for step in 0..1200 {
            let (before, time) = (series.clone(), step + random.i64(0..300) * random.i64(0..2));
            if random.u8(..60) == 0 {
                let (span, len) =
                    (Span { from: random.i64(0..=time), to: random.i64(0..=2 * time) }, model.len());
                model.retain(|time, _| !span.contains(*time));
                assert_eq!(series.remove(span).0, (len - model.len()) as u64);
            } else if series.retained().contains(time) {
                let value = any_value(&mut random);
                series.put(Sample { time, value });
                model.insert(time, value.to_bits());
                let newest = *model.last_key_value().unwrap().0;
                model.retain(|time, _| retention == 0 || *time >= newest - retention);
            }
            if step % 16 != 0 {
                continue;
            }
            let span = Span { from: random.i64(0..=time), to: random.i64(0..=time + 300) };
            let mut expected: Vec<_> = model.clone().into_iter().filter(|it| span.contains(it.0)).collect();
            assert_eq!(bits(series.iter(span, false)), expected, "seed {seed}");
            expected.reverse();
            assert_eq!(bits(series.iter(span, true)), expected, "seed {seed}");
            assert_eq!(series.len(), model.len() as u64);

            let (way, mut undone) = (series.write_way_back(&before).unwrap(), series.clone());
            assert!(way.is_empty() || undone.go_back(&way).is_some());
            assert_eq!(dump(&undone), dump(&before), "seed {seed}");
            let loaded = Series::of(&restore(&dump(&series)).unwrap()).unwrap().clone();
            assert_eq!(dump(&loaded), dump(&series));
            series = loaded;
        }
    }
}

fn rule(aggregator: Aggregator) -> Rule {
    Rule {
        destination: b"d".to_vec().into(),
        aggregator,
        grid: Grid { duration: 10, alignment: 3 },
        open: None,
    }
}

fn apply(destination: &mut Series, updates: Vec<Update>) {
    for update in updates {
        match update {
            Update::Put(_, sample) => _ = destination.put(sample),
            Update::Remove(_, span) => _ = destination.remove(span),
        }
    }
}

#[test]
fn late_samples_and_deletions_leave_the_buckets_that_samples_in_order_would() {
    for (seed, aggregator) in
        (0..60).zip([Aggregator::Twa, Aggregator::Sum, Aggregator::First].iter().cycle())
    {
        let mut random = Rng::with_seed(seed);
        let [mut source, mut ordered, mut actual, mut expected] = [(); 4].map(|()| series_with(48, 0));
        source.links.rules.push(rule(*aggregator));
        ordered.links.rules.push(rule(*aggregator));
        for _ in 0..60 {
            let time = random.i64(0..300);
            let updates = match random.u8(..8) {
                0 => source.remove(Span { from: time, to: time + random.i64(0..50) }).1,
                _ => source.put(Sample { time, value: random.i8(..).into() }),
            };
            apply(&mut actual, updates);
        }
        apply(&mut actual, source.put(Sample { time: 400, value: 0.0 }));
        source.iter(Span::ALL, false).for_each(|sample| apply(&mut expected, ordered.put(sample)));
        assert_eq!(bits(actual.iter(Span::ALL, false)), bits(expected.iter(Span::ALL, false)), "seed {seed}");
    }
}

#[test]
fn a_damaged_payload_is_refused_or_gives_a_sound_series() {
    let mut random = Rng::with_seed(2);
    let mut series = series_with(48, 500);
    series.links.rules.push(rule(Aggregator::Twa));
    (0..30).for_each(|step| _ = series.put(Sample { time: step * 7, value: any_value(&mut random) }));
    let sound = dump(&series);
    let (body, _) = payload::unseal(&sound).unwrap();
    let mut loaded = 0;
    for _ in 0..5000 {
        let mut body = body.to_vec();
        for _ in 0..random.u8(1..4) {
            let place = random.usize(10..body.len());
            body[place] = [0, 255, random.u8(..)][random.usize(..3)];
        }
        let Some(mut value) = restore(&payload::seal(body, crate::rdb::NEWEST_VERSION)) else { continue };
        let series = Series::of_mut(&mut value).unwrap();
        series.put(Sample { time: 100, value: 1.0 });
        series.remove(Span { from: 20, to: 90 });
        series.put(Sample { time: i64::MAX, value: 1.0 });
        assert!(series.iter(Span::ALL, false).is_sorted_by(|one, other| one.time < other.time));
        assert!(restore(&dump(series)).is_some());
        loaded += 1;
    }
    assert!(loaded > 100);
}

#[test]
fn a_regular_series_takes_under_two_bytes_a_sample() {
    const LEN: i64 = 50_000;
    let mut random = Rng::with_seed(3);
    for (largest_step, unit) in [(0, 1.0), (3, 10.0), (50, 100.0), (200, 1.0)] {
        let (mut series, mut level) = (series_with(4096, 0), 2000);
        for step in 0..LEN {
            level += random.i64(-largest_step..=largest_step);
            series.put(Sample { time: 1_700_000_000_000 + step * 1000, value: level as f64 / unit });
        }
        assert!(series.memory(usize::MAX) < 2 * LEN as usize, "steps of {largest_step} / {unit}");
    }
}
