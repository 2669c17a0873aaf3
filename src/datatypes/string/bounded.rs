//! INCREX: a counter with bounds and a deadline.

use crate::datatypes::generic::{TimeUnit, expire_now};
use crate::datatypes::prelude::*;
use crate::keyspace::{Expiry, Payload};
use crate::text::element::{Element, Text, parse_integer};
use crate::text::long_double::LongDouble;

const CROSSED_BOUNDS: Error = Error::new("ERR LBOUND can't be greater than UBOUND");

/// An option that may be given once.
fn once<T>(slot: &mut Option<T>, value: T) -> Outcome {
    if slot.replace(value).is_some() { Err(Error::SYNTAX) } else { Ok(()) }
}

fn operand<T>(word: &[u8], name: &str, parse: fn(&[u8]) -> Option<T>, fault: &str) -> Outcome<T> {
    parse(word).ok_or_else(|| Error::quoting("ERR ", name.as_bytes(), fault))
}

fn whole(word: &[u8], name: &str) -> Outcome<i64> {
    operand(word, name, parse_integer, " is not an integer or out of range")
}

fn decimal(word: &[u8], name: &str) -> Outcome<LongDouble> {
    operand(word, name, LongDouble::parse, " is not a valid float")
}

/// An increment and the bounds of the result.
enum Rule {
    Integer([i64; 3]),
    Float([LongDouble; 3]),
}

struct Request {
    rule: Rule,
    saturate: bool,
    expiry: Expiry,
    /// ENX: a deadline that the key has is kept.
    keeps_deadline: bool,
}

impl Request {
    fn parse(s: &mut impl Data, words: Args) -> Outcome<Self> {
        let (mut by_integer, mut by_float, mut low, mut high) = (None, None, None, None);
        let (mut saturate, mut lifetime, mut persist, mut enx) = (None, None, None, None);
        let mut options = Options(words);
        while let Some(option) = options.keyword() {
            let has_increment = by_integer.is_some() || by_float.is_some();
            match &*option {
                b"byint" if !has_increment => by_integer = Some(whole(options.value()?, "Increment")?),
                b"byfloat" if !has_increment => {
                    let increment = Some(decimal(options.value()?, "Increment")?).filter(|it| it.is_finite());
                    by_float = Some(increment.ok_or("ERR BYFLOAT increment cannot be Infinity")?);
                }
                b"lbound" => once(&mut low, options.value()?)?,
                b"ubound" => once(&mut high, options.value()?)?,
                b"saturate" => once(&mut saturate, ())?,
                b"persist" if lifetime.is_none() && enx.is_none() => once(&mut persist, ())?,
                _ if persist.is_some() => return Err(Error::SYNTAX),
                b"enx" => once(&mut enx, ())?,
                other => once(
                    &mut lifetime,
                    (TimeUnit::from_option(other).ok_or(Error::SYNTAX)?, options.value()?),
                )?,
            }
        }
        let rule = match by_float {
            Some(increment) => {
                let low = low.map_or(Ok(LongDouble::MAX.negated()), |word| decimal(word, "LBOUND"))?;
                let high = high.map_or(Ok(LongDouble::MAX), |word| decimal(word, "UBOUND"))?;
                (!high.is_below(low)).then_some(Rule::Float([increment, low, high]))
            }
            None => {
                let low = low.map_or(Ok(i64::MIN), |word| whole(word, "LBOUND"))?;
                let high = high.map_or(Ok(i64::MAX), |word| whole(word, "UBOUND"))?;
                (low <= high).then_some(Rule::Integer([by_integer.unwrap_or(1), low, high]))
            }
        };
        let rule = rule.ok_or(CROSSED_BOUNDS)?;
        let expiry = match lifetime {
            Some((unit, amount)) => Expiry::At(unit.positive_deadline(s, amount, "increx")?),
            None if enx.is_some() => return Err("ERR ENX flag requires an expiration".into()),
            None if persist.is_some() => Expiry::Never,
            None => Expiry::Keep,
        };
        Ok(Self { rule, saturate: saturate.is_some(), expiry, keeps_deadline: enx.is_some() })
    }

    /// Writes the reply's two numbers. Returns the new value, unless the bounds refuse it.
    fn add_to(&self, old: Element, out: &mut Reply) -> Outcome<Option<Vec<u8>>> {
        const TOO_FAR: Error = Error::new("ERR applied increment would overflow");
        match self.rule {
            Rule::Integer([increment, low, high]) => {
                let old = old.integer().ok_or(Error::NOT_INTEGER)?;
                let bounded = old.saturating_add(increment).clamp(low, high);
                let new =
                    Some(bounded).filter(|_| self.saturate || old.checked_add(increment) == Some(bounded));
                out.integer(new.unwrap_or(old));
                out.integer(new.unwrap_or(old).checked_sub(old).ok_or(TOO_FAR)?);
                Ok(new.map(|new| Text::from(new).to_vec()))
            }
            Rule::Float([increment, low, high]) => {
                let old = LongDouble::parse(&old.text()).ok_or(Error::NOT_FLOAT)?;
                if !old.is_finite() {
                    return Err("ERR value cannot be Infinity".into());
                }
                let crossed = match old.checked_add(increment) {
                    Some(sum) if sum.is_below(low) => Err(low),
                    Some(sum) if high.is_below(sum) => Err(high),
                    Some(sum) => Ok(sum),
                    None => Err(if increment.is_below(LongDouble::ZERO) { low } else { high }),
                };
                let new = crossed.map_or_else(|bound| self.saturate.then_some(bound), Some);
                let applied = new.unwrap_or(old).checked_add(old.negated());
                let (text, applied) =
                    (new.unwrap_or(old), applied.ok_or("ERR applied increment would be Infinity")?);
                let text = text.to_text();
                out.decimal(&text);
                out.decimal(&applied.to_text());
                Ok(new.map(|_| text))
            }
        }
    }
}

pub fn increx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, request) = (args[1], Request::parse(s, &args[2..])?);
    let entry = s.keys().find(key);
    let old =
        entry.map_or(Some(Element::Integer(0)), |entry| entry.value().string()).ok_or(Error::WRONG_TYPE)?;
    let had_deadline = entry.is_some_and(|entry| entry.deadline().is_some());
    out.array(2);
    let Some(new) = request.add_to(old, out)? else { return Ok(()) };
    let expiry = if request.keeps_deadline && had_deadline { Expiry::Keep } else { request.expiry };
    if let Expiry::At(deadline) = expiry
        && s.keys().has_come(deadline)
    {
        expire_now(s, key);
        return Ok(());
    }
    let (payload, event) = match request.rule {
        Rule::Integer(_) => (Payload::Inline(Element::compact(&new)), "incrby"),
        Rule::Float(_) => (Payload::text(&new), "incrbyfloat"),
    };
    s.keys().set(key, payload, expiry);
    s.changed(key, Event::String(event));
    match expiry {
        Expiry::At(_) => s.notify(key, Event::Generic("expire")),
        Expiry::Never if had_deadline => s.notify(key, Event::Generic("persist")),
        _ => {}
    }
    super::whole::propagate_with_expiry(s, &[b"SET", key, &new], expiry);
    Ok(())
}
