//! HOTKEYS: finding the keys that take the most time, or the most bytes.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BinaryHeap;
use std::rc::Rc;

use crate::keyspace::{SLOTS, slot_of};
use crate::server::ProtocolKind;
use crate::server::handlers::{Handler, Interceptor};
use crate::server::prelude::*;
pub use crate::table::write_help as hotkeys_help;
use crate::table::{Command, keys};
use crate::text::element::parse_integer;
use crate::types::table::{Keyed, Table};

/// When a ranking has so many keys, or bytes of them, it keeps only the heavier half.
const MAX_KEYS: usize = 2048;
const MAX_KEY_BYTES: usize = 4 << 20;

struct Weighed(Box<[u8]>, u64);

impl Keyed for Weighed {
    fn key(&self) -> &[u8] {
        &self.0
    }
}

#[derive(Default)]
struct Ranking {
    keys: Table<Weighed>,
    key_bytes: usize,
    total: u64,
}

impl Ranking {
    fn add(&mut self, key: &[u8], weight: u64) {
        self.total += weight;
        if let Some(known) = self.keys.get_mut(key) {
            known.1 += weight;
            return;
        }
        if self.keys.len() >= MAX_KEYS || self.key_bytes > MAX_KEY_BYTES {
            let kept: Vec<_> =
                self.top(self.keys.len() / 2).map(|(weight, key)| Weighed(key.into(), weight)).collect();
            self.key_bytes = kept.iter().map(|it| it.0.len()).sum();
            self.keys = Table::default();
            kept.into_iter().for_each(|it| _ = self.keys.insert(it));
        }
        self.key_bytes += key.len();
        self.keys.insert(Weighed(key.into(), weight));
    }

    fn top(&self, count: usize) -> impl Iterator<Item = (u64, &[u8])> {
        let mut all: BinaryHeap<_> =
            self.keys.iter().map(|Weighed(key, weight)| (*weight, &key[..])).collect();
        std::iter::from_fn(move || all.pop()).take(count)
    }
}

/// What some commands have taken.
#[derive(Default)]
struct Usage {
    microseconds: Cell<u64>,
    bytes: Cell<u64>,
}

impl Usage {
    fn add(&self, [microseconds, bytes]: [u64; 2]) {
        self.microseconds.set(self.microseconds.get() + microseconds);
        self.bytes.set(self.bytes.get() + bytes);
    }
}

#[derive(Default)]
struct Tracker {
    /// By time and by bytes, where that was asked for.
    rankings: [Option<RefCell<Ranking>>; 2],
    count: usize,
    sample_ratio: u32,
    /// Sorted. Empty for all.
    slots: Vec<u16>,
    started: i64,
    ends: Cell<i64>,
    cpu_at_start: [i64; 2],
    cpu_at_end: Cell<Option<[i64; 2]>>,
    all: Usage,
    in_slots: Usage,
    sampled: Usage,
    /// How many commands are running, one within another.
    depth: Cell<u32>,
}

fn cpu_time(s: &Server) -> [i64; 2] {
    s.host.cpu_time.as_ref().map_or([0; 2], |read| read())
}

fn request_len(args: Args) -> usize {
    let line = |number: usize| number.checked_ilog10().unwrap_or(0) as usize + 4;
    line(args.len()) + args.iter().map(|word| line(word.len()) + word.len() + 2).sum::<usize>()
}

impl Tracker {
    fn of(s: &Server) -> Option<Rc<Self>> {
        (s.interceptor.clone()? as Rc<dyn Any>).downcast().ok()
    }

    fn is_active(&self, s: &mut Server) -> bool {
        if self.cpu_at_end.get().is_none() && s.keys.now() >= self.ends.get() {
            self.cpu_at_end.set(Some(cpu_time(s)));
        }
        self.cpu_at_end.get().is_none()
    }

    fn count(&self, s: &mut Server, command: &Command, args: Args, usage: [u64; 2]) {
        let keys = keys::of(command, args).unwrap_or_default();
        let in_slots = self.slots.is_empty()
            || keys.first().is_some_and(|key| self.slots.binary_search(&slot_of(args[key.index])).is_ok());
        let is_sampled = in_slots && s.random.u32(..self.sample_ratio) == 0;
        if self.depth.get() == 0 {
            let counted = [(&self.all, true), (&self.in_slots, in_slots), (&self.sampled, is_sampled)];
            counted.into_iter().filter(|(_, counts)| *counts).for_each(|(total, _)| total.add(usage));
        }
        // A script's own commands tell which keys it has used.
        if is_sampled && command.script_word.is_none() {
            for (ranking, weight) in self.rankings.iter().zip(usage) {
                let Some(mut ranking) = ranking.as_ref().map(RefCell::borrow_mut) else { continue };
                keys.iter().for_each(|key| ranking.add(args[key.index], weight.div_ceil(keys.len() as u64)));
            }
        }
    }
}

