//! The commands that find series by their labels: TS.QUERYINDEX, TS.MGET, TS.MRANGE and TS.MREVRANGE.

use std::rc::Rc;

use super::super::chunk::Sample;
use super::super::filter::{Filter, sorted};
use super::super::index;
use super::super::query::{Query, View, too_few};
use super::super::rules::Shelf;
use super::super::series::Settings;
use super::super::summary::{Aggregator, Summary};
use super::MISSING;
use super::reading::{view_of, write_newest, write_range, write_rows};
use crate::datatypes::prelude::*;

const MAX_SELECTED: usize = 50;
/// The words that end a list of selected labels.
const OPTIONS: [&str; 8] =
    ["filter", "withlabels", "latest", "count", "aggregation", "filter_by_ts", "filter_by_value", "groupby"];

type Label<'a> = (&'a [u8], Option<&'a [u8]>);

pub fn labels_of(settings: &Settings) -> Vec<Label<'_>> {
    settings.labels.iter().map(|(name, value)| (&name[..], Some(&value[..]))).collect()
}

pub fn write_labels(out: &mut Reply, labels: &[Label]) {
    if out.is_resp3() {
        out.map(labels.len())
    } else {
        out.array(labels.len())
    }
    for (name, value) in labels {
        if !out.is_resp3() {
            out.array(2);
        }
        out.bulk(name);
        match value {
            Some(value) => out.bulk(value),
            None => out.null(),
        }
    }
}

/// The labels that a reply has.
#[derive(Clone, Copy)]
enum Shown<'a> {
    None,
    All,
    Selected(Args<'a>),
}

impl<'a> Shown<'a> {
    fn take_option(&mut self, word: &[u8], options: &mut Options<'a>) -> Outcome {
        *self = match (&*keyword(word), *self) {
            (b"withlabels", Self::None | Self::All) => Self::All,
            (b"selected_labels", Self::None) => {
                let is_label = |word: &&&[u8]| !OPTIONS.iter().any(|option| is(word, option));
                let names = &options.0[..options.0.iter().take_while(is_label).count()];
                // As in Redis, an ALIGN that follows them takes effect, and its two words count as labels too.
                let is_alignment = matches!(names, [_, .., word, _] if is(word, "align"));
                options.0 = &options.0[names.len() - if is_alignment { 2 } else { 0 }..];
                match names.len() {
                    0 => return Err("ERR TSDB: SELECT_LABELS should have at least 1 parameter".into()),
                    1..=MAX_SELECTED => Self::Selected(names),
                    _ => return Err("ERR TSDB: reached max size for SELECT_LABELS".into()),
                }
            }
            (b"withlabels" | b"selected_labels", _) => {
                return Err("ERR TSDB: cannot accept WITHLABELS and SELECT_LABELS together".into());
            }
            _ => return Err(Error::SYNTAX),
        };
        Ok(())
    }

    /// Starts the entry of a series or a group, which has `more` items after its labels.
    fn start_entry(self, out: &mut Reply, name: &[u8], labels: &[Label], more: usize) {
        if out.is_resp3() {
            out.bulk(name);
            out.array(1 + more);
        } else {
            out.array(3);
            out.bulk(name);
        }
        let select = |name: &&'a [u8]| (*name, labels.iter().find(|it| it.0 == *name).and_then(|it| it.1));
        match self {
            Self::None => write_labels(out, &[]),
            Self::All => write_labels(out, labels),
            Self::Selected(names) => write_labels(out, &names.iter().map(select).collect::<Vec<_>>()),
        }
    }
}

fn start_entries(out: &mut Reply, len: usize) {
    if out.is_resp3() { out.map(len) } else { out.array(len) }
}

/// A list that only RESP3 has.
fn write_note(out: &mut Reply, name: &str, words: &[&[u8]]) {
    if out.is_resp3() {
        out.map(1);
        out.field(name).array(words.len());
        words.iter().for_each(|word| out.bulk(word));
    }
}

/// The series that pass the filters and that the user may read.
fn find(s: &mut impl Data, args: Args, filters: Args) -> Outcome<Vec<Rc<[u8]>>> {
    let mut keys = index::find(s.keys(), &Filter::parse_all(filters)?);
    keys.retain(|key| s.may_read_key(args, key));
    Ok(keys)
}

pub fn ts_queryindex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let keys = find(s, args, &args[1..])?;
    out.set(keys.len());
    keys.iter().for_each(|key| out.bulk(key));
    Ok(())
}

pub fn ts_mget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let place = args.iter().position(|word| is(word, "filter")).ok_or_else(|| too_few(args))?;
    let (mut options, mut shown, mut wants_latest) = (Options(&args[1..place]), Shown::None, false);
    while let Ok(word) = options.value() {
        if is(word, "latest") {
            wants_latest = true;
        } else {
            shown.take_option(word, &mut options)?;
        }
    }
    let keys = find(s, args, &args[place + 1..])?;
    let shelf = Shelf::of(s.keys());
    start_entries(out, keys.len());
    for key in &keys {
        shown.start_entry(out, key, &labels_of(&shelf.get(key).ok_or(MISSING)?.settings), 1);
        write_newest(out, shelf, key, wants_latest)?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Grouping<'a> {
    label: &'a [u8],
    reducer: Aggregator,
}

