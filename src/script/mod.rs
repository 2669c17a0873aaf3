//! Lua 5.1, as Redis has it, on piccolo's VM, collector and fuel. Nothing outside this module names piccolo.

mod compiler;
mod library;
mod number;
mod replies;
mod runtime;
mod tape;
mod vm;

pub use vm::{Progress, Script, Vm};

use crate::commands::Args;
use crate::resp::{Protocol, Reply};

const OUT_OF_MEMORY: &str = "the script used more memory than its limit";

/// Past these, a script ends with an error that it cannot catch.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// In units of about one instruction.
    pub work: u64,
    /// Bytes, for all that the VM holds.
    pub memory: usize,
}

/// What a script can ask of the store.
#[derive(Clone, Copy, Hash)]
pub enum Request {
    Command(Protocol),
}

pub trait Host {
    /// Answers in RESP.
    fn serve(&mut self, request: Request, words: Args, out: &mut Reply);
}

/// A request on its way to the host, and then its answer.
#[derive(Default)]
struct Exchange {
    request: Option<Request>,
    bytes: Vec<u8>,
    /// Where each word ends in `bytes`.
    ends: Vec<usize>,
    answer: Reply,
}
