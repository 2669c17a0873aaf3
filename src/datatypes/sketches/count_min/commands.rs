//! CMS.INCRBY and the other commands on count-min sketches.

use super::CountMin;
use crate::datatypes::prelude::*;
use crate::datatypes::sketches::support::*;
use crate::types::value::{Kind, ValueRef};

const MISSING: Error = Error::new("CMS: key does not exist");

fn refuse_existing(s: &mut impl Data, key: &[u8]) -> Outcome {
    if s.keys().contains(key) { Err("CMS: key already exists".into()) } else { Ok(()) }
}

fn create(s: &mut impl Data, key: &[u8], width: u64, depth: u64, out: &mut Reply) -> Outcome {
    let counters = allocate(s, CountMin::bytes_for(width, depth).ok_or("CMS: invalid init arguments")?)?;
    s.keys()
        .set_value(key, CountMin { width: width as usize, depth: depth as usize, total: 0, counters }.into());
    s.touch(key);
    out.ok();
    Ok(())
}

pub fn cms_initbydim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    refuse_existing(s, args[1])?;
    let (width, depth) =
        (at_least(args[2], 1, "CMS: invalid width")?, at_least(args[3], 1, "CMS: invalid depth")?);
    create(s, args[1], width as u64, depth as u64, out)
}

pub fn cms_initbyprob(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    refuse_existing(s, args[1])?;
    let read = |word, message| fraction(double_or(word, message)?, message);
    let error = read(args[2], "CMS: invalid overestimation value")?;
    let probability = read(args[3], "CMS: invalid prob value")?;
    // Each row halves the chance of an estimate that is too high by more than the error.
    let depth =
        std::iter::successors(Some(probability), |it| Some(it * 2.0)).take_while(|it| *it < 1.0).count();
    create(s, args[1], (2.0 / error).ceil() as u64, depth as u64, out)
}

pub fn cms_incrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (pairs, []) = args[2..].as_chunks() else { return Err(Error::arity("cms.incrby")) };
    let sketch = s.keys().get_mut::<CountMin>(args[1])?.ok_or(MISSING)?;
    let read = |word| {
        within(integer_or(word, "CMS: Cannot parse number")?, 0..=i64::MAX, "CMS: Number cannot be negative")
    };
    let increments = pairs.iter().map(|[_, increment]| read(increment)).collect::<Outcome<Vec<_>>>()?;
    out.array(pairs.len());
    for ([item, _], increment) in pairs.iter().zip(increments) {
        match sketch.add(item, increment) {
            u32::MAX => out.error(b"CMS: INCRBY overflow"),
            count => out.integer(count.into()),
        }
    }
    s.touch(args[1]);
    Ok(())
}

pub fn cms_query(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let sketch = s.keys().get::<CountMin>(args[1])?.ok_or(MISSING)?;
    out.array(args.len() - 2);
    args[2..].iter().for_each(|item| out.integer(sketch.estimate(item).into()));
    Ok(())
}

fn sketch_in(value: ValueRef<'_>) -> Option<&CountMin> {
    if let ValueRef::Object(value) = value { CountMin::of(value) } else { None }
}

pub fn cms_merge(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let target = s.keys().check::<CountMin>(args[1])?.ok_or(MISSING)?;
    let (shape, bytes) = ((target.width, target.depth), target.counters.len());
    let count = integer_or(args[2], "CMS: invalid numkeys")?;
    let count = saturated(within(count, 1..=i64::MAX, "CMS: Number of keys must be positive")? as i64);
    let (keys, weights) = match args[3..].split_at_checked(count) {
        Some((keys, [])) => (keys, None),
        Some((keys, [word, weights @ ..])) if is(word, "weights") && weights.len() == count => {
            (keys, Some(weights))
        }
        _ if args[3..].iter().any(|word| is(word, "weights")) => {
            return Err("CMS: wrong number of keys/weights".into());
        }
        _ => return Err("CMS: wrong number of keys".into()),
    };
    s.ensure_room(bytes as u64)?;
    let mut sources = Vec::new();
    for (place, value) in s.keys().read_all(keys, |value| sketch_in(value).is_some()).into_iter().enumerate()
    {
        let source = sketch_in(value.ok_or(MISSING)?).ok_or(Error::WRONG_TYPE)?;
        if (source.width, source.depth) != shape {
            return Err("CMS: width/depth is not equal".into());
        }
        sources
            .push((source, weights.map_or(Ok(1), |it| integer_or(it[place], "CMS: invalid weight value"))?));
    }
    let sum = CountMin::sum(&sources).ok_or("CMS: MERGE overflow")?;
    *s.keys().get_mut::<CountMin>(args[1])?.ok_or(MISSING)? = sum;
    s.touch(args[1]);
    out.ok();
    Ok(())
}

pub fn cms_info(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let sketch = s.keys().get::<CountMin>(args[1])?.ok_or(MISSING)?;
    write_figures(
        out,
        &[("width", sketch.width as u64), ("depth", sketch.depth as u64), ("count", sketch.total)],
    );
    Ok(())
}
