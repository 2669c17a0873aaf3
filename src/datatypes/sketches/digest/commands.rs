//! TDIGEST.ADD and the other commands on t-digests.

use super::{Curve, Digest, MAX_COMPRESSION};
use crate::datatypes::prelude::*;
use crate::datatypes::sketches::stored::Sketch;
use crate::datatypes::sketches::support::*;

const DEFAULT_COMPRESSION: u64 = 100;
const MISSING: Error = Error::new("ERR T-Digest: key does not exist");
const WRONG_KEYWORD: Error = Error::new("ERR T-Digest: wrong keyword");
const OVERFLOW: Error = Error::new("ERR T-Digest: overflow detected");

fn compression(word: &[u8]) -> Outcome<u64> {
    let number = integer_or(word, "ERR T-Digest: error parsing compression parameter")?;
    within(number, 1..=i64::MAX, "ERR T-Digest: compression parameter needs to be a positive integer")?;
    within(number, 1..=MAX_COMPRESSION as i64, "ERR T-Digest: compression parameter can be at most 100000")
}

fn done(s: &mut impl Data, key: &[u8], out: &mut Reply) -> Outcome {
    s.touch(key);
    out.ok();
    Ok(())
}

fn digest<'a>(s: &'a mut impl Data, key: &[u8]) -> Outcome<&'a Digest> {
    s.keys().get::<Digest>(key)?.ok_or(MISSING)
}

pub fn tdigest_create(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if !matches!(args.len(), 2 | 4) {
        return Err(Error::arity("tdigest.create"));
    }
    if s.keys().check::<Digest>(args[1])?.is_some() {
        return Err("ERR T-Digest: key already exists".into());
    }
    let compression = match args[2..] {
        [] => DEFAULT_COMPRESSION,
        [option, word] if is(option, "compression") => compression(word)?,
        _ => return Err(WRONG_KEYWORD),
    };
    s.keys().set_value(args[1], Digest::new(compression).into());
    done(s, args[1], out)
}

pub fn tdigest_reset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let digest = s.keys().get_mut::<Digest>(args[1])?.ok_or(MISSING)?;
    *digest = Digest::new(digest.compression);
    done(s, args[1], out)
}

pub fn tdigest_add(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let digest = s.keys().get_mut::<Digest>(args[1])?.ok_or(MISSING)?;
    let mut values = Vec::with_capacity(args.len() - 2);
    for word in &args[2..] {
        let value = double_or(word, "ERR T-Digest: error parsing val parameter")?;
        if !value.is_finite() {
            return Err("ERR T-Digest: val parameter needs to be a finite number".into());
        }
        values.push(value);
    }
    digest.add(&values).ok_or(OVERFLOW)?;
    done(s, args[1], out)
}

pub fn tdigest_merge(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, too_few) = (args[1], || Error::arity("tdigest.merge"));
    let old = s.keys().check::<Digest>(key)?.cloned();
    let count = integer_or(args[2], "ERR T-Digest: error parsing numkeys")?;
    within(count, 1..=i64::MAX, "ERR T-Digest: numkeys needs to be a positive integer")?;
    let (keys, options) = args[3..].split_at_checked(saturated(count)).ok_or_else(too_few)?;
    let (mut options, mut chosen, mut kept) = (Options(options), None, old.as_ref());
    while let Some(option) = options.keyword() {
        match &*option {
            b"compression" => chosen = Some(compression(options.value().map_err(|_| too_few())?)?),
            b"override" => kept = None,
            _ => return Err(WRONG_KEYWORD),
        }
    }
    let sources = keys.iter().map(|key| digest(s, key).cloned()).collect::<Outcome<Vec<_>>>()?;
    let largest = sources.iter().fold(1, |largest, source| source.compression.max(largest));
    let mut merged = Digest::new(chosen.or(kept.map(|old| old.compression)).unwrap_or(largest));
    for source in kept.into_iter().chain(&sources) {
        merged.absorb(source).ok_or(OVERFLOW)?;
    }
    match s.keys().get_mut::<Digest>(key)? {
        Some(digest) => *digest = merged,
        None => s.keys().set_value(key, merged.into()),
    }
    done(s, key, out)
}

pub fn tdigest_min(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let digest = digest(s, args[1])?;
    out.double(if digest.total > 0 { digest.min } else { f64::NAN });
    Ok(())
}

