//! The commands of a sentinel.

mod control;
mod describe;

pub use control::*;
pub use describe::*;

use crate::sentinel::{Context, Group, Sentinel};
use crate::server::ProtocolKind;
use crate::server::admission::unknown_command;
use crate::server::prelude::*;

fn with(s: &mut Server, args: Args, action: impl FnOnce(&mut Sentinel, &mut Server) -> Outcome) -> Outcome {
    Sentinel::change(s, action).unwrap_or_else(|| Err(unknown_command(args)))
}

/// For a command whose first argument is a group's name.
fn with_group(
    s: &mut Server,
    args: Args,
    action: impl FnOnce(&mut Group, &mut Context) -> Outcome,
) -> Outcome {
    with(s, args, |sentinel, s| {
        let index = sentinel.group(args[2]).ok_or("ERR No such master with that name")?;
        let (groups, mut context) = sentinel.context(s);
        action(&mut groups[index], &mut context)
    })
}

pub fn sentinel_help(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if !s.protocols.has(ProtocolKind::Sentinel) {
        return Err(unknown_command(args));
    }
    crate::table::write_help(s, args, out)
}
