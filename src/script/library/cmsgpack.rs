//! The `cmsgpack` library: the part of MessagePack that has no binary or extension types.

use super::base::MAX_RESULTS;
use super::prelude::*;
use crate::script::number;
use crate::script::runtime::array_size;

/// A table that lies deeper is packed as nil.
const MAX_PACKED_DEPTH: usize = 16;
const MAX_UNPACKED_DEPTH: usize = 1000;
const WORK_PER_VALUE: usize = 4;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    runtime.register(
        ctx,
        library,
        &[
            ("pack", pack),
            ("unpack", |call| unpack(call, 0, 0)),
            ("unpack_limit", |call| unpack(call, call.integer(1)? as i32, call.integer_or(2, 0)? as i32)),
            ("unpack_one", |call| unpack(call, 1, call.integer_or(1, 0)? as i32)),
        ],
    );
    for (name, text) in [("_NAME", "cmsgpack"), ("_VERSION", "lua-cmsgpack 0.4.0")] {
        runtime.tables.set_field(ctx, library, name, ctx.intern(text.as_bytes()).into());
    }
}

fn write_sized(out: &mut Vec<u8>, marker: u8, value: u64, size: usize) {
    out.push(marker);
    out.extend(&value.to_be_bytes()[8 - size..]);
}

/// The markers for 1, 2, 4 and 8 bytes follow each other. `smallest` is the least power that a type has.
fn write_shortest(out: &mut Vec<u8>, first_marker: u8, smallest: u8, value: u64, bits: u32) {
    let power = (bits.div_ceil(8).next_power_of_two().ilog2() as u8).max(smallest);
    write_sized(out, first_marker + power - smallest, value, 1 << power);
}

/// A length that is below `short_limit` goes in the marker itself.
fn write_length(
    out: &mut Vec<u8>,
    len: u64,
    (short_marker, short_limit): (u8, u64),
    first_marker: u8,
    smallest: u8,
) {
    match len < short_limit {
        true => out.push(short_marker + len as u8),
        false => write_shortest(out, first_marker, smallest, len, 64 - len.leading_zeros()),
    }
}

fn write_number(out: &mut Vec<u8>, value: f64) {
    match number::truncate(value) {
        whole if whole as f64 != value && f64::from(value as f32) == value => {
            write_sized(out, 0xca, (value as f32).to_bits().into(), 4)
        }
        whole if whole as f64 != value => write_sized(out, 0xcb, value.to_bits(), 8),
        whole @ -32..128 => out.push(whole as u8),
        whole @ 0.. => write_shortest(out, 0xcc, 0, whole as u64, 64 - whole.leading_zeros()),
        whole => write_shortest(out, 0xd0, 0, whole as u64, 65 - whole.leading_ones()),
    }
}

fn write<'gc>(
    call: &mut Call<'gc, '_>,
    out: &mut Vec<u8>,
    value: Value<'gc>,
    depth: usize,
) -> Result<(), Fault<'gc>> {
    call.charge(WORK_PER_VALUE)?;
    match value {
        Value::Boolean(value) => out.push(0xc2 + u8::from(value)),
        Value::Number(value) => write_number(out, value),
        Value::String(text) => {
            call.check_memory((out.len() + text.as_bytes().len()) as u64)?;
            write_length(out, text.as_bytes().len() as u64, (0xa0, 32), 0xd9, 0);
            out.extend_from_slice(&text);
        }
        Value::Table(table) if depth < MAX_PACKED_DEPTH => write_table(call, out, table, depth + 1)?,
        _ => out.push(0xc0),
    }
    Ok(())
}

fn write_table<'gc>(
    call: &mut Call<'gc, '_>,
    out: &mut Vec<u8>,
    table: Table<'gc>,
    depth: usize,
) -> Result<(), Fault<'gc>> {
    let tables = call.runtime.tables;
    call.charge(array_size(table))?;
    let len = tables.pairs(table).count();
    call.check_memory(out.len() as u64 + len as u64)?;
    if tables.items(table).count() == len {
        write_length(out, len as u64, (0x90, 16), 0xdc, 1);
        return tables.items(table).try_for_each(|item| write(call, out, item, depth));
    }
    write_length(out, len as u64, (0x80, 16), 0xde, 1);
    tables.pairs(table).try_for_each(|(key, value)| {
        write(call, out, key, depth).and_then(|()| write(call, out, value, depth))
    })
}

fn pack<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    if call.stack.is_empty() {
        return Err(call.error("bad argument #0 to 'pack' (MessagePack pack needs input.)"));
    }
    let mut out = Vec::new();
    (0..call.stack.len()).try_for_each(|index| write(call, &mut out, call.arg(index), 0))?;
    call.give_string(&out)
}

