//! Reading and writing the values of parameters.

use super::uncommon::Standing;
use super::{Config, MB, OutputLimit};
use crate::address::Address;
use crate::data::Classes;
use crate::text::element::{Text, parse_integer};

type Field<T> = fn(&mut Config) -> &mut T;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Integer(Field<i64>, i64, i64),
    /// An integer that may have a unit, such as `1gb`.
    Memory(Field<i64>, i64, i64),
    Flag(Field<bool>),
    Choice(Field<usize>, &'static [&'static str]),
    Text(Field<Vec<u8>>),
    SavePoints(Field<Vec<[i64; 2]>>),
    AppendOnly(Field<bool>),
    Events(Field<Classes>),
    OutputLimits(Field<[OutputLimit; 3]>),
    Primary(Field<Option<Address>>),
    /// A name, an IP address, a URL or nothing.
    Host(Field<Option<Address>>),
    /// A choice whose names are in order of strictness, where Redis lists them otherwise.
    Fsync(Field<usize>),
    Uncommon(&'static dyn Keeper),
}

/// What is known of an uncommon parameter. Only the part `config` has any, which keeps their code out of the core.
pub(super) trait Keeper: Sync {
    fn default_value(&self) -> &'static str;
    /// The value as CONFIG GET will give it, or what is wrong with it.
    fn check(&self, value: &[u8]) -> Result<Vec<u8>, String>;
    fn standing(&self) -> Standing;
    /// Whether a line of a file may give it several words.
    fn takes_list(&self) -> bool;
}

const FSYNC_NAMES: &[&str] = &["always", "everysec", "no"];

const NOT_INTEGER: &str = "argument couldn't be parsed into an integer";
const NOT_MEMORY: &str = "argument must be a memory value";

pub(super) fn parse_memory(text: &[u8]) -> Option<i64> {
    let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let unit = match &text[digits..].to_ascii_lowercase()[..] {
        b"" | b"b" => 1,
        b"k" => 1000,
        b"kb" => 1 << 10,
        b"m" => 1_000_000,
        b"mb" => MB,
        b"g" => 1_000_000_000,
        b"gb" => 1 << 30,
        _ => return None,
    };
    str::from_utf8(&text[..digits]).ok()?.parse::<i64>().ok()?.checked_mul(unit)
}

pub(super) fn parse_flag(text: &[u8]) -> Result<bool, &'static str> {
    match &text.to_ascii_lowercase()[..] {
        b"yes" => Ok(true),
        b"no" => Ok(false),
        _ => Err("argument must be 'yes' or 'no'"),
    }
}

pub(super) fn words(text: &[u8]) -> Vec<&[u8]> {
    text.split(|byte| *byte == b' ').filter(|_| !text.is_empty()).collect()
}

fn parse_save_points(text: &[u8]) -> Option<Vec<[i64; 2]>> {
    let numbers = words(text).into_iter().map(parse_integer).collect::<Option<Vec<_>>>()?;
    let (points, []) = numbers.as_chunks() else { return None };
    points.iter().all(|[seconds, changes]| *seconds > 0 && *changes >= 0).then(|| points.to_vec())
}

fn set_output_limits(limits: &mut [OutputLimit; 3], text: &[u8]) -> Result<(), &'static str> {
    let words = words(text);
    let (classes, []) = words.as_chunks() else {
        return Err("Wrong number of arguments in buffer limit configuration.");
    };
    for [class, hard, soft, seconds] in classes {
        let class = match &class.to_ascii_lowercase()[..] {
            b"normal" => OutputLimit::NORMAL,
            b"replica" | b"slave" => OutputLimit::REPLICA,
            b"pubsub" => OutputLimit::PUBSUB,
            _ => return Err("Invalid client class specified in buffer limit configuration."),
        };
        let (Some(hard), Some(soft), Some(soft_seconds @ 0..)) =
            (parse_memory(hard), parse_memory(soft), parse_integer(seconds))
        else {
            return Err("Error in hard, soft or soft_seconds setting in buffer limit configuration.");
        };
        limits[class] = OutputLimit { hard, soft, soft_seconds };
    }
    Ok(())
}

