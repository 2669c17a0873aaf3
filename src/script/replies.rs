//! A script's result as a reply.

use piccolo::{Context, Value};

use super::number;
use super::runtime::{Place, Runtime, to_string};
use crate::resp::Reply;
use crate::server::until_nul;

const MAX_DEPTH: usize = 1000;

pub fn write_result<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, value: Value<'gc>, out: &mut Reply) {
    write(ctx, runtime, value, 0, out);
}

fn write<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, value: Value<'gc>, depth: usize, out: &mut Reply) {
    match value {
        _ if depth > MAX_DEPTH || out.overflowed => out.error(b"ERR reached lua stack limit"),
        Value::String(text) => out.bulk(&text),
        Value::Number(value) => out.integer(number::truncate(value)),
        Value::Boolean(true) => out.integer(1),
        Value::Table(table) => match (table.get(ctx, "err"), table.get(ctx, "ok")) {
            (Value::String(message), _) => out.error(until_nul(&message)),
            (_, Value::String(status)) => out.status(&String::from_utf8_lossy(until_nul(&status))),
            _ => {
                out.array(runtime.tables.items(table).count());
                runtime.tables.items(table).for_each(|item| write(ctx, runtime, item, depth + 1, out));
            }
        },
        _ => out.null(),
    }
}

pub fn write_failure<'gc>(
    ctx: Context<'gc>,
    runtime: Runtime<'gc>,
    error: Value<'gc>,
    label: &[u8],
    out: &mut Reply,
) {
    let text = |value| to_string(ctx, value).map(|text| until_nul(text.as_bytes()));
    let mut message = match error {
        Value::Table(reply) => text(reply.get(ctx, "err")).unwrap_or(b"ERR unknown error").to_vec(),
        other => [b"ERR ", text(other).unwrap_or(other.type_name().as_bytes())].concat(),
    };
    if let Some(Place { chunk, line }) = runtime.run.error_place.take() {
        message.extend([b" script: ", label, b", on @", &chunk, format!(":{line}.").as_bytes()].concat());
    }
    out.error(&message);
}
