//! TS.CREATERULE and TS.DELETERULE.

use super::super::query::{Aggregation, parse_time};
use super::super::rules::{Links, Rule, Shelf};
use super::edits::set_links;
use super::existing;
use crate::datatypes::prelude::*;

/// Each sample of a source visits all of its rules.
const MAX_RULES: usize = 256;

fn parse_rule(args: Args) -> Outcome<Rule> {
    if args.len() > 7 || !is(args[3], "aggregation") {
        return Err(Error::arity("ts.createrule"));
    }
    let Aggregation { aggregators, mut grid, .. } = Aggregation::parse(&mut Options(&args[4..]))?;
    let [aggregator] = aggregators[..] else {
        return Err("ERR TSDB: CREATERULE requires exactly one aggregation type".into());
    };
    if let Some(word) = args.get(6) {
        grid.alignment = parse_time(word).ok_or("ERR TSDB: Couldn't parse alignTimestamp")?;
    }
    Ok(Rule { destination: args[2].to_vec().into(), aggregator, grid, open: None })
}

pub fn ts_createrule(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (source, destination, rule) = (args[1], args[2], parse_rule(args)?);
    if source == destination {
        return Err("ERR TSDB: the source key and destination key should be different".into());
    }
    existing(s.keys().check(source))?;
    existing(s.keys().check(destination))?;
    let shelf = Shelf::of(s.keys());
    // This also forgets the rules that no longer count.
    let mut rules: Vec<_> = shelf.rules_of(source).cloned().collect();
    if shelf.source_of(source).is_some() {
        return Err("ERR TSDB: the source key already has a source rule".into());
    } else if shelf.rules_of(destination).next().is_some() {
        return Err("ERR TSDB: the destination key already has a dst rule".into());
    } else if shelf.source_of(destination).is_some() {
        return Err("ERR TSDB: the destination key already has a src rule".into());
    } else if rules.len() >= MAX_RULES {
        return Err("ERR TSDB: a series may have 256 rules".into());
    }
    rules.push(rule);
    set_links(s, source, Links { source: None, rules }, "ts.createrule:src")?;
    let links = Links { source: Some(source.to_vec().into()), rules: Vec::new() };
    set_links(s, destination, links, "ts.createrule:dest")?;
    out.ok();
    Ok(())
}

pub fn ts_deleterule(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (source, destination) = (args[1], args[2]);
    let mut links = existing(s.keys().check(source))?.links.clone();
    if Shelf::of(s.keys()).source_of(destination).is_none_or(|(name, _)| name != source) {
        return Err("ERR TSDB: compaction rule does not exist".into());
    }
    links.rules.retain(|rule| rule.destination[..] != *destination);
    set_links(s, source, links, "ts.deleterule:src")?;
    set_links(s, destination, Links::default(), "ts.deleterule:dest")?;
    out.ok();
    Ok(())
}
