//! FT.SPELLCHECK, and the dictionaries that it can use.

use super::sorting::sort;
use crate::search::arguments::{Arguments, parse_count};
use crate::search::bits::{Bits, GONE};
use crate::search::indexes::{Indexes, check_place};
use crate::search::plan::{Node, Scorer, Search, reading_rights};
use crate::search::query::options::{QueryOptions, unknown_option};
use crate::search::query::patterns::Pattern;
use crate::search::query::{matches, require_words};
use crate::search::records::{DICTIONARY, prefix_of};
use crate::search::words::normalize;
use crate::server::catalog::Catalog;
use crate::server::prelude::*;

const MAX_NAME: usize = 1024;
const MAX_DISTANCE: usize = 4;
const STEPS_PER_WORD: usize = 32;

pub fn ft_dictadd(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 3)?;
    let words = &args[2..];
    let each = prefix_of(DICTIONARY, args[1]).len();
    s.catalog
        .ensure_room(words.len(), words.iter().fold(0, |sum, word| sum.saturating_add(each + word.len())))?;
    write_words(s, args, Some(b""), out)
}

pub fn ft_dictdel(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 3)?;
    write_words(s, args, None, out)
}

/// Replies with the number of words that this has changed.
fn write_words(s: &mut Server, args: Args, record: Option<&[u8]>, out: &mut Reply) -> Outcome {
    check_place(s)?;
    if args[1].len() > MAX_NAME {
        return Err("SEARCH_LIMIT_OVER A dictionary's name can be 1024 bytes long".into());
    }
    let mut name = prefix_of(DICTIONARY, args[1]);
    let prefix_len = name.len();
    let mut changed = 0;
    for word in &args[2..] {
        name.truncate(prefix_len);
        name.extend_from_slice(word);
        changed += usize::from(s.catalog.get(&name) != record);
        s.write_catalog(&name, record);
    }
    out.count(changed);
    Ok(())
}

pub fn ft_dictdump(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    require_words(args, 2)?;
    let prefix = prefix_of(DICTIONARY, args[1]);
    out.set(s.catalog.under(&prefix).count());
    s.catalog.under(&prefix).for_each(|(word, _)| out.bulk(word));
    Ok(())
}

struct Request<'a> {
    distance: usize,
    /// What the records of each dictionary start with.
    included: Vec<Vec<u8>>,
    excluded: Vec<Vec<u8>>,
    query: QueryOptions<'a>,
}

impl<'a> Request<'a> {
    fn parse(catalog: &Catalog, words: Args<'a>) -> Outcome<Self> {
        let query = QueryOptions { is_verbatim: true, ..QueryOptions::default() };
        let mut request = Self { distance: 1, included: Vec::new(), excluded: Vec::new(), query };
        let mut args = Arguments(words);
        while let Some(word) = args.next() {
            match &*keyword(word) {
                b"distance" => {
                    let distance =
                        args.next().and_then(parse_count).filter(|it| (1..=MAX_DISTANCE).contains(it));
                    request.distance = distance
                        .ok_or("bad distance given, distance must be a natural number between 1 to 4")?;
                }
                b"terms" => {
                    let list = match &*keyword(args.value(b"TERMS")?) {
                        b"include" => &mut request.included,
                        b"exclude" => &mut request.excluded,
                        _ => return Err("SEARCH_PARSE_ARGS TERMS needs INCLUDE or EXCLUDE".into()),
                    };
                    let name = args.value(b"TERMS")?;
                    let prefix = prefix_of(DICTIONARY, name);
                    if catalog.under(&prefix).next().is_none() {
                        return Err(Error::quoting("Dict does not exist: ", name, ""));
                    }
                    list.push(prefix);
                }
                b"dialect" | b"params" => _ = request.query.parse_option(word, &mut args)?,
                _ => return Err(unknown_option(word, words.len() - args.0.len())),
            }
        }
        Ok(request)
    }
}

struct Checker<'a> {
    search: &'a Search<'a>,
    catalog: &'a Catalog,
    request: &'a Request<'a>,
    /// `None` if the user may read all. No word of another document may show, or count.
    readable: Option<Bits>,
}

