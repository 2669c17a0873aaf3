//! The `cjson` library and its settings, which last from one script to the next.

mod decode;
mod encode;

use piccolo::UserData;

use super::prelude::*;
use crate::script::runtime::item;

/// Both directions recurse, so no setting allows more than this.
const MAX_DEPTH: i32 = 2000;
/// A metatable with this field makes an array of any table.
const ARRAY_MARK: &str = "__is_cjson_array";

/// The places in the list that each copy of the library keeps. A switch is 0 or 1.
#[derive(Clone, Copy)]
enum Setting {
    ConvertSparse = 1,
    SparseRatio,
    SparseSafe,
    EncodeMaxDepth,
    DecodeMaxDepth,
    Precision,
    KeepBuffer,
    /// Also 2, for `null`.
    EncodeInvalidNumbers,
    DecodeInvalidNumbers,
    MarkArrays,
    /// Not a setting: the value of `cjson.null`.
    Null,
}

const DEFAULTS: [i64; Setting::Null as usize - 1] = [0, 2, 10, 1000, 1000, 14, 1, 0, 1, 0];

#[derive(Clone, Copy)]
struct Settings<'gc>(Table<'gc>);

impl<'gc> Settings<'gc> {
    /// Takes them from before a function's arguments.
    fn take(call: &mut Call<'gc, '_>) -> Result<Self, Fault<'gc>> {
        call.table(0).inspect(|_| _ = call.stack.pop_front()).map(Self)
    }

    fn take_with_one_argument(call: &mut Call<'gc, '_>) -> Result<Self, Fault<'gc>> {
        let settings = Self::take(call)?;
        if call.stack.len() == 1 { Ok(settings) } else { Err(call.bad_argument(0, "expected 1 argument")) }
    }

    fn get(self, setting: Setting) -> i32 {
        if let Value::Integer(value) = item(self.0, setting as i64) { value as i32 } else { 0 }
    }

    fn null(self) -> Value<'gc> {
        item(self.0, Setting::Null as i64)
    }
}

#[derive(Clone, Copy)]
enum Values {
    Range(i32, i32),
    Words(&'static [&'static str]),
}

const SWITCH: Values = Values::Words(&["off", "on"]);
const COUNT: Values = Values::Range(0, i32::MAX);
const DEPTH: Values = Values::Range(1, i32::MAX);

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>) {
    fill(ctx, runtime, library, UserData::new_static(&ctx, ()).into());
}

fn fill<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, library: Table<'gc>, null: Value<'gc>) {
    use Setting::*;
    let functions: [(&str, Native); 11] = [
        ("decode", decode::decode),
        ("decode_array_with_array_mt", |call| configure(call, &[(MarkArrays, SWITCH)])),
        ("decode_invalid_numbers", |call| configure(call, &[(DecodeInvalidNumbers, SWITCH)])),
        ("decode_max_depth", |call| configure(call, &[(DecodeMaxDepth, DEPTH)])),
        ("encode", encode::encode),
        ("encode_invalid_numbers", |call| {
            configure(call, &[(EncodeInvalidNumbers, Values::Words(&["off", "on", "null"]))])
        }),
        ("encode_keep_buffer", |call| configure(call, &[(KeepBuffer, SWITCH)])),
        ("encode_max_depth", |call| configure(call, &[(EncodeMaxDepth, DEPTH)])),
        ("encode_number_precision", |call| configure(call, &[(Precision, Values::Range(1, 14))])),
        ("encode_sparse_array", |call| {
            configure(call, &[(ConvertSparse, SWITCH), (SparseRatio, COUNT), (SparseSafe, COUNT)])
        }),
        ("new", copy_library),
    ];
    let (tables, settings) =
        (runtime.tables, runtime.tables.list(ctx, DEFAULTS.map(Value::Integer).into_iter()));
    tables.set_item(ctx, settings, Null as i64, null);
    for (name, native) in functions {
        tables.set_field(ctx, library, name, runtime.closure(ctx, name, settings.into(), native));
    }
    for (name, value) in
        [("null", null), ("_NAME", ctx.intern(b"cjson").into()), ("_VERSION", ctx.intern(b"2.1.0").into())]
    {
        tables.set_field(ctx, library, name, value);
    }
}

fn copy_library<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let (null, library) = (Settings::take(call)?.null(), call.runtime.tables.create(call.ctx, 0, 14));
    call.charge(256)?;
    fill(call.ctx, call.runtime, library, null);
    call.give(library)
}

fn chosen<'gc>(call: &Call<'gc, '_>, index: usize, values: Values) -> Result<i32, Fault<'gc>> {
    match (values, call.arg(index)) {
        (Values::Range(low, high), _) => Some(call.int(index)?)
            .filter(|value| (low..=high).contains(value))
            .ok_or_else(|| call.bad_argument(0, &format!("expected integer between {low} and {high}"))),
        (Values::Words(_), Value::Boolean(is_on)) => Ok(is_on.into()),
        (Values::Words(words), _) => call.option(index, words).map(|place| place as i32),
    }
}

/// Changes the settings that have an argument, and gives them all.
fn configure<'gc>(call: &mut Call<'gc, '_>, all: &[(Setting, Values)]) -> Step<'gc> {
    let settings = Settings::take(call)?;
    if call.stack.len() > all.len() {
        return Err(call.bad_argument(all.len(), "found too many arguments"));
    }
    call.stack.resize(all.len());
    for (index, (setting, values)) in all.iter().copied().enumerate() {
        if !call.arg(index).is_nil() {
            if call.runtime.run.limits.get().isolation.is_some() {
                return Err(call.error("a user with a token cannot change the settings of cjson"));
            }
            let value = Value::Integer(chosen(call, index, values)?.into());
            call.runtime.tables.set_item(call.ctx, settings.0, setting as i64, value);
        }
        call.stack[index] = match (values, settings.get(setting)) {
            (Values::Range(..), value) => f64::from(value).into(),
            (Values::Words(words), place @ 2..) => call.new_string(words[place as usize].as_bytes())?,
            (Values::Words(_), switch) => (switch == 1).into(),
        };
    }
    Ok(Next::Return)
}
