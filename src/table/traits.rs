//! What the engine needs to know of a command beyond what COMMAND reports. No code outside the table tests a name.

use bitflags::bitflags;

bitflags! {
    #[derive(Clone, Copy)]
    pub struct Traits: u32 {
        /// The commands after it are queued.
        const BEGINS_TRANSACTION = 1 << 0;
        /// It runs the queued commands, and is admitted or refused as they would be.
        const RUNS_TRANSACTION = 1 << 1;
        /// It runs at once inside a transaction.
        const NEVER_QUEUED = 1 << 2;
        /// It subscribes or unsubscribes, and its replies are sent even under CLIENT REPLY OFF.
        const SUBSCRIPTION = 1 << 3;
        /// A RESP2 connection may send it while it has subscriptions.
        const WHILE_SUBSCRIBED = 1 << 4;
        /// CLIENT CACHING lasts past it.
        const KEEPS_CACHING = 1 << 5;
        /// ASKING lasts past it.
        const KEEPS_ASKING = 1 << 6;
        /// It may change the connection's database or user.
        const CHANGES_SESSION = 1 << 7;
        /// It names no key and changes nothing, so it is as safe to repeat as a read.
        const REPORTS = 1 << 8;
        /// It is a read that exists to mark keys as used, so a tab's copy cannot serve it.
        const MARKS_USE = 1 << 9;
        /// It sends its keys to another server.
        const MOVES_KEYS_AWAY = 1 << 10;
        /// It applies an import, or asks how far that has come.
        const APPLIES_IMPORT = 1 << 11;
        /// Its connection becomes a replica, and stays one only while its user may run such a command.
        const STARTS_REPLICA = 1 << 12;
        /// Its connection becomes a monitor, and stays one only while its user may run such a command.
        const STARTS_MONITOR = 1 << 13;
        /// Replicas may have to hear of it, although it has no `write` flag.
        const MAY_REPLICATE = 1 << 14;
        /// A primary may send it, although it is no write.
        const FROM_PRIMARY = 1 << 15;
        /// In a primary's stream it only shows that the link is alive.
        const HEARTBEAT = 1 << 16;
        /// In a primary's stream it may ask the replica for its offset.
        const ASKS_REPLICA = 1 << 17;
        /// A file of commands may hold it, although its group is about connections or transactions.
        const IN_FILE = 1 << 18;
        /// A sentinel knows it, and all of its subcommands.
        const ON_SENTINEL = 1 << 19;
        /// With two or more optional words, it needs the part `json-extras`.
        const RARE_OPTIONS = 1 << 20;
        /// It reads the index that its first argument names, so its result can be tracked and watched.
        const SEARCHES = 1 << 21;
        /// Redis registers its name in upper case, and so names it that way in errors.
        const UPPER_CASE = 1 << 28;
    }
}

/// How a command is kept to the keys and channels of a user who has logged in with a token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// It concerns only its own connection, or tells what is the same in every store.
    Nothing,
    /// It uses only the keys that its key specs find.
    Keys,
    /// It uses only the channels that `channel_words` finds.
    Channels,
    /// It runs a script, whose commands are checked one by one.
    Script,
    /// Its handler looks at the user's grant.
    Handler,
}

/// Which words MONITOR and the slow log must hide.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Secrets {
    /// All that follow the name and any subcommand.
    Arguments,
    /// The user and the password after AUTH.
    Login,
    /// The password after AUTH, or the user and the password after AUTH2.
    TargetLogin,
    /// The value of each parameter that is part of a login.
    Parameters,
}

/// Which words name channels that the user must be allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChannelWords {
    /// The first argument.
    First,
    /// Every argument.
    All,
    /// Every argument, as a pattern.
    Patterns,
}

/// What the first argument is, in a command that runs a script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScriptWord {
    /// The script's source.
    Source,
    /// The digest of a cached script.
    Digest,
    /// The name of a function.
    Function,
}

/// What a command of the log does, where its key specs do not tell. Making room in full storage needs this.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It selects a database.
    Selects,
    /// It swaps two databases.
    Swaps,
    /// It empties the selected database.
    Flushes,
    /// It empties every database.
    FlushesAll,
    /// It moves its key to the database that follows.
    Moves,
    /// It copies its key, to the database after DB if it has that option.
    Copies,
    /// It deletes its keys.
    Deletes,
    /// It replaces its keys, whatever they held.
    Replaces,
    /// It replaces its key if it has no option, or only PXAT.
    Sets,
    /// It replaces its key if it has the option REPLACE.
    Restores,
}

/// What must be saved of a key to undo a write to it. Without one, that is the whole value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inverse {
    /// Only the deadline, which an option such as PX may give.
    Deadline,
    /// Only the deadline, which follows the key in seconds from now.
    Seconds,
    /// Only the deadline, which follows the key in milliseconds from now.
    Milliseconds,
    /// Only the deadline, which follows the key in Unix seconds.
    UnixSeconds,
    /// Only the deadline, which follows the key in Unix milliseconds.
    UnixMilliseconds,
    /// The members or fields that any word after the key names.
    Members,
    /// The fields that every other word after the key names.
    Pairs,
    /// The members that every other word from the end names.
    ScoredPairs,
    /// The lowest and highest members: as many as the last word says, or one.
    Extremes,
    /// The members between two ranks.
    RankRange,
    /// The members between two scores.
    ScoreRange,
    /// The members between two names.
    NameRange,
    /// The members of a set that the reply lists.
    Replied,
    /// Only the length of a string.
    Growth,
    /// The bytes that an offset and a string cover.
    Bytes,
    /// The bytes at the offsets of bits.
    Bits,
    /// Only the length of a list that grows at its head.
    PushFront,
    /// Only the length of a list that grows at its tail.
    PushBack,
    /// The first elements: as many as follows the key, or one.
    PopFront,
    /// The last elements: as many as follows the key, or one.
    PopBack,
    /// Only a stream's counters if an ID follows the key, and else as `Comparison`.
    NewEntry,
    /// What differs afterwards from a copy that shares the nodes of a list or of an extension's value. A string is copied.
    Comparison,
}
