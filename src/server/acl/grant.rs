//! What the host's `authenticate` allows a user, and whether a command stays within that.
//!
//! An ACL rule follows Redis, where a user may learn of keys that it cannot read. A grant does not: a command is refused
//! unless the field `scope` of its record says how it is kept to the user's own keys.

use serde::{Deserialize, Serialize};

use super::selector::channels_of;
use super::user::Permissions;
use super::{Denial, Reason};
use crate::resp::{Args, is};
use crate::table::{Command, Effect, Flags, KeyFlags, Scope, ScriptWord, Traits, keys};
use crate::types::glob;

/// The keys that sync keeps for itself.
pub const RESERVED_KEYS: &[u8] = b"minium:sync:";
/// The channels on which the store itself publishes.
const RESERVED_CHANNELS: &[u8] = b"__";
const KEYSPACE_CHANNELS: &[u8] = b"__keyspace@0__:";

const CLOSED: Denial = Denial { reason: Reason::Command, index: 0 };

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    pub user: Vec<u8>,
    /// Globs, as are the next two.
    pub read: Vec<Vec<u8>>,
    /// A key must match `read` too, since the reply to a write tells of what was there.
    pub write: Vec<Vec<u8>>,
    pub channels: Vec<Vec<u8>>,
    /// If there is a list, the user writes only by calling these.
    pub functions: Option<Vec<Vec<u8>>>,
    pub limits: UserLimits,
}

/// Each may be infinite.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct UserLimits {
    /// The words of one command or transaction, or of all the writes of one script.
    pub write_bytes: f64,
    pub writes_per_second: f64,
    pub bytes_per_second: f64,
    /// In the units of `script-max-work`.
    pub script_work: f64,
}

impl Default for UserLimits {
    fn default() -> Self {
        const MB: f64 = 1024.0 * 1024.0;
        Self {
            write_bytes: 8.0 * MB,
            writes_per_second: 5000.0,
            bytes_per_second: 4.0 * MB,
            script_work: 5e7,
        }
    }
}

/// What every text that a glob matches starts with.
pub fn literal_prefix(pattern: &[u8]) -> &[u8] {
    pattern.split(|byte| b"*?[\\".contains(byte)).next().unwrap_or(pattern)
}

fn may_match_under(pattern: &[u8], prefix: &[u8]) -> bool {
    let literal = literal_prefix(pattern);
    literal.starts_with(prefix) || literal != pattern && prefix.starts_with(literal)
}

fn matches_any(patterns: &[Vec<u8>], text: &[u8]) -> bool {
    patterns.iter().any(|pattern| glob::matches(pattern, text, false))
}

/// Whether one of `patterns` plainly matches all that `inner` does.
fn covers(patterns: &[Vec<u8>], inner: &[u8]) -> bool {
    patterns.iter().any(|outer| {
        let prefix = literal_prefix(outer);
        outer == inner || &outer[prefix.len()..] == b"*" && inner.starts_with(prefix)
    })
}

/// XREADGROUP declares that it only reads its keys, and changes their groups.
fn writes_key(command: &Command, flags: KeyFlags) -> bool {
    command.flags.contains(Flags::WRITE)
        && (!flags.contains(KeyFlags::RO)
            || command.key_specs.iter().all(|it| it.flags.contains(KeyFlags::RO)))
}

/// Whether a command may change a key. SORT, for one, does so only with STORE.
pub fn is_write(command: &Command, args: Args) -> bool {
    if command.script_word.is_some() {
        return !command.flags.contains(Flags::READONLY);
    }
    command.flags.contains(Flags::WRITE)
        && keys::of(command, args).is_none_or(|keys| keys.iter().any(|key| writes_key(command, key.flags)))
}

fn leaves_database(command: &Command, args: Args) -> bool {
    match command.effect {
        Some(Effect::Selects) => args[1] != b"0",
        Some(Effect::Copies) => args[3..].windows(2).any(|pair| is(pair[0], "db") && pair[1] != b"0"),
        _ => false,
    }
}

impl Grant {
    pub fn may_read(&self, key: &[u8]) -> bool {
        matches_any(&self.read, key) && !key.starts_with(RESERVED_KEYS)
    }

    pub fn may_listen(&self, name: &[u8], is_pattern: bool) -> bool {
        let key = name.strip_prefix(KEYSPACE_CHANNELS);
        if is_pattern {
            let are_own = |keys| covers(&self.read, keys) && !may_match_under(keys, RESERVED_KEYS);
            covers(&self.channels, name) && key.map_or(!may_match_under(name, RESERVED_CHANNELS), are_own)
        } else {
            matches_any(&self.channels, name)
                && key.map_or(!name.starts_with(RESERVED_CHANNELS), |key| self.may_read(key))
        }
    }

    fn check_channels(&self, command: &Command, args: Args) -> Result<(), Denial> {
        let (names, are_patterns) = channels_of(command, args);
        let publishes = command.has(Traits::MAY_REPLICATE);
        let is_refused = |name: &&[u8]| {
            !self.may_listen(name, are_patterns) || publishes && name.starts_with(RESERVED_CHANNELS)
        };
        let refused = names.iter().position(is_refused);
        refused.map_or(Ok(()), |place| Err(Denial { reason: Reason::Channel, index: place + 1 }))
    }

    fn check_keys(&self, command: &Command, args: Args) -> Result<(), Denial> {
        // Where it is unclear which words are keys, any might be.
        let keys = keys::of(command, args);
        for keys::KeyUse { index, flags } in keys.ok_or(Denial { reason: Reason::Key, index: 1 })? {
            let key = args[index];
            if !self.may_read(key) || writes_key(command, flags) && !matches_any(&self.write, key) {
                return Err(Denial { reason: Reason::Key, index });
            }
        }
        Ok(())
    }

    /// Each command that the script runs is checked in its turn.
    fn check_script(&self, command: &Command, args: Args) -> Result<(), Denial> {
        if let Some(names) = &self.functions {
            let is_named = command.script_word == Some(ScriptWord::Function)
                && names.iter().any(|name| name.eq_ignore_ascii_case(args[1]));
            if !is_named {
                return Err(CLOSED);
            }
        }
        let refused =
            keys::of(command, args).into_iter().flatten().find(|key| !self.may_read(args[key.index]));
        refused.map_or(Ok(()), |key| Err(Denial { reason: Reason::Key, index: key.index }))
    }
}

impl Permissions for Grant {
    fn allows_everything(&self) -> bool {
        false
    }

    fn check(&self, command: &Command, args: Args) -> Result<(), Denial> {
        if self.functions.is_some() && command.script_word.is_none() && is_write(command, args) {
            return Err(CLOSED);
        }
        self.check_in_script(command, args)
    }

    fn check_in_script(&self, command: &Command, args: Args) -> Result<(), Denial> {
        match command.scope.ok_or(CLOSED)? {
            _ if leaves_database(command, args) => Err(CLOSED),
            Scope::Nothing | Scope::Handler => Ok(()),
            Scope::Keys => self.check_keys(command, args),
            Scope::Channels => self.check_channels(command, args),
            Scope::Script => self.check_script(command, args),
        }
    }

    fn allows_reading_any_key(&self, _: &Command, _: Args) -> bool {
        false
    }

    fn allows_reading(&self, key: &[u8], _: &Command) -> bool {
        self.may_read(key)
    }

    fn grant(&self) -> Option<&Grant> {
        Some(self)
    }
}
