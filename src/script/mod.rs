//! Lua 5.1, as Redis has it, on piccolo's VM, collector and fuel. Nothing outside this module names piccolo.

mod compiler;
mod exchange;
mod functions;
mod interface;
mod library;
mod number;
mod replies;
mod runtime;
mod vm;

use exchange::Exchange;
pub use functions::Functions;
pub use interface::*;
pub use vm::new_vm;

const OUT_OF_MEMORY: &str = "the script used more memory than its limit";
const TOO_MUCH_WORK: &str = "the script did more work than its limit";
