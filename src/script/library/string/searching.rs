//! `find`, `match`, `gmatch` and `gsub`.

use piccolo::String;

use super::absolute;
use super::pattern::Matcher;
use crate::script::library::prelude::*;
use crate::script::runtime::{Resolved, to_string};

fn is_literal(pattern: &[u8]) -> bool {
    let is_special =
        |byte: &u8| matches!(byte, b'^' | b'$' | b'*' | b'+' | b'?' | b'.' | b'(' | b'[' | b'%' | b'-');
    !crate::resp::until_nul(pattern).iter().any(is_special)
}

fn find_literal<'gc>(call: &mut Call<'gc, '_>, subject: &[u8], start: usize, wanted: &[u8]) -> Step<'gc> {
    let mut at = start;
    while let Some(first) = wanted.first() {
        let skipped = subject[at..].iter().position(|byte| byte == first);
        call.charge(1 + (skipped.unwrap_or(subject.len() - at) + wanted.len()) / 4)?;
        let Some(skipped) = skipped else { return call.give(Value::Nil) };
        at += skipped;
        if subject[at..].starts_with(wanted) {
            break;
        }
        at += 1;
    }
    call.give_all(&[Value::Number((at + 1) as f64), Value::Number((at + wanted.len()) as f64)])
}

/// `find` if it `gives_place`, and otherwise `match`.
pub fn search<'gc>(call: &mut Call<'gc, '_>, gives_place: bool) -> Step<'gc> {
    let (subject, pattern) = (call.string(0)?.as_bytes(), call.string(1)?.as_bytes());
    let start = (absolute(call.integer_or(2, 1)?, subject) - 1).clamp(0, subject.len() as i64) as usize;
    call.charge_bytes(pattern.len())?;
    if gives_place && (call.arg(3).to_bool() || is_literal(pattern)) {
        return find_literal(call, subject, start, pattern);
    }
    let mut matcher = Matcher::new(subject, pattern);
    let last = if matcher.take_anchor() { start } else { subject.len() };
    let Some(found) = matcher.find(call, start, last)? else { return call.give(Value::Nil) };
    call.stack.clear();
    if gives_place {
        call.set_stack(&[Value::Number((found.0 + 1) as f64), Value::Number(found.1 as f64)]);
    }
    if !gives_place || matcher.capture_count() > 0 {
        matcher.push_captures(call, found)?;
    }
    Ok(Next::Return)
}

pub fn each_match<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let state = [call.string(0)?.into(), call.string(1)?.into(), Value::Integer(0)];
    let state = call.runtime.tables.list(call.ctx, state.into_iter());
    call.give(call.runtime.closure(call.ctx, "gmatch", state.into(), next_match))
}

fn next_match<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let state = call.table(0)?;
    call.stack.clear();
    if let [Value::String(subject), Value::String(pattern), Value::Integer(start)] =
        [1, 2, 3].map(|it| state.get_value(Value::Integer(it)))
    {
        let mut matcher = Matcher::new(subject.as_bytes(), pattern.as_bytes());
        if let Some(found) = matcher.find(call, start as usize, subject.as_bytes().len())? {
            call.runtime.tables.set_item(call.ctx, state, 3, Value::Integer(found.1.max(found.0 + 1) as i64));
            matcher.push_captures(call, found)?;
        }
    }
    Ok(Next::Return)
}

#[derive(Collect)]
#[collect(no_drop)]
struct Substitution<'gc> {
    subject: String<'gc>,
    pattern: String<'gc>,
    replacement: Value<'gc>,
    count: i32,
    max_count: i32,
    result: Text,
    /// The last match. The result covers the subject up to its start, or up to its end once it is replaced.
    found: (usize, usize),
}

pub fn substitute<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (subject, pattern) = (call.string(0)?, call.string(1)?);
    let max_count = call.int_or(3, i32::MAX)?;
    let replacement = match call.arg(2) {
        other @ (Value::Table(_) | Value::Function(_)) => other,
        text => to_string(call.ctx, text)
            .ok_or_else(|| call.bad_argument(2, "string/function/table expected"))?
            .into(),
    };
    let mut substitution = Substitution {
        subject,
        pattern,
        replacement,
        count: 0,
        max_count,
        result: Text::default(),
        found: (0, 0),
    };
    match substitution.go_on(call)? {
        step @ Next::Call(_) => step.then(substitution),
        done => Ok(done),
    }
}

impl<'gc> Substitution<'gc> {
    /// Replaces matches until Lua code has to say with what.
    fn go_on(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        let subject = self.subject.as_bytes();
        let mut matcher = Matcher::new(subject, self.pattern.as_bytes());
        let last = if matcher.take_anchor() { 0 } else { subject.len() };
        while self.count < self.max_count {
            let (previous, copied) = self.found;
            let first = copied + usize::from(self.count > 0 && previous == copied);
            let Some(found) = matcher.find(call, first, last)? else { break };
            self.result.push(call, &subject[copied..found.0])?;
            (self.found, self.count) = (found, self.count + 1);
            match self.replacement {
                Value::String(template) => self.expand(call, &matcher, &template)?,
                Value::Table(_) => {
                    let key = matcher.capture(call, 0, found)?;
                    match call.index(self.replacement, key, None)? {
                        Resolved::Value(value) => self.replace_with(call, value)?,
                        Resolved::By(metamethod) => return Ok(Next::Call(metamethod)),
                    }
                }
                function => {
                    call.stack.clear();
                    return matcher.push_captures(call, found).map(|()| Next::Call(function));
                }
            }
        }
        self.result.push(call, &subject[self.found.1..])?;
        let result = call.new_string(&self.result)?;
        call.give_all(&[result, Value::Number(self.count.into())])
    }

    fn matched(&self) -> &'gc [u8] {
        &self.subject.as_bytes()[self.found.0..self.found.1]
    }

    fn expand(
        &mut self,
        call: &mut Call<'gc, '_>,
        matcher: &Matcher<'gc>,
        template: &[u8],
    ) -> Result<(), Fault<'gc>> {
        call.charge(template.len())?;
        let mut bytes = template.iter().copied();
        while let Some(byte) = bytes.next() {
            // Lua reads the NUL that ends a template whose last byte is `%`.
            match (byte == b'%').then(|| bytes.next().unwrap_or(0)) {
                Some(b'0') => self.result.push(call, self.matched())?,
                Some(digit @ b'1'..=b'9') => {
                    let capture = matcher.capture(call, usize::from(digit - b'1'), self.found)?;
                    self.result.push_value(call, capture)?;
                }
                escaped => self.result.push_byte(call, escaped.unwrap_or(byte))?,
            }
        }
        Ok(())
    }

    fn replace_with(&mut self, call: &mut Call<'gc, '_>, value: Value<'gc>) -> Result<(), Fault<'gc>> {
        if !value.to_bool() {
            self.result.push(call, self.matched())?;
        } else if !self.result.push_value(call, value)? {
            return Err(call.error(&format!("invalid replacement value (a {})", value.type_name())));
        }
        Ok(())
    }
}

impl<'gc> Continuation<'gc> for Substitution<'gc> {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        self.replace_with(call, call.arg(0))?;
        self.go_on(call)
    }
}