impl Interceptor for Tracker {
    fn run(
        &self,
        s: &mut Server,
        handler: Handler,
        command: &'static Command,
        args: Args,
        out: &mut Reply,
    ) -> Outcome {
        if !self.is_active(s) {
            return handler(s, args, out);
        }
        let (started, reply_start) = (s.keys.clock.microseconds(), out.bytes.len());
        self.depth.set(self.depth.get() + 1);
        let outcome = handler(s, args, out);
        self.depth.set(self.depth.get() - 1);
        // A browser's stopwatch may not move at all during a command.
        let microseconds = s.keys.clock.microseconds().saturating_sub(started).max(1);
        let bytes = request_len(args) + out.bytes.len().saturating_sub(reply_start);
        self.count(s, command, args, [microseconds, bytes as u64]);
        outcome
    }
}

fn within(word: &[u8], range: std::ops::RangeInclusive<i64>, error: &'static str) -> Outcome<i64> {
    parse_integer(word).filter(|number| range.contains(number)).ok_or(error.into())
}

fn read_metrics(words: &mut Options) -> Outcome<[Option<RefCell<Ranking>>; 2]> {
    let count = match words.0 {
        [option, count, ..] if is(option, "metrics") => {
            within(count, 1..=2, "ERR METRICS count must be > 0 and <= 2")?
        }
        _ => return Err("ERR METRICS parameter is required".into()),
    };
    let given = words.0.split_off(..2 + count as usize);
    let mut rankings = [None, None];
    for word in &given.ok_or("ERR METRICS count does not match number of metric types provided")?[2..] {
        for (name, ranking) in
            ["CPU", "NET"].into_iter().zip(&mut rankings).filter(|(name, _)| is(word, name))
        {
            if ranking.replace(RefCell::default()).is_some() {
                return Err(format!("ERR METRICS {name} defined more than once!").into());
            }
        }
    }
    let is_valid = rankings.iter().any(Option::is_some);
    if is_valid {
        Ok(rankings)
    } else {
        Err("ERR METRICS no valid metrics passed. Supported: CPU|NET".into())
    }
}

fn read_slots(s: &Server, count: &[u8], words: &mut Options) -> Outcome<Vec<u16>> {
    if !s.is_cluster() {
        return Err("ERR SLOTS parameter cannot be used in non-cluster mode".into());
    }
    let count = within(count, 1..=SLOTS as i64, "ERR SLOTS count must be between 1 and 16384")?;
    let given = words.0.split_off(..count as usize).ok_or("ERR not enough slot numbers provided")?;
    let slot =
        |word: &&[u8]| Ok(within(word, 0..=SLOTS as i64 - 1, "ERR Invalid or out of range slot")? as u16);
    let mut slots = given.iter().map(slot).collect::<Outcome<BinaryHeap<_>>>()?.into_sorted_vec();
    slots.dedup();
    Ok(slots)
}

