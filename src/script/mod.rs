//! Lua 5.1, as Redis has it, on piccolo's VM, collector and fuel. Nothing outside this module names piccolo.

mod functions;
mod interface;

pub use functions::Functions;
pub use interface::*;

#[cfg(feature = "lua")]
mod compiler;
#[cfg(feature = "lua")]
mod exchange;
#[cfg(feature = "lua")]
mod library;
#[cfg(feature = "lua")]
mod number;
#[cfg(feature = "lua")]
mod replies;
#[cfg(feature = "lua")]
mod runtime;
#[cfg_attr(not(feature = "lua"), path = "absent.rs")]
mod vm;

#[cfg(feature = "lua")]
use exchange::Exchange;
pub use vm::Vm;

const NO_LUA: &str = "ERR this build has no Lua: it is in 'minium', not 'minium/lite'";

/// Refuses a command that needs Lua in a build that has none.
pub fn require_lua() -> crate::resp::Outcome {
    if cfg!(feature = "lua") { Ok(()) } else { Err(NO_LUA.into()) }
}

#[cfg(feature = "lua")]
const OUT_OF_MEMORY: &str = "the script used more memory than its limit";
#[cfg(feature = "lua")]
const TOO_MUCH_WORK: &str = "the script did more work than its limit";
