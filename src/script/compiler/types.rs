//! The sets of Lua's types by which the compiler describes a value.

use bitflags::bitflags;
use piccolo::Value;

bitflags! {
    /// All that a value may be. The empty set is for code that never gives one.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Types: u8 {
        const NIL = 1 << 0;
        const FALSE = 1 << 1;
        const TRUE = 1 << 2;
        const NUMBER = 1 << 3;
        const STRING = 1 << 4;
        /// One that a script may change.
        const TABLE = 1 << 5;
        const FUNCTION = 1 << 6;
        /// A read-only table, a coroutine or `cjson.null`.
        const OTHER = 1 << 7;
    }
}

impl Types {
    pub const ANY: Self = Self::all();
    pub const FALSY: Self = Self::NIL.union(Self::FALSE);
    pub const BOOLEAN: Self = Self::FALSE.union(Self::TRUE);

    pub fn is(self, wanted: Self) -> bool {
        wanted.contains(self)
    }

    /// Whether a test of its truth is enough to tell that it is what is wanted.
    pub fn is_if_true(self, wanted: Self) -> bool {
        self.is(wanted | Self::FALSY)
    }

    /// For a global, or a field of one.
    pub fn of_constant(value: Value) -> Self {
        match value {
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Function(_) => Self::FUNCTION,
            _ => Self::OTHER,
        }
    }
}
