//! FCALL and FUNCTION.

pub use fcall as fcall_ro;

use super::{Scripting, announce, is_flush_mode, key_count};
use crate::rdb::payload;
use crate::script::{Kind, ScriptFlags};
use crate::scripting::libraries::Library;
use crate::server::prelude::*;
use crate::server::scripts::{Interpreter, Policy};
pub use crate::table::write_help as function_help;
use crate::types::glob;

pub fn fcall(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (scripting, command) = announce(s, args)?;
    let function = scripting.libraries.borrow().function(args[1]).ok_or("ERR Function not found")?.clone();
    let count = integer(args[2]).map_err(|_| "ERR Bad number of keys provided")?;
    scripting.start_script(s, command, function, args, key_count(count, args)?, out)
}

fn confirm_change(s: &mut Server, out: &mut Reply) -> Outcome {
    s.changes += 1;
    out.ok();
    Ok(())
}

pub fn function_load(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (options, source) = (&args[2..args.len() - 1], args[args.len() - 1]);
    if let Some(unknown) = options.iter().find(|option| !is(option, "replace")) {
        return Err(Error::quoting("ERR Unknown option given: ", unknown, ""));
    }
    let scripting = Scripting::of(s);
    scripting.check_can_verify_libraries(s)?;
    out.bulk(&scripting.load_library(s, source, !options.is_empty())?);
    s.changes += 1;
    Ok(())
}

pub fn function_delete(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let has_removed = Scripting::of(s).libraries.borrow_mut().remove(args[2]);
    if has_removed { confirm_change(s, out) } else { Err("ERR Library not found".into()) }
}

pub fn function_flush(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match args[2..] {
        [_, _, ..] => return Err(Error::subcommand_syntax(args)),
        [mode] if !is_flush_mode(mode) => {
            return Err("ERR FUNCTION FLUSH only supports SYNC|ASYNC option".into());
        }
        _ => Scripting::of(s).flush_libraries(),
    }
    confirm_change(s, out)
}

pub fn function_dump(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let sources = Scripting::of(s).library_sources();
    out.bulk(&payload::dump_libraries(&mut sources.iter().map(|source| &source[..])));
    Ok(())
}

pub fn function_restore(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let policy = match args[3..] {
        [] => Policy::Append,
        [policy] if is(policy, "append") => Policy::Append,
        [policy] if is(policy, "replace") => Policy::Replace,
        [policy] if is(policy, "flush") => Policy::Flush,
        [_] => {
            return Err(
                "ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.".into()
            );
        }
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let (body, _) = payload::unseal(args[2]).ok_or("ERR DUMP payload version or checksum are wrong")?;
    let scripting = Scripting::of(s);
    scripting.check_can_verify_libraries(s)?;
    s.restore_libraries(&payload::restore_libraries(body)?, policy)?;
    confirm_change(s, out)
}

fn describe(library: &Library, with_code: bool, out: &mut Reply) {
    out.map(3 + usize::from(with_code));
    out.field("library_name").bulk(&library.name);
    out.field("engine").text("LUA");
    out.field("functions").array(library.functions.len());
    for function in &library.functions {
        out.map(3);
        out.field("name").bulk(&function.name);
        match &function.description {
            Some(description) => out.field("description").bulk(description),
            None => out.field("description").null(),
        }
        let flags = function.flags.unwrap_or(ScriptFlags::empty());
        out.field("flags").set(flags.names().count());
        flags.names().for_each(|name| out.status(name));
    }
    if with_code {
        out.field("library_code").bulk(&library.source);
    }
}

pub fn function_list(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (mut with_code, mut pattern, mut words) = (false, None, args[2..].iter());
    while let Some(word) = words.next() {
        match &*keyword(word) {
            b"withcode" if !with_code => with_code = true,
            b"libraryname" if pattern.is_none() => {
                pattern = Some(words.next().ok_or("ERR library name argument was not given")?)
            }
            _ => return Err(Error::quoting("ERR Unknown argument ", word, "")),
        }
    }
    let scripting = Scripting::of(s);
    let libraries = scripting.libraries.borrow();
    let all = libraries.in_order().into_iter();
    let listed =
        all.filter(|library| pattern.is_none_or(|pattern| glob::matches(pattern, &library.name, true)));
    out.array(listed.clone().count());
    listed.for_each(|library| describe(library, with_code, out));
    Ok(())
}

pub fn function_stats(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let scripting = Scripting::of(s);
    let function = scripting.unfinished_function()?;
    let call = s.gate.script.as_ref().and_then(|script| script.call.as_ref());
    out.map(2);
    out.field("running_script");
    if let (Some(function), Some((call, started))) = (function, call) {
        let milliseconds = s.keys.clock.microseconds().saturating_sub(*started) / 1000;
        out.map(3);
        out.field("name").bulk(&function.name);
        out.field("command").array(call.words().len());
        call.words().iter().for_each(|word| out.bulk(word));
        out.field("duration_ms").integer(milliseconds as i64);
    } else {
        out.null();
    }
    out.field("engines").map(1);
    out.field("LUA").map(2);
    out.field("libraries_count").count(scripting.libraries.borrow().all().len());
    out.field("functions_count").count(scripting.libraries.borrow().function_count());
    Ok(())
}

pub fn function_kill(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    Scripting::of(s).kill(Kind::Function).map(|()| out.ok())
}
