//! Adding entries, trimming, and setting the last ID.

use super::idempotency::{create_stream, expiry_clock};
use super::ids::{INVALID_ID, id};
use super::trimming::{TrimOptions, Trimming};
use crate::datatypes::prelude::*;
use crate::datatypes::stream::value::{Id, MAX_ENTRY_SIZE, Stream, content_id};
use crate::resp::until_nul;

#[derive(Clone, Copy, PartialEq)]
enum NewId {
    Automatic,
    InMillisecond(u64),
    Exact(Id),
}

impl NewId {
    fn parse(word: &[u8]) -> Outcome<Self> {
        match until_nul(word) {
            b"*" => Ok(Self::Automatic),
            [ms @ .., b'-', b'*'] if ms.contains(&b'-') => Err(INVALID_ID),
            [ms @ .., b'-', b'*'] => Ok(Self::InMillisecond(id(ms)?.ms)),
            _ => id(word).map(Self::Exact),
        }
    }

    fn after(self, last: Id, now: i64) -> Outcome<Id> {
        let next = last
            .next()
            .ok_or("ERR The stream has exhausted the last possible ID, unable to add more items")?;
        let id = match self {
            Self::Automatic => next.max(Id { ms: now.max(0) as u64, seq: 0 }),
            Self::InMillisecond(ms) if ms == next.ms => next,
            Self::InMillisecond(ms) => Id { ms, seq: 0 },
            Self::Exact(id) => id,
        };
        let error = "ERR The ID specified in XADD is equal or smaller than the target stream top item";
        (id > last).then_some(id).ok_or(error.into())
    }
}

struct Addition<'a> {
    may_create: bool,
    /// The producer, and the message's idempotent ID unless that comes from its content.
    origin: Option<(&'a [u8], Option<&'a [u8]>)>,
    trimming: Option<Trimming>,
    id: NewId,
    pairs: Args<'a>,
}

fn parse_origin<'a>(automatic: bool, options: &mut Options<'a>) -> Outcome<(&'a [u8], Option<&'a [u8]>)> {
    let mut value =
        |fault: &'static str| Some(options.value()?).filter(|it| !it.is_empty()).ok_or(Error::new(fault));
    if automatic {
        return Ok((value("ERR syntax error, IDMPAUTO requires a non-empty producer ID")?, None));
    }
    let producer = value("ERR syntax error, IDMP requires a non-empty producer ID")?;
    Ok((producer, Some(value("ERR syntax error, IDMP requires a non-empty idempotent ID")?)))
}

impl<'a> Addition<'a> {
    fn parse(s: &impl Data, args: Args<'a>) -> Outcome<Self> {
        let (mut options, mut trim) = (Options(&args[2..]), TrimOptions::default());
        let (mut may_create, mut origin, mut id) = (true, None, NewId::Automatic);
        while let Ok(word) = options.value() {
            match (&*keyword(word), options.0.len()) {
                (b"nomkstream", _) => may_create = false,
                (b"idmpauto", 1..) | (b"idmp", 2..) if origin.is_some() => {
                    return Err("ERR syntax error, IDMP/IDMPAUTO specified multiple times".into());
                }
                (b"idmpauto", 1..) => origin = Some(parse_origin(true, &mut options)?),
                (b"idmp", 2..) => origin = Some(parse_origin(false, &mut options)?),
                _ if trim.take(word, &mut options)? => {}
                _ => {
                    id = NewId::parse(word)?;
                    break;
                }
            }
        }
        if origin.is_some() && id != NewId::Automatic && !s.is_replaying() {
            return Err("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs".into());
        }
        let (trimming, pairs) = (trim.finish(s, false)?, options.0);
        if pairs.is_empty() || pairs.len() % 2 == 1 {
            return Err(Error::arity("xadd"));
        }
        if id == NewId::Exact(Id::MIN) {
            return Err("ERR The ID specified in XADD must be greater than 0-0".into());
        }
        if pairs.iter().map(|word| word.len()).sum::<usize>() > MAX_ENTRY_SIZE {
            return Err("ERR Elements are too large to be stored".into());
        }
        Ok(Self { may_create, origin, trimming, id, pairs })
    }
}

