//! The options of a query over a range of time, and the samples that they let through.

use super::buckets;
use super::chunk::Sample;
use super::filter::sorted;
use super::samples::Span;
use super::series::Series;
use super::summary::{Aggregator, Grid};
use crate::resp::args::{Options, is, keyword, saturated};
use crate::resp::{Args, Error, Outcome};
use crate::text::element::parse_integer;
use crate::text::float::parse_double;

pub const MAX_AGGREGATORS: usize = 16;

const MISPLACED_EMPTY: Error =
    Error::new("ERR TSDB: EMPTY flag should be the 3rd or 5th flag after AGGREGATION flag");
const MISPLACED_TIMESTAMP: Error =
    Error::new("ERR TSDB: BUCKETTIMESTAMP flag should be the 3rd or 4th flag after AGGREGATION flag");

pub fn parse_time(word: &[u8]) -> Option<i64> {
    parse_integer(word).filter(|time| *time >= 0)
}

pub fn parse_span(from: &[u8], to: &[u8]) -> Outcome<Span> {
    Ok(Span {
        from: if from == b"-" { 0 } else { parse_time(from).ok_or("ERR TSDB: wrong fromTimestamp")? },
        to: if to == b"+" { i64::MAX } else { parse_time(to).ok_or("ERR TSDB: wrong toTimestamp")? },
    })
}

/// The error for a word that is missing, where Redis has none of its own.
pub fn too_few(args: Args) -> Error {
    Error::arity(&String::from_utf8_lossy(&args[0].to_ascii_lowercase()))
}

pub struct Aggregation {
    pub aggregators: Vec<Aggregator>,
    pub grid: Grid,
    /// From a bucket's start to the time under which it is reported.
    pub offset: i64,
    pub shows_empty: bool,
}

impl Aggregation {
    /// Takes the two words after AGGREGATION.
    pub fn parse(options: &mut Options) -> Outcome<Self> {
        let list = options.value();
        let duration = options.value().ok().and_then(parse_integer);
        let (Ok(list), Some(duration)) = (list, duration) else {
            return Err("ERR TSDB: Couldn't parse AGGREGATION".into());
        };
        let mut aggregators = Vec::new();
        for name in list.split(|byte| *byte == b',') {
            if name.is_empty() && !list.is_empty() {
                return Err("ERR TSDB: Empty aggregation type in list".into());
            } else if aggregators.len() == MAX_AGGREGATORS {
                return Err("ERR TSDB: Too many aggregation types".into());
            }
            aggregators.push(Aggregator::parse(name).ok_or("ERR TSDB: Unknown aggregation type")?);
        }
        if duration <= 0 {
            return Err("ERR TSDB: bucketDuration must be greater than zero".into());
        }
        Ok(Self { aggregators, grid: Grid { duration, alignment: 0 }, offset: 0, shows_empty: false })
    }
}

pub struct Query<'a> {
    args: Args<'a>,
    /// The words for the two ends.
    bounds: [&'a [u8]; 2],
    pub span: Span,
    pub is_reversed: bool,
    pub wants_latest: bool,
    pub count: usize,
    pub aggregation: Option<Aggregation>,
    /// Sorted.
    times: Option<Vec<i64>>,
    values: Option<(f64, f64)>,
    alignment: Option<&'a [u8]>,
}

/// Takes a time with its values, and fails if there is no room for more.
pub type Sink<'a> = &'a mut dyn FnMut(i64, &[f64]) -> Outcome;

