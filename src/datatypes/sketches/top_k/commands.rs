//! TOPK.ADD and the other commands on the most frequent items.

use super::{List, TopK};
use crate::datatypes::prelude::*;
use crate::datatypes::sketches::support::*;

const MISSING: Error = Error::new("TopK: key does not exist");
const MAX_INCREMENT: i64 = 100_000;
/// The spaces are Redis's.
const BAD_INCREMENT: &str = concat!(
    "TopK: increment must be an integer greater or equal to 0",
    "                            and smaller or equal to 100,000"
);
const BAD_DECAY: &str = "TopK: invalid decay value. must be '<= 1' & '> 0'";

pub fn topk_reserve(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let [width, depth, decay]: [&[u8]; 3] = match args[3..] {
        [] => [b"8", b"7", b"0.9"],
        [width, depth, decay] => [width, depth, decay],
        _ => return Err(Error::arity("topk.reserve")),
    };
    if s.keys().contains(args[1]) {
        return Err("TopK: key already exists".into());
    }
    let k = integer_within(args[2], 1..=u32::MAX.into(), "TopK: invalid k")? as u32;
    let width = integer_within(width, 1..=u32::MAX.into(), "TopK: invalid width")?;
    let depth = integer_within(depth, 1..=MAX_DEPTH as i64, "TopK: invalid depth")?;
    let decay = Some(double_or(decay, BAD_DECAY)?).filter(|it| *it > 0.0 && *it <= 1.0).ok_or(BAD_DECAY)?;
    let buckets = allocate(s, TopK::bytes_for(width, depth).ok_or(Error::OUT_OF_MEMORY)?)?;
    let (width, depth) = (width as usize, depth as usize);
    s.keys()
        .set_value(args[1], TopK { k, width, depth, decay, draws: 0, buckets, list: List::default() }.into());
    s.touch(args[1]);
    out.ok();
    Ok(())
}

fn add(sketch: &mut TopK, item: &[u8], increment: u32, out: &mut Reply) {
    match sketch.add(item, increment) {
        Some(replaced) => out.bulk(&replaced.item),
        None => out.null(),
    }
}

pub fn topk_add(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let sketch = s.keys().get_mut::<TopK>(args[1])?.ok_or(MISSING)?;
    out.array(args.len() - 2);
    args[2..].iter().for_each(|item| add(sketch, item, 1, out));
    s.touch(args[1]);
    Ok(())
}

/// A bad increment ends the reply, and what came before it stays.
pub fn topk_incrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (pairs, []) = args[2..].as_chunks() else { return Err(Error::arity("topk.incrby")) };
    let sketch = s.keys().get_mut::<TopK>(args[1])?.ok_or(MISSING)?;
    let increments = pairs.iter().map_while(|[_, word]| integer_within(word, 0..=MAX_INCREMENT, "").ok());
    let increments: Vec<_> = increments.collect();
    out.array(pairs.len().min(increments.len() + 1));
    for ([item, _], increment) in pairs.iter().zip(&increments) {
        add(sketch, item, *increment as u32, out);
    }
    if increments.len() < pairs.len() {
        out.error(BAD_INCREMENT.as_bytes());
    }
    if !increments.is_empty() {
        s.propagate(&args[..2 + 2 * increments.len()]);
        s.touch(args[1]);
    }
    Ok(())
}

pub fn topk_query(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let sketch = s.keys().get::<TopK>(args[1])?.ok_or(MISSING)?;
    out.array(args.len() - 2);
    args[2..].iter().for_each(|item| out.boolean(sketch.list.find(item).is_some()));
    Ok(())
}

pub fn topk_count(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let sketch = s.keys().get::<TopK>(args[1])?.ok_or(MISSING)?;
    out.array(args.len() - 2);
    args[2..].iter().for_each(|item| out.integer(sketch.estimate(item).into()));
    Ok(())
}

pub fn topk_list(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let with_counts = match args[2..] {
        [] => false,
        [word] if is(word, "withcount") => true,
        [_] => return Err("WITHCOUNT keyword expected".into()),
        _ => return Err(Error::arity("topk.list")),
    };
    let list = &s.keys().get::<TopK>(args[1])?.ok_or(MISSING)?.list;
    out.array(list.len() * (1 + usize::from(with_counts)));
    for entry in list.iter() {
        out.bulk(&entry.item);
        if with_counts {
            out.integer(entry.count.into());
        }
    }
    Ok(())
}

pub fn topk_info(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let sketch = s.keys().get::<TopK>(args[1])?.ok_or(MISSING)?;
    out.map(4);
    write_figure(out, "k", sketch.k.into());
    write_figure(out, "width", sketch.width as u64);
    write_figure(out, "depth", sketch.depth as u64);
    out.status("decay");
    out.double(sketch.decay);
    Ok(())
}
