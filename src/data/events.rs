//! What can happen to a key, in the terms of keyspace notifications.

use bitflags::bitflags;

/// Something that happened to a key, under the class and name of its notification.
#[derive(Clone, Copy)]
pub enum Event {
    Generic(&'static str),
    String(&'static str),
    List(&'static str),
    Set(&'static str),
    Hash(&'static str),
    SortedSet(&'static str),
    Stream(&'static str),
    Array(&'static str),
    /// Of a type that is a module in Redis.
    Module(&'static str),
    Expired,
    Evicted,
    Missed,
    Created,
    Overwritten,
    TypeChanged,
}

bitflags! {
    /// The value of `notify-keyspace-events`. Bit n is letter n of [`LETTERS`].
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Classes: u32 {
        const GENERIC = 1 << 0;
        const STRING = 1 << 1;
        const LIST = 1 << 2;
        const SET = 1 << 3;
        const HASH = 1 << 4;
        const SORTED_SET = 1 << 5;
        const EXPIRED = 1 << 6;
        const EVICTED = 1 << 7;
        const STREAM = 1 << 8;
        const MODULE = 1 << 9;
        const ARRAY = 1 << 10;
        const CREATED = 1 << 11;
        const OVERWRITTEN = 1 << 12;
        const TYPE_CHANGED = 1 << 13;
        const KEYSPACE = 1 << 14;
        const KEYEVENT = 1 << 15;
        const MISSED = 1 << 16;
        const SUBKEYSPACE = 1 << 17;
        const SUBKEYEVENT = 1 << 18;
        const SUBKEYSPACE_ITEM = 1 << 19;
        const SUBKEYSPACE_EVENT = 1 << 20;
    }
}

const LETTERS: &[u8] = b"g$lshzxetdanocKEmSTIV";
/// What the letter `A` stands for.
const USUAL: Classes = Classes::from_bits_retain(Classes::CREATED.bits() - 1);

impl Classes {
    pub fn parse(letters: &[u8]) -> Option<Self> {
        letters.iter().try_fold(Self::empty(), |classes, letter| match letter {
            b'A' => Some(classes | USUAL),
            _ => Some(classes | Self::from_bits_retain(1 << LETTERS.iter().position(|it| it == letter)?)),
        })
    }

    pub fn letters(self) -> Vec<u8> {
        // As in Redis, `A` hides `n`, `o` and `c` too.
        let first = if self.contains(USUAL) { Self::KEYSPACE.bits().ilog2() as usize } else { 0 };
        let listed = (first..LETTERS.len()).filter(|bit| self.bits() >> bit & 1 == 1).map(|bit| LETTERS[bit]);
        (first > 0).then_some(b'A').into_iter().chain(listed).collect()
    }
}

impl Event {
    pub fn class_and_name(self) -> (Classes, &'static str) {
        match self {
            Self::Generic(name) => (Classes::GENERIC, name),
            Self::String(name) => (Classes::STRING, name),
            Self::List(name) => (Classes::LIST, name),
            Self::Set(name) => (Classes::SET, name),
            Self::Hash(name) => (Classes::HASH, name),
            Self::SortedSet(name) => (Classes::SORTED_SET, name),
            Self::Stream(name) => (Classes::STREAM, name),
            Self::Array(name) => (Classes::ARRAY, name),
            Self::Module(name) => (Classes::MODULE, name),
            Self::Expired => (Classes::EXPIRED, "expired"),
            Self::Evicted => (Classes::EVICTED, "evicted"),
            Self::Missed => (Classes::MISSED, "keymiss"),
            Self::Created => (Classes::CREATED, "new"),
            Self::Overwritten => (Classes::OVERWRITTEN, "overwritten"),
            Self::TypeChanged => (Classes::TYPE_CHANGED, "type_changed"),
        }
    }
}
