//! A script's result as a reply, and the reply to one of its commands as a value.

use piccolo::{Context, Table, Value};

use super::runtime::{Call, Fault, Place, Runtime, array_size, to_string};
use super::{Host, number};
use crate::resp::{Error, Protocol, Reply, until_nul};
use crate::text::element::parse_integer;

const MAX_DEPTH: usize = 1000;
/// Marks an error that the store gave, and has counted.
const COUNTED: &str = "ignore_error_stats_update";

fn field<'gc>(ctx: Context<'gc>, table: Table<'gc>, name: &'static str) -> Value<'gc> {
    table.get_value(ctx.intern_static(name.as_bytes()).into())
}

fn on_one_line(text: &[u8]) -> Vec<u8> {
    text.iter().map(|byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { *byte }).collect()
}

struct Writer<'gc, 'a> {
    ctx: Context<'gc>,
    runtime: Runtime<'gc>,
    host: &'a mut dyn Host,
    out: &'a mut Reply,
    /// How many more values may be written. Tables that hold each other many times over could make no end of them.
    budget: usize,
}

pub fn write_result<'gc>(
    ctx: Context<'gc>,
    runtime: Runtime<'gc>,
    value: Value<'gc>,
    host: &mut dyn Host,
    out: &mut Reply,
) {
    let (start, budget) = (out.bytes.len(), runtime.run.limits.get().memory / size_of::<Value>());
    Writer { ctx, runtime, host, out, budget }.write(value, 0);
    if std::mem::take(&mut out.overflowed) {
        out.bytes.truncate(start);
        host.note_error(Some(&Error::REPLY_TOO_LARGE.0));
        out.error(&Error::REPLY_TOO_LARGE.0);
    }
}

impl<'gc> Writer<'gc, '_> {
    fn write(&mut self, value: Value<'gc>, depth: usize) {
        self.budget = self.budget.saturating_sub(1);
        self.out.overflowed |= self.budget == 0 || self.out.bytes.len() > self.out.limit;
        let speaks_resp3 = || self.runtime.run.exchange.borrow().protocol == Protocol::Resp3;
        match value {
            _ if self.out.overflowed => {}
            _ if depth > MAX_DEPTH => self.error(b"ERR reached lua stack limit", false),
            Value::String(text) => self.out.bulk(&text),
            Value::Number(value) => self.out.integer(number::truncate(value)),
            Value::Boolean(value) if speaks_resp3() => self.out.boolean(value),
            Value::Boolean(true) => self.out.integer(1),
            Value::Table(table) => self.write_table(table, depth + 1),
            _ => self.out.null(),
        }
    }

    fn error(&mut self, message: &[u8], is_counted: bool) {
        self.host.note_error((!is_counted).then_some(message));
        self.out.error(message);
    }

    fn write_table(&mut self, table: Table<'gc>, depth: usize) {
        if self.write_scalar(table) {
            return;
        }
        let tables = self.runtime.tables;
        if let Value::Table(map) = field(self.ctx, table, "map") {
            let len = self.count_entries(map);
            self.out.map(len);
            tables
                .pairs(map)
                .for_each(|pair| [pair.0, pair.1].into_iter().for_each(|it| self.write(it, depth)));
        } else if let Value::Table(set) = field(self.ctx, table, "set") {
            let len = self.count_entries(set);
            self.out.set(len);
            tables.pairs(set).for_each(|(member, _)| self.write(member, depth));
        } else {
            self.out.array(tables.items(table).count());
            tables.items(table).for_each(|item| self.write(item, depth));
        }
    }

    fn count_entries(&mut self, table: Table<'gc>) -> usize {
        self.budget = self.budget.saturating_sub(array_size(table) / 4);
        self.runtime.tables.pairs(table).count()
    }

    /// Returns whether the table stands for one of the replies that Lua has no type for.
    #[inline(never)]
    fn write_scalar(&mut self, table: Table<'gc>) -> bool {
        let ctx = self.ctx;
        if let Value::String(message) = field(ctx, table, "err") {
            let message = until_nul(&message);
            let len = message.iter().rposition(|it| !b"\r\n".contains(it)).map_or(0, |last| last + 1);
            self.error(&message[..len], field(ctx, table, COUNTED).to_bool());
        } else if let Value::String(status) = field(ctx, table, "ok") {
            self.out.status_bytes(until_nul(&status));
        } else if let Value::Number(value) = field(ctx, table, "double") {
            self.out.double(value);
        } else if let Value::String(digits) = field(ctx, table, "big_number") {
            self.out.big_number(&on_one_line(&digits));
        } else if let Value::Table(verbatim) = field(ctx, table, "verbatim_string")
            && let (Value::String(format), Value::String(text)) =
                (field(ctx, verbatim, "format"), field(ctx, verbatim, "string"))
        {
            self.out.verbatim_as(std::array::from_fn(|i| *until_nul(&format).get(i).unwrap_or(&b' ')), &text);
        } else {
            return false;
        }
        true
    }
}

