//! What the engine knows about a command. `build.rs` fills these types from the TOML files.

use std::ops::Range;

use bitflags::bitflags;

use super::{ChannelWords, Effect, Group, Scope, ScriptWord, Secrets, Traits};
use crate::parts::Parts;
use crate::resp::is;

pub struct Command {
    /// The index in `COMMANDS`, which is also the number that JavaScript passes.
    pub id: u16,
    /// Lower case; `object|encoding` for a subcommand.
    pub name: &'static str,
    /// The number of words, the name included; `-n` means at least `n`.
    pub arity: i8,
    /// `None` closes it to users who have logged in with a token.
    pub scope: Option<Scope>,
    pub flags: Flags,
    pub categories: Categories,
    pub key_specs: &'static [KeySpec],
    /// What it does to any or all keys, without naming them. Empty for most commands.
    pub all_keys: KeyFlags,
    /// Its time depends only on its words and on the values that it looks up.
    pub quick_if_small: bool,
    pub group: Group,
    /// The part that has its handler.
    pub part: Parts,
    pub traits: Traits,
    pub secrets: Option<Secrets>,
    pub channel_words: Option<ChannelWords>,
    pub script_word: Option<ScriptWord>,
    pub effect: Option<Effect>,
    /// Indices in `COMMANDS`, sorted by name.
    pub subcommands: Range<u16>,
}

impl Command {
    /// Whether it has any of these traits.
    #[inline]
    pub fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }
}

/// Where one run of keys lies among a command's words, and what the command does with them.
pub struct KeySpec {
    pub flags: KeyFlags,
    pub begin: BeginSearch,
    pub find: FindKeys,
}

/// Where the run starts. The command's name is word 0.
pub enum BeginSearch {
    Index(u8),
    /// After `keyword`, which is sought from `start_from` on, or backwards from the end if that is negative.
    Keyword {
        keyword: &'static str,
        start_from: i8,
    },
    Unknown,
}

/// Which words of the run are keys. Positions count from its start.
pub enum FindKeys {
    /// A negative `last_key` counts from the end; a `limit` of n then keeps the first 1/n of the words.
    Range {
        last_key: i8,
        step: u8,
        limit: u8,
    },
    /// The word at `count_index` says how many keys there are.
    KeyNum {
        count_index: u8,
        first_key: u8,
        step: u8,
    },
    Unknown,
}

// Each set is declared under Redis's names and in the order in which COMMAND INFO reports them.
bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Flags: u32 {
        const WRITE = 1 << 0;
        const READONLY = 1 << 1;
        const DENYOOM = 1 << 2;
        const MODULE = 1 << 3;
        const ADMIN = 1 << 4;
        const PUBSUB = 1 << 5;
        const NOSCRIPT = 1 << 6;
        const BLOCKING = 1 << 7;
        const LOADING = 1 << 8;
        const STALE = 1 << 9;
        const SKIP_MONITOR = 1 << 10;
        const SKIP_SLOWLOG = 1 << 11;
        const ASKING = 1 << 12;
        const FAST = 1 << 13;
        const NO_AUTH = 1 << 14;
        const NO_MANDATORY_KEYS = 1 << 15;
        const NO_ASYNC_LOADING = 1 << 16;
        const NO_MULTI = 1 << 17;
        const MOVABLEKEYS = 1 << 18;
        const ALLOW_BUSY = 1 << 19;
        /// Never in the table: it runs a script that does not declare whether it writes.
        const MAY_WRITE = 1 << 20;
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Categories: u32 {
        const KEYSPACE = 1 << 0;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const ARRAY = 1 << 8;
        const BITMAP = 1 << 9;
        const HYPERLOGLOG = 1 << 10;
        const GEO = 1 << 11;
        const STREAM = 1 << 12;
        const PUBSUB = 1 << 13;
        const ADMIN = 1 << 14;
        const FAST = 1 << 15;
        const SLOW = 1 << 16;
        const BLOCKING = 1 << 17;
        const DANGEROUS = 1 << 18;
        const CONNECTION = 1 << 19;
        const TRANSACTION = 1 << 20;
        const SCRIPTING = 1 << 21;
        const JSON = 1 << 22;
        const SEARCH = 1 << 23;
        const BLOOM = 1 << 24;
        const CUCKOO = 1 << 25;
        const CMS = 1 << 26;
        const TOPK = 1 << 27;
        const TDIGEST = 1 << 28;
        const TIMESERIES = 1 << 29;
    }

    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct KeyFlags: u16 {
        const RO = 1 << 0;
        const RW = 1 << 1;
        const OW = 1 << 2;
        const RM = 1 << 3;
        const ACCESS = 1 << 4;
        const UPDATE = 1 << 5;
        const INSERT = 1 << 6;
        const DELETE = 1 << 7;
        const NOT_KEY = 1 << 8;
        const INCOMPLETE = 1 << 9;
        const VARIABLE_FLAGS = 1 << 10;
    }
}

impl Categories {
    /// In any letter case.
    pub fn named(name: &[u8]) -> Option<Self> {
        Self::all().iter_names().find(|(known, _)| is(name, known)).map(|(_, category)| category)
    }
}
