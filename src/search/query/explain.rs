//! FT.EXPLAIN, FT.EXPLAINCLI and FT.PROFILE. A plan shows the terms that the index has for each word of the query.

use super::matches;
use super::options::QueryOptions;
use super::require_words;
use crate::search::arguments::Arguments;
use crate::search::index::Index;
use crate::search::index::column::Contents;
use crate::search::index::terms::{STEM, SYNONYMS};
use crate::search::indexes::{Indexes, wait_for_parts};
use crate::search::plan::{Node, Scorer, Search, reading_rights};
use crate::server::prelude::*;
use crate::table;
use crate::text::float::format_double;

struct Explanation<'a> {
    index: &'a Index,
    /// What the index has may come from keys that the user may not read.
    shows_terms: bool,
    lines: Vec<String>,
}

fn text(bytes: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(bytes))
}

fn number(value: f64) -> String {
    String::from_utf8_lossy(&format_double(value)).into()
}

impl Explanation<'_> {
    fn field(&self, place: usize) -> String {
        text(&self.index.definition.fields[place].name)
    }

    fn list(&self, items: impl Iterator<Item = String>) -> String {
        match items.collect::<Vec<_>>() {
            _ if !self.shows_terms => "(hidden)".into(),
            items if items.is_empty() => "(none in the index)".into(),
            items => items.join(", "),
        }
    }

    fn term(&self, number: u32) -> String {
        match self.index.terms.dictionary.text(number).unwrap_or_default() {
            [STEM, stem @ ..] => format!("stem {}", text(stem)),
            [SYNONYMS, group @ ..] => format!("synonyms {}", text(group)),
            word => text(word),
        }
    }

    fn heading(&self, node: &Node) -> String {
        match node {
            Node::All => "every document".into(),
            Node::Terms(terms, fields) => {
                let named = fields.iter().flat_map(|it| it.iter().enumerate()).filter(|(_, is_in)| **is_in);
                let named: Vec<_> = named.map(|(place, _)| self.field(place)).collect();
                let place =
                    if fields.is_none() { "any text".into() } else { format!("[{}]", named.join(", ")) };
                format!("in {place}: {}", self.list(terms.iter().map(|term| self.term(term.number))))
            }
            Node::Tags { field, tags, .. } => {
                let tag = |number: &u32| match &self.index.columns[*field].contents {
                    Contents::Tags(all) => all.dictionary.text(*number).map(text),
                    _ => None,
                };
                format!("{} has a tag of: {}", self.field(*field), self.list(tags.iter().filter_map(tag)))
            }
            Node::Range { field, min, max } => {
                format!("{} from {} to {}", self.field(*field), number(*min), number(*max))
            }
            Node::Within { field, centre, metres } => {
                let [metres, longitude, latitude] = [*metres, centre.longitude, centre.latitude].map(number);
                format!("{} within {metres} m of {longitude},{latitude}", self.field(*field))
            }
            Node::Missing(field) => format!("{} is missing", self.field(*field)),
            Node::Listed(_) => "one of the documents in INKEYS or a VECTOR_RANGE".into(),
            Node::And(children) if children.is_empty() => "every document".into(),
            Node::Or(children) if children.is_empty() => "nothing".into(),
            Node::And(_) => "all of".into(),
            Node::Or(_) => "any of".into(),
            Node::Near { slop, is_ordered, .. } => {
                let order = if *is_ordered { ", in order" } else { "" };
                let gaps = if *slop == u64::MAX {
                    String::new()
                } else {
                    format!(", with at most {slop} words between")
                };
                format!("all of{order}{gaps}")
            }
            Node::Not(_) => "not".into(),
            Node::Optional(_) => "for the score only".into(),
            Node::Weighted(weight, _) => format!("with a weight of {}", number(*weight)),
        }
    }

    fn add(&mut self, node: &Node, depth: usize) {
        self.lines.push("  ".repeat(depth) + &self.heading(node));
        match node {
            Node::And(children) | Node::Or(children) | Node::Near { children, .. } => {
                children.iter().for_each(|child| self.add(child, depth + 1))
            }
            Node::Not(child) | Node::Optional(child) | Node::Weighted(_, child) => self.add(child, depth + 1),
            _ => {}
        }
    }
}

/// `None` if the command has been put off.
fn explain(s: &mut Server, args: Args) -> Outcome<Option<Vec<String>>> {
    let command = require_words(args, 3)?;
    let Some(open) = Indexes::of(s).ready(s, args[1], args)? else { return Ok(None) };
    let (open, mut options, mut rest) = (open.borrow(), QueryOptions::default(), Arguments(&args[3..]));
    // The other options of FT.SEARCH and FT.AGGREGATE do not change the plan.
    while let Some(word) = rest.next() {
        options.parse_option(word, &mut rest)?;
    }
    let query = matches::plan(s, &open, &Search::new(s, &open.index, Scorer::None), args[2], &options)?;
    let shows_terms = reading_rights(s, command).is_none();
    let mut explanation = Explanation { index: &open.index, shows_terms, lines: Vec::new() };
    if let Some(nearest) = &query.nearest {
        let line = format!("the {} nearest by {}, among", nearest.count, explanation.field(nearest.field));
        explanation.lines.push(line);
    }
    explanation.add(&query.root, explanation.lines.len());
    Ok(Some(explanation.lines))
}

pub fn ft_explain(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if let Some(lines) = explain(s, args)? {
        out.text(&(lines.join("\n") + "\n"));
    }
    Ok(())
}

pub fn ft_explaincli(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if let Some(lines) = explain(s, args)? {
        out.array(lines.len());
        lines.iter().for_each(|line| out.status(line));
    }
    Ok(())
}

pub fn ft_profile(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 5)?;
    let mut rest = Arguments(&args[3..]);
    rest.accept("limited");
    let name = [b"FT.", args[2]].concat();
    let command = table::find(&name).filter(|it| it.has(table::Traits::SEARCHES) && rest.accept("query"));
    let command =
        command.ok_or("SEARCH_PARSE_ARGS FT.PROFILE needs SEARCH, AGGREGATE or HYBRID, and then QUERY")?;
    let words = [&[&name, args[1]], rest.0].concat();
    s.authorize(command, &words)?;
    if wait_for_parts(s, command.part, args)? || Indexes::of(s).ready(s, args[1], args)?.is_none() {
        return Ok(());
    }
    if out.is_resp3() {
        out.map(2)
    } else {
        out.array(2)
    }
    let started = s.keys.clock.microseconds();
    s.run_unseen(s.current, command, &words, super::search::label("Results", out))?;
    let milliseconds = s.keys.clock.microseconds().saturating_sub(started) as f64 / 1000.0;
    super::search::label("Profile", out).map(2);
    out.status("Shards");
    out.array(1);
    out.map(1);
    out.status("Total profile time");
    out.double(milliseconds);
    out.status("Coordinator");
    out.map(0);
    Ok(())
}
