//! Bringing in a file of Redis's: a snapshot, a file of commands, or the one followed by the other.
//!
//! The file is read and checked whole, beside the store's data, so that a damaged one changes nothing.
//! Then it is applied in slices.

mod command_file;
mod snapshot_loader;

use command_file::CommandFile;
pub use snapshot_loader::SnapshotLoader;

use crate::commands::spec::Group;
use crate::commands::{self, Args};
use crate::keyspace::{Entry, Keyspace};
use crate::rdb::{RdbError, payload};
use crate::resp::Reply;
use crate::server::admission::resolve;
use crate::server::scripts::Policy;
use crate::server::{Error, Mode, Outcome, Server};

/// Keys or commands applied in one slice.
const SLICE: usize = 2000;
/// Enough of a file to tell its kind.
const HEAD: usize = 9;

enum Stage {
    Head(Vec<u8>),
    Snapshot(Box<SnapshotLoader>),
    Commands,
    Applying(Box<dyn Iterator<Item = (usize, Entry)>>),
}

pub struct Import {
    stage: Stage,
    staged: Keyspace,
    libraries: Vec<Vec<u8>>,
    file: CommandFile,
    pub report: Report,
}

#[derive(Default)]
pub struct Report {
    pub keys: usize,
    pub commands: usize,
    /// Keys and commands still to be applied.
    pub left: usize,
    pub failed: usize,
    pub first_failure: String,
}

impl Import {
    pub fn new(s: &Server) -> Self {
        let (stage, staged) = (Stage::Head(Vec::new()), Keyspace::staging(s.keys.databases().len()));
        Self { stage, staged, libraries: Vec::new(), file: CommandFile::default(), report: Report::default() }
    }

    pub fn feed(&mut self, s: &mut Server, bytes: &[u8]) -> Result<(), String> {
        match &mut self.stage {
            Stage::Head(head) => {
                head.extend_from_slice(bytes);
                if head.len() >= HEAD {
                    self.start(s)?;
                }
            }
            Stage::Snapshot(loader) => {
                if loader.load(bytes, &mut self.staged, &s.config.limits)? {
                    self.file.is_log = true;
                    self.file.feed(loader.rest())?;
                    self.libraries = std::mem::take(&mut loader.libraries);
                    self.stage = Stage::Commands;
                }
            }
            Stage::Commands => self.file.feed(bytes)?,
            Stage::Applying(_) => return Err("it is being applied already".into()),
        }
        if s.is_over_limit() {
            Err("it does not fit beside the present data within 'maxmemory'".into())
        } else {
            Ok(())
        }
    }

