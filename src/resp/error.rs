//! The error reply of a command.

use std::borrow::Cow;

/// The whole message, starting with its code, such as `ERR`.
pub struct Error(pub Cow<'static, [u8]>);

/// On an error, whatever the command had written of its reply is taken back.
pub type Outcome<T = ()> = Result<T, Error>;

impl Error {
    pub const SYNTAX: Self = Self::new("ERR syntax error");
    pub const NOT_INTEGER: Self = Self::new("ERR value is not an integer or out of range");
    pub const NOT_FLOAT: Self = Self::new("ERR value is not a valid float");
    pub const NO_SUCH_KEY: Self = Self::new("ERR no such key");
    pub const OVERFLOW: Self = Self::new("ERR increment or decrement would overflow");
    pub const NOT_FINITE: Self = Self::new("ERR increment would produce NaN or Infinity");
    pub const WRONG_TYPE: Self =
        Self::new("WRONGTYPE Operation against a key holding the wrong kind of value");
    pub const OUT_OF_MEMORY: Self = Self::new("OOM command not allowed when used memory > 'maxmemory'.");

    pub const REPLY_TOO_LARGE: Self =
        Self::new("OOM the reply would take more than a quarter of the memory limit");

    pub const fn new(message: &'static str) -> Self {
        Self(Cow::Borrowed(message.as_bytes()))
    }

    pub fn join(parts: &[&[u8]]) -> Self {
        Self(parts.concat().into())
    }

    /// A message around a user's word, which Redis cuts at its first NUL. It drops final line breaks too.
    pub fn quoting(before: &str, word: &[u8], after: &str) -> Self {
        let mut message = [before.as_bytes(), until_nul(word), after.as_bytes()].concat();
        while message.pop_if(|last| matches!(last, b'\r' | b'\n')).is_some() {}
        Self(message.into())
    }

    /// The message without its `ERR`, to be part of another.
    pub fn cause(&self) -> String {
        String::from_utf8_lossy(self.0.strip_prefix(b"ERR ").unwrap_or(&self.0)).into()
    }

    /// For a subcommand whose arguments have no meaning.
    pub fn subcommand_syntax(args: &[&[u8]]) -> Self {
        let lead = b"ERR unknown subcommand or wrong number of arguments for '";
        Self::join(&[lead, args[1], b"'. Try ", &args[0].to_ascii_uppercase(), b" HELP."])
    }

    /// `name` is the command's name in the table.
    pub fn arity(name: &str) -> Self {
        Self::quoting("ERR wrong number of arguments for '", name.as_bytes(), "' command")
    }
}

pub fn until_nul(word: &[u8]) -> &[u8] {
    word.split(|byte| *byte == 0).next().unwrap_or(word)
}

impl From<&'static str> for Error {
    fn from(message: &'static str) -> Self {
        Self::new(message)
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self(message.into_bytes().into())
    }
}

impl From<std::collections::TryReserveError> for Error {
    fn from(_: std::collections::TryReserveError) -> Self {
        Self::OUT_OF_MEMORY
    }
}