/// Splits what follows FILTER.
fn parse_grouping<'a>(args: Args, words: Args<'a>) -> Outcome<(Args<'a>, Option<Grouping<'a>>)> {
    let (filters, rest) = words.split_at(words.iter().take_while(|word| !is(word, "groupby")).count());
    match *rest {
        _ if filters.is_empty() => Err("ERR TSDB: missing labels for filter argument".into()),
        [] => Ok((filters, None)),
        [_, label, word, name] if is(word, "reduce") => {
            let reducer = Aggregator::parse(name).filter(|it| !it.needs_times());
            Ok((filters, Some(Grouping { label, reducer: reducer.ok_or("ERR TSDB: Invalid reducer type")? })))
        }
        _ => Err(too_few(args)),
    }
}

/// Adds the rows of one series to those of its group. Both are in the query's order.
fn merge(group: Vec<(i64, Summary)>, view: View, max_rows: usize) -> Outcome<Vec<(i64, Summary)>> {
    crate::work::count(group.len());
    let mut merged = Vec::with_capacity(group.len());
    let mut earlier = group.into_iter().peekable();
    view.rows(max_rows, &mut |time, values| {
        while let Some(row) = earlier.next_if(|it| it.0 != time && (it.0 > time) == view.query.is_reversed) {
            merged.push(row);
        }
        let mut row = earlier.next_if(|it| it.0 == time).unwrap_or((time, Summary::default()));
        row.1.add(Sample { time, value: values[0] });
        merged.push(row);
        if merged.len() + earlier.len() > max_rows { Err(Error::REPLY_TOO_LARGE) } else { Ok(()) }
    })?;
    merged.extend(earlier);
    merged.truncate(view.query.count);
    Ok(merged)
}

fn write_groups(
    out: &mut Reply,
    shelf: Shelf,
    keys: &[Rc<[u8]>],
    query: &Query,
    shown: Shown,
    Grouping { label, reducer }: Grouping,
) -> Outcome {
    let members = keys.iter().filter_map(|key| Some((shelf.get(key)?.settings.label(label)?, &key[..])));
    let members = sorted(members.collect());
    let groups = members.chunk_by(|one, other| one.0 == other.0);
    // Two lists of rows, of which one may have room to spare, take no more than a reply may.
    let max_rows = out.limit / (3 * size_of::<(i64, Summary)>());
    start_entries(out, groups.clone().count());
    for group in groups {
        let (value, sources) = (group[0].0, group.iter().map(|it| it.1).collect::<Vec<_>>());
        let (reducer_name, joined) = (reducer.name().as_bytes(), sources.join(&b','));
        let labels =
            [(label, Some(value)), (b"__reducer__", Some(reducer_name)), (b"__source__", Some(&joined))];
        let labels = if out.is_resp3() { &labels[..1] } else { &labels };
        shown.start_entry(out, &[label, b"=", value].concat(), labels, 3);
        write_note(out, "reducers", &[reducer_name]);
        write_note(out, "sources", &sources);
        let rows = sources
            .iter()
            .try_fold(Vec::new(), |rows, key| merge(rows, view_of(shelf, key, query)?, max_rows))?;
        write_rows(out, &mut |sink| {
            rows.iter().try_for_each(|(time, it)| sink(*time, &[it.reduced(reducer)]))
        })?;
    }
    Ok(())
}

fn multi_range(s: &mut impl Data, args: Args, out: &mut Reply, is_reversed: bool) -> Outcome {
    let place = args[3..].iter().position(|word| is(word, "filter")).map_or(args.len(), |place| place + 3);
    let mut shown = Shown::None;
    let query =
        Query::parse(&args[..place], 1, is_reversed, &mut |word, options| match place == args.len() {
            true => Ok(()),
            false if is(word, "groupby") => Err("ERR TSDB: GROUPBY should always come after filter".into()),
            false => shown.take_option(word, options),
        })?;
    let (filters, grouping) =
        parse_grouping(args, args.get(place + 1..).ok_or("ERR TSDB: missing FILTER argument")?)?;
    let keys = find(s, args, filters)?;
    let shelf = Shelf::of(s.keys());
    if let Some(grouping) = grouping {
        if query.aggregators().len() > 1 {
            return Err("ERR TSDB: GROUPBY is not allowed when multiple aggregators are specified".into());
        }
        return write_groups(out, shelf, &keys, &query, shown, grouping);
    }
    let aggregators: Vec<_> = query.aggregators().iter().map(|it| it.name().as_bytes()).collect();
    start_entries(out, keys.len());
    for key in &keys {
        let view = view_of(shelf, key, &query)?;
        shown.start_entry(out, key, &labels_of(&view.series.settings), 2);
        write_note(out, "aggregators", &aggregators);
        write_range(out, view)?;
    }
    Ok(())
}

pub fn ts_mrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    multi_range(s, args, out, false)
}

pub fn ts_mrevrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    multi_range(s, args, out, true)
}
