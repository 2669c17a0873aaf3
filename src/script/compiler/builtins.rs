//! What the compiler knows of the library's functions. To know less of one costs only speed.

use super::syntax::Name;
use super::types::Types;

/// A global, or a field of one. Scripts can change neither.
#[derive(Clone)]
pub struct Builtin {
    pub global: Name,
    pub field: Option<Name>,
}

impl Builtin {
    pub fn path(&self) -> (&[u8], &[u8]) {
        (&self.global, self.field.as_deref().unwrap_or_default())
    }

    pub fn is(&self, global: &[u8]) -> bool {
        self.path() == (global, b"")
    }

    /// Its first result, which is nil if it gives none.
    pub fn result(&self, has_metatables: bool) -> Types {
        match self.path() {
            (b"math", b"randomseed") => Types::NIL,
            (b"bit", b"tohex") => Types::STRING,
            (b"math" | b"bit" | b"os", _) | (b"string", b"len") | (b"table", b"getn" | b"maxn") => {
                Types::NUMBER
            }
            (b"tonumber", _) | (b"string", b"byte" | b"find") => Types::NUMBER | Types::NIL,
            (b"tostring", _) if !has_metatables => Types::STRING,
            (
                b"string",
                b"char" | b"format" | b"gsub" | b"lower" | b"rep" | b"reverse" | b"sub" | b"upper",
            )
            | (b"type", _)
            | (b"table", b"concat")
            | (b"cjson", b"encode")
            | (b"cmsgpack" | b"struct", b"pack")
            | (b"redis", b"sha1hex") => Types::STRING,
            (b"setmetatable", _) => Types::TABLE,
            _ => Types::ANY,
        }
    }

    /// Whether it may run Lua code, metamethods aside.
    pub fn calls_back(&self) -> bool {
        matches!(
            self.path(),
            (b"pcall" | b"xpcall" | b"load", _)
                | (b"string", b"gsub")
                | (b"table", b"sort" | b"foreach" | b"foreachi")
                | (b"coroutine", b"resume")
        )
    }

    /// Whether it gives an iterator that is a function of the library, and never calls back.
    pub fn gives_iterator(&self) -> bool {
        matches!(self.path(), (b"pairs" | b"ipairs", _) | (b"string", b"gmatch"))
    }

    /// Whether it neither keeps nor returns the table that is its first argument, and adds no value to it.
    pub fn only_borrows_table(&self) -> bool {
        matches!(
            self.path(),
            (b"next" | b"unpack", _)
                | (b"table", b"concat" | b"getn" | b"maxn" | b"remove" | b"sort")
                | (b"cjson", b"encode")
                | (b"cmsgpack", b"pack")
        )
    }
}
