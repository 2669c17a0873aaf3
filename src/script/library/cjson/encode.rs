//! `cjson.encode`.

use super::{ARRAY_MARK, MAX_DEPTH, Setting, Settings};
use crate::script::library::prelude::*;
use crate::script::number;
use crate::script::runtime::{Resolved, item};

type Done<'gc> = Result<(), Fault<'gc>>;

struct Encoder<'gc, 'a, 'b> {
    call: &'b mut Call<'gc, 'a>,
    settings: Settings<'gc>,
    precision: usize,
    out: Text,
}

pub fn encode<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (settings, value) = (Settings::take_with_one_argument(call)?, call.arg(0));
    let mut encoder = Encoder {
        call,
        settings,
        precision: settings.get(Setting::Precision) as usize,
        out: Text::default(),
    };
    encoder.value(value, 0)?;
    encoder.call.give_string(&encoder.out)
}

#[inline]
fn needs_escape(byte: u8) -> bool {
    matches!(byte, ..b' ' | b'"' | b'\\' | b'/' | 0x7F)
}

impl<'gc> Encoder<'gc, '_, '_> {
    #[inline]
    fn byte(&mut self, byte: u8) -> Done<'gc> {
        self.out.push_byte(self.call, byte)
    }

    #[cold]
    fn refuse(&self, kind: &str, cause: &str) -> Fault<'gc> {
        self.call.error(&format!("Cannot serialise {kind}: {cause}"))
    }

    fn value(&mut self, value: Value<'gc>, depth: i32) -> Done<'gc> {
        self.call.charge(4)?;
        match value {
            Value::Nil | Value::UserData(_) => self.out.push(self.call, b"null"),
            Value::Boolean(value) => self.out.push(self.call, if value { b"true" } else { b"false" }),
            Value::Number(value) => self.number(value),
            Value::String(text) => self.string(&text),
            Value::Table(table) => self.table(table, depth + 1),
            other => Err(self.refuse(other.type_name(), "type not supported")),
        }
    }

    fn number(&mut self, mut value: f64) -> Done<'gc> {
        if !value.is_finite() {
            match self.settings.get(Setting::EncodeInvalidNumbers) {
                0 => return Err(self.refuse("number", "must not be NaN or Inf")),
                1 => value = if value.is_nan() { value.abs() } else { value },
                _ => return self.out.push(self.call, b"null"),
            }
        }
        number::write_general(self.out.room(self.call, number::MAX_LEN)?, value, self.precision, false);
        Ok(())
    }

    fn string(&mut self, mut rest: &[u8]) -> Done<'gc> {
        self.call.charge(rest.len() / 4)?;
        self.byte(b'"')?;
        while let Some(clean) = rest.iter().position(|byte| needs_escape(*byte)) {
            let (byte, out) = (rest[clean], self.out.room(self.call, clean + 6)?);
            out.extend_from_slice(&rest[..clean]);
            let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
            match byte {
                b'"' | b'\\' | b'/' => out.extend([b'\\', byte]),
                8..=10 | 12 | 13 => out.extend([b'\\', b"btn fr"[usize::from(byte - 8)]]),
                _ => out.extend([b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte & 15)]),
            }
            rest = &rest[clean + 1..];
        }
        self.out.push(self.call, rest)?;
        self.byte(b'"')
    }

    #[cold]
    fn too_deep(&self, depth: i32) -> Fault<'gc> {
        self.call.error(&format!("Cannot serialise, excessive nesting ({depth})"))
    }

    fn table(&mut self, table: Table<'gc>, depth: i32) -> Done<'gc> {
        if depth > self.settings.get(Setting::EncodeMaxDepth).min(MAX_DEPTH) {
            return Err(self.too_deep(depth));
        }
        let Some(len) = self.array_len(table)? else { return self.object(table, depth) };
        self.byte(b'[')?;
        for position in 1..=len {
            if position > 1 {
                self.byte(b',')?;
            }
            self.value(item(table, position), depth)?;
        }
        self.byte(b']')
    }

    fn is_marked(&mut self, table: Table<'gc>) -> Result<bool, Fault<'gc>> {
        let Some(metatable) = self.call.runtime.tables.metatable(table) else { return Ok(false) };
        match self.call.index(metatable.into(), self.call.ctx.intern(ARRAY_MARK.as_bytes()).into(), None)? {
            Resolved::Value(mark) => Ok(mark.to_bool()),
            Resolved::By(_) => Err(self.refuse("table", "its metatable has an __index function")),
        }
    }

    /// `None` for a table that is written as an object.
    #[inline(never)]
    fn array_len(&mut self, table: Table<'gc>) -> Result<Option<i64>, Fault<'gc>> {
        if self.is_marked(table)? {
            return Ok(Some(self.call.runtime.tables.length(table) as i64));
        }
        let (mut key, mut highest, mut count) = (Value::Nil, 0, 0i32);
        while let Some((next, _)) = self.call.next(table, key)? {
            let Value::Number(position @ 1.0..) = next else { return Ok(None) };
            if f64::from(position as i32) != position {
                return Ok(None);
            }
            (key, highest, count) = (next, highest.max(position as i32), count + 1);
        }
        let [ratio, safe] = [Setting::SparseRatio, Setting::SparseSafe].map(|it| self.settings.get(it));
        let is_sparse = ratio > 0 && highest > count.wrapping_mul(ratio) && highest > safe;
        if is_sparse && self.settings.get(Setting::ConvertSparse) == 0 {
            return Err(self.refuse("table", "excessively sparse array"));
        }
        Ok((highest > 0 && !is_sparse).then_some(highest.into()))
    }

    fn object(&mut self, table: Table<'gc>, depth: i32) -> Done<'gc> {
        let mut previous = Value::Nil;
        self.byte(b'{')?;
        while let Some((key, value)) = self.call.next(table, previous)? {
            if !previous.is_nil() {
                self.byte(b',')?;
            }
            match key {
                Value::String(name) => self.string(&name)?,
                Value::Number(key) => {
                    self.byte(b'"')?;
                    self.number(key)?;
                    self.byte(b'"')?;
                }
                other => return Err(self.refuse(other.type_name(), "table key must be a number or string")),
            }
            self.byte(b':')?;
            self.value(value, depth)?;
            previous = key;
        }
        self.byte(b'}')
    }
}
