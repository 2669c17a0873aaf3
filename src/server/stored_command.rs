//! A command that runs later than it arrived.

use crate::resp::{Args, Words};
use crate::table::Command;

pub struct StoredCommand {
    pub command: &'static Command,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl StoredCommand {
    pub fn new(command: &'static Command, args: Args) -> Self {
        let ends = args.iter().scan(0, |end, word| {
            *end += word.len();
            Some(*end)
        });
        Self { command, bytes: args.concat(), ends: ends.collect() }
    }

    pub fn words(&self) -> Words<'_> {
        let mut start = 0;
        self.ends.iter().map(|end| &self.bytes[std::mem::replace(&mut start, *end)..*end]).collect()
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(&self.ends[..]) + size_of::<Self>()
    }
}
