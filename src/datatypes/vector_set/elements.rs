//! The commands that read a set and its elements without searching.

use std::collections::BTreeSet;

use super::codes::Quantization;
use super::set::VectorSet;
use crate::datatypes::prelude::*;
use crate::datatypes::sampling::write_repeated;
use crate::text::element::parse_integer;

/// The set and the node that a command's first two arguments name.
pub(super) fn element<'a>(s: &'a mut impl Data, args: Args) -> Outcome<Option<(&'a VectorSet, u32)>> {
    Ok(s.keys().get::<VectorSet>(args[1])?.and_then(|set| Some((set, set.find(args[2])?))))
}

pub(super) fn write_attributes(attributes: &[u8], out: &mut Reply) {
    if attributes.is_empty() { out.null() } else { out.bulk(attributes) }
}

pub fn vcard(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get::<VectorSet>(args[1])?.map_or(0, VectorSet::len));
    Ok(())
}

pub fn vdim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get::<VectorSet>(args[1])?.ok_or("ERR key does not exist")?.codes().dimensions);
    Ok(())
}

pub fn vismember(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.boolean(element(s, args)?.is_some());
    Ok(())
}

pub fn vgetattr(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    write_attributes(element(s, args)?.map_or(&[], |(set, node)| set.attributes(node)), out);
    Ok(())
}

pub fn vemb(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if !args[3..].iter().all(|option| is(option, "raw")) {
        return Err("ERR invalid option".into());
    }
    match element(s, args)? {
        None => out.null(),
        Some((set, node)) if args.len() > 3 => {
            let (code, quantization) = (set.codes().code(node), set.codes().quantization);
            let has_range = quantization == Quantization::Bytes;
            out.array(3 + usize::from(has_range));
            out.status(quantization.name());
            out.bulk(&code.bytes);
            out.double(code.length.into());
            if has_range {
                out.double(code.range.into());
            }
        }
        Some((set, node)) => {
            out.array(set.codes().dimensions);
            for number in set.codes().decode(node) {
                out.double(number.into());
            }
        }
    }
    Ok(())
}

pub fn vinfo(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let Some(set) = s.keys().get::<VectorSet>(args[1])? else {
        out.null_array();
        return Ok(());
    };
    let figures = [
        ("hnsw-m", set.m),
        ("vector-dim", set.codes().dimensions),
        ("projection-input-dim", set.projection.as_ref().map_or(0, |it| it.inputs)),
        ("size", set.len()),
        ("max-level", set.graph.top_level().into()),
        ("attributes-count", set.attributed),
        // Redis's threads tell sets apart by this.
        ("vset-uid", 0),
        ("hnsw-max-node-uid", set.len()),
    ];
    out.map(1 + figures.len());
    out.status("quant-type");
    out.status(set.codes().quantization.name());
    for (name, figure) in figures {
        out.status(name);
        out.count(figure);
    }
    Ok(())
}

pub fn vrandmember(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let count = match args[2..] {
        [] => None,
        [count] => Some(parse_integer(count).ok_or("ERR COUNT value is not an integer")?),
        _ => return Err(Error::arity("VRANDMEMBER")),
    };
    if count == Some(0) {
        out.array(0);
        return Ok(());
    }
    let max_size = s.max_string_len();
    let (keys, random) = s.keys_and_random();
    match (keys.get::<VectorSet>(args[1])?, count) {
        (None, None) => out.null(),
        (None, Some(_)) => out.array(0),
        (Some(set), None) => out.bulk(set.name(random.u32(..set.graph.len))),
        (Some(set), Some(count @ 0..)) => {
            // Floyd's way to draw different numbers, with one draw for each.
            let count = saturated(count).min(set.len());
            let mut drawn = BTreeSet::new();
            out.array(count);
            for highest in set.graph.len - count as u32..set.graph.len {
                let node = Some(random.u32(..=highest)).filter(|it| !drawn.contains(it)).unwrap_or(highest);
                drawn.insert(node);
                out.bulk(set.name(node));
            }
        }
        (Some(set), Some(count)) => {
            let draw = &mut |out: &mut Reply| out.bulk(set.name(random.u32(..set.graph.len)));
            write_repeated(count.unsigned_abs(), max_size, out, &|count, out| out.array(count), draw)?;
        }
    }
    Ok(())
}

enum Bound<'a> {
    Lowest,
    Highest,
    Name { name: &'a [u8], is_inclusive: bool },
}

impl<'a> Bound<'a> {
    fn parse(word: &'a [u8]) -> Option<Self> {
        match word {
            b"-" => Some(Self::Lowest),
            b"+" => Some(Self::Highest),
            [mark @ (b'[' | b'('), name @ ..] if !name.is_empty() => {
                Some(Self::Name { name, is_inclusive: *mark == b'[' })
            }
            _ => None,
        }
    }

    fn rank(&self, set: &VectorSet, is_end: bool) -> usize {
        match *self {
            Self::Lowest => 0,
            Self::Highest => set.len(),
            Self::Name { name, is_inclusive } => set.rank(name, is_inclusive == is_end),
        }
    }
}

pub fn vrange(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let count = match args[4..] {
        [] => -1,
        [count] => parse_integer(count).ok_or("ERR invalid COUNT value")?,
        _ => return Err(Error::arity("VRANGE")),
    };
    let start = Bound::parse(args[2]).ok_or("ERR invalid start range format")?;
    let end = Bound::parse(args[3]).ok_or("ERR invalid end range format")?;
    if matches!(start, Bound::Highest) || matches!(end, Bound::Lowest) {
        return Err("ERR '-' can only be used as first argument, '+' only as second".into());
    }
    let Some(set) = s.keys().get::<VectorSet>(args[1])? else {
        out.array(0);
        return Ok(());
    };
    let first = start.rank(set, false);
    let most = if count < 0 { usize::MAX } else { saturated(count) };
    let len = end.rank(set, true).saturating_sub(first).min(most);
    out.array(len);
    for name in set.names_in(first..first + len) {
        out.bulk(name);
    }
    Ok(())
}
