//! The code of each command, by its number in the table. A module above the server registers it.

use std::cell::Cell;

use super::Server;
use crate::resp::{Args, Outcome, Reply};
use crate::table::{COMMAND_COUNT, Command};

pub type Handler = fn(&mut Server, Args, &mut Reply) -> Outcome;

/// Runs each command's handler in the server's place, as sync does to record writes.
pub trait Interceptor: std::any::Any {
    fn run(
        &self,
        s: &mut Server,
        handler: Handler,
        command: &'static Command,
        args: Args,
        out: &mut Reply,
    ) -> Outcome;
}

thread_local! {
    static HANDLERS: [Cell<Option<Handler>>; COMMAND_COUNT] = const { [const { Cell::new(None) }; COMMAND_COUNT] };
}

/// Each handler comes with the number of its command.
pub fn register(handlers: &[(u16, Handler)]) {
    HANDLERS.with(|table| {
        for (id, handler) in handlers {
            table[usize::from(*id)].set(Some(*handler));
        }
    });
}

/// A command that only contains subcommands never has one.
#[inline(always)]
pub fn of(command: &Command) -> Option<Handler> {
    HANDLERS.with(|table| table[usize::from(command.id)].get())
}
