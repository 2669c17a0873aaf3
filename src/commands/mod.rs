//! The command table and the handlers, one module for each group.

mod args;
mod bitmap;
mod blocking;
mod cluster;
mod collection;
mod connection;
mod generic;
mod geo;
mod hash;
mod help;
mod hyperloglog;
pub mod keys;
mod list;
mod members;
mod minium;
mod pubsub;
mod sampling;
mod scan;
mod scripting;
mod sentinel;
mod server;
mod set;
mod sorted_set;
pub mod spec;
mod stream;
mod string;
mod transactions;

use std::cell::Cell;

pub use args::is;
use spec::Command;

use crate::resp::Reply;
use crate::server::{Outcome, Server};

/// A command's words. The first is its name, and there are as many as its arity demands.
pub type Args<'a> = &'a [&'a [u8]];
pub type Handler = fn(&mut Server, Args, &mut Reply) -> Outcome;

/// What nearly every handler needs.
mod prelude {
    pub(super) use super::Args;
    pub(super) use super::args::*;
    pub(super) use crate::resp::Reply;
    pub(super) use crate::server::{Error, Event, Outcome, Server};
}

include!(concat!(env!("OUT_DIR"), "/commands.rs"));

/// Looks among sorted commands for the one whose name, from byte `skip` on, is `word` in any case.
fn search(commands: &'static [Command], skip: usize, word: &[u8]) -> Option<&'static Command> {
    let compare =
        |command: &Command| command.name.bytes().skip(skip).cmp(word.iter().map(u8::to_ascii_lowercase));
    commands.binary_search_by(compare).ok().map(|index| &commands[index])
}

thread_local! {
    /// The commands that were found last, by a rough hash of their names.
    static RECENT: [Cell<u16>; 256] = const { [const { Cell::new(0) }; 256] };
}

pub fn find(name: &[u8]) -> Option<&'static Command> {
    let hash = name.iter().take(32).fold(0u8, |hash, byte| hash.wrapping_mul(29).wrapping_add(byte | 0x20));
    RECENT.with(|recent| {
        let slot = &recent[usize::from(hash)];
        let guess = Some(&COMMANDS[usize::from(slot.get())]).filter(|command| is(name, command.name));
        guess.or_else(|| search(&COMMANDS[..TOP_LEVEL], 0, name).inspect(|command| slot.set(command.id)))
    })
}

fn subcommands(container: &Command) -> &'static [Command] {
    &COMMANDS[usize::from(container.subcommands.start)..usize::from(container.subcommands.end)]
}

/// For a name as the table has it, such as `config|get`.
pub fn find_by_full_name(name: &[u8]) -> Option<&'static Command> {
    find(name).or_else(|| search(&COMMANDS[TOP_LEVEL..], 0, name))
}

/// As [`find`], and quicker for a run of the same command.
#[inline]
pub fn find_again(previous: Option<&'static Command>, name: &[u8]) -> Option<&'static Command> {
    previous.filter(|command| name.eq_ignore_ascii_case(command.name.as_bytes())).or_else(|| find(name))
}

pub fn find_subcommand(container: &Command, name: &[u8]) -> Option<&'static Command> {
    search(subcommands(container), container.name.len() + 1, name)
}
