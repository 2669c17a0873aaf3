//! What the store and the VM know of each other. Nothing here names the VM's code.

use std::any::Any;
use std::rc::Rc;

use bitflags::bitflags;
use sha1::{Digest, Sha1};

use crate::parts::Parts;
use crate::resp::{Args, Outcome, Protocol, Reply};
use crate::table::{self, Flags};

/// Each has a VM of its own.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Eval,
    Function,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct ScriptFlags: u8 {
        const NO_WRITES = 1 << 0;
        const ALLOW_OOM = 1 << 1;
        const ALLOW_STALE = 1 << 2;
        const NO_CLUSTER = 1 << 3;
        const ALLOW_CROSS_SLOT_KEYS = 1 << 4;
    }
}

/// In the order of their bits.
const FLAG_NAMES: [&str; 5] =
    ["no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"];

impl ScriptFlags {
    pub fn named(name: &[u8]) -> Option<Self> {
        // Upstash's own, which @upstash/ratelimit sets. It lets scripts run side by side, as they never do here.
        if name == b"allow-key-locking" {
            return Some(Self::empty());
        }
        Self::from_bits(1 << FLAG_NAMES.iter().position(|known| known.as_bytes() == name)?)
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.iter().map(|flag| FLAG_NAMES[flag.bits().ilog2() as usize])
    }
}

/// A script of EVAL's, or a function of a library.
pub struct Script {
    pub kind: Kind,
    /// A script's is its digest.
    pub name: Box<[u8]>,
    /// Empty for a function.
    pub source: Box<[u8]>,
    /// `None` for a script with no `#!` line.
    pub flags: Option<ScriptFlags>,
    pub description: Option<Box<[u8]>>,
    /// Those of the commands on data that its source names.
    pub parts: Parts,
    /// What the VM has made of it.
    pub(super) code: Box<dyn Any>,
}

/// Past these, a script ends with an error that it cannot catch.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// In units of about one instruction.
    pub work: u64,
    /// Bytes, for all that the VM holds.
    pub memory: usize,
    /// For a script that must neither see nor change what lasts from one script to the next: its own random seed.
    pub isolation: Option<i32>,
}

#[derive(PartialEq, Eq)]
pub enum Progress {
    /// The reply has been written.
    Done,
    Paused,
    /// The host is not ready for its request.
    Waiting,
}

/// What a script can ask of the store, about some words.
#[derive(Clone, Copy)]
pub enum Request {
    Command(Protocol),
    /// Whether the user may run them: 1 or 0.
    Permission,
    /// A reading of the stopwatch, which runs on while the time of commands stands still.
    Microseconds,
}

pub trait Host {
    /// If not, the script stands still, and makes the same request when it next runs.
    fn is_ready(&mut self, _: Request, _words: Args) -> bool {
        true
    }

    /// Answers in RESP. Returns the work that it took, or why the script must end.
    fn serve(&mut self, request: Request, words: Args, out: &mut Reply) -> Result<u64, &'static str>;

    /// The script's reply has an error. There is no message if it only repeats one of the host's.
    fn note_error(&mut self, uncounted: Option<&[u8]>);
}

pub type NewVm = fn(Kind) -> Box<dyn Vm>;

/// It runs one script at a time, and only those that it has compiled.
pub trait Vm {
    fn memory(&self) -> usize;

    /// What the running script has done so far.
    fn work(&self) -> u64;

    /// The error is Lua's message.
    fn compile(&mut self, source: &[u8], name: &[u8], flags: Option<ScriptFlags>) -> Result<Script, Vec<u8>>;

    /// Runs a library's code, which sees almost no globals, and returns the functions that it registers.
    fn load_library(&mut self, source: &[u8], limits: Limits) -> Outcome<Vec<Rc<Script>>>;

    /// The first `key_count` words are the keys.
    fn start(&mut self, script: Rc<Script>, words: Args, key_count: usize, limits: Limits);

    /// Goes on with the script for about `work`.
    fn run(&mut self, host: &mut dyn Host, work: u64, out: &mut Reply) -> Progress;

    /// Ends the script with an error.
    fn stop(&mut self, host: &mut dyn Host, reason: &str, out: &mut Reply);
}

pub(super) fn parts_named_in(source: &[u8]) -> Parts {
    let commands = source.split(|byte| matches!(byte, b'\'' | b'"')).filter_map(table::find);
    let on_data =
        commands.filter(|it| it.flags.intersects(Flags::WRITE | Flags::READONLY) && it.part.exist());
    on_data.fold(Parts::CORE, |parts, command| parts | command.part)
}

pub fn sha1_hex(bytes: &[u8]) -> [u8; 40] {
    let digest = Sha1::digest(bytes);
    std::array::from_fn(|i| b"0123456789abcdef"[usize::from(digest[i / 2] >> (4 - i % 2 * 4) & 15)])
}

/// For a library or a function.
pub fn check_name(name: &[u8]) -> Result<(), &'static str> {
    if name.is_empty() || !name.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_') {
        return Err(
            "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one \
            character long",
        );
    }
    Ok(())
}