pub fn tdigest_max(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let digest = digest(s, args[1])?;
    out.double(if digest.total > 0 { digest.max } else { f64::NAN });
    Ok(())
}

/// Answers each word after the key with a double.
fn estimate(
    s: &mut impl Data,
    args: Args,
    out: &mut Reply,
    read: fn(&[u8]) -> Outcome<f64>,
    answer: fn(&Curve, f64) -> f64,
) -> Outcome {
    let curve = digest(s, args[1])?.curve();
    out.array(args.len() - 2);
    for word in &args[2..] {
        let number = read(word)?;
        out.double(curve.as_ref().map_or(f64::NAN, |curve| answer(curve, number)));
    }
    Ok(())
}

pub fn tdigest_quantile(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let read = |word: &[u8]| match double_or(word, "ERR T-Digest: error parsing quantile")? {
        quantile @ 0.0..=1.0 => Ok(quantile),
        _ => Err("ERR T-Digest: quantile should be in [0,1]".into()),
    };
    estimate(s, args, out, read, |curve, quantile| curve.value_at(quantile * curve.total))
}

pub fn tdigest_cdf(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let read = |word: &[u8]| double_or(word, "ERR T-Digest: error parsing cdf");
    estimate(s, args, out, read, |curve, value| curve.rank_of(value) / curve.total)
}

fn read_rank(word: &[u8]) -> Outcome<f64> {
    let rank = integer_or(word, "ERR T-Digest: error parsing rank")?;
    Ok(within(rank, 0..=i64::MAX, "ERR T-Digest: rank needs to be non negative")? as f64)
}

pub fn tdigest_byrank(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    estimate(s, args, out, read_rank, |curve, rank| {
        if rank < curve.total { curve.observation(rank) } else { f64::INFINITY }
    })
}

pub fn tdigest_byrevrank(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    estimate(s, args, out, read_rank, |curve, rank| {
        if rank < curve.total { curve.observation(curve.total - 1.0 - rank) } else { f64::NEG_INFINITY }
    })
}

/// A value before the first observation has the rank -1, and any value in an empty digest -2.
fn ranks(s: &mut impl Data, args: Args, is_reversed: bool, out: &mut Reply) -> Outcome {
    let curve = digest(s, args[1])?.curve();
    out.array(args.len() - 2);
    for word in &args[2..] {
        let value = double_or(word, "ERR T-Digest: error parsing value")?;
        out.integer(match (&curve, is_reversed) {
            (None, _) => -2,
            (Some(curve), false) if value >= curve.min() => curve.rank_of(value) as i64,
            (Some(curve), true) if value <= curve.max() => (curve.total - curve.rank_of(value)) as i64,
            (Some(_), _) => -1,
        });
    }
    Ok(())
}

pub fn tdigest_rank(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    ranks(s, args, false, out)
}

pub fn tdigest_revrank(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    ranks(s, args, true, out)
}

pub fn tdigest_trimmed_mean(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let digest = digest(s, args[1])?;
    let low = double_or(args[2], "ERR T-Digest: error parsing low_cut_percentile")?;
    let high = double_or(args[3], "ERR T-Digest: error parsing high_cut_percentile")?;
    if !(0.0..=1.0).contains(&low) || !(0.0..=1.0).contains(&high) {
        return Err("ERR T-Digest: low_cut_percentile and high_cut_percentile should be in [0,1]".into());
    }
    if low >= high {
        return Err("ERR T-Digest: low_cut_percentile should be lower than high_cut_percentile".into());
    }
    out.double(digest.curve().map_or(f64::NAN, |curve| curve.mean_between(low, high)));
    Ok(())
}

pub fn tdigest_info(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let digest = digest(s, args[1])?;
    let centroids = digest.centroids.len() as u64;
    let unmerged = centroids.min(digest.unmerged as u64);
    let figures = [
        ("Compression", digest.compression),
        ("Capacity", digest.capacity() as u64),
        ("Merged nodes", centroids - unmerged),
        ("Unmerged nodes", unmerged),
        ("Merged weight", digest.total - unmerged),
        ("Unmerged weight", unmerged),
        ("Observations", digest.total),
        ("Total compressions", digest.passes),
        ("Memory usage", (size_of::<Digest>() + digest.allocated(0)) as u64),
    ];
    write_figures(out, &figures);
    Ok(())
}
