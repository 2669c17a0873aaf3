//! BITFIELD: integers of any width at any offset.

use super::bits::{bit_offset, bytes_of, open_bits};
use super::operations;
use crate::datatypes::prelude::*;
use crate::resp::until_nul;
use crate::text::element::{Element, parse_integer};

#[derive(Clone, Copy)]
enum Overflow {
    Wrap,
    Saturate,
    Fail,
}

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Get,
    Set(i64),
    Add(i64),
}

struct Step {
    action: Action,
    signed: bool,
    width: u32,
    offset: u64,
    overflow: Overflow,
}

/// Whether the type is signed, and its width.
fn parse_type(word: &[u8]) -> Outcome<(bool, u32)> {
    match until_nul(word).split_first().map(|(sign, width)| (sign, parse_integer(width))) {
        Some((b'i', Some(width @ 1..=64))) => Ok((true, width as u32)),
        Some((b'u', Some(width @ 1..=63))) => Ok((false, width as u32)),
        _ => Err("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is."
            .into()),
    }
}

fn parse_steps(s: &impl Data, words: Args) -> Outcome<Vec<Step>> {
    let (mut options, mut overflow, mut steps) = (Options(words), Overflow::Wrap, Vec::new());
    while let Some(option) = options.keyword() {
        let with_operand: Option<fn(i64) -> Action> = match &*option {
            b"get" => None,
            b"set" => Some(Action::Set),
            b"incrby" => Some(Action::Add),
            b"overflow" => {
                overflow = match &*keyword(options.value()?) {
                    b"wrap" => Overflow::Wrap,
                    b"sat" => Overflow::Saturate,
                    b"fail" => Overflow::Fail,
                    _ => return Err("ERR Invalid OVERFLOW type specified".into()),
                };
                continue;
            }
            _ => return Err(Error::SYNTAX),
        };
        let words = options.0.split_off(..2 + usize::from(with_operand.is_some())).ok_or(Error::SYNTAX)?;
        let (signed, width) = parse_type(words[0])?;
        let offset = match words[1] {
            [b'#', index @ ..] => bit_offset(s, index, width)?,
            offset => bit_offset(s, offset, 1)?,
        };
        let action = with_operand.map_or(Ok(Action::Get), |action| integer(words[2]).map(action))?;
        steps.push(Step { action, signed, width, offset, overflow });
    }
    Ok(steps)
}

impl Step {
    /// The value that the low bits stand for.
    fn wrap(&self, bits: u64) -> i64 {
        let unused = 64 - self.width;
        if self.signed { (bits << unused) as i64 >> unused } else { (bits << unused >> unused) as i64 }
    }

    fn read(&self, bytes: &[u8]) -> i64 {
        self.wrap(operations::read(bytes, self.offset, self.width))
    }

    /// The value to store in place of `old`, unless it overflows and that is to fail.
    fn next(&self, old: i64) -> Option<i64> {
        let max = (1i128 << (self.width - u32::from(self.signed))) - 1;
        let min = if self.signed { !max } else { 0 };
        let exact = match self.action {
            Action::Get => old.into(),
            Action::Add(increment) => i128::from(old) + i128::from(increment),
            Action::Set(value) if !self.signed => (value as u64).into(),
            // Redis takes a value for too large if its distance from the largest overflows.
            Action::Set(value) if self.width < 64 && (max as i64).checked_sub(value).is_none() => {
                (value as u64).into()
            }
            Action::Set(value) => value.into(),
        };
        match self.overflow {
            Overflow::Wrap => Some(self.wrap(exact as u64)),
            Overflow::Saturate => Some(exact.clamp(min, max) as i64),
            Overflow::Fail => (min..=max).contains(&exact).then_some(exact as i64),
        }
    }
}

fn run(s: &mut impl Data, args: Args, may_write: bool, out: &mut Reply) -> Outcome {
    let (key, steps) = (args[1], parse_steps(s, &args[2..])?);
    let writes = steps.iter().filter(|step| step.action != Action::Get);
    out.array(steps.len());
    let edited: Vec<_> = writes.map(|step| bytes_of(step.offset, step.width)).collect();
    if edited.is_empty() {
        let value = s.keys().string(key)?.map(Element::text);
        steps.iter().for_each(|step| out.integer(step.read(value.as_deref().unwrap_or_default())));
        return Ok(());
    }
    if !may_write {
        return Err("ERR BITFIELD_RO only supports the GET subcommand".into());
    }
    let ((bytes, grew), mut changed) = (open_bits(s, key, &edited)?, 0);
    for step in &steps {
        let old = step.read(bytes);
        let Some(new) = step.next(old) else {
            out.null();
            continue;
        };
        out.integer(if matches!(step.action, Action::Set(_)) { old } else { new });
        if step.action != Action::Get {
            operations::write(bytes, step.offset, step.width, new as u64);
            changed += usize::from(grew || new != old);
        }
    }
    s.weigh(changed);
    if changed > 0 {
        s.changed(key, Event::String("setbit"));
    } else if grew {
        // Redis tells nobody that the string grew, but the log must know.
        s.count_changes(1);
    }
    Ok(())
}

pub fn bitfield(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, true, out)
}

pub fn bitfield_ro(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, false, out)
}