pub fn xadd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, add, limits) = (args[1], Addition::parse(s, args)?, *s.limits());
    let content;
    let origin = match add.origin {
        Some((producer, None)) => {
            content = content_id(add.pairs);
            Some([producer, &content])
        }
        given => given.and_then(|(producer, message)| Some([producer, message?])),
    };
    let now = if add.id == NewId::Automatic { s.keys().now() } else { 0 };
    let expiry_time = origin.and_then(|_| expiry_clock(s));
    let stream = match s.keys().get_mut::<Stream>(key)? {
        Some(stream) => stream,
        None if add.may_create => {
            create_stream(s, key)?;
            s.keys().get_or_create::<Stream>(key)?
        }
        None => {
            out.null();
            return Ok(());
        }
    };

    let original = origin.and_then(|[producer, message]| match (expiry_time, add.id) {
        (Some(now), _) => stream.idempotency.recall(producer, message, now),
        // The log gives a duplicate the ID of its original.
        (None, NewId::Exact(id)) => {
            (id <= stream.last_id && stream.idempotency.find(producer, message) == Some(id)).then_some(id)
        }
        (None, _) => stream.idempotency.find(producer, message),
    });
    let (id, mut trimmed) = (original.map_or_else(|| add.id.after(stream.last_id, now), Ok)?, None);
    if original.is_some() {
        stream.idempotency.duplicates = stream.idempotency.duplicates.wrapping_add(1);
        s.count_changes(1);
    } else {
        stream.add(id, add.pairs, &limits);
        if let Some([producer, message]) = origin {
            stream.idempotency.record(producer, message, id);
        }
        trimmed = add.trimming.map(|trimming| trimming.apply(stream)).filter(|(count, _)| *count > 0);
        s.changed(key, Event::Stream("xadd"));
        if trimmed.is_some() {
            s.notify(key, Event::Stream("xtrim"));
        }
    }

    let id = id.text();
    out.bulk(&id);
    if s.wants_effects() {
        let mut words = vec![args[0], key];
        words.extend(origin.iter().flat_map(|[producer, message]| [b"IDMP", *producer, message]));
        let options_end = words.len();
        words.push(&id);
        words.extend(add.pairs);
        match trimmed {
            Some((_, exact)) => exact.propagate(s, &words[..options_end], &words[options_end..]),
            None => s.propagate(&words),
        }
    }
    Ok(())
}

pub fn xtrim(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (mut options, mut trim) = (Options(&args[2..]), TrimOptions::default());
    while let Ok(word) = options.value() {
        if !trim.take(word, &mut options)? {
            return Err(Error::SYNTAX);
        }
    }
    let trimming = trim.finish(s, true)?;
    match trimming.zip(s.keys().get_mut::<Stream>(args[1])?).map(|(trimming, stream)| trimming.apply(stream))
    {
        Some((count @ 1.., exact)) => {
            s.weigh(count);
            s.changed_without_waking(args[1], Event::Stream("xtrim"));
            exact.propagate(s, &args[..2], &[]);
            out.count(count);
        }
        _ => out.count(0),
    }
    Ok(())
}

pub fn xsetid(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let refuse = |wrong: bool, message: &'static str| if wrong { Err(Error::new(message)) } else { Ok(()) };
    let (last_id, mut options, mut added, mut max_deleted) =
        (id(args[2])?, Options(&args[3..]), None, Id::MIN);
    while let Some(option) = options.keyword() {
        match &*option {
            b"entriesadded" => {
                refuse(*added.insert(integer(options.value()?)?) < 0, "ERR entries_added must be positive")?
            }
            b"maxdeletedid" => {
                max_deleted = id(options.value()?)?;
                let message =
                    "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id";
                refuse(last_id < max_deleted, message)?;
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    let stream = s.keys().get_mut::<Stream>(args[1])?.ok_or(Error::NO_SUCH_KEY)?;
    refuse(
        last_id < stream.max_deleted_id,
        "ERR The ID specified in XSETID is smaller than current max_deleted_entry_id",
    )?;
    refuse(
        stream.entries.last().is_some_and(|top| last_id < top.id),
        "ERR The ID specified in XSETID is smaller than the target stream top item",
    )?;
    refuse(
        added.is_some_and(|added| added < stream.entries.len() as i64),
        "ERR The entries_added specified in XSETID is smaller than the target stream length",
    )?;
    stream.last_id = last_id;
    stream.entries_added = added.unwrap_or(stream.entries_added);
    if max_deleted != Id::MIN {
        stream.max_deleted_id = max_deleted;
    }
    s.count_changes(1);
    s.notify(args[1], Event::Stream("xsetid"));
    out.ok();
    Ok(())
}