/// A host and a port, a URL, or nothing.
fn parse_primary(text: &[u8]) -> Result<Option<Address>, &'static str> {
    match words(text)[..] {
        [] => Ok(None),
        [_, _] if text.eq_ignore_ascii_case(b"no one") => Ok(None),
        [url] if url.contains(&b'/') => Address::new(url, 0).map(Some),
        [host, port] => {
            let port = parse_integer(port).and_then(|port| port.try_into().ok());
            Address::new(host, port.ok_or("Invalid master port")?).map(Some)
        }
        _ => Err("it takes a host and a port, or a URL"),
    }
}

fn within(number: i64, min: i64, max: i64) -> Result<i64, String> {
    let error = || format!("argument must be between {min} and {max} inclusive");
    (min..=max).contains(&number).then_some(number).ok_or_else(error)
}

pub(super) fn integer_within(text: &[u8], min: i64, max: i64) -> Result<i64, String> {
    within(parse_integer(text).ok_or(NOT_INTEGER)?, min, max)
}

pub(super) fn memory_within(text: &[u8], min: i64, max: i64) -> Result<i64, String> {
    within(parse_memory(text).ok_or(NOT_MEMORY)?, min, max)
}

/// The index of the name that `text` is.
pub(super) fn choice(text: &[u8], names: &[&str]) -> Result<usize, String> {
    let chosen = names.iter().position(|name| text.eq_ignore_ascii_case(name.as_bytes()));
    chosen.ok_or_else(|| format!("argument(s) must be one of the following: {}", names.join(", ")))
}

impl Kind {
    pub(super) fn get(self, name: &str, config: &mut Config) -> Vec<u8> {
        match self {
            Self::Integer(field, ..) | Self::Memory(field, ..) => Text::from(*field(config)).to_vec(),
            Self::Flag(field) | Self::AppendOnly(field) => if *field(config) { "yes" } else { "no" }.into(),
            Self::Choice(field, names) => names[*field(config)].into(),
            Self::Text(field) => field(config).clone(),
            Self::SavePoints(field) => {
                field(config).as_flattened().iter().map(i64::to_string).collect::<Vec<_>>().join(" ").into()
            }
            Self::Events(field) => field(config).letters(),
            Self::OutputLimits(field) => {
                let classes = ["normal", "slave", "pubsub"].iter().zip(field(config));
                let texts =
                    classes.map(|(class, it)| format!("{class} {} {} {}", it.hard, it.soft, it.soft_seconds));
                texts.collect::<Vec<_>>().join(" ").into()
            }
            Self::Host(field) => field(config).as_ref().map(|it| it.host.clone()).unwrap_or_default().into(),
            Self::Primary(field) => {
                field(config).as_ref().map(|it| format!("{} {}", it.host, it.port)).unwrap_or_default().into()
            }
            Self::Fsync(field) => FSYNC_NAMES[*field(config)].into(),
            Self::Uncommon(keeper) => {
                config.extras.uncommon(name.as_bytes()).unwrap_or(keeper.default_value().as_bytes()).into()
            }
        }
    }

    /// The error says what is wrong with the value.
    pub(super) fn set(self, name: &str, config: &mut Config, value: &[u8]) -> Result<(), String> {
        match self {
            Self::Integer(field, min, max) => *field(config) = integer_within(value, min, max)?,
            Self::Memory(field, min, max) => *field(config) = memory_within(value, min, max)?,
            Self::Flag(field) => *field(config) = parse_flag(value)?,
            Self::Choice(field, names) => *field(config) = choice(value, names)?,
            Self::Text(field) => *field(config) = value.to_vec(),
            Self::SavePoints(field) => {
                *field(config) = parse_save_points(value).ok_or("Invalid save parameters")?
            }
            Self::AppendOnly(field) if parse_flag(value)? == *field(config) => {}
            Self::AppendOnly(_) => {
                return Err("a store has a log if, and only if, it was opened on storage".into());
            }
            Self::Events(field) => {
                let error = "Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.";
                *field(config) = Classes::parse(value).ok_or(error)?;
            }
            Self::OutputLimits(field) => set_output_limits(field(config), value)?,
            Self::Host(field) => {
                *field(config) = (!value.is_empty()).then(|| Address::new(value, 0)).transpose()?
            }
            Self::Primary(field) => *field(config) = parse_primary(value)?,
            Self::Fsync(field) => {
                choice(value, &["everysec", "always", "no"])?;
                *field(config) = choice(value, FSYNC_NAMES)?;
            }
            Self::Uncommon(keeper) => config.extras.set_uncommon(name.as_bytes(), keeper.check(value)?),
        }
        Ok(())
    }
}
