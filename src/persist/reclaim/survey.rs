//! Finding what can be taken out of the stored parts. The logs are read once for the [`Histories`] of their keys, and
//! then all parts are read to judge each record.

use std::ops::Range;

use super::cursor::{Cursor, LOGS_START, Mark};
use super::histories::{Action, Databases, Histories, Name, name_of, name_of_note};
use super::sift::{Edit, Index};
use crate::memory;
use crate::persist::manifest::{Part, Place};
use crate::persist::replay::take_command;
use crate::persist::storage::{Request, Response, StoreError};
use crate::rdb::{Reader, Record};
use crate::resp::{Args, RequestParser};
use crate::server::Server;
use crate::server::notes::FIELD_PREFIX;
use crate::table::{Effect, Flags};

/// Redis's mark of a snapshot with no checksum. The chunks have their own.
pub const NO_CHECKSUM: &[u8] = &[0; 8];
const EMPTY_STRING: &[u8] = b"$0\r\n\r\n";

pub struct Findings {
    pub edits: Vec<Edit>,
    pub index: Index,
    pub shrunken: Vec<Shrunken>,
    pub shrunken_bytes: u64,
}

/// A key that may take less room written anew than its records do.
pub struct Shrunken {
    pub database: usize,
    pub key: Box<[u8]>,
    pub stored_bytes: u64,
}

pub struct Survey {
    parts: Vec<Part>,
    cursor: Cursor,
    judge: Option<Judge>,
}

struct Judge {
    is_second_reading: bool,
    histories: Histories,
    databases: Databases,
    /// As they are at the end of the logs.
    final_databases: Databases,
    /// A SELECT after which all records so far are dead: where it starts, and how many edits precede it.
    idle_select: Option<(u64, usize)>,
    /// Past this much memory in use, only keys that are gone get a history.
    memory_limit: i64,
    snapshot: Reader,
    /// Where the next record starts, and what has been read of it if it is a command.
    position: u64,
    pending: Vec<u8>,
    findings: Findings,
}

impl Survey {
    pub fn new(parts: &[Part]) -> Self {
        let part = parts.iter().filter(|part| part.is_snapshot).count();
        let cursor = Cursor::new(parts, Mark { position: LOGS_START, part, place: Place::START });
        Self { parts: parts.to_vec(), cursor, judge: None }
    }

    pub fn request(&self) -> Request {
        self.cursor.request()
    }

    /// Returns whether it is done.
    pub fn accept(&mut self, server: &Server, response: Response) -> Result<bool, StoreError> {
        let judge = self.judge.get_or_insert_with(|| Judge::new(server));
        self.cursor.accept(response, &mut |mark, payload| judge.take_chunk(server, mark, payload))?;
        if self.cursor.is_done() && !std::mem::replace(&mut judge.is_second_reading, true) {
            judge.histories.pin();
            std::mem::swap(&mut judge.databases, &mut judge.final_databases);
            judge.position = 0;
            self.cursor = Cursor::new(&self.parts, Mark { position: 0, part: 0, place: Place::START });
        }
        Ok(self.cursor.is_done())
    }

    pub fn into_findings(self) -> Findings {
        self.judge.expect("it is done").findings
    }
}

impl Judge {
    fn new(server: &Server) -> Self {
        let databases = server.keys.databases().len();
        Self {
            is_second_reading: false,
            histories: Histories::new(databases),
            databases: Databases::new(databases),
            final_databases: Databases::new(databases),
            idle_select: None,
            memory_limit: memory::used() + server.command_allowance() / 4,
            snapshot: Reader::default(),
            position: LOGS_START,
            pending: Vec::new(),
            findings: Findings {
                edits: Vec::new(),
                index: Index::default(),
                shrunken: Vec::new(),
                shrunken_bytes: 0,
            },
        }
    }

    fn take_chunk(&mut self, server: &Server, mark: Mark, payload: &[u8]) -> Result<(), String> {
        if self.is_second_reading {
            self.findings.index.add(mark, payload.len());
        }
        if mark.position < LOGS_START {
            return self.take_snapshot(server, payload, mark.position + payload.len() as u64);
        }
        self.position = self.position.max(LOGS_START);
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(payload);
        let (mut parser, mut rest) = (RequestParser::default(), &pending[..]);
        let end = self.position + pending.len() as u64;
        while let Some(words) = take_command(&mut parser, &mut rest)? {
            let record = self.position..end - rest.len() as u64;
            self.position = record.end;
            self.take_command(server, &words, record)
                .ok_or("it holds a command that Minium does not write")?;
        }
        let taken = pending.len() - rest.len();
        pending.drain(..taken);
        self.pending = pending;
        Ok(())
    }

