//! Adding, removing and finding the members of a sorted set.

use crate::datatypes::members;
use crate::datatypes::prelude::*;
use crate::datatypes::sampling::Draw;
use crate::datatypes::scan::Target;
use crate::types::sorted_set::SortedSet;

#[derive(Default)]
struct AddOptions {
    only_new: bool,
    only_existing: bool,
    only_greater: bool,
    only_less: bool,
    count_changes: bool,
    increment: bool,
}

impl AddOptions {
    /// Returns the pairs of score and member that follow the options.
    fn parse<'a>(&mut self, mut words: Args<'a>) -> Outcome<&'a [[&'a [u8]; 2]]> {
        while let [word, rest @ ..] = words {
            *match &*keyword(word) {
                b"nx" => &mut self.only_new,
                b"xx" => &mut self.only_existing,
                b"gt" => &mut self.only_greater,
                b"lt" => &mut self.only_less,
                b"ch" => &mut self.count_changes,
                b"incr" => &mut self.increment,
                _ => break,
            } = true;
            words = rest;
        }
        let (pairs @ [_, ..], []) = words.as_chunks() else { return Err(Error::SYNTAX) };
        if self.only_new && self.only_existing {
            Err("ERR XX and NX options at the same time are not compatible".into())
        } else if u8::from(self.only_new) + u8::from(self.only_greater) + u8::from(self.only_less) > 1 {
            Err("ERR GT, LT, and/or NX options at the same time are not compatible".into())
        } else if self.increment && pairs.len() > 1 {
            Err("ERR INCR option supports a single increment-element pair".into())
        } else {
            Ok(pairs)
        }
    }

    /// The member's next score, which may be NaN, or `None` if a condition fails.
    fn apply(&self, old: Option<f64>, given: f64) -> Option<f64> {
        let Some(old) = old else { return (!self.only_existing).then_some(given) };
        let new = if self.increment { old + given } else { given };
        let refused = self.only_new || (self.only_greater && new <= old) || (self.only_less && new >= old);
        (!refused).then_some(new)
    }
}

fn add(s: &mut impl Data, args: Args, increment: bool, out: &mut Reply) -> Outcome {
    let mut options = AddOptions { increment, ..AddOptions::default() };
    let pairs = options.parse(&args[2..])?;
    // Apart from the rest, so that the usual single pair needs no allocation.
    let first_score = double(pairs[0][0])?;
    let other_scores = pairs[1..].iter().map(|[score, _]| double(score)).collect::<Outcome<Vec<_>>>()?;

    let key = args[1];
    let (keys, limits) = s.keys_and_limits();
    let set =
        if options.only_existing { keys.get_mut(key)? } else { Some(keys.get_or_create::<SortedSet>(key)?) };
    let (mut added, mut updated, mut latest) = (0, 0, None);
    if let Some(set) = set {
        set.expect(pairs.len(), limits);
        for (given, [_, member]) in std::iter::once(first_score).chain(other_scores).zip(pairs) {
            set.update(member, limits, &mut |old| {
                latest = options.apply(old, given);
                let new = latest.filter(|new| !new.is_nan() && Some(*new) != old)?;
                *if old.is_some() { &mut updated } else { &mut added } += 1;
                Some(new)
            });
        }
    }
    if added + updated > 0 {
        s.weigh(added + updated);
        s.changed(key, Event::SortedSet(if options.increment { "zincr" } else { "zadd" }));
    }
    match latest {
        Some(score) if score.is_nan() => return Err("ERR resulting score is not a number (NaN)".into()),
        _ if options.increment => write_score(latest, out),
        _ => out.count(if options.count_changes { added + updated } else { added }),
    }
    Ok(())
}

fn write_score(score: Option<f64>, out: &mut Reply) {
    match score {
        Some(score) => out.double(score),
        None => out.null(),
    }
}

pub fn zadd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add(s, args, false, out)
}

pub fn zincrby(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add(s, args, true, out)
}

pub fn zrem(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    members::remove::<SortedSet>(s, args, Event::SortedSet("zrem"), out)
}

pub fn zcard(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.count(s.keys().get(args[1])?.map_or(0, SortedSet::len));
    Ok(())
}

pub fn zscore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let set = s.keys().get::<SortedSet>(args[1])?;
    args[2..].iter().for_each(|member| write_score(set.and_then(|set| set.score(member)), out));
    Ok(())
}

pub fn zmscore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.array(args.len() - 2);
    zscore(s, args, out)
}

fn rank(s: &mut impl Data, args: Args, reverse: bool, out: &mut Reply) -> Outcome {
    let with_score = match args[3..] {
        [] => false,
        [option] if is(option, "withscore") => true,
        [_] => return Err(Error::SYNTAX),
        _ => return Err(Error::arity(if reverse { "zrevrank" } else { "zrank" })),
    };
    let found = s.keys().get::<SortedSet>(args[1])?.and_then(|set| {
        let (rank, score) = set.rank(args[2])?;
        Some((if reverse { set.len() - 1 - rank } else { rank }, score))
    });
    match found {
        Some((rank, score)) if with_score => {
            out.array(2);
            out.count(rank);
            out.double(score);
        }
        Some((rank, _)) => out.count(rank),
        None if with_score => out.null_array(),
        None => out.null(),
    }
    Ok(())
}

pub fn zrank(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    rank(s, args, false, out)
}

pub fn zrevrank(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    rank(s, args, true, out)
}

pub fn zrandmember(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    Draw::parse(args, Some("withscores"), out)?.reply::<SortedSet>(s, args[1], out)
}

pub fn zscan(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    members::scan::<SortedSet>(s, args, Target::Members, out)
}
