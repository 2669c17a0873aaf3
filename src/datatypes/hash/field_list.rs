//! The arguments of the commands that take `FIELDS numfields field…`.

use crate::datatypes::generic::{TimeUnit, invalid_time};
use crate::datatypes::prelude::*;
use crate::text::element::parse_integer;
use crate::types::expiring_hash::MAX_DEADLINE;

/// For the commands that have no options.
pub fn bare_fields<'a>(args: Args<'a>) -> Outcome<Args<'a>> {
    if !is(args[2], "fields") {
        return Err("ERR Mandatory argument FIELDS is missing or not at the right position".into());
    }
    if saturated(at_least(args[3], 1, "ERR Number of fields must be a positive integer")?) != args.len() - 4 {
        return Err("ERR The `numfields` parameter must match the number of arguments".into());
    }
    Ok(&args[4..])
}

pub fn field_deadline(s: &mut impl Data, unit: TimeUnit, amount: &[u8], name: &str) -> Outcome<i64> {
    let amount =
        Some(integer(amount)?).filter(|it| *it >= 0).ok_or("ERR invalid expire time, must be >= 0")?;
    unit.deadline(s, amount).filter(|deadline| *deadline <= MAX_DEADLINE).ok_or_else(|| invalid_time(name))
}

/// How a command lists its fields, and the errors that it has its own words for.
struct Grammar {
    words_per_field: usize,
    /// With fewer words than this after FIELDS, the error is `cut_short`.
    least_words: usize,
    cut_short: Error,
    bad_count: &'static str,
}

impl Grammar {
    /// Finds the fields among options. `option` is shown each other keyword, and says whether it knows it.
    /// Also returns all the words from the first field on.
    fn parse<'a>(
        self,
        words: Args<'a>,
        option: &mut dyn FnMut(&[u8], &mut Options<'a>) -> Outcome<bool>,
    ) -> Outcome<(Args<'a>, Args<'a>)> {
        let (mut options, mut fields) = (Options(words), None);
        while let Ok(word) = options.value() {
            if !is(word, "fields") {
                if !option(&keyword(word), &mut options)? {
                    return Err(Error::quoting("ERR unknown argument: ", word, ""));
                }
            } else if fields.is_some() {
                return Err("ERR FIELDS keyword specified multiple times".into());
            } else if options.0.len() < self.least_words {
                return Err(self.cut_short);
            } else {
                let count = parse_integer(options.value()?).filter(|it| (1..=i32::MAX.into()).contains(it));
                let len = count.ok_or(self.bad_count)? as usize * self.words_per_field;
                let tail = options.0;
                fields = Some((options.0.split_off(..len).ok_or("ERR wrong number of arguments")?, tail));
            }
        }
        fields.ok_or("ERR missing FIELDS argument".into())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    Always,
    HasNone,
    HasOne,
    Later,
    Sooner,
}

impl Condition {
    pub fn allows(self, old: Option<i64>, new: i64) -> bool {
        match self {
            Self::Always => true,
            Self::HasNone => old.is_none(),
            Self::HasOne => old.is_some(),
            Self::Later => old.is_some_and(|old| new > old),
            Self::Sooner => old.is_none_or(|old| new < old),
        }
    }
}

/// The words after the time of HEXPIRE and its kin.
pub fn conditional_fields<'a>(words: Args<'a>) -> Outcome<(Condition, Args<'a>)> {
    let grammar = Grammar {
        words_per_field: 1,
        least_words: 2,
        cut_short: "ERR FIELDS requires at least numfields and one field argument".into(),
        bad_count: "ERR Parameter `numFields` should be greater than 0",
    };
    let (mut chosen, mut conflict) = (Condition::Always, false);
    let (fields, _) = grammar.parse(words, &mut |option, _| {
        let condition = match option {
            b"nx" => Condition::HasNone,
            b"xx" => Condition::HasOne,
            b"gt" => Condition::Later,
            b"lt" => Condition::Sooner,
            _ => return Ok(false),
        };
        conflict |= ![Condition::Always, condition].contains(&chosen);
        chosen = condition;
        Ok(true)
    })?;
    if conflict { Err("ERR Multiple condition flags specified".into()) } else { Ok((chosen, fields)) }
}

/// The arguments of HGETEX and HSETEX.
#[derive(Default)]
pub struct Access<'a> {
    /// For HSETEX, each with its value.
    pub fields: Args<'a>,
    /// The fields and any options after them, all of which Redis weighs in choosing an encoding.
    pub tail: Args<'a>,
    pub deadline: Option<i64>,
    /// PERSIST or KEEPTTL, whichever the command takes.
    pub flag: bool,
    /// FXX or FNX.
    pub must_exist: Option<bool>,
}

impl<'a> Access<'a> {
    pub fn parse(s: &mut impl Data, args: Args<'a>, sets: bool) -> Outcome<Self> {
        let (name, flag) = if sets { ("hsetex", "KEEPTTL") } else { ("hgetex", "PERSIST") };
        let grammar = Grammar {
            words_per_field: 1 + usize::from(sets),
            least_words: 1,
            cut_short: Error::arity(name),
            bad_count: "ERR invalid number of fields",
        };
        let mut parsed = Self::default();
        (parsed.fields, parsed.tail) = grammar.parse(&args[2..], &mut |option, options| {
            let unit = TimeUnit::from_option(option);
            if sets && matches!(option, b"fxx" | b"fnx") {
                if parsed.must_exist.replace(option == b"fxx").is_some() {
                    return Err("ERR Only one of FXX or FNX arguments can be specified".into());
                }
            } else if unit.is_none() && !is(option, flag) {
                return Ok(false);
            } else if parsed.flag || parsed.deadline.is_some() {
                let lead = "ERR Only one of EX, PX, EXAT, PXAT or ";
                return Err(Error::quoting(lead, flag.as_bytes(), " arguments can be specified"));
            } else if let Some(unit) = unit {
                let amount = options.value().map_err(|_| "ERR missing expire time")?;
                parsed.deadline = Some(field_deadline(s, unit, amount, name)?);
            } else {
                parsed.flag = true;
            }
            Ok(true)
        })?;
        Ok(parsed)
    }
}
