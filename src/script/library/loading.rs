//! `loadstring` and `load`.

use super::prelude::*;
use crate::script::compiler::ChunkKind;
use crate::script::runtime::to_string;

/// The most of its source that names a chunk.
const MAX_NAME: usize = 43;
/// Compiling a byte takes about this many bytes of memory, and twice as much work.
const COST_PER_BYTE: usize = 32;

pub fn open<'gc>(ctx: Context<'gc>, runtime: Runtime<'gc>, globals: Table<'gc>) {
    runtime.register(ctx, globals, &[("load", load), ("loadstring", load_string)]);
}

/// How errors refer to a chunk.
fn short_name(name: &[u8]) -> Vec<u8> {
    if let [b'=' | b'@', rest @ ..] = name {
        return rest[..rest.len().min(MAX_NAME + 16)].to_vec();
    }
    let len = name.iter().take(MAX_NAME).take_while(|byte| !b"\r\n".contains(byte)).count();
    [&b"[string \""[..], &name[..len], if len < name.len() { b"...\"]" } else { b"\"]" }].concat()
}

fn compile<'gc>(call: &mut Call<'gc, '_>, name: &[u8], source: &[u8]) -> Step<'gc> {
    call.check_memory(source.len() as u64 * COST_PER_BYTE as u64)?;
    call.charge(source.len() * 2 * COST_PER_BYTE)?;
    match call.runtime.load(call.ctx, &short_name(name), source, ChunkKind::Loaded) {
        Ok((closure, _)) => call.give(closure),
        Err(message) => call.new_string(&message).and_then(|message| call.give_all(&[Value::Nil, message])),
    }
}

fn load_string<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let source = call.string(0)?;
    let name = if call.arg(1).is_nil() { source } else { call.string(1)? };
    compile(call, &name, &source)
}

#[derive(Collect)]
#[collect(no_drop)]
struct Reading<'gc> {
    reader: Value<'gc>,
    name: Vec<u8>,
    source: Text,
}

impl<'gc> Continuation<'gc> for Reading<'gc> {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        match to_string(call.ctx, call.arg(0)) {
            None if !call.arg(0).is_nil() => {
                let message = call.located(call.place(), b"reader function must return a string");
                self.recover(call, message)
            }
            Some(piece) if !piece.is_empty() => {
                self.source.push(call, &piece)?;
                call.stack.clear();
                Ok(Next::Call(self.reader))
            }
            _ => compile(call, &self.name, &self.source),
        }
    }

    fn recover(&mut self, call: &mut Call<'gc, '_>, error: Value<'gc>) -> Step<'gc> {
        call.give_all(&[Value::Nil, error])
    }
}

fn load<'gc>(call: &mut Call<'gc, '_>) -> Step<'gc> {
    let name = if call.arg(1).is_nil() {
        b"=(load)".to_vec()
    } else {
        call.string(1)?.iter().copied().take(2 * MAX_NAME).collect()
    };
    let reader = call.function(0)?;
    call.stack.clear();
    Next::Call(reader).then(Reading { reader, name, source: Text::default() })
}
