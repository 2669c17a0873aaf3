//! TS.CREATE and TS.ALTER, and their options, which the commands that add a sample take too.

use std::rc::Rc;

use serde_bytes::ByteBuf;

use super::super::index;
use super::super::query::too_few;
use super::super::series::{MAX_LABELS, Policy, Series, Settings, is_chunk_size, is_label};
use super::{MISSING, existing};
use crate::datatypes::prelude::*;
use crate::text::element::{Text, parse_integer};
use crate::text::float::{format_double, parse_double};

const DEFAULT_CHUNK_SIZE: usize = 4096;
const BAD_LABELS: Error = Error::new("ERR TSDB: Couldn't parse LABELS");

pub fn defaults(s: &impl Data) -> Settings {
    let integer = |name| s.setting(name).and_then(parse_integer);
    Settings {
        retention: integer("ts-retention-policy").unwrap_or(0),
        chunk_size: integer("ts-chunk-size-bytes").map_or(DEFAULT_CHUNK_SIZE, saturated),
        is_uncompressed: s.setting("ts-encoding") == Some(b"uncompressed"),
        policy: s.setting("ts-duplicate-policy").and_then(Policy::parse).unwrap_or_default(),
        ignored_time: integer("ts-ignore-max-time-diff").unwrap_or(0),
        ignored_difference: s.setting("ts-ignore-max-val-diff").and_then(parse_double).unwrap_or(0.0),
        labels: Vec::new(),
    }
}

pub fn parse_policy(options: &mut Options) -> Outcome<Policy> {
    let word = options.value().map_err(|_| "ERR TSDB: Couldn't parse DUPLICATE_POLICY")?;
    Policy::parse(word).ok_or("ERR TSDB: Unknown DUPLICATE_POLICY".into())
}

fn parse_labels(options: &mut Options) -> Outcome<Vec<(ByteBuf, ByteBuf)>> {
    // Clients send IGNORE after the labels. Its three words cannot be pairs.
    let words = match options.0 {
        [words @ .., option, _, _] if words.len() % 2 == 0 && is(option, "ignore") => words,
        words => words,
    };
    options.0 = &options.0[words.len()..];
    if words.len() > 2 * MAX_LABELS {
        return Err("ERR TSDB: a series may have 1024 labels".into());
    }
    let label = |pair: &[&[u8]]| match *pair {
        [name, value] if is_label(name, value) => Ok((ByteBuf::from(name), ByteBuf::from(value))),
        _ => Err(BAD_LABELS),
    };
    words.chunks(2).map(label).collect()
}

/// Applies the options from `place` on. `other` is offered those that are no settings.
pub fn parse<'a>(
    args: Args<'a>,
    place: usize,
    mut settings: Settings,
    other: &mut dyn FnMut(&[u8], &mut Options<'a>) -> Outcome,
) -> Outcome<Settings> {
    let mut options = Options(&args[place..]);
    let integer = |options: &mut Options| options.value().ok().and_then(parse_integer);
    while let Some(option) = options.keyword() {
        match &*option {
            b"retention" => match integer(&mut options).ok_or("ERR TSDB: Couldn't parse RETENTION")? {
                ..0 => return Err("TSDB: Couldn't parse RETENTION".into()),
                period => settings.retention = period,
            },
            b"chunk_size" => {
                let size = integer(&mut options).ok_or("ERR TSDB: Couldn't parse CHUNK_SIZE")?;
                let error = "ERR TSDB: CHUNK_SIZE value must be a multiple of 8 in the range [48 .. 1048576]";
                settings.chunk_size = is_chunk_size(size).then_some(size as usize).ok_or(error)?;
            }
            b"encoding" => match &*options.keyword().ok_or_else(|| too_few(args))? {
                b"compressed" => settings.is_uncompressed = false,
                b"uncompressed" => settings.is_uncompressed = true,
                _ => return Err("ERR TSDB: unknown ENCODING parameter".into()),
            },
            b"compressed" => settings.is_uncompressed = false,
            b"uncompressed" => settings.is_uncompressed = true,
            b"duplicate_policy" => settings.policy = parse_policy(&mut options)?,
            b"ignore" => {
                let limits = integer(&mut options).zip(options.value().ok().and_then(parse_double));
                let (time, difference) = limits.ok_or("ERR TSDB: Couldn't parse IGNORE")?;
                if time < 0 || difference < 0.0 {
                    return Err("ERR TSDB: IGNORE arguments cannot be negative".into());
                }
                settings.ignored_time = time;
                settings.ignored_difference = difference;
            }
            b"labels" => settings.labels = parse_labels(&mut options)?,
            option => other(option, &mut options)?,
        }
    }
    Ok(settings)
}

/// The effect spells out every setting, since another store may have other defaults.
pub fn create(s: &mut impl Data, key: &[u8], settings: Settings) {
    if s.wants_effects() {
        let numbers = [settings.retention, settings.chunk_size as i64, settings.ignored_time].map(Text::from);
        let difference = format_double(settings.ignored_difference);
        let mut words: Vec<&[u8]> = vec![b"TS.CREATE", key];
        words.extend([b"RETENTION", &*numbers[0], b"CHUNK_SIZE", &numbers[1]]);
        words.extend([b"ENCODING", settings.encoding().as_bytes()]);
        words.extend([b"DUPLICATE_POLICY", settings.policy.name().as_bytes()]);
        words.extend([b"IGNORE", &*numbers[2], &difference, b"LABELS"]);
        words.extend(settings.labels.iter().flat_map(|(name, value)| [&name[..], &value[..]]));
        s.propagate(&words);
    }
    index::note(s.keys(), key, &settings);
    s.keys().set_value(key, Series { settings: Rc::new(settings), ..Series::default() }.into());
    s.touch(key);
}

pub fn ts_create(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let settings = parse(args, 2, defaults(s), &mut |_, _| Err(Error::SYNTAX))?;
    if s.keys().find(args[1]).is_some() {
        return Err("ERR TSDB: key already exists".into());
    }
    create(s, args[1], settings);
    s.notify(args[1], Event::Module("ts.create"));
    out.ok();
    Ok(())
}

pub fn ts_alter(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let key = args[1];
    let old = Settings::clone(&existing(s.keys().check(key))?.settings);
    let settings = parse(args, 2, old, &mut |_, _| Err(Error::SYNTAX))?;
    index::note(s.keys(), key, &settings);
    s.keys().get_mut::<Series>(key)?.ok_or(MISSING)?.change_settings(settings);
    s.changed(key, Event::Module("ts.alter"));
    out.ok();
    Ok(())
}
