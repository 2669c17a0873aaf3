//! SORT and SORT_RO.

use std::cmp::Ordering;
use std::ops::Range;

use crate::datatypes::collection::stable_order;
use crate::datatypes::prelude::*;
use crate::keyspace::{hash_tag, slot_of};
use crate::resp::until_nul;
use crate::text::element::Element;
use crate::text::float::parse_double;
use crate::types::hash::Hash;
use crate::types::list::{End, List};
use crate::types::sorted_set::SortedSet;
use crate::types::value::{Value, ValueRef};

#[derive(Default)]
struct Sort<'a> {
    by: Option<&'a [u8]>,
    /// BY had a pattern without `*`.
    unsorted: bool,
    gets: Vec<&'a [u8]>,
    limit: Option<[i64; 2]>,
    descending: bool,
    alpha: bool,
    destination: Option<&'a [u8]>,
}

/// A pattern reads keys that the command does not name. `option` is `BY` or `GET`.
fn allow_pattern(s: &mut impl Data, args: Args, option: &[u8], pattern: &[u8]) -> Outcome {
    let is_fixed =
        |tag: &[u8]| !tag.contains(&b'*') && pattern.iter().find(|it| b"*{".contains(it)) == Some(&b'{');
    let stays_in_slot =
        pattern == b"#" || hash_tag(pattern).is_some_and(is_fixed) && slot_of(pattern) == slot_of(args[1]);
    if s.is_cluster() && !stays_in_slot {
        let cause = " option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.";
        return Err(Error::quoting("ERR ", option, cause));
    }
    let allowed = s.may_read_any_key(args);
    let denial =
        || Error::quoting("ERR ", option, " option of SORT denied due to insufficient ACL permissions.");
    allowed.then_some(()).ok_or_else(denial)
}

/// Copies the values that patterns lead to, which can add up to far more than the store holds.
#[derive(Default)]
struct Fetcher {
    bytes: u64,
}

impl Fetcher {
    fn fetch(&mut self, s: &mut impl Data, pattern: &[u8], element: &[u8]) -> Outcome<Option<Vec<u8>>> {
        let value = follow(s, pattern, element);
        self.bytes += (size_of_val(&value) + value.as_ref().map_or(0, Vec::len)) as u64;
        s.ensure_room(self.bytes)?;
        Ok(value)
    }
}

/// `#` is the element itself. Otherwise it takes the place of the first `*`, and `->` names a hash's field.
fn follow(s: &mut impl Data, pattern: &[u8], element: &[u8]) -> Option<Vec<u8>> {
    let text = until_nul(pattern);
    if text == b"#" {
        return Some(element.to_vec());
    }
    let star = text.iter().position(|byte| *byte == b'*')?;
    let arrow =
        (star + 1..text.len()).find(|at| text[*at..].starts_with(b"->")).filter(|at| at + 2 < text.len());
    let key = [&pattern[..star], element, &pattern[star + 1..arrow.unwrap_or(pattern.len())]].concat();
    let value = match arrow {
        Some(arrow) => s.keys().get::<Hash>(&key).ok()??.get(&pattern[arrow + 2..]),
        None => s.keys().string(&key).ok()?,
    };
    value.map(Element::to_vec)
}

fn score_of(text: &[u8]) -> Outcome<f64> {
    parse_double(text).ok_or("ERR One or more scores can't be converted into double".into())
}

