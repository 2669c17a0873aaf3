//! Storing, reading and removing the fields of hashes.

use smallvec::SmallVec;

use crate::datatypes::members;
use crate::datatypes::prelude::*;
use crate::datatypes::sampling::Draw;
use crate::datatypes::scan::Target;
use crate::keyspace::Fields;
use crate::text::element::{Element, Text};
use crate::text::long_double::LongDouble;
use crate::types::hash::Hash;

pub(super) type Names<'a> = SmallVec<[&'a [u8]; 4]>;

/// Returns how many fields are new.
fn set_fields(s: &mut impl Data, args: Args, name: &str) -> Outcome<usize> {
    let (pairs, []) = args[2..].as_chunks() else { return Err(Error::arity(name)) };
    let fields = Fields::paired(&args[2..]);
    let (keys, limits) = s.keys_and_limits();
    let added = keys.edit_hash(args[1], true, fields, |hash| {
        hash.expect(pairs.len(), limits);
        pairs.iter().filter(|[field, value]| hash.insert(field, value, limits)).count()
    })?;
    s.weigh(pairs.len());
    s.changed_fields(args[1], "hset", fields);
    Ok(added.unwrap_or(0))
}

pub fn hset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(set_fields(s, args, "hset")?);
    Ok(())
}

pub fn hmset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_fields(s, args, "hmset")?;
    out.ok();
    Ok(())
}

pub fn hsetnx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let exists = s.keys().check::<Hash>(args[1])?.is_some_and(|hash| hash.get(args[2]).is_some());
    out.count(if exists { 0 } else { set_fields(s, args, "hsetnx")? });
    Ok(())
}

pub fn hincrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (increment, field) = (integer(args[3])?, Fields::listed(&args[2..3]));
    let (keys, limits) = s.keys_and_limits();
    let add = |hash: &mut Hash| -> Outcome {
        let old =
            hash.get(args[2]).map_or(Some(0), Element::integer).ok_or("ERR hash value is not an integer")?;
        let sum = old.checked_add(increment).ok_or(Error::OVERFLOW)?;
        hash.update(args[2], &Text::from(sum), limits);
        out.integer(sum);
        Ok(())
    };
    keys.edit_hash(args[1], true, field, add)?.transpose()?;
    s.changed_fields(args[1], "hincrby", field);
    Ok(())
}

pub fn hincrbyfloat(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let increment = LongDouble::parse(args[3]).ok_or(Error::NOT_FLOAT)?;
    if !increment.is_finite() {
        return Err("ERR value is NaN or Infinity".into());
    }
    let (field, mut sum) = (Fields::listed(&args[2..3]), Vec::new());
    let (keys, limits) = s.keys_and_limits();
    let add = |hash: &mut Hash| -> Outcome {
        let old = hash.get(args[2]).map_or(Some(LongDouble::ZERO), |old| LongDouble::parse(&old.text()));
        let old = old.ok_or("ERR hash value is not a float")?;
        sum = old.checked_add(increment).ok_or(Error::NOT_FINITE)?.to_text();
        hash.update(args[2], &sum, limits);
        Ok(())
    };
    keys.edit_hash(args[1], true, field, add)?.transpose()?;
    s.changed_fields(args[1], "hincrbyfloat", field);
    s.propagate(&[b"HSETEX", args[1], b"KEEPTTL", b"FIELDS", b"1", args[2], &sum]);
    out.bulk(&sum);
    Ok(())
}

pub(super) fn report_removal(s: &mut impl Data, key: &[u8], fields: Args, emptied: bool) {
    s.changed_fields(key, "hdel", Fields::listed(fields));
    if emptied {
        s.delete(key);
    }
}

pub fn hdel(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let mut removed = Names::new();
    let emptied = s.keys().edit_hash(args[1], false, Fields::listed(&args[2..]), |hash| {
        removed.extend(args[2..].iter().copied().filter(|field| hash.remove(field)));
        hash.is_empty()
    })?;
    if !removed.is_empty() {
        s.weigh(removed.len());
        report_removal(s, args[1], &removed, emptied == Some(true));
    }
    out.count(removed.len());
    Ok(())
}

fn field_value<'s>(s: &'s mut impl Data, args: Args) -> Outcome<Option<Element<'s>>> {
    Ok(s.keys().get::<Hash>(args[1])?.and_then(|hash| hash.get(args[2])))
}

pub fn hget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.element_or_null(field_value(s, args)?);
    Ok(())
}

pub fn hexists(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.flag(field_value(s, args)?.is_some());
    Ok(())
}

pub fn hstrlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(field_value(s, args)?.map_or(0, |value| value.text().len()));
    Ok(())
}

pub fn hmget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let hash = s.keys().get::<Hash>(args[1])?;
    out.array(args.len() - 2);
    args[2..].iter().for_each(|field| out.element_or_null(hash.and_then(|hash| hash.get(field))));
    Ok(())
}

pub fn hlen(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get(args[1])?.map_or(0, Hash::len));
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Fields,
    Values,
    Both,
}

fn list(s: &mut impl Data, key: &[u8], part: Part, out: &mut Reply) -> Outcome {
    let hash = s.keys().get::<Hash>(key)?;
    let len = hash.map_or(0, Hash::len);
    if part == Part::Both {
        out.map(len)
    } else {
        out.array(len)
    }
    let Some(hash) = hash else { return Ok(()) };
    hash.iter().for_each(|(field, value)| {
        if part != Part::Values {
            out.element(field);
        }
        if part != Part::Fields {
            out.element(value);
        }
    });
    Ok(())
}

pub fn hkeys(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args[1], Part::Fields, out)
}

pub fn hvals(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args[1], Part::Values, out)
}

pub fn hgetall(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    list(s, args[1], Part::Both, out)
}

pub fn hrandfield(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    Draw::parse(args, Some("withvalues"), out)?.reply::<Hash>(s, args[1], out)
}

pub fn hscan(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    members::scan::<Hash>(s, args, Target::Hash, out)
}
