//! `string.format`, which is C's `printf` for the conversions that Lua allows.

use std::io::Write;
use std::iter::repeat_n;

use crate::resp::until_nul;
use crate::script::library::prelude::*;
use crate::script::number;

/// Enough for `%99.99f` of the largest number.
const MAX_ITEM: usize = 512;
/// Lua adds a string of this length as it is, unless it has a precision.
const LONG_STRING: usize = 100;

#[derive(Default)]
struct Directive {
    is_left_aligned: bool,
    is_zero_padded: bool,
    is_alternate: bool,
    /// What stands before a number that is not negative.
    plus: Option<u8>,
    width: usize,
    precision: Option<usize>,
    conversion: u8,
}

fn take_two_digits(rest: &mut &[u8]) -> usize {
    let len = rest.iter().take(2).take_while(|byte| byte.is_ascii_digit()).count();
    rest.split_off(..len)
        .unwrap_or_default()
        .iter()
        .fold(0, |all, digit| all * 10 + usize::from(digit - b'0'))
}

impl Directive {
    /// Takes what follows a `%`.
    fn take(rest: &mut &[u8]) -> Result<Self, &'static str> {
        let mut directive = Self::default();
        for count in 0.. {
            match rest.first() {
                _ if count > 5 => return Err("invalid format (repeated flags)"),
                Some(b'-') => directive.is_left_aligned = true,
                Some(b'0') => directive.is_zero_padded = true,
                Some(b'#') => directive.is_alternate = true,
                Some(sign @ (b'+' | b' ')) => directive.plus = directive.plus.max(Some(*sign)),
                _ => break,
            }
            rest.split_off_first();
        }
        directive.width = take_two_digits(rest);
        if let Some(after) = rest.strip_prefix(b".") {
            *rest = after;
            directive.precision = Some(take_two_digits(rest));
        }
        directive.conversion = *rest.split_off_first().unwrap_or(&0);
        if directive.conversion.is_ascii_digit() {
            Err("invalid format (width or precision too long)")
        } else {
            Ok(directive)
        }
    }

    /// Widens the item that began at `start`. Zeros, if it takes any, go where its `digits` begin.
    fn pad(&self, out: &mut Vec<u8>, start: usize, digits: Option<usize>) {
        let missing = self.width.saturating_sub(out.len() - start);
        let (place, filler) = match digits {
            _ if self.is_left_aligned => (out.len(), b' '),
            Some(digits) if self.is_zero_padded => (digits, b'0'),
            _ => (start, b' '),
        };
        insert(out, place, filler, missing);
    }

    fn write_integer(&self, out: &mut Vec<u8>, value: f64) {
        let (start, mut magnitude) = (out.len(), number::truncate_unsigned(value));
        match self.conversion {
            b'd' | b'i' => {
                let signed = number::truncate(value);
                out.extend(if signed < 0 { Some(b'-') } else { self.plus });
                magnitude = signed.unsigned_abs();
            }
            hex @ (b'x' | b'X') if self.is_alternate && magnitude > 0 => out.extend([b'0', hex]),
            _ => {}
        }
        let digits = out.len();
        match self.conversion {
            _ if magnitude == 0 => {}
            b'o' => _ = write!(out, "{magnitude:o}"),
            b'x' | b'X' => _ = write!(out, "{magnitude:x}"),
            _ => out.extend_from_slice(itoa::Buffer::new().format(magnitude).as_bytes()),
        }
        let zeros = self.precision.unwrap_or(1).saturating_sub(out.len() - digits);
        insert(out, digits, b'0', zeros.max(usize::from(self.is_alternate && self.conversion == b'o')));
        self.pad(out, start, self.precision.is_none().then_some(digits));
    }

    fn write_float(&self, out: &mut Vec<u8>, signed: f64) {
        let (start, value, precision) = (out.len(), signed.abs(), self.precision.unwrap_or(6));
        out.extend(if signed.is_sign_negative() { Some(b'-') } else { self.plus });
        let digits = out.len();
        match self.conversion {
            b'e' | b'E' if value.is_finite() => _ = number::write_scientific(out, value, precision),
            b'f' if value.is_finite() => _ = write!(out, "{value:.precision$}"),
            _ => number::write_general(out, value, precision.max(1), self.is_alternate),
        }
        if self.is_alternate && value.is_finite() && !out[digits..].contains(&b'.') {
            let len = out[digits..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            insert(out, digits + len, b'.', 1);
        }
        self.pad(out, start, value.is_finite().then_some(digits));
    }

    fn write<'gc>(&self, call: &mut Call<'gc, '_>, index: usize, text: &mut Text) -> Result<(), Fault<'gc>> {
        let (start, out) = (text.len(), text.room(call, MAX_ITEM)?);
        match self.conversion {
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => self.write_integer(out, call.number(index)?),
            b'e' | b'E' | b'f' | b'g' | b'G' => {
                self.write_float(out, call.number(index)?);
                // Each digit of a long number takes a division of a long number.
                call.charge(32 + (out.len() - start) * (1 + (out.len() - start) / 64))?;
            }
            b'c' => {
                let code = i32::try_from(call.integer(index)?).unwrap_or(0);
                out.push(code as u8);
                self.pad(out, start, None);
                out.truncate(start + until_nul(&out[start..]).len());
            }
            b's' => {
                let bytes = call.string(index)?.as_bytes();
                if self.precision.is_none() && bytes.len() >= LONG_STRING {
                    return text.push(call, bytes);
                }
                out.extend_from_slice(until_nul(
                    &bytes[..bytes.len().min(self.precision.unwrap_or(LONG_STRING))],
                ));
                self.pad(out, start, None);
            }
            b'q' => return quote(call, call.string(index)?.as_bytes(), text),
            other => {
                let name = String::from_utf8_lossy(until_nul(&[other])).into_owned();
                return Err(call.error(&format!("invalid option '%{name}' to 'format'")));
            }
        }
        if self.conversion.is_ascii_uppercase() {
            out[start..].make_ascii_uppercase();
        }
        Ok(())
    }
}

fn insert(out: &mut Vec<u8>, place: usize, byte: u8, count: usize) {
    if count > 0 {
        out.extend(repeat_n(byte, count));
        out[place..].rotate_right(count);
    }
}

fn quote<'gc>(call: &mut Call<'gc, '_>, bytes: &[u8], text: &mut Text) -> Result<(), Fault<'gc>> {
    call.charge(bytes.len())?;
    text.push_byte(call, b'"')?;
    for byte in bytes {
        match byte {
            b'"' | b'\\' | b'\n' => text.push(call, &[b'\\', *byte])?,
            b'\r' => text.push(call, b"\\r")?,
            0 => text.push(call, b"\\000")?,
            _ => text.push_byte(call, *byte)?,
        }
    }
    text.push_byte(call, b'"')
}

pub fn format<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (mut rest, mut text, mut index) = (call.string(0)?.as_bytes(), Text::default(), 0);
    call.charge(rest.len())?;
    text.room(call, 2 * MAX_ITEM)?;
    while let Some(byte) = rest.split_off_first() {
        if *byte != b'%' || rest.strip_prefix(b"%").inspect(|after| rest = after).is_some() {
            text.push_byte(call, *byte)?;
            continue;
        }
        index += 1;
        if index >= call.stack.len() {
            return Err(call.bad_argument(index, "no value"));
        }
        Directive::take(&mut rest).map_err(|cause| call.error(cause))?.write(call, index, &mut text)?;
    }
    call.give_string(&text)
}