struct Reader<'gc, 'a, 'b> {
    call: &'b mut Call<'gc, 'a>,
    input: &'gc [u8],
}

impl<'gc> Reader<'gc, '_, '_> {
    fn take(&mut self, len: u64) -> Result<&'gc [u8], Fault<'gc>> {
        self.input.split_off(..len as usize).ok_or_else(|| self.call.error("Missing bytes in input."))
    }

    /// Of 2 to the `power` bytes.
    fn unsigned(&mut self, power: u8) -> Result<u64, Fault<'gc>> {
        Ok(self.take(1 << power)?.iter().fold(0, |value, byte| value << 8 | u64::from(*byte)))
    }

    fn string(&mut self, len: u64) -> Result<Value<'gc>, Fault<'gc>> {
        self.take(len).and_then(|text| self.call.new_string(text))
    }

    fn value(&mut self, depth: usize) -> Result<Value<'gc>, Fault<'gc>> {
        self.call.charge(WORK_PER_VALUE)?;
        let marker = self.take(1)?[0];
        let (len, is_map) = match marker {
            0x80..0xa0 => ((marker & 15).into(), marker < 0x90),
            0xdc..0xe0 => (self.unsigned(1 + marker % 2)?, marker >= 0xde),
            _ => return self.scalar(marker),
        };
        if depth == MAX_UNPACKED_DEPTH {
            return Err(self.call.error("stack overflow (the input nests too deeply)"));
        }
        // The length may be a lie, but each item takes a byte at least.
        let (ctx, tables, room) = (self.call.ctx, self.call.runtime.tables, len.min(self.input.len() as u64));
        self.call.check_memory(room * 64)?;
        let table =
            if is_map { tables.create(ctx, 0, room as usize) } else { tables.create(ctx, room as usize, 0) };
        for position in 1..=len {
            let key = if is_map { self.value(depth + 1)? } else { Value::Number(position as f64) };
            let stored = tables.set(ctx, table, key, self.value(depth + 1)?);
            stored.map_err(|cause| self.call.raise(self.call.located(None, cause.as_bytes())))?;
        }
        Ok(table.into())
    }

    #[inline(never)]
    fn scalar(&mut self, marker: u8) -> Result<Value<'gc>, Fault<'gc>> {
        Ok(match marker {
            ..0x80 | 0xe0.. => Value::Number((marker as i8).into()),
            0xa0..0xc0 => self.string((marker & 31).into())?,
            0xc0 => Value::Nil,
            0xc2 | 0xc3 => (marker == 0xc3).into(),
            0xca => Value::Number(f32::from_bits(self.unsigned(2)? as u32).into()),
            0xcb => Value::Number(f64::from_bits(self.unsigned(3)?)),
            // The largest wrap, as they do in Redis.
            0xcc..0xd0 => Value::Number(self.unsigned(marker - 0xcc)? as i64 as f64),
            0xd0..0xd4 => {
                let spare = 64 - (8 << (marker - 0xd0));
                Value::Number(((self.unsigned(marker - 0xd0)? << spare) as i64 >> spare) as f64)
            }
            0xd9..0xdc => self.unsigned(marker - 0xd9).and_then(|len| self.string(len))?,
            _ => return Err(self.call.error("Bad data format in input.")),
        })
    }
}

/// With neither a limit nor an offset, gives all the values. Otherwise the next offset comes first, or -1.
fn unpack<'gc>(call: &mut Call<'gc, '_>, limit: i32, offset: i32) -> Step<'gc> {
    let (text, is_whole) = (call.string(0)?.as_bytes(), limit == 0 && offset == 0);
    let len = text.len();
    if limit < 0 || offset < 0 {
        return Err(
            call.error(&format!("Invalid request to unpack with offset of {offset} and limit of {len}."))
        );
    }
    let beyond = || call.error(&format!("Start offset {offset} greater than input length {len}."));
    let mut reader = Reader { input: text.get(offset as usize..).ok_or_else(beyond)?, call };
    reader.call.stack.clear();
    while !reader.input.is_empty() && (is_whole || reader.call.stack.len() < limit as usize) {
        if reader.call.stack.len() as i64 + 1 == MAX_RESULTS {
            let advice =
                "stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)";
            return Err(reader.call.error(advice));
        }
        let value = reader.value(0)?;
        reader.call.stack.push_back(value);
    }
    if !is_whole {
        let next = if reader.input.is_empty() { -1.0 } else { (len - reader.input.len()) as f64 };
        call.stack.push_front(next.into());
    }
    Ok(Next::Return)
}
