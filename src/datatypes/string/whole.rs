//! Getting and setting whole strings.

use crate::datatypes::generic::{TimeUnit, apply_deadline, expire_now};
use crate::datatypes::prelude::*;
use crate::keyspace::Expiry;
use crate::text::element::{Element, Text, parse_integer};
use crate::work;

/// What must hold of a key's string for a command to go ahead.
#[derive(Clone, Copy)]
struct Comparison<'a> {
    operand: &'a [u8],
    by_digest: bool,
    wanted: bool,
}

impl<'a> Comparison<'a> {
    fn parse(option: &[u8], options: &mut Options<'a>) -> Outcome<Self> {
        let (by_digest, wanted) = match option {
            b"ifeq" => (false, true),
            b"ifne" => (false, false),
            b"ifdeq" => (true, true),
            b"ifdne" => (true, false),
            _ => return Err(Error::SYNTAX),
        };
        Ok(Self { operand: options.value()?, by_digest, wanted })
    }

    fn holds(self, s: &mut impl Data, key: &[u8]) -> Outcome<bool> {
        let Self { operand, by_digest, wanted } = self;
        let Some(value) = s.keys().check_string(key)? else { return Ok(!wanted) };
        if !by_digest {
            return Ok((*value.text() == *operand) == wanted);
        }
        if operand.len() != 16 {
            return Err("ERR must be exactly 16 hexadecimal characters".into());
        }
        Ok(is(operand, &digest_of(value)) == wanted)
    }
}

fn digest_of(value: Element) -> String {
    let text = value.text();
    work::count_bytes(text.len());
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(&text))
}

/// What a command's options say about the key's deadline.
#[derive(Clone, Copy)]
enum Lifetime<'a> {
    /// KEEPTTL or PERSIST, whichever the command takes.
    Flag,
    Until(TimeUnit, &'a [u8]),
}

#[derive(Default)]
struct SetOptions<'a> {
    /// XX or NX.
    must_exist: Option<bool>,
    comparison: Option<Comparison<'a>>,
    lifetime: Option<Lifetime<'a>>,
    get: bool,
}

/// An option may be repeated, but not joined by another of its group.
fn choose<'a>(chosen: &mut Option<&'a [u8]>, word: &'a [u8]) -> Outcome {
    if chosen.replace(word).is_some_and(|old| !old.eq_ignore_ascii_case(word)) {
        Err(Error::SYNTAX)
    } else {
        Ok(())
    }
}

impl<'a> SetOptions<'a> {
    /// `allowed` lists the options that the command takes besides EX, PX, EXAT and PXAT.
    fn parse(words: Args<'a>, allowed: &[&str]) -> Outcome<Self> {
        let (mut parsed, mut options) = (Self::default(), Options(words));
        let (mut presence_word, mut comparison_word, mut lifetime_word) = (None, None, None);
        while let Ok(word) = options.value() {
            let option = keyword(word);
            if let Some(unit) = TimeUnit::from_option(&option) {
                choose(&mut lifetime_word, word)?;
                parsed.lifetime = Some(Lifetime::Until(unit, options.value()?));
                continue;
            }
            match &*option {
                other if !allowed.iter().any(|name| name.as_bytes() == other) => return Err(Error::SYNTAX),
                b"get" => parsed.get = true,
                b"keepttl" | b"persist" => {
                    choose(&mut lifetime_word, word)?;
                    parsed.lifetime = Some(Lifetime::Flag);
                }
                b"nx" | b"xx" => {
                    choose(&mut presence_word, word)?;
                    parsed.must_exist = Some(is(word, "xx"));
                }
                // Redis takes NX or XX after a comparison, but not before one.
                _ if presence_word.is_some() => return Err(Error::SYNTAX),
                other => {
                    choose(&mut comparison_word, word)?;
                    parsed.comparison = Some(Comparison::parse(other, &mut options)?);
                }
            }
        }
        Ok(parsed)
    }

    /// For commands whose flag is KEEPTTL.
    fn expiry(&self, s: &mut impl Data, name: &str) -> Outcome<Expiry> {
        Ok(match self.lifetime {
            None => Expiry::Never,
            Some(Lifetime::Flag) => Expiry::Keep,
            Some(Lifetime::Until(unit, amount)) => Expiry::At(unit.positive_deadline(s, amount, name)?),
        })
    }
}

/// Sets a string, with an effect that depends on neither the clock nor the old value.
fn set_with_expiry(s: &mut impl Data, key: &[u8], value: &[u8], expiry: Expiry) {
    if let Expiry::At(deadline) = expiry
        && s.keys().has_come(deadline)
    {
        return expire_now(s, key);
    }
    s.keys().set_string(key, value, expiry);
    s.changed(key, Event::String("set"));
    if let Expiry::At(_) = expiry {
        s.changed(key, Event::Generic("expire"));
    }
    propagate_with_expiry(s, &[b"SET", key, value], expiry);
}

#[inline]
pub(super) fn propagate_with_expiry(s: &mut impl Data, words: Args, expiry: Expiry) {
    match expiry {
        Expiry::Keep if s.wants_effects() => s.propagate(&[words, &[b"KEEPTTL"]].concat()),
        Expiry::At(at) if s.wants_effects() => s.propagate(&[words, &[b"PXAT", &Text::from(at)]].concat()),
        _ => s.propagate(words),
    }
}

#[inline]
fn set_plain(s: &mut impl Data, key: &[u8], value: &[u8]) {
    s.keys().set_string(key, value, Expiry::Never);
    s.changed(key, Event::String("set"));
}

