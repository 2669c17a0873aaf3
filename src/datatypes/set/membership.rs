//! Adding, removing and finding the members of a set.

use crate::datatypes::collection::{pop_count, shrunk};
use crate::datatypes::members;
use crate::datatypes::prelude::*;
use crate::datatypes::sampling::{Draw, sample};
use crate::datatypes::scan::Target;
use crate::keyspace::{Expiry, Payload};
use crate::text::element::Element;
use crate::types::set::Set;

/// A pop that leaves no more than one member for this many taken builds a new set from the rest.
const REBUILD_RATIO: usize = 5;
/// The most members in one SREM of the effect stream.
const EFFECT_BATCH: usize = 1024;

/// Returns how many members are new.
fn add(s: &mut impl Data, key: &[u8], members: Args) -> Outcome<usize> {
    let (keys, limits) = s.keys_and_limits();
    let set = keys.get_or_create::<Set>(key)?;
    if set.is_empty() {
        *set = Set::suiting(Element::Bytes(members[0]), members.len(), limits);
    }
    set.expect(members.len(), limits);
    let added = members.iter().filter(|member| set.insert(Element::Bytes(member), limits)).count();
    if added > 0 {
        s.weigh(added);
        s.changed(key, Event::Set("sadd"));
    }
    Ok(added)
}

pub fn sadd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(add(s, args[1], &args[2..])?);
    Ok(())
}

pub fn srem(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    members::remove::<Set>(s, args, Event::Set("srem"), out)
}

pub fn smove(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (source, target, member) = (args[1], args[2], Element::Bytes(args[3]));
    let found = s.keys().check::<Set>(source)?.map(|set| set.contains(member));
    if found.is_some() {
        s.keys().check::<Set>(target)?;
    }
    if found == Some(true) && source != target {
        let set = s.keys().get_or_create::<Set>(source)?;
        set.remove(member);
        let emptied = set.is_empty();
        shrunk(s, source, Event::Set("srem"), 1, emptied);
        add(s, target, &args[3..])?;
    }
    out.flag(found == Some(true));
    Ok(())
}

pub fn scard(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get(args[1])?.map_or(0, Set::len));
    Ok(())
}

fn test_each(set: Option<&Set>, members: Args, out: &mut Reply) {
    members.iter().for_each(|member| out.flag(set.is_some_and(|set| set.contains(Element::Bytes(member)))));
}

pub fn sismember(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    test_each(s.keys().get(args[1])?, &args[2..], out);
    Ok(())
}

pub fn smismember(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.array(args.len() - 2);
    test_each(s.keys().get(args[1])?, &args[2..], out);
    Ok(())
}

pub(super) fn write_set(set: &Set, out: &mut Reply) {
    out.set(set.len());
    set.iter().for_each(|member| out.element(member));
}

pub fn smembers(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    match s.keys().get(args[1])? {
        Some(set) => write_set(set, out),
        None => out.set(0),
    }
    Ok(())
}

pub fn spop(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    match pop_count(args)? {
        Some(count) => pop_many(s, args[1], count, out),
        None => pop_one(s, args[1], out),
    }
}

fn pop_one(s: &mut impl Data, key: &[u8], out: &mut Reply) -> Outcome {
    let (keys, random) = s.keys_and_random();
    if let Some(set) = keys.get_mut::<Set>(key)?
        && let Some(member) = set.random(random).map(Element::to_vec)
    {
        set.remove(Element::Bytes(&member));
        let emptied = set.is_empty();
        shrunk(s, key, Event::Set("spop"), 1, emptied);
        s.propagate(&[b"SREM", key, &member]);
        out.bulk(&member);
    } else {
        out.null();
    }
    Ok(())
}

fn pop_many(s: &mut impl Data, key: &[u8], count: usize, out: &mut Reply) -> Outcome {
    let limits = *s.limits();
    let (keys, random) = s.keys_and_random();
    let Some(set) = keys.get_mut::<Set>(key)?.filter(|_| count > 0) else {
        out.set(0);
        return Ok(());
    };
    if count >= set.len() {
        write_set(set, out);
        let removed = set.len();
        shrunk(s, key, Event::Set("spop"), removed, true);
        s.propagate(&[b"DEL", key]);
        return Ok(());
    }
    let mut popped = Vec::with_capacity(count);
    sample(set, count, random, &mut |member| popped.push(member.name().to_vec()));
    out.set(count);
    for member in &popped {
        set.remove(Element::Bytes(member));
        out.bulk(member);
    }
    if set.len() <= count / REBUILD_RATIO && !matches!(set, Set::Packed(_)) {
        let mut rest = set.empty_alike();
        set.iter().for_each(|member| _ = rest.insert(member, &limits));
        s.keys().set(key, Payload::Object(rest.into()), Expiry::Keep);
    }
    s.weigh(count);
    s.changed(key, Event::Set("spop"));
    for batch in popped.chunks(EFFECT_BATCH) {
        s.propagate(&[b"SREM", key].into_iter().chain(batch.iter().map(Vec::as_slice)).collect::<Vec<_>>());
    }
    Ok(())
}

pub fn srandmember(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if args.len() > 3 {
        return Err(Error::SYNTAX);
    }
    Draw::parse(args, None, out)?.reply::<Set>(s, args[1], out)
}

pub fn sscan(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    members::scan::<Set>(s, args, Target::Members, out)
}