impl Checker<'_> {
    fn documents_with(&self, word: &[u8]) -> Outcome<u32> {
        let terms = &self.search.index.terms;
        let Some(number) = terms.dictionary.find(word) else { return Ok(0) };
        let Some(readable) = &self.readable else { return Ok(self.search.count_with(number)) };
        self.search.spend(terms.get(number).postings.size())?;
        let mut reader = terms.get(number).postings.reader();
        let mut count = 0;
        while reader.doc != GONE {
            count += u32::from(readable.has(reader.doc));
            reader.seek(reader.doc + 1);
        }
        Ok(count)
    }

    /// Gives each word of some dictionaries, as it is and as an index would have it.
    fn visit(&self, dictionaries: &[Vec<u8>], visit: &mut dyn FnMut(&[u8], &[u8]) -> Outcome) -> Outcome {
        for (word, _) in dictionaries.iter().flat_map(|prefix| self.catalog.under(prefix)) {
            self.search.spend(STEPS_PER_WORD + word.len())?;
            visit(word, &normalize(word, self.search.index.definition.splitting()))?;
        }
        Ok(())
    }

    fn is_correct(&self, word: &[u8]) -> Outcome<bool> {
        let mut is_correct = self.documents_with(word)? > 0;
        if !is_correct {
            self.visit(&self.request.excluded, &mut |_, other| {
                is_correct |= other == word;
                Ok(())
            })?;
        }
        Ok(is_correct)
    }

    /// Each with the number of its documents. A word may come twice.
    fn corrections(&self, word: &[u8]) -> Outcome<Vec<(Vec<u8>, u32)>> {
        let distance = self.request.distance;
        let pattern = Pattern::Fuzzy(word.into(), distance);
        let mut found = Vec::new();
        let mut consider = |shown: &[u8], indexed: &[u8], least: u32| -> Outcome {
            self.search.spend(pattern.steps(indexed).saturating_mul(distance * distance))?;
            if pattern.matches(indexed)
                && let count = self.documents_with(indexed)?
                && count >= least
            {
                self.search.spend(STEPS_PER_WORD * shown.len())?;
                found.push((shown.to_vec(), count));
            }
            Ok(())
        };
        let mut outcome = self.search.spend(self.search.index.terms.dictionary.end());
        self.search.index.terms.visit_words(b"", &mut |_, other| {
            if outcome.is_ok() {
                outcome = consider(other, other, 1);
            }
        });
        outcome?;
        self.visit(&self.request.included, &mut |shown, indexed| consider(shown, indexed, 0))?;
        Ok(found)
    }
}

pub fn ft_spellcheck(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let command = require_words(args, 3)?;
    let Some(open) = Indexes::of(s).ready(s, args[1], args)? else { return Ok(()) };
    let (s, open) = (&*s, open.borrow());
    let request = Request::parse(&s.catalog, &args[3..])?;
    let search = Search::new(s, &open.index, Scorer::None);
    let words = matches::plan(s, &open, &search, args[2], &request.query)?.words;
    let is_restricted = reading_rights(s, command).is_some();
    let readable =
        is_restricted.then(|| search.find(s, command, &Node::All)).transpose()?.map(|it| it.into_set());
    let total = readable.as_ref().map_or(open.index.documents.count(), Bits::count).max(1);
    let checker = Checker { search: &search, catalog: &s.catalog, request: &request, readable };

    if out.is_resp3() {
        out.map(1);
        out.status("results");
    }
    let start = out.defer();
    let mut wrong: Vec<&[u8]> = Vec::new();
    for word in &words {
        search.spend(wrong.len())?;
        if out.overflowed || wrong.contains(&&word[..]) || checker.is_correct(word)? {
            continue;
        }
        wrong.push(word);
        write_corrections(out, word, &checker.corrections(word)?, total);
    }
    out.resolve(start, |out| if out.is_resp3() { out.map(wrong.len()) } else { out.array(wrong.len()) });
    Ok(())
}

/// The most frequent come first.
fn write_corrections(out: &mut Reply, word: &[u8], corrections: &[(Vec<u8>, u32)], total: usize) {
    if !out.is_resp3() {
        out.array(3);
        out.status("TERM");
    }
    out.bulk(word);
    let rank = |place: usize| (u32::MAX - corrections[place].1, &corrections[place].0);
    let mut places = sort(corrections.len(), &|left, right| rank(left).cmp(&rank(right)));
    places.dedup_by_key(|place| rank(*place));
    out.array(places.len());
    for place in places {
        let (correction, count) = &corrections[place];
        let score = f64::from(*count) / total as f64;
        if out.is_resp3() {
            out.map(1);
            out.bulk(correction);
            out.double(score);
        } else {
            out.array(2);
            out.double(score);
            out.bulk(correction);
        }
    }
}