pub fn hotkeys_start(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if s.protocols.has(ProtocolKind::Device) {
        return Err("ERR a store that syncs cannot track hot keys".into());
    } else if Tracker::of(s).is_some_and(|tracker| tracker.is_active(s)) {
        return Err("ERR hotkey tracking session already in progress".into());
    }
    let mut words = Options(&args[2..]);
    let mut tracker = Tracker {
        rankings: read_metrics(&mut words)?,
        count: 10,
        sample_ratio: 1,
        started: s.keys.now(),
        ends: Cell::new(i64::MAX),
        cpu_at_start: cpu_time(s),
        ..Tracker::default()
    };
    while let Some(option) = words.keyword() {
        let value = words.value()?;
        match &*option {
            b"count" => tracker.count = within(value, 1..=64, "ERR COUNT must be between 1 and 64")? as usize,
            b"duration" => {
                let seconds = within(value, 1..=1_000_000, "ERR DURATION must be between 1 and 1000000")?;
                tracker.ends.set(tracker.started + 1000 * seconds);
            }
            b"sample" => {
                tracker.sample_ratio =
                    within(value, 1..=i32::MAX.into(), "ERR SAMPLE ratio must be positive")? as u32
            }
            b"slots" => tracker.slots = read_slots(s, value, &mut words)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    s.interceptor = Some(Rc::new(tracker));
    out.ok();
    Ok(())
}

pub fn hotkeys_stop(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    match Tracker::of(s).filter(|tracker| tracker.is_active(s)) {
        Some(tracker) => {
            tracker.ends.set(s.keys.now());
            tracker.cpu_at_end.set(Some(cpu_time(s)));
            out.ok();
        }
        None => out.null(),
    }
    Ok(())
}

pub fn hotkeys_reset(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    match Tracker::of(s).map(|tracker| tracker.is_active(s)) {
        Some(true) => return Err("ERR hotkey tracking session in progress, stop tracking first".into()),
        Some(false) => s.interceptor = None,
        None => {}
    }
    out.ok();
    Ok(())
}

fn write_slots(out: &mut Reply, slots: &[u16]) {
    let runs = slots.chunk_by(|slot, next| slot + 1 == *next).map(|run| [run[0], run[run.len() - 1]]);
    let runs: Vec<_> = if slots.is_empty() { vec![[0, SLOTS as u16 - 1]] } else { runs.collect() };
    out.array(runs.len());
    for run in runs {
        let ends = &run[..if run[0] == run[1] { 1 } else { 2 }];
        out.array(ends.len());
        ends.iter().for_each(|slot| out.integer((*slot).into()));
    }
}

pub fn hotkeys_get(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let Some(tracker) = Tracker::of(s) else {
        out.null();
        return Ok(());
    };
    let is_active = tracker.is_active(s);
    let [by_time, by_bytes] = tracker.rankings.each_ref().map(|it| it.as_ref().map(RefCell::borrow));
    let (has_slots, is_sampled) =
        (!tracker.slots.is_empty(), !tracker.slots.is_empty() && tracker.sample_ratio > 1);
    let cpu_now = tracker.cpu_at_end.get().unwrap_or_else(|| cpu_time(s));
    let cpu =
        |which: usize| by_time.as_ref().map(|_| (cpu_now[which] - tracker.cpu_at_start[which]) as u64 / 1000);
    let Tracker { all, in_slots, sampled, started, .. } = &*tracker;
    let figures = [
        ("sampled-commands-selected-slots-us", is_sampled.then(|| sampled.microseconds.get())),
        ("all-commands-selected-slots-us", has_slots.then(|| in_slots.microseconds.get())),
        ("all-commands-all-slots-us", Some(all.microseconds.get())),
        ("net-bytes-sampled-commands-selected-slots", is_sampled.then(|| sampled.bytes.get())),
        ("net-bytes-all-commands-selected-slots", has_slots.then(|| in_slots.bytes.get())),
        ("net-bytes-all-commands-all-slots", Some(all.bytes.get())),
        ("collection-start-time-unix-ms", Some(*started as u64)),
        ("collection-duration-ms", Some((tracker.ends.get().min(s.keys.now()) - started).max(0) as u64)),
        ("total-cpu-time-user-ms", cpu(0)),
        ("total-cpu-time-sys-ms", cpu(1)),
        ("total-net-bytes", by_bytes.as_ref().map(|ranking| ranking.total)),
    ];
    let figures: Vec<_> = figures.into_iter().filter_map(|(name, figure)| Some((name, figure?))).collect();
    out.array(1);
    out.map(3 + figures.len() + tracker.rankings.iter().flatten().count());
    out.field("tracking-active").flag(is_active);
    out.field("sample-ratio").integer(tracker.sample_ratio.into());
    write_slots(out.field("selected-slots"), &tracker.slots);
    figures.into_iter().for_each(|(name, figure)| out.field(name).integer(figure as i64));
    for (name, ranking) in [("by-cpu-time-us", by_time), ("by-net-bytes", by_bytes)] {
        let Some(ranking) = ranking else { continue };
        out.field(name).array(2 * tracker.count.min(ranking.keys.len()));
        for (weight, key) in ranking.top(tracker.count) {
            out.bulk(key);
            out.integer(weight as i64);
        }
    }
    Ok(())
}