impl<'a> Query<'a> {
    /// The bounds are at `place`, and the options follow. `other` is offered those that it does not know.
    pub fn parse(
        args: Args<'a>,
        place: usize,
        is_reversed: bool,
        other: &mut dyn FnMut(&[u8], &mut Options<'a>) -> Outcome,
    ) -> Outcome<Self> {
        let bounds = [args[place], args[place + 1]];
        let mut query = Self {
            args,
            bounds,
            span: parse_span(bounds[0], bounds[1])?,
            is_reversed,
            wants_latest: false,
            count: usize::MAX,
            aggregation: None,
            times: None,
            values: None,
            alignment: None,
        };
        let mut options = Options(&args[place + 2..]);
        while let Ok(word) = options.value() {
            if !query.take_option(word, &mut options)? {
                other(word, &mut options)?;
            }
        }
        query.align()?;
        Ok(query)
    }

    fn take_option(&mut self, word: &[u8], options: &mut Options<'a>) -> Outcome<bool> {
        match &*keyword(word) {
            b"latest" => self.wants_latest = true,
            b"count" => {
                let word = options.value().map_err(|_| "ERR TSDB: COUNT argument is missing")?;
                let count = parse_integer(word).ok_or("ERR TSDB: Couldn't parse COUNT")?;
                let count = Some(count).filter(|count| *count > 0).ok_or("ERR TSDB: Invalid COUNT value")?;
                self.count = saturated(count);
            }
            b"filter_by_ts" => {
                let times: Vec<_> = options.0.iter().map_while(|word| parse_time(word)).collect();
                if times.is_empty() {
                    return Err("ERR TSDB: FILTER_BY_TS one or more arguments are missing".into());
                }
                options.0 = &options.0[times.len()..];
                self.times = Some(sorted(times));
            }
            b"filter_by_value" => {
                let (Ok(min), Ok(max)) = (options.value(), options.value()) else {
                    return Err("ERR TSDB: FILTER_BY_VALUE one or more arguments are missing".into());
                };
                let min = parse_double(min).ok_or("ERR TSDB: Couldn't parse MIN")?;
                self.values = Some((min, parse_double(max).ok_or("ERR TSDB: Couldn't parse MAX")?));
            }
            b"align" => self.alignment = Some(options.value().map_err(|_| too_few(self.args))?),
            b"aggregation" => self.aggregation = Some(self.parse_aggregation(options)?),
            b"empty" => return Err(MISPLACED_EMPTY),
            b"buckettimestamp" => return Err(MISPLACED_TIMESTAMP),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn parse_aggregation(&self, options: &mut Options) -> Outcome<Aggregation> {
        let mut aggregation = Aggregation::parse(options)?;
        loop {
            match options.0 {
                [word, rest @ ..] if is(word, "empty") => {
                    aggregation.shows_empty = true;
                    options.0 = rest;
                }
                [word, rest @ ..] if is(word, "buckettimestamp") => {
                    options.0 = rest;
                    aggregation.offset = match &*options.keyword().ok_or_else(|| too_few(self.args))? {
                        b"-" | b"start" | b"low" => 0,
                        b"~" | b"mid" => aggregation.grid.duration / 2,
                        b"+" | b"end" | b"high" => aggregation.grid.duration,
                        _ => return Err("ERR TSDB: unknown BUCKETTIMESTAMP parameter".into()),
                    };
                }
                _ => return Ok(aggregation),
            }
        }
    }

    fn align(&mut self) -> Outcome {
        let Some(word) = self.alignment else { return Ok(()) };
        let aggregation =
            self.aggregation.as_mut().ok_or("ERR TSDB: ALIGN parameter can only be used with AGGREGATION")?;
        aggregation.grid.alignment = if word == b"-" || is(word, "start") {
            parse_time(self.bounds[0])
                .ok_or("ERR TSDB: start alignment can only be used with explicit start timestamp")?
        } else if word == b"+" || is(word, "end") {
            parse_time(self.bounds[1])
                .ok_or("ERR TSDB: end alignment can only be used with explicit end timestamp")?
        } else {
            parse_time(word).ok_or("ERR TSDB: unknown ALIGN parameter")?
        };
        Ok(())
    }

    pub fn aggregators(&self) -> &[Aggregator] {
        self.aggregation.as_ref().map_or(&[], |it| &it.aggregators)
    }
}

/// One series as a query sees it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub query: &'a Query<'a>,
    pub series: &'a Series,
    /// The open bucket of its rule, if the query wants that.
    pub latest: Option<Sample>,
}

impl<'a> View<'a> {
    /// The samples that pass the filters.
    pub fn iter(self, span: Span, is_reversed: bool) -> impl Iterator<Item = Sample> + 'a {
        let Query { times, values, .. } = self.query;
        let span = times.as_ref().map_or(span, |it| span.within(Span { from: it[0], to: it[it.len() - 1] }));
        let mut latest = self.latest.filter(|it| span.contains(it.time));
        let mut stored = self.series.iter(span, is_reversed);
        let next =
            move || latest.take_if(|_| is_reversed).or_else(|| stored.next()).or_else(|| latest.take());
        std::iter::from_fn(next).filter(move |sample| {
            times.as_ref().is_none_or(|times| times.binary_search(&sample.time).is_ok())
                && values.is_none_or(|(min, max)| min <= sample.value && sample.value <= max)
        })
    }

    /// Gives the rows of the reply. It refuses at once if empty buckets would make them more than `max_rows`.
    pub fn rows(self, max_rows: usize, sink: Sink) -> Outcome {
        let Query { span, is_reversed, count, ref aggregation, .. } = *self.query;
        match aggregation {
            Some(aggregation) => buckets::rows(self, aggregation, max_rows, sink),
            None => self.iter(span, is_reversed).take(count).try_for_each(|it| sink(it.time, &[it.value])),
        }
    }
}