    /// A compaction gives the sizes after each SELECT, so no entry's record has one in it.
    fn take_snapshot(&mut self, server: &Server, payload: &[u8], end: u64) -> Result<(), String> {
        self.snapshot.feed(payload);
        while let Some(record) =
            self.snapshot.next(&server.config.limits).map_err(|error| error.to_string())?
        {
            let name = match record {
                Record::Entry { db, key, .. } => Some(name_of(db, &key)),
                Record::Text { db, key, .. } => Some(name_of(db, &key)),
                Record::Auxiliary(field, _) => field.strip_prefix(FIELD_PREFIX).map(name_of_note),
                Record::End if self.findings.edits.is_empty() => break,
                Record::End => {
                    self.edit(end - NO_CHECKSUM.len() as u64..end, NO_CHECKSUM, 0);
                    break;
                }
                _ => None,
            };
            // The first record follows the header.
            let start = self.position.max(crate::rdb::header(0).len() as u64);
            self.position = end - self.snapshot.rest().len() as u64;
            match name {
                Some(name) if self.histories.is_dead(&name, start) => {
                    self.remove(start..self.position, &[name])
                }
                Some(name) => self.keep(server, start..self.position, &[name], false),
                None => {}
            }
        }
        Ok(())
    }

    fn take_command(&mut self, server: &Server, words: Args, record: Range<u64>) -> Option<()> {
        let (action, command) = self.databases.follow(words)?;
        if !self.is_second_reading {
            let has_memory = memory::used() < self.memory_limit;
            let is_there = |(database, key): (usize, &[u8])| {
                server.keys.databases()[database].table().get(key).is_some()
            };
            self.histories.add(record.start, action, &|name| {
                has_memory || !self.databases.locate(name).is_some_and(is_there)
            });
            return Some(());
        }
        let idle_select = self.idle_select.take();
        let (Action::Deletes(names) | Action::Replaces(names) | Action::Changes(names)) = &action else {
            if command.is_some_and(|command| command.effect == Some(Effect::Selects)) {
                if let Some((start, edits)) = idle_select {
                    let needed_until = self.findings.edits.drain(edits..).map(|edit| edit.needed_until).max();
                    self.edit(start..record.start, &[], needed_until.unwrap_or(0));
                }
                self.idle_select = Some((record.start, self.findings.edits.len()));
            }
            return Some(());
        };
        // A deletion is of no use once all that it deleted has been taken out.
        let deletes = matches!(action, Action::Deletes(_));
        let is_dead: Vec<_> = (names.iter())
            .map(|name| {
                self.histories.is_dead(name, record.start)
                    || deletes && self.histories.get_mut(name).is_some_and(|it| !it.was_met)
            })
            .collect();
        if !is_dead.contains(&false) {
            self.remove(record, names);
            self.idle_select = idle_select;
            return Some(());
        }
        if matches!(action, Action::Replaces(_)) && names.len() > 1 {
            self.empty_dead_values(words, record.end, &is_dead);
        }
        let shrinks = command.is_some_and(|command| !command.flags.contains(Flags::DENYOOM));
        self.keep(server, record, names, shrinks);
        Some(())
    }

    /// For an MSET, whose other keys still matter.
    fn empty_dead_values(&mut self, words: Args, end: u64, is_dead: &[bool]) {
        let framed =
            |word: &[u8]| (word.len() + word.len().max(1).ilog10() as usize + EMPTY_STRING.len()) as u64;
        let mut position = end - words[1..].iter().map(|word| framed(word)).sum::<u64>();
        for ([key, value], is_dead) in words[1..].as_chunks().0.iter().zip(is_dead) {
            let start = position + framed(key);
            position = start + framed(value);
            if *is_dead && !value.is_empty() {
                self.edit(start..position, EMPTY_STRING, u64::MAX);
            }
        }
    }

    fn remove(&mut self, record: Range<u64>, names: &[Name]) {
        let mut needed_until = 0;
        for name in names {
            let changed_at = self.histories.get_mut(name).map_or(u64::MAX, |history| {
                history.was_met = true;
                history.changed_at
            });
            needed_until = needed_until.max(changed_at);
        }
        self.edit(record, &[], needed_until);
    }

    fn edit(&mut self, range: Range<u64>, replacement: &'static [u8], needed_until: u64) {
        match self.findings.edits.last_mut() {
            Some(last)
                if last.range.end == range.start && last.replacement.is_empty() && replacement.is_empty() =>
            {
                last.range.end = range.end;
                last.needed_until = last.needed_until.max(needed_until);
            }
            _ => self.findings.edits.push(Edit { range, replacement, needed_until }),
        }
    }

    fn keep(&mut self, server: &Server, record: Range<u64>, names: &[Name], shrinks: bool) {
        for name in names {
            let Some(history) = self.histories.get_mut(name) else { continue };
            history.was_met = true;
            if record.start >= history.replaced_at {
                history.bytes += (record.end - record.start) / names.len() as u64;
                history.has_shrunk |= shrinks;
            }
            let has_changed = record.start == history.changed_at && history.changed_at > history.replaced_at;
            let Some((database, key)) = self.final_databases.locate(name).filter(|_| has_changed) else {
                continue;
            };
            let memory =
                server.keys.databases()[database].table().get(key).map_or(0, |entry| entry.memory(5));
            if history.has_shrunk || (memory as u64) < history.bytes / 4 * 3 {
                self.findings.shrunken_bytes += history.bytes;
                self.findings.shrunken.push(Shrunken {
                    database,
                    key: key.into(),
                    stored_bytes: history.bytes,
                });
            }
        }
    }
}
