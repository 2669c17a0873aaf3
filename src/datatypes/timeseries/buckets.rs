//! Aggregating a range bucket by bucket, in either direction, with no more memory than one chunk's samples.

use super::chunk::Sample;
use super::query::{Aggregation, MAX_AGGREGATORS, Query, Sink, View};
use super::samples::Span;
use super::summary::{Aggregator, Neighbours, Summary};
use crate::resp::args::saturated;
use crate::resp::{Error, Outcome};

/// A second pass over the numbers, for the aggregators that look beyond their bucket. It passes the query's bounds.
struct Scout<I> {
    numbers: I,
    is_reversed: bool,
    behind: Option<Sample>,
    ahead: Option<Sample>,
}

impl<I: Iterator<Item = Sample>> Scout<I> {
    fn pass_while(&mut self, is_passed: &dyn Fn(i64) -> bool) {
        while self.ahead.is_some_and(|it| is_passed(it.time)) {
            self.behind = std::mem::replace(&mut self.ahead, self.numbers.next());
        }
    }

    fn neighbours(&mut self, span: Span) -> Neighbours {
        let is_reversed = self.is_reversed;
        self.pass_while(&|time| if is_reversed { time > span.to } else { time < span.from });
        let behind = self.behind;
        self.pass_while(&|time| span.contains(time));
        let (before, after) = if is_reversed { (self.ahead, behind) } else { (behind, self.ahead) };
        Neighbours { before, after }
    }
}

fn scout<'a>(view: View<'a>) -> Scout<impl Iterator<Item = Sample> + 'a> {
    let Query { span, is_reversed, .. } = *view.query;
    let (passed, coming) = match is_reversed {
        true => (Span::after(span.to), Span { from: 0, ..span }),
        false => (Span::before(span.from), Span { to: i64::MAX, ..span }),
    };
    let numbers_in = move |span, is_reversed| view.iter(span, is_reversed).filter(|it| !it.value.is_nan());
    let mut numbers = numbers_in(coming, is_reversed);
    Scout { is_reversed, behind: numbers_in(passed, !is_reversed).next(), ahead: numbers.next(), numbers }
}

/// The part of the query's range that lies between the ends of the series.
fn covered(view: View) -> Option<Span> {
    let [from, to] =
        [false, true].map(|is_reversed| view.iter(Span::ALL, is_reversed).next().map(|it| it.time));
    Some(view.query.span.within(Span { from: from?, to: to? })).filter(|span| span.from <= span.to)
}

pub fn rows(view: View, aggregation: &Aggregation, max_rows: usize, sink: Sink) -> Outcome {
    let Query { span, is_reversed, count, .. } = *view.query;
    let Aggregation { ref aggregators, grid, offset, shows_empty } = *aggregation;
    let mut samples = view.iter(span, is_reversed).peekable();
    let looks_around = aggregators.contains(&Aggregator::Twa)
        || aggregators.contains(&Aggregator::Last) && (shows_empty || aggregators.len() > 1);
    let mut scout = looks_around.then(|| scout(view));

    // The times that are still to be shown, with or without samples.
    let mut gapless = if shows_empty { covered(view) } else { None };
    let buckets = gapless.map_or(0, |it| saturated((it.to - it.from) / grid.duration));
    if buckets.min(count) > max_rows {
        return Err(Error::REPLY_TOO_LARGE);
    }
    let mut left = count;
    while left > 0 {
        let next = gapless.map(|it| if is_reversed { it.to } else { it.from });
        let Some(time) = next.or_else(|| samples.peek().map(|it| it.time)) else { break };
        let bucket = grid.bucket_of(time);
        let rest = if is_reversed { Span::before(bucket.from) } else { Span::after(bucket.to) };
        gapless = gapless.map(|it| it.within(rest)).filter(|it| it.from <= it.to);

        let mut summary = Summary::default();
        while let Some(sample) = samples.next_if(|it| bucket.contains(it.time)) {
            summary.add(sample);
        }
        if !shows_empty && !aggregators.iter().any(|it| summary.has_input_for(*it)) {
            continue;
        }
        let neighbours = scout.as_mut().map(|it| it.neighbours(bucket.within(span))).unwrap_or_default();
        let ends = Span { to: bucket.to.saturating_add(1), ..bucket }.within(span);
        let mut values = [0.0; MAX_AGGREGATORS];
        for (value, aggregator) in values.iter_mut().zip(aggregators) {
            // Without EMPTY, `last` repeats only a value that is within the range.
            let is_seen =
                |it: &Sample| *aggregator == Aggregator::Twa || shows_empty || span.contains(it.time);
            let before = neighbours.before.filter(is_seen);
            *value = summary.value(*aggregator, ends, Neighbours { before, ..neighbours });
        }
        crate::work::count(aggregators.len());
        sink(bucket.from.max(0).saturating_add(offset), &values[..aggregators.len()])?;
        left -= 1;
    }
    Ok(())
}
