//! What a mutation may do. The device and the server go by the same rules.

use super::reading::keys_of;
use super::scope::{Patterns, RESERVED, Rights};
use crate::resp::{Args, Error, Outcome, is};
use crate::table::{BeginSearch, Command, Effect, Flags, Group, KeyFlags, ScriptWord, Traits};

/// A script that starts with this takes a lock.
const LOCK_MARK: &[u8] = b"--!lock";

pub const MIXED: Error = Error::new(
    "OFFLINE A write to synced keys cannot also use local keys or other databases, which the server lacks",
);
pub const TAKES_LOCK: Error = Error::new(
    "OFFLINE A lock on a synced key would keep nobody out: use a local key, or take the lock on the server",
);
const WAITS: Error = Error::new(
    "OFFLINE A command that waits for an element cannot be queued, as another device may take the same one",
);
const CONCERNS_ALL: Error = Error::new(
    "OFFLINE A command that changes keys without naming them cannot be queued: delete them by name, or log out",
);
const OUT_OF_SCOPE: Error = Error::new("NOPERM No permissions to access a key");
const ONLY_FUNCTIONS: Error = Error::new("NOPERM The user can write only by calling certain functions");

/// What a command concerns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Only synced keys, all of which it names.
    Synced,
    /// Something that only this store has. If it also concerns synced keys, it only reads them.
    Local,
    /// No data, as with TIME.
    Nothing,
}

#[derive(Default)]
pub struct Rules {
    pub local: Patterns,
    /// `None` on a server, which has the user itself, and on a device that has yet to hear them.
    pub rights: Option<Rights>,
}

fn takes_lock(command: &Command, args: Args) -> bool {
    let has = |options: &[&str]| args[3..].iter().any(|word| options.iter().any(|option| is(word, option)));
    command.effect == Some(Effect::Sets) && has(&["nx"]) && has(&["ex", "px", "exat", "pxat"])
}

pub fn is_lock_script(source: &[u8]) -> bool {
    source.trim_ascii_start().starts_with(LOCK_MARK)
}

/// SORT with a pattern.
pub fn reads_unnamed_keys(command: &Command, args: Args) -> bool {
    command.key_specs.iter().any(|spec| matches!(spec.begin, BeginSearch::Unknown))
        && args[2..].iter().any(|word| is(word, "by") || is(word, "get"))
}

/// MOVE, or COPY with the option DB.
pub fn crosses_databases(command: &Command, args: Args) -> bool {
    command.effect == Some(Effect::Moves)
        || command.effect == Some(Effect::Copies) && args[3..].iter().any(|word| is(word, "db"))
}

/// For a write that names no key: whether it may change those of database 0.
pub fn changes_unnamed_keys(command: &Command, args: Args, database: usize) -> bool {
    match command.effect {
        Some(Effect::Flushes) => database == 0,
        Some(Effect::FlushesAll | Effect::Swaps) => true,
        _ if command.group == Group::Search => args.len() == 3 && is(args[2], "dd"),
        _ => !command.all_keys.is_empty() || command.has(Traits::APPLIES_IMPORT),
    }
}

impl Rules {
    /// Fails for a write that can be neither queued nor kept here. `command` is no script and no EXEC.
    pub fn reach(&self, command: &Command, args: Args, database: usize) -> Outcome<Reach> {
        let writes = command.flags.contains(Flags::WRITE);
        let keys = keys_of(command, args);
        if keys.is_empty() {
            let is_harmless = command.flags.contains(Flags::FAST)
                && !command.flags.intersects(Flags::READONLY | Flags::WRITE | Flags::ADMIN)
                && command.effect.is_none();
            return match writes && changes_unnamed_keys(command, args, database) {
                true => Err(CONCERNS_ALL),
                false => Ok(if is_harmless { Reach::Nothing } else { Reach::Local }),
            };
        }
        let local = keys.iter().filter(|key| self.local.matches(args[key.index])).count();
        let crosses = crosses_databases(command, args);
        if local == keys.len() || database != 0 && !crosses {
            return Ok(Reach::Local);
        }
        if local > 0 || crosses || reads_unnamed_keys(command, args) {
            let is_changed = |key: &&crate::table::keys::KeyUse| !key.flags.contains(KeyFlags::RO);
            let changes_synced =
                keys.iter().filter(is_changed).any(|key| !self.local.matches(args[key.index]));
            return if writes && changes_synced { Err(MIXED) } else { Ok(Reach::Local) };
        }
        if keys.iter().any(|key| args[key.index].starts_with(RESERVED)) {
            return Err(OUT_OF_SCOPE);
        }
        if writes {
            self.check_write(command, args, &keys)?;
        }
        Ok(Reach::Synced)
    }

    fn check_write(&self, command: &Command, args: Args, keys: &[crate::table::keys::KeyUse]) -> Outcome {
        if command.flags.contains(Flags::BLOCKING) {
            return Err(WAITS);
        } else if command.flags.contains(Flags::ADMIN) || command.has(Traits::MOVES_KEYS_AWAY) {
            return Err(Error::quoting(
                "OFFLINE The '",
                command.name.as_bytes(),
                "' command cannot be queued",
            ));
        } else if takes_lock(command, args) {
            return Err(TAKES_LOCK);
        }
        let Some(Rights { read, write, .. }) = &self.rights else { return Ok(()) };
        let is_allowed = keys.iter().all(|key| {
            read.matches(args[key.index])
                && (key.flags.contains(KeyFlags::RO) || write.matches(args[key.index]))
        });
        if is_allowed { Ok(()) } else { Err(OUT_OF_SCOPE) }
    }

    /// For a command that a mutation holds itself, and not by way of a script.
    pub fn check_caller(&self, command: &Command, args: Args) -> Outcome {
        let Some(functions) = self.rights.as_ref().and_then(|it| it.functions.as_ref()) else {
            return Ok(());
        };
        let is_named = command.script_word == Some(ScriptWord::Function)
            && functions.iter().any(|name| name.eq_ignore_ascii_case(args[1]));
        if is_named { Ok(()) } else { Err(ONLY_FUNCTIONS) }
    }
}
