//! Intersections, unions and differences of sets.
//!
//! Results are built in the order in which Redis builds them, which decides their encoding.

use super::membership::write_set;
use crate::datatypes::collection::{cardinality_limit, counted_keys, difference_favours_lookups};
use crate::datatypes::prelude::*;
use crate::text::element::Element;
use crate::types::limits::Limits;
use crate::types::set::Set;
use crate::types::value::{Value, ValueRef};
use crate::work;

type Operation = fn(&[&Set], &Limits) -> Set;

/// Gives `action` the sets at `keys`, with an empty one for each key that is absent.
fn with_sets<R>(s: &mut impl Data, keys: Args, action: impl FnOnce(&[&Set], &Limits) -> R) -> Outcome<R> {
    let empty = Set::default();
    let set_of = |value| match value {
        None => Ok(&empty),
        Some(ValueRef::Object(Value::Set(set))) => Ok(set),
        Some(_) => Err(Error::WRONG_TYPE),
    };
    let (keyspace, limits) = s.keys_and_limits();
    let values = keyspace.read_all(keys, |value| matches!(value, ValueRef::Object(Value::Set(_))));
    let sets = values.into_iter().map(set_of).collect::<Outcome<Vec<_>>>()?;
    Ok(action(&sets, limits))
}

/// The smallest set, and those of its members that all the others have.
fn common<'a>(sets: &'a [&Set]) -> (&'a Set, impl Iterator<Item = Element<'a>>) {
    let smallest =
        sets.iter().copied().fold(sets[0], |least, set| if set.len() < least.len() { set } else { least });
    let is_common = move |member: &Element| {
        work::count(work::PER_ENTRY * sets.len());
        sets.iter().all(|set| std::ptr::eq(*set, smallest) || set.contains(*member))
    };
    (smallest, smallest.iter().filter(is_common))
}

fn intersection(sets: &[&Set], limits: &Limits) -> Set {
    let (smallest, members) = common(sets);
    let mut result = smallest.empty_alike();
    members.for_each(|member| _ = result.insert(member, limits));
    result.prefer_integers(limits);
    result
}

fn count_walks(sets: &[&Set]) {
    for set in sets {
        work::count(2 * work::PER_ENTRY * set.len());
    }
}

fn union(sets: &[&Set], limits: &Limits) -> Set {
    let mut result = Set::default();
    count_walks(sets);
    sets.iter().flat_map(|set| set.iter()).for_each(|member| _ = result.insert(member, limits));
    result
}

fn difference(sets: &[&Set], limits: &Limits) -> Set {
    let by_lookups = difference_favours_lookups(sets.iter().map(|set| set.len()));
    let (mut result, others) = (Set::default(), &sets[1..]);
    for member in sets[0].iter() {
        work::count(work::PER_ENTRY * if by_lookups { sets.len() } else { 1 });
        if !by_lookups || !others.iter().any(|set| set.contains(member)) {
            result.insert(member, limits);
        }
    }
    if !by_lookups {
        count_walks(others);
        others.iter().flat_map(|set| set.iter()).for_each(|member| _ = result.remove(member));
    }
    result
}

fn show(s: &mut impl Data, args: Args, operation: Operation, out: &mut Reply) -> Outcome {
    write_set(&with_sets(s, &args[1..], operation)?, out);
    Ok(())
}

fn store(
    s: &mut impl Data,
    args: Args,
    operation: Operation,
    event: &'static str,
    out: &mut Reply,
) -> Outcome {
    let result = with_sets(s, &args[2..], operation)?;
    out.count(result.len());
    s.store(args[1], result.into(), Event::Set(event));
    Ok(())
}

pub fn sinter(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let items = out.defer();
    let count =
        with_sets(s, &args[1..], |sets, _| common(sets).1.inspect(|member| out.element(*member)).count())?;
    out.resolve(items, |out| out.set(count));
    Ok(())
}

pub fn sintercard(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (keys, options) =
        counted_keys(&args[1..])?.ok_or("ERR Number of keys can't be greater than number of args")?;
    let (mut options, mut limit) = (Options(options), usize::MAX);
    while let Some(option) = options.keyword() {
        match &*option {
            b"limit" => limit = cardinality_limit(options.value()?)?,
            _ => return Err(Error::SYNTAX),
        }
    }
    out.count(with_sets(s, keys, |sets, _| common(sets).1.take(limit).count())?);
    Ok(())
}

pub fn sinterstore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    store(s, args, intersection, "sinterstore", out)
}

pub fn sunion(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    show(s, args, union, out)
}

pub fn sunionstore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    store(s, args, union, "sunionstore", out)
}

pub fn sdiff(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    show(s, args, difference, out)
}

pub fn sdiffstore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    store(s, args, difference, "sdiffstore", out)
}