pub fn set(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, value) = (args[1], args[2]);
    if args.len() == 3 {
        set_plain(s, key, value);
        out.ok();
        return Ok(());
    }
    let options =
        SetOptions::parse(&args[3..], &["nx", "xx", "get", "keepttl", "ifeq", "ifne", "ifdeq", "ifdne"])?;
    let expiry = options.expiry(s, "set")?;
    if options.get {
        get(s, args, out)?;
    }
    let allowed = options.must_exist.is_none_or(|wanted| s.keys().find(key).is_some() == wanted)
        && options.comparison.map_or(Ok(true), |comparison| comparison.holds(s, key))?;
    if allowed {
        set_with_expiry(s, key, value, expiry);
    }
    match (options.get, allowed) {
        (true, _) => {}
        (false, true) => out.ok(),
        (false, false) => out.null(),
    }
    Ok(())
}

pub fn setnx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let absent = s.keys().find(args[1]).is_none();
    if absent {
        set_plain(s, args[1], args[2]);
    }
    out.flag(absent);
    Ok(())
}

fn set_for(s: &mut impl Data, args: Args, out: &mut Reply, unit: TimeUnit, name: &str) -> Outcome {
    let deadline = unit.positive_deadline(s, args[2], name)?;
    set_with_expiry(s, args[1], args[3], Expiry::At(deadline));
    out.ok();
    Ok(())
}

pub fn setex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_for(s, args, out, TimeUnit::SECONDS, "setex")
}

pub fn psetex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    set_for(s, args, out, TimeUnit::MILLISECONDS, "psetex")
}

pub fn get(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.element_or_null(s.keys().string(args[1])?);
    Ok(())
}

pub fn getset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get(s, args, out)?;
    set_with_expiry(s, args[1], args[2], Expiry::Never);
    Ok(())
}

pub fn getdel(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    get(s, args, out)?;
    expire_now(s, args[1]);
    Ok(())
}

pub fn getex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, options) = (args[1], SetOptions::parse(&args[2..], &["persist"])?);
    let value = s.keys().string(key)?;
    out.element_or_null(value);
    match options.lifetime.filter(|_| value.is_some()) {
        None => {}
        Some(Lifetime::Flag) => _ = apply_deadline(s, key, None),
        Some(Lifetime::Until(unit, amount)) => {
            let deadline = unit.positive_deadline(s, amount, "getex")?;
            apply_deadline(s, key, Some(deadline));
        }
    }
    Ok(())
}

pub fn mget(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().warm_words(&args[1..], 1);
    out.array(args.len() - 1);
    for key in &args[1..] {
        out.element_or_null(s.keys().string(key).unwrap_or(None));
    }
    Ok(())
}

fn pairs<'a>(args: Args<'a>, name: &str) -> Outcome<&'a [[&'a [u8]; 2]]> {
    match args[1..].as_chunks() {
        (pairs, []) => Ok(pairs),
        _ => Err(Error::arity(name)),
    }
}

pub fn mset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().warm_words(&args[1..], 2);
    pairs(args, "mset")?.iter().for_each(|[key, value]| set_plain(s, key, value));
    s.weigh(args.len() / 2);
    out.ok();
    Ok(())
}

pub fn msetnx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let pairs = pairs(args, "msetnx")?;
    let all_absent = pairs.iter().all(|[key, _]| s.keys().find(key).is_none());
    if all_absent {
        s.weigh(pairs.len());
        pairs.iter().for_each(|[key, value]| set_plain(s, key, value));
    }
    out.flag(all_absent);
    Ok(())
}

pub fn msetex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let count = parse_integer(args[1]).filter(|count| (1..=i32::MAX.into()).contains(count));
    let len = 2 * count.ok_or("ERR invalid numkeys value")? as usize;
    let (words, options) = args[2..].split_at_checked(len).ok_or("ERR wrong number of key-value pairs")?;
    let (pairs, options) = (words.as_chunks().0, SetOptions::parse(options, &["nx", "xx", "keepttl"])?);
    let expiry = options.expiry(s, "msetex")?;
    s.keys().warm_words(words, 2);
    let allowed = options
        .must_exist
        .is_none_or(|wanted| pairs.iter().all(|[key, _]| s.keys().find(key).is_some() == wanted));
    if allowed {
        for [key, value] in pairs {
            s.keys().set_string(key, value, expiry);
            if let Expiry::At(_) = expiry {
                s.notify(key, Event::Generic("expire"));
            }
            s.changed(key, Event::String("set"));
        }
        s.weigh(pairs.len());
        propagate_with_expiry(s, &args[..2 + len], expiry);
    }
    out.flag(allowed);
    Ok(())
}

pub fn digest(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    match s.keys().string(args[1])? {
        Some(value) => out.text(&digest_of(value)),
        None => out.null(),
    }
    Ok(())
}

pub fn delex(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let key = args[1];
    let allowed = match args[2..] {
        [] => s.keys().contains(key),
        [condition, _] => match s.keys().string(key).map(|value| value.is_some()) {
            Err(_) => return Err("ERR Key should be of string type if conditions are specified".into()),
            Ok(false) => false,
            Ok(true) => Comparison::parse(&keyword(condition), &mut Options(&args[3..]))
                .map_err(|_| "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")?
                .holds(s, key)?,
        },
        _ => return Err(Error::arity("delex")),
    };
    if allowed {
        expire_now(s, key);
    }
    out.flag(allowed);
    Ok(())
}