impl<'a> Sort<'a> {
    fn parse(s: &mut impl Data, args: Args<'a>, may_store: bool) -> Outcome<Self> {
        let (mut sort, mut options) = (Self::default(), Options(&args[2..]));
        while let Some(option) = options.keyword() {
            match &*option {
                b"asc" | b"desc" => sort.descending = *option == *b"desc",
                b"alpha" => sort.alpha = true,
                b"limit" => {
                    let (offset, count) = (options.value()?, options.value()?);
                    sort.limit = Some([integer(offset)?, integer(count)?]);
                }
                b"store" if may_store => sort.destination = Some(options.value()?),
                b"by" => match *sort.by.insert(options.value()?) {
                    pattern if until_nul(pattern).contains(&b'*') => allow_pattern(s, args, b"BY", pattern)?,
                    _ => sort.unsorted = true,
                },
                b"get" => {
                    let pattern = options.value()?;
                    allow_pattern(s, args, b"GET", pattern)?;
                    sort.gets.push(pattern);
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(sort)
    }

    fn window(&self, len: usize) -> Range<usize> {
        let [offset, count] = self.limit.unwrap_or([0, -1]);
        let start = saturated(offset).min(len);
        start..if count < 0 { len } else { start + saturated(count).min(len - start) }
    }

    /// The elements to sort or, if there is no sorting to do, those to give.
    fn elements(&mut self, s: &mut impl Data, key: &[u8]) -> Outcome<Vec<Vec<u8>>> {
        let needs_order = self.destination.is_some() || s.is_from_script();
        let Some(entry) = s.keys().read(key) else { return Ok(Vec::new()) };
        let ValueRef::Object(value) = entry.value() else { return Err(Error::WRONG_TYPE) };
        if self.unsorted && needs_order && matches!(value, Value::Set(_)) {
            // A set has no order of its own, and what is stored or given to a script must not depend on a hash table.
            (self.unsorted, self.alpha, self.by) = (false, true, None);
        }
        let backwards = self.unsorted && self.descending;
        let wanted = |len| if self.unsorted { self.window(len) } else { 0..len };
        let in_place = |len| match wanted(len) {
            places if backwards => len - places.end..len - places.start,
            places => places,
        };
        let mut elements = Vec::new();
        match value {
            Value::Set(set) => {
                let places = wanted(set.len());
                return Ok(set.iter().take(places.end).skip(places.start).map(Element::to_vec).collect());
            }
            Value::List(list) => {
                list.for_each(in_place(list.len()), End::Front, |it| elements.push(it.to_vec()))
            }
            Value::SortedSet(set) => {
                elements.extend(set.range(in_place(set.len())).map(|scored| scored.member.to_vec()));
                // Redis leaves the sorted set in its large encoding.
                if matches!(set, SortedSet::Packed(_)) {
                    s.keys().get_mut::<SortedSet>(key)?.map(SortedSet::unpack);
                }
            }
            _ => return Err(Error::WRONG_TYPE),
        }
        if backwards {
            elements.reverse();
        }
        Ok(elements)
    }

    /// The indexes of the elements to give.
    fn order(&self, s: &mut impl Data, elements: &[Vec<u8>]) -> Outcome<Vec<usize>> {
        if self.unsorted {
            return Ok((0..elements.len()).collect());
        }
        let (mut fetcher, mut weights) = (Fetcher::default(), Vec::new());
        if let Some(pattern) = self.by {
            for element in elements {
                weights.push(fetcher.fetch(s, pattern, element)?);
            }
        }
        let weight = |index: usize| weights.get(index).map_or(Some(&elements[index][..]), Option::as_deref);
        let scored = 0..if self.alpha { 0 } else { elements.len() };
        let scores =
            scored.map(|index| weight(index).map_or(Ok(0.0), score_of)).collect::<Outcome<Vec<_>>>()?;
        let compare = |a: usize, b: usize| match (self.alpha, self.destination) {
            (false, _) => {
                let by_score = scores[a].partial_cmp(&scores[b]).unwrap_or(Ordering::Equal);
                by_score.then_with(|| elements[a].cmp(&elements[b]))
            }
            (true, Some(_)) => weight(a).cmp(&weight(b)),
            // As C's `strcoll` in the C locale.
            (true, None) => weight(a).map(until_nul).cmp(&weight(b).map(until_nul)),
        };
        Ok(stable_order(elements.len(), self.descending, &compare)[self.window(elements.len())].to_vec())
    }
}

fn store(s: &mut impl Data, key: &[u8], values: &[Option<Vec<u8>>]) {
    let texts = values.iter().map(|value| value.as_deref().unwrap_or_default());
    let words: Vec<_> = [b"RPUSH", key].into_iter().chain(texts).collect();
    s.weigh(values.len().max(1));
    s.store(key, List::of(&words[2..], s.limits()).into(), Event::List("sortstore"));
    // The order of equal weights may depend on a hash table, so the effect is the result itself.
    s.propagate(&[b"DEL", key]);
    if !values.is_empty() {
        s.propagate(&words);
    }
}

fn run(s: &mut impl Data, args: Args, may_store: bool, out: &mut Reply) -> Outcome {
    let mut sort = Sort::parse(s, args, may_store)?;
    let elements = sort.elements(s, args[1])?;
    let patterns = if sort.gets.is_empty() { &[&b"#"[..]] } else { &sort.gets[..] };
    let (mut fetcher, mut values) = (Fetcher::default(), Vec::new());
    for index in sort.order(s, &elements)? {
        for pattern in patterns {
            values.push(fetcher.fetch(s, pattern, &elements[index])?);
        }
    }
    if let Some(destination) = sort.destination {
        store(s, destination, &values);
        out.count(values.len());
    } else {
        out.array(values.len());
        values.iter().for_each(|value| out.element_or_null(value.as_deref().map(Element::Bytes)));
    }
    Ok(())
}

pub fn sort(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, true, out)
}

pub fn sort_ro(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, false, out)
}
