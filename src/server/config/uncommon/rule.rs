//! What Redis accepts for an uncommon parameter, and how it spells the value afterwards.

use crate::server::config::kind::{choice, integer_within, memory_within, parse_flag, parse_memory, words};
use crate::text::element::{Text, parse_integer};
use crate::text::float::parse_double;

/// The value as CONFIG GET will give it, or what is wrong with it.
type Checked = Result<Vec<u8>, String>;

pub(super) enum Rule {
    Flag,
    Integer(i64, i64),
    /// At least this many bytes, which may have a unit.
    Memory(i64),
    Choice(&'static [&'static str]),
    Anything,
    Custom(fn(&[u8]) -> Checked),
    /// As `Custom`, for a value of several words.
    List(fn(&[u8]) -> Checked),
}

impl Rule {
    pub(super) fn apply(&self, value: &[u8]) -> Checked {
        Ok(match *self {
            Self::Flag => parse_flag(value).map(|_| value.to_ascii_lowercase())?,
            Self::Integer(min, max) => digits(integer_within(value, min, max)?),
            Self::Memory(min) => digits(memory_within(value, min, i64::MAX)?),
            Self::Choice(names) => names[choice(value, names)?].into(),
            Self::Anything => value.into(),
            Self::Custom(check) | Self::List(check) => check(value)?,
        })
    }
}

fn digits(number: i64) -> Vec<u8> {
    Text::from(number).to_vec()
}

fn provided(is_valid: bool, value: &[u8], error: &str) -> Checked {
    if is_valid { Ok(value.into()) } else { Err(error.into()) }
}

fn is_made_of(value: &[u8], punctuation: &[u8]) -> bool {
    value.iter().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(byte))
}

/// A bit for each of `names` that the value has.
fn chosen(value: &[u8], names: &[&str]) -> Result<u32, String> {
    value.split(|byte| *byte == b' ').try_fold(0, |bits, word| Ok(bits | 1 << choice(word, names)?))
}

fn spelled(bits: u32, names: &[&str], none: &str) -> Vec<u8> {
    let present: Vec<_> =
        (0..).zip(names).filter(|(bit, _)| bits >> bit & 1 == 1).map(|(_, name)| *name).collect();
    if present.is_empty() { none.into() } else { present.join(" ").into() }
}

pub(super) fn shutdown_options(value: &[u8]) -> Checked {
    const NAMES: &[&str] = &["default", "save", "nosave", "now", "force"];
    let bits = chosen(value, NAMES)? >> 1;
    let error = "shutdown options SAVE and NOSAVE can't be used simultaneously";
    provided(bits & 0b11 != 0b11, &spelled(bits, &NAMES[1..], "default"), error)
}

pub(super) fn slot_statistics(value: &[u8]) -> Checked {
    const NAMES: &[&str] = &["no", "yes", "cpu", "net", "mem"];
    let bits = chosen(value, NAMES)?;
    let is_all = bits & 0b10 != 0 || bits >> 2 == 0b111;
    Ok(if is_all { "yes".into() } else { spelled(bits >> 2, &NAMES[2..], "no") })
}

pub(super) fn frequency(value: &[u8]) -> Checked {
    Ok(digits(integer_within(value, 0, i32::MAX.into())?.clamp(1, 500)))
}

pub(super) fn slice_size(value: &[u8]) -> Checked {
    let size = integer_within(value, 256, 65536)?;
    provided(size.count_ones() == 1, &digits(size), "array-slice-size must be a power of two")
}

pub(super) fn error_rate(value: &[u8]) -> Checked {
    let is_valid = parse_double(value).is_some_and(|rate| rate > 0.0 && rate < 1.0);
    provided(is_valid, value, "argument must be a number between 0 and 1")
}

pub(super) fn chunk_size(value: &[u8]) -> Checked {
    let size = integer_within(value, 48, 1 << 20)?;
    provided(size % 8 == 0, &digits(size), "argument must be a multiple of 8")
}

pub(super) fn difference(value: &[u8]) -> Checked {
    provided(parse_double(value).is_some_and(|it| it >= 0.0), value, "argument must be a number of 0 or more")
}

pub(super) fn memory_or_percentage(value: &[u8]) -> Checked {
    match value.strip_suffix(b"%").and_then(parse_integer) {
        Some(0) => Ok(digits(0)),
        Some(percent @ 1..) => {
            provided(percent <= 100, value, "percentage argument must be less or equal to 100")
        }
        _ => Ok(digits(parse_memory(value).ok_or("argument must be a memory or percent value")?)),
    }
}

pub(super) fn host_name(value: &[u8]) -> Checked {
    provided(value.len() < 256, value, "Hostnames must be less than 256 characters")?;
    let error = "Hostnames may only contain alphanumeric characters, hyphens or dots";
    provided(is_made_of(value, b"-."), value, error)
}

pub(super) fn node_name(value: &[u8]) -> Checked {
    let is_valid =
        !value.iter().any(|byte| byte.is_ascii_control() || b" !#$%&()*+,;<>?@[]^{|}~".contains(byte));
    provided(is_valid, value, "Announced human node name contained invalid character")
}

/// Redis asks the system. Here it is enough to look like a locale, such as `en_US.UTF-8`.
pub(super) fn locale(value: &[u8]) -> Checked {
    let language = value.split(|byte| b".@".contains(byte)).next().unwrap_or_default();
    let is_known = matches!(language, b"C" | b"POSIX") || language.contains(&b'_');
    provided(value.is_empty() || is_known && is_made_of(value, b"_.@-"), value, "Invalid locale name")
}

pub(super) fn title_template(value: &[u8]) -> Checked {
    const FIELDS: &str =
        "{{ {title} {listen-addr} {server-mode} {port} {tls-port} {unixsocket} {config-file}";
    const ERROR: &str = "template format is invalid or contains unknown variables";
    let mut rest = value;
    while let Some(brace) = rest.iter().position(|byte| *byte == b'{') {
        rest =
            FIELDS.split(' ').find_map(|field| rest[brace..].strip_prefix(field.as_bytes())).ok_or(ERROR)?;
    }
    provided(!value.trim_ascii().is_empty(), value, ERROR)
}

pub(super) fn oom_scores(value: &[u8]) -> Checked {
    let scores = words(value);
    provided(scores.len() == 3, value, "wrong number of arguments")?;
    let is_valid = scores.into_iter().all(|score| integer_within(score, -2000, 2000).is_ok());
    provided(is_valid, value, "Invalid oom-score-adj-values, elements must be between -2000 and 2000.")
}

pub(super) fn percentiles(value: &[u8]) -> Checked {
    let mut spelled = Vec::new();
    for word in words(value) {
        let percent = parse_double(word).ok_or("Invalid latency-tracking-info-percentiles parameters")?;
        let error = "latency-tracking-info-percentiles parameters should sit between [0.0,100.0]";
        provided((0.0..=100.0).contains(&percent), word, error)?;
        let millionths = (percent * 1e6 + 0.5) as u32;
        let text = format!("{}.{:06}", millionths / 1_000_000, millionths % 1_000_000);
        spelled.push(text.trim_end_matches('0').trim_end_matches('.').to_owned());
    }
    Ok(spelled.join(" ").into())
}
