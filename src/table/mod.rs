//! The command table: what there is to know about each command, and how one is found by name.
//!
//! `build.rs` makes [`COMMANDS`] from the TOML files that `src/commands/table/README.md` describes. A record holds no
//! code, so every layer may read it.

mod help;
pub mod keys;
mod record;
pub mod syntax;
mod traits;

use std::cell::Cell;

pub use help::{Help, write_help};
pub use record::{BeginSearch, Categories, Command, FindKeys, Flags, KeyFlags, KeySpec};
pub use traits::{ChannelWords, Effect, Inverse, Scope, ScriptWord, Secrets, Traits};

use crate::parts::Parts;
use crate::resp::is;

/// The newest Redis whose commands are all here.
pub const REDIS_VERSION: &str = "8.8.0";

#[cfg(not(test))]
include!(concat!(env!("OUT_DIR"), "/commands.rs"));
#[cfg(test)]
include!(concat!(env!("OUT_DIR"), "/test_commands.rs"));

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

pub fn subcommands(container: &Command) -> &'static [Command] {
    &COMMANDS[usize::from(container.subcommands.start)..usize::from(container.subcommands.end)]
}

impl Command {
    pub fn inverse(&self) -> Option<Inverse> {
        INVERSES[usize::from(self.id)]
    }

    /// Hints for cluster clients.
    pub fn tips(&self) -> impl Iterator<Item = &'static str> + use<> {
        TIPS[usize::from(self.id)].split_terminator(' ')
    }

    pub fn is_subcommand(&self) -> bool {
        usize::from(self.id) >= TOP_LEVEL
    }

    /// The command that its first word names, which is itself unless it is a subcommand.
    pub fn container(&self) -> &Self {
        self.name.split_once('|').and_then(|(name, _)| find(name.as_bytes())).unwrap_or(self)
    }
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
