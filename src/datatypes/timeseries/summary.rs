//! What the aggregators need to know of some samples.

use serde::{Deserialize, Serialize};

use super::chunk::Sample;
use super::numbers::canonical;
use super::samples::Span;
use crate::resp::is;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Aggregator {
    Avg,
    Sum,
    Min,
    Max,
    Range,
    Count,
    CountNan,
    CountAll,
    First,
    Last,
    StdP,
    StdS,
    VarP,
    VarS,
    Twa,
}

impl Aggregator {
    /// In the order of the variants.
    const ALL: [(Self, &str); 15] = [
        (Self::Avg, "avg"),
        (Self::Sum, "sum"),
        (Self::Min, "min"),
        (Self::Max, "max"),
        (Self::Range, "range"),
        (Self::Count, "count"),
        (Self::CountNan, "countnan"),
        (Self::CountAll, "countall"),
        (Self::First, "first"),
        (Self::Last, "last"),
        (Self::StdP, "std.p"),
        (Self::StdS, "std.s"),
        (Self::VarP, "var.p"),
        (Self::VarS, "var.s"),
        (Self::Twa, "twa"),
    ];

    pub fn parse(word: &[u8]) -> Option<Self> {
        Self::ALL.iter().find(|(_, name)| is(word, name)).map(|it| it.0)
    }

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Such an aggregator cannot reduce the values that several series have at one time.
    pub fn needs_times(self) -> bool {
        matches!(self, Self::First | Self::Last | Self::Twa)
    }
}

/// Buckets of equal length, one of which starts at `alignment`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Grid {
    pub duration: i64,
    pub alignment: i64,
}

impl Grid {
    /// The first bucket may start before zero.
    pub fn bucket_of(self, time: i64) -> Span {
        let from = time - (time - self.alignment).rem_euclid(self.duration);
        Span { from, to: from.saturating_add(self.duration - 1) }
    }
}

/// The nearest numbers on both sides of a bucket.
#[derive(Clone, Copy, Default)]
pub struct Neighbours {
    pub before: Option<Sample>,
    pub after: Option<Sample>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Summary {
    numbers: u64,
    nans: u64,
    sum: f64,
    min: f64,
    max: f64,
    first: Sample,
    last: Sample,
    /// The variance comes from distances to one of the values, so that large values do not cancel out.
    origin: f64,
    distances: f64,
    squares: f64,
    /// Twice the area under the line from `first` to `last`.
    area: f64,
}

fn doubled_area(one: Sample, other: Sample) -> f64 {
    one.time.abs_diff(other.time) as f64 * (one.value + other.value)
}

fn interpolate(before: Sample, after: Sample, time: i64) -> Sample {
    let share = time.abs_diff(before.time) as f64 / after.time.abs_diff(before.time) as f64;
    Sample { time, value: before.value + (after.value - before.value) * share }
}

impl Summary {
    /// The sample must not lie between two earlier ones.
    #[inline]
    pub fn add(&mut self, sample: Sample) {
        let value = sample.value;
        if value.is_nan() {
            self.nans = self.nans.saturating_add(1);
            return;
        }
        if self.numbers == 0 {
            (self.first, self.last) = (sample, sample);
            (self.min, self.max, self.origin) = (value, value, value);
        }
        let end = if sample.time < self.first.time { &mut self.first } else { &mut self.last };
        self.area += doubled_area(std::mem::replace(end, sample), sample);
        self.numbers = self.numbers.saturating_add(1);
        self.sum += value;
        self.min = if value < self.min { value } else { self.min };
        self.max = if value > self.max { value } else { self.max };
        let distance = value - self.origin;
        self.distances += distance;
        self.squares += distance * distance;
    }

    /// For one that is stored. Sums that have overflowed can become NaN.
    pub fn canonicalize(&mut self) {
        for sum in [&mut self.sum, &mut self.distances, &mut self.squares, &mut self.area] {
            *sum = canonical(*sum);
        }
    }

    pub fn last(&self) -> Option<Sample> {
        (self.numbers > 0).then_some(self.last)
    }

    /// Whether the aggregator has accepted any sample.
    pub fn has_input_for(&self, aggregator: Aggregator) -> bool {
        match aggregator {
            Aggregator::CountNan => self.nans > 0,
            Aggregator::CountAll => self.nans > 0 || self.numbers > 0,
            _ => self.numbers > 0,
        }
    }

    /// `ends` are the times between which `twa` averages.
    pub fn value(&self, aggregator: Aggregator, ends: Span, neighbours: Neighbours) -> f64 {
        let count = self.numbers as f64;
        match aggregator {
            Aggregator::Sum => self.sum,
            Aggregator::Count => count,
            Aggregator::CountNan => self.nans as f64,
            Aggregator::CountAll => count + self.nans as f64,
            Aggregator::Last => self.last().or(neighbours.before).map_or(f64::NAN, |it| it.value),
            Aggregator::Twa => self.weighted_average(ends, neighbours),
            _ if self.numbers == 0 => f64::NAN,
            Aggregator::Avg => self.sum / count,
            Aggregator::Min => self.min,
            Aggregator::Max => self.max,
            Aggregator::Range => self.max - self.min,
            Aggregator::First => self.first.value,
            Aggregator::StdP => self.variance(count).sqrt(),
            Aggregator::StdS => self.variance(count - 1.0).sqrt(),
            Aggregator::VarP => self.variance(count),
            Aggregator::VarS => self.variance(count - 1.0),
        }
    }

    /// The value for a group of series, where even a sum of no numbers is NaN.
    pub fn reduced(&self, reducer: Aggregator) -> f64 {
        match reducer {
            Aggregator::Sum if self.numbers == 0 => f64::NAN,
            _ => self.value(reducer, Span::ALL, Neighbours::default()),
        }
    }

    fn variance(&self, divisor: f64) -> f64 {
        let spread = self.squares - self.distances * self.distances / self.numbers as f64;
        if self.numbers == 1 || spread < 0.0 { 0.0 } else { spread / divisor }
    }

    fn weighted_average(&self, ends: Span, Neighbours { before, after }: Neighbours) -> f64 {
        if self.numbers == 0 {
            let Some((before, after)) = before.zip(after) else { return f64::NAN };
            let [start, end] = [ends.from, ends.to].map(|time| interpolate(before, after, time).value);
            return (start + end) / 2.0;
        }
        let start = before.map_or(self.first, |before| interpolate(before, self.first, ends.from));
        let end = after.map_or(self.last, |after| interpolate(self.last, after, ends.to));
        if start.time == end.time {
            return self.last.value;
        }
        let area = doubled_area(start, self.first) + self.area + doubled_area(self.last, end);
        area / (2.0 * end.time.abs_diff(start.time) as f64)
    }
}
