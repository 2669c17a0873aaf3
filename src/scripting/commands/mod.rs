//! Lua scripts, and libraries of functions.

mod functions;
mod scripts;

pub use functions::*;
pub use scripts::*;

use std::rc::Rc;

use super::Scripting;
use crate::server::prelude::*;
use crate::table::Command;

/// Shows a call to monitors, ahead of the commands of its script. Returns its command too.
fn announce(s: &mut Server, args: Args) -> Outcome<(Rc<Scripting>, &'static Command)> {
    let scripting = Scripting::of(s);
    scripting.require_lua()?;
    let command = crate::table::find(args[0]).ok_or(Error::SYNTAX)?;
    s.announce(command, args);
    Ok((scripting, command))
}

fn key_count(count: i64, args: Args) -> Outcome<usize> {
    match count {
        ..0 => Err("ERR Number of keys can't be negative".into()),
        _ if saturated(count) > args.len() - 3 => {
            Err("ERR Number of keys can't be greater than number of args".into())
        }
        _ => Ok(saturated(count)),
    }
}

/// Either way, a VM is freed at once.
fn is_flush_mode(word: &[u8]) -> bool {
    is(word, "sync") || is(word, "async")
}