    fn start(&mut self, s: &mut Server) -> Result<(), String> {
        let Stage::Head(head) = &mut self.stage else { return Ok(()) };
        let head = std::mem::take(head);
        let is_snapshot = head.starts_with(b"REDIS") || head.starts_with(b"VALKEY");
        self.stage = if is_snapshot { Stage::Snapshot(Box::default()) } else { Stage::Commands };
        self.feed(s, head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&head))
    }

    /// The whole file has been fed. With `replace`, the store's data goes now.
    fn finish_reading(&mut self, s: &mut Server, replace: bool) -> Result<(), String> {
        // It is what a failed export leaves, and with `replace` it would empty the store.
        if matches!(&self.stage, Stage::Head(head) if head.is_empty()) {
            return Err("it is empty".into());
        }
        self.start(s)?;
        if matches!(self.stage, Stage::Snapshot(_)) {
            return Err(RdbError::CUT_SHORT.to_string());
        }
        self.file.finish()?;
        if s.client().mode.contains(Mode::RESTRICTED) {
            self.check_permissions(s, replace)?;
        }
        self.put_libraries(s, replace).map_err(|error| error.cause())?;
        if replace {
            s.flush(0..s.keys.databases().len(), true);
            s.propagate(&[b"FLUSHALL", b"ASYNC"]);
        }
        if self.file.is_log {
            // As when Redis loads it, a log says itself when each of its keys went. It starts in database 0.
            s.client().database = 0;
            s.keys.expire_due(usize::MAX);
        }
        self.report.left = self.staged.total_len() + self.file.commands.len();
        self.stage = Stage::Applying(Box::new(
            std::mem::replace(&mut self.staged, Keyspace::staging(0)).into_entries(),
        ));
        Ok(())
    }

    /// They are the last part of a file that can be found wanting, so they go in first.
    fn put_libraries(&mut self, s: &mut Server, replace: bool) -> Outcome {
        let sources = std::mem::take(&mut self.libraries);
        if !sources.is_empty() || replace && !s.scripts.libraries.all().is_empty() {
            s.restore_libraries(&sources, if replace { Policy::Flush } else { Policy::Replace })?;
            let payload = payload::dump_libraries(&mut sources.iter().map(Vec::as_slice));
            s.propagate(&[b"FUNCTION", b"RESTORE", &payload, if replace { b"FLUSH" } else { b"REPLACE" }]);
            s.changes += 1;
        }
        Ok(())
    }

    /// The user needs the right to each command, to RESTORE each key and library, and to FLUSHALL for `replace`.
    fn check_permissions(&self, s: &mut Server, replace: bool) -> Result<(), String> {
        let has_libraries = !s.scripts.libraries.all().is_empty();
        let mut check = |words: Args| {
            let command = resolve(commands::find(words[0]), words).map_err(|error| error.cause())?;
            s.authorize(command, words).map_err(|error| error.cause())
        };
        if replace {
            check(&[b"FLUSHALL"])?;
        }
        if !self.libraries.is_empty() || replace && has_libraries {
            check(&[b"FUNCTION", b"RESTORE", b""])?;
        }
        for entry in self.staged.databases().iter().flat_map(|database| database.table().iter()) {
            check(&[b"RESTORE", entry.key(), b"0", b""])?;
        }
        self.file.commands.iter().try_for_each(|(line, stored)| {
            check(&stored.words()).map_err(|cause| format!("line {line}: {cause}"))
        })
    }

    pub fn is_applying_log(&self) -> bool {
        self.file.is_log && matches!(self.stage, Stage::Applying(_))
    }

    /// Applies one slice.
    pub fn apply(&mut self, s: &mut Server, replace: bool) -> Result<(), String> {
        if !matches!(self.stage, Stage::Applying(_)) {
            self.finish_reading(s, replace)?;
        }
        let Stage::Applying(entries) = &mut self.stage else { return Ok(()) };
        s.keys.replaying = self.file.is_log && !self.file.commands.is_empty();
        let mut applied = 0;
        for (database, entry) in entries.take(SLICE) {
            applied += 1;
            self.report.keys += usize::from(s.within(database, |s| put(s, entry)));
        }
        self.report.left -= applied;
        if applied == 0 {
            self.run_commands(s);
        }
        s.keys.replaying = false;
        Ok(())
    }

    /// A slice never ends within a transaction.
    fn run_commands(&mut self, s: &mut Server) {
        let (report, mut in_transaction, mut out) = (&mut self.report, false, Reply::default());
        let end = report.commands + SLICE;
        s.keys.selected = s.client().database;
        while let Some((line, stored)) =
            self.file.commands.pop_front_if(|_| in_transaction || report.commands < end)
        {
            (report.commands, report.left) = (report.commands + 1, report.left - 1);
            if stored.command.group == Group::Transactions {
                in_transaction = !in_transaction;
                continue;
            }
            out.bytes.clear();
            s.call_on_behalf(stored.command, &stored.words(), &mut out);
            if let [b'-', message @ .., _, _] = &out.bytes[..] {
                report.failed += 1;
                if report.failed == 1 {
                    report.first_failure = format!("line {line}: {}", Error::join(&[message]).cause());
                }
            }
        }
    }
}

/// Returns `false` for an entry whose time has passed.
fn put(s: &mut Server, mut entry: Entry) -> bool {
    let is_emptied = !s.keys.replaying && entry.has_lost_all_fields(s.keys.now());
    if is_emptied || entry.deadline().is_some_and(|deadline| s.keys.has_come(deadline)) {
        return false;
    }
    entry.set_access(s.keys.access.initial(s.keys.clock.coarse()));
    s.put_entry(entry);
    true
}
