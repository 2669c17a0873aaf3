//! A file of commands, in RESP or as lines, checked whole before any of it runs.

use std::collections::VecDeque;

use crate::resp::{Args, RequestLimits, RequestParser, Words, split_words};
use crate::server::StoredCommand;
use crate::server::admission::{check_arity, resolve};
use crate::table::{self, Command, Flags, Group, Traits};

const LIMITS: RequestLimits = RequestLimits { max_bulk_len: i64::MAX, authenticated: true };

#[derive(Default)]
pub struct CommandFile {
    /// Each with the line on which it starts.
    pub commands: VecDeque<(usize, StoredCommand)>,
    /// It starts as Redis starts an append-only file.
    pub is_log: bool,
    /// What is not a whole command yet.
    pending: Vec<u8>,
    /// How much of a pending line is known to have no end.
    searched: usize,
    parser: RequestParser,
    lines: usize,
    in_transaction: bool,
}

/// A file may hold data. It may not reconfigure the store, or wait for messages.
fn suits_a_file(command: &Command) -> bool {
    match command.group {
        Group::Connection | Group::Transactions => command.has(Traits::IN_FILE),
        _ => !command.flags.contains(Flags::ADMIN) && !command.has(Traits::SUBSCRIPTION),
    }
}

impl CommandFile {
    pub fn feed(&mut self, bytes: &[u8]) -> Result<(), String> {
        let mut input = std::mem::take(&mut self.pending);
        input.try_reserve(bytes.len()).map_err(|_| "it does not fit in memory")?;
        input.extend_from_slice(bytes);
        let mut used = 0;
        while let Some(len) =
            self.read(&input[used..]).map_err(|cause| format!("line {}: {cause}", self.lines + 1))?
        {
            self.lines += input[used..used + len].iter().filter(|byte| **byte == b'\n').count().max(1);
            used += len;
        }
        input.drain(..used);
        self.pending = input;
        Ok(())
    }

    /// Drops a last command that is not whole, and a last transaction that has no end. Returns whether there was any.
    pub fn drop_unfinished(&mut self) -> bool {
        // Anything else is damage, and not the start of a command or an annotation.
        let is_within_command = matches!(self.pending.first(), Some(b'*' | b'#'));
        if is_within_command {
            self.pending.clear();
            self.searched = 0;
            self.parser = RequestParser::default();
        }
        let was_cut = is_within_command || self.in_transaction;
        while self.in_transaction
            && let Some((_, last)) = self.commands.pop_back()
        {
            self.in_transaction = !last.command.has(Traits::BEGINS_TRANSACTION);
        }
        was_cut
    }

    pub fn finish(&mut self) -> Result<(), String> {
        if self.pending.starts_with(b"*") {
            return Err(format!("line {}: the file ends within a command", self.lines + 1));
        }
        self.feed(b"\n")?;
        if self.in_transaction { Err("the file ends within a transaction".into()) } else { Ok(()) }
    }

    /// Returns the length of the command or line at the start of `input`, if it is whole.
    fn read(&mut self, input: &[u8]) -> Result<Option<usize>, String> {
        if !input.starts_with(b"*") {
            return self.read_line(input);
        }
        if input.iter().take(12).find(|byte| byte.is_ascii_whitespace()) == Some(&b'\n') {
            return Err("RESP needs CRLF at the ends of its lines, and this has LF".into());
        }
        let mut parser = std::mem::take(&mut self.parser);
        let len =
            parser.parse(input, LIMITS).map_err(|error| String::from_utf8_lossy(&error.0).into_owned())?;
        if len.is_some() {
            if !parser.has_line_ends(input) {
                return Err("a word of this command is not as long as it says".into());
            }
            let words = parser.words(input);
            self.is_log |= self.commands.is_empty() && words.first() == Some(&&b"SELECT"[..]);
            self.add(&words)?;
        }
        self.parser = parser;
        Ok(len)
    }

    fn read_line(&mut self, input: &[u8]) -> Result<Option<usize>, String> {
        let end = input[self.searched..].iter().position(|byte| matches!(byte, b'\r' | b'\n'));
        let Some(end) = end.map(|end| end + self.searched).filter(|end| input[*end..] != *b"\r") else {
            self.searched = input.len().saturating_sub(1);
            return Ok(None);
        };
        self.searched = 0;
        let line = input[..end].trim_ascii_start();
        if line.contains(&0) || line.starts_with(b"\xff\xfe") || line.starts_with(b"\x1f\x8b") {
            return Err("this is neither RDB nor commands in UTF-8: is it compressed, or in UTF-16?".into());
        }
        if !line.starts_with(b"#") {
            let words = split_words(line).ok_or("its quotes are unbalanced")?;
            self.add(&words.iter().map(Vec::as_slice).collect::<Words>())?;
        }
        Ok(Some(end + 1 + usize::from(input[end..].starts_with(b"\r\n"))))
    }

    fn add(&mut self, words: Args) -> Result<(), String> {
        let Some(name) = words.first() else { return Ok(()) };
        let checked = resolve(table::find(name), words).and_then(|it| check_arity(it, words).map(|()| it));
        let command = checked.map_err(|error| error.cause())?;
        if !suits_a_file(command) {
            return Err(format!("a file cannot run '{}'", command.name));
        }
        if command.group == Group::Transactions {
            self.in_transaction = !self.in_transaction;
            if self.in_transaction != command.has(Traits::BEGINS_TRANSACTION) {
                return Err("MULTI and EXEC do not pair up".into());
            }
        }
        self.commands.push_back((self.lines + 1, StoredCommand::new(command, words)));
        Ok(())
    }
}