/// The place is left out where the code has no name.
pub fn write_failure<'gc>(
    ctx: Context<'gc>,
    runtime: Runtime<'gc>,
    error: Value<'gc>,
    name: &[u8],
    host: &mut dyn Host,
    out: &mut Reply,
) {
    let text = |value| to_string(ctx, value).map(|text| until_nul(text.as_bytes()));
    let mut message = match error {
        Value::Table(reply) => text(field(ctx, reply, "err")).unwrap_or(b"ERR unknown error").to_vec(),
        Value::Boolean(value) => format!("ERR {value}").into(),
        other => [b"ERR ", text(other).unwrap_or(other.type_name().as_bytes())].concat(),
    };
    if let Some(Place { chunk, line }) = runtime.run.error_place.take().filter(|_| !name.is_empty()) {
        message.extend([b" script: ", name, b", on @", &chunk, format!(":{line}.").as_bytes()].concat());
    }
    let is_counted = matches!(error, Value::Table(reply) if field(ctx, reply, COUNTED).to_bool());
    host.note_error((!is_counted).then_some(&message));
    out.error(&message);
}

/// A table with one field.
pub fn wrap<'gc>(call: &Call<'gc, '_>, name: &'static str, value: Value<'gc>) -> Table<'gc> {
    let table = call.runtime.tables.create(call.ctx, 0, 1);
    call.runtime.tables.set_field(call.ctx, table, name, value);
    table
}

/// Reads a whole reply of the store's, which is known to be sound.
pub fn read<'gc>(call: &mut Call<'gc, '_>, input: &mut &[u8]) -> Result<Value<'gc>, Fault<'gc>> {
    let (ctx, runtime, tables) = (call.ctx, call.runtime, call.runtime.tables);
    let end =
        input.iter().position(|byte| *byte == b'\r').ok_or_else(|| call.abort("a command gave no reply"))?;
    let (kind, line) = (input[0], &input[1..end]);
    *input = &input[end + 2..];
    let string = |bytes| runtime.string(ctx, bytes);
    let len = parse_integer(line).unwrap_or(0);
    Ok(match kind {
        b':' => Value::Number(len as f64),
        b'$' | b'*' if len < 0 => false.into(),
        b'$' | b'=' => {
            let (text, rest) = input.split_at(len as usize);
            *input = &rest[2..];
            if kind == b'$' {
                return call.new_string(text);
            }
            let verbatim = wrap(call, "format", string(&text[..3]));
            tables.set_field(ctx, verbatim, "string", call.new_string(&text[4..])?);
            wrap(call, "verbatim_string", verbatim.into()).into()
        }
        b'*' | b'%' | b'~' => read_aggregate(call, kind, len as usize, input)?.into(),
        b'+' => wrap(call, "ok", string(line)).into(),
        b'-' => {
            let error = wrap(call, "err", string(line));
            tables.set_field(ctx, error, COUNTED, true.into());
            error.into()
        }
        b',' => wrap(call, "double", Value::Number(number::parse(line).unwrap_or(f64::NAN))).into(),
        b'(' => wrap(call, "big_number", string(line)).into(),
        b'#' => (line == b"t").into(),
        _ => Value::Nil,
    })
}

fn read_aggregate<'gc>(
    call: &mut Call<'gc, '_>,
    kind: u8,
    len: usize,
    input: &mut &[u8],
) -> Result<Table<'gc>, Fault<'gc>> {
    /// An item's slot, and the header of its string.
    const BYTES_PER_ITEM: u64 = 64;
    /// For finding it and writing it too.
    const WORK_PER_ITEM: usize = 16;
    let (ctx, tables) = (call.ctx, call.runtime.tables);
    call.check_memory(len as u64 * BYTES_PER_ITEM)?;
    call.charge(len.saturating_mul(WORK_PER_ITEM))?;
    let table = if kind == b'*' { tables.create(ctx, len, 0) } else { tables.create(ctx, 0, len) };
    for position in 1..=len {
        let key = if kind == b'*' { Value::Number(position as f64) } else { read(call, input)? };
        let value = if kind == b'~' { true.into() } else { read(call, input)? };
        _ = tables.set(ctx, table, key, value);
    }
    Ok(if kind == b'*' { table } else { wrap(call, if kind == b'%' { "map" } else { "set" }, table.into()) })
}
