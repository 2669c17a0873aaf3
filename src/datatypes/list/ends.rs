//! Pushing, popping and moving at the ends of lists.

use crate::data::Wait;
use crate::datatypes::blocking::{deadline_in_seconds, pop_or_wait, wait_or_give_up};
use crate::datatypes::collection::{MultiPop, end_range, parse_end, pop_count, shrunk};
use crate::datatypes::prelude::*;
use crate::text::element::{Element, Text};
use crate::types::limits::Limits;
use crate::types::list::{End, List};

const END_NAMES: [&str; 2] = ["left", "right"];

fn push_name(end: End) -> &'static str {
    if end == End::Front { "lpush" } else { "rpush" }
}

fn pop_name(end: End) -> &'static str {
    if end == End::Front { "lpop" } else { "rpop" }
}

/// Returns the new length.
fn push_all(list: &mut List, end: End, elements: Args, limits: &Limits) -> usize {
    list.expect(elements.len(), elements.iter().map(|element| element.len()).sum(), limits);
    elements.iter().for_each(|element| list.push(end, element, limits));
    list.len()
}

fn push(s: &mut impl Data, args: Args, end: End, create: bool, out: &mut Reply) -> Outcome {
    let (keys, limits) = s.keys_and_limits();
    let list = if create { Some(keys.get_or_create(args[1])?) } else { keys.get_mut(args[1])? };
    let len = list.map_or(0, |list| push_all(list, end, &args[2..], limits));
    if len > 0 {
        s.weigh(args.len() - 2);
        s.changed(args[1], Event::List(push_name(end)));
    }
    out.count(len);
    Ok(())
}

pub fn lpush(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    push(s, args, End::Front, true, out)
}

pub fn rpush(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    push(s, args, End::Back, true, out)
}

pub fn lpushx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    push(s, args, End::Front, false, out)
}

pub fn rpushx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    push(s, args, End::Back, false, out)
}

/// Writes `header`, given the number of elements, and then the elements. Returns that number, or
/// `None` with nothing written if there is no such key.
fn pop_from(
    s: &mut impl Data,
    key: &[u8],
    end: End,
    count: usize,
    header: &dyn Fn(&mut Reply, usize),
    out: &mut Reply,
) -> Outcome<Option<usize>> {
    let (keys, limits) = s.keys_and_limits();
    let Some(list) = keys.get_mut::<List>(key)? else { return Ok(None) };
    let indexes = end_range(end, count, list.len());
    let count = indexes.len();
    header(out, count);
    if count > 0 {
        list.for_each(indexes.clone(), end, |element| out.element(element));
        list.remove(indexes, limits);
        let emptied = list.is_empty();
        shrunk(s, key, Event::List(pop_name(end)), count, emptied);
    }
    Ok(Some(count))
}

fn pop(s: &mut impl Data, args: Args, end: End, out: &mut Reply) -> Outcome {
    if args.len() > 3 {
        return Err(Error::arity(pop_name(end)));
    }
    match pop_count(args)? {
        Some(count) if pop_from(s, args[1], end, count, &Reply::array, out)?.is_none() => out.null_array(),
        None if pop_from(s, args[1], end, 1, &|_, _| {}, out)?.is_none() => out.null(),
        _ => {}
    }
    Ok(())
}

pub fn lpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    pop(s, args, End::Front, out)
}

pub fn rpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    pop(s, args, End::Back, out)
}

fn blocking_pop<S: Data>(s: &mut S, args: Args, end: End, out: &mut Reply) -> Outcome {
    let pop = |s: &mut S, key: &[u8], out: &mut Reply| {
        let header = |out: &mut Reply, _| {
            out.array(2);
            out.bulk(key);
        };
        let popped = pop_from(s, key, end, 1, &header, out)?;
        if popped.is_some() {
            s.propagate(&[pop_name(end).as_bytes(), key]);
        }
        Ok(popped.is_some())
    };
    pop_or_wait(s, args, "list", &pop, out)
}

pub fn blpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    blocking_pop(s, args, End::Front, out)
}

pub fn brpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    blocking_pop(s, args, End::Back, out)
}

/// Pops from the first of the keys that exists. Returns false, with nothing written, if none does.
fn pop_first(s: &mut impl Data, pop: &MultiPop, out: &mut Reply) -> Outcome<bool> {
    for key in pop.keys {
        let header = |out: &mut Reply, count| {
            out.array(2);
            out.bulk(key);
            out.array(count);
        };
        if let Some(count) = pop_from(s, key, pop.end, pop.count, &header, out)? {
            s.propagate(&[pop_name(pop.end).as_bytes(), key, &Text::from(count as i64)]);
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn lmpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if !pop_first(s, &MultiPop::parse(&args[1..], END_NAMES)?, out)? {
        out.null_array();
    }
    Ok(())
}

pub fn blmpop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let pop = MultiPop::parse(&args[2..], END_NAMES)?;
    let deadline = deadline_in_seconds(s, args[1])?;
    if !pop_first(s, &pop, out)? {
        wait_or_give_up(s, Wait { keys: pop.keys, wanted: Some("list"), deadline, retry: args }, out);
    }
    Ok(())
}

/// Returns the element that moved, or `None` if there is no source.
fn transfer(s: &mut impl Data, source: &[u8], target: &[u8], from: End, to: End) -> Outcome<Option<Vec<u8>>> {
    let limits = *s.limits();
    let Some(list) = s.keys().check::<List>(source)? else { return Ok(None) };
    let indexes = end_range(from, 1, list.len());
    let Some(element) = list.find_map(indexes.clone(), from, |it| Some(it.to_vec())) else { return Ok(None) };
    let mut emptied = false;
    let list = s.keys().get_or_create::<List>(target)?;
    if source == target {
        list.move_to_end(indexes.start, &element, to, &limits);
    } else {
        push_all(list, to, &[&element], &limits);
        let list = s.keys().get_or_create::<List>(source)?;
        list.remove(indexes, &limits);
        emptied = list.is_empty();
    }
    s.changed(target, Event::List(push_name(to)));
    shrunk(s, source, Event::List(pop_name(from)), 1, emptied);
    Ok(Some(element))
}

fn move_between(s: &mut impl Data, args: Args, from: End, to: End, out: &mut Reply) -> Outcome {
    out.element_or_null(transfer(s, args[1], args[2], from, to)?.as_deref().map(Element::Bytes));
    Ok(())
}

pub fn lmove(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    move_between(s, args, parse_end(args[3], END_NAMES)?, parse_end(args[4], END_NAMES)?, out)
}

pub fn rpoplpush(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    move_between(s, args, End::Back, End::Front, out)
}

fn move_or_wait(s: &mut impl Data, args: Args, from: End, to: End, out: &mut Reply) -> Outcome {
    let deadline = deadline_in_seconds(s, args[args.len() - 1])?;
    match transfer(s, args[1], args[2], from, to)? {
        Some(element) => {
            let [from, to] = [from, to].map(|end| END_NAMES[usize::from(end == End::Back)].as_bytes());
            s.propagate(&[b"LMOVE", args[1], args[2], from, to]);
            out.bulk(&element);
        }
        None if s.may_block() => {
            s.wait(Wait { keys: &args[1..2], wanted: Some("list"), deadline, retry: args })
        }
        None => out.null(),
    }
    Ok(())
}

pub fn blmove(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    move_or_wait(s, args, parse_end(args[3], END_NAMES)?, parse_end(args[4], END_NAMES)?, out)
}

pub fn brpoplpush(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    move_or_wait(s, args, End::Back, End::Front, out)
}
