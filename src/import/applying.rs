//! Applying a file that has been read, in slices, and yet whole or not at all.
//!
//! Meanwhile other connections wait, and no snapshot starts. The effects are withheld, so storage and replicas
//! know nothing of it until the end. They then get the effects as one commit, or a new snapshot where those
//! would be many. If the file can still fail, as a command can, the keyspace keeps an undo log and messages to
//! subscribers are withheld too.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::{File, is_past_limit};
use crate::data::Data;
use crate::keyspace::{Entry, Undo};
use crate::rdb::payload;
use crate::resp::{Args, Error, Reply};
use crate::server::admission::resolve;
use crate::server::catalog::Catalog;
use crate::server::scripts::Policy;
use crate::server::{Handle, Import, ImportReport, Job, Mode, Pace, Server, ServerEvent, StoredCommand};
use crate::table::{self, Command, Flags, Group};
use crate::types::value::Pieces;

/// Keys, commands or undone changes in one slice, and the bytes of commands.
const SLICE: usize = 2000;
const SLICE_BYTES: usize = 128 * 1024;

struct Application {
    /// It has the database and the rights of the connection that brought the file, and may outlive that.
    runner: Handle,
    entries: Box<dyn Iterator<Item = (usize, Entry)>>,
    commands: VecDeque<(usize, StoredCommand)>,
    /// The commands say themselves when each key expired, as when Redis loads its log.
    is_log: bool,
    /// It replaces the data and is only text, which is easily the wrong file.
    needs_a_key: bool,
    replaces: bool,
    /// Its part of [`crate::server::Imports::set_aside`].
    set_aside: i64,
    /// The sources of the libraries that the store had.
    old_libraries: Vec<Rc<[u8]>>,
    old_catalog: Catalog,
    /// Set once it has failed.
    rollback: Option<Undo>,
    report: Rc<RefCell<ImportReport>>,
}

fn authorize(s: &mut Server, words: Args) -> Result<(), String> {
    if !s.client().mode.contains(Mode::RESTRICTED) && !s.has_disabled_commands() {
        return Ok(());
    }
    let named = table::find(words[0]).filter(|command| !s.is_disabled_for(s.current, command));
    let command = resolve(named, words).map_err(|error| error.cause())?;
    s.authorize(command, words).map_err(|error| error.cause())
}

impl Application {
    /// The user needs the right to FLUSHALL for `replace`, and to restore libraries and indexes.
    fn begin(
        &mut self,
        s: &mut Server,
        libraries: &[Vec<u8>],
        catalog: &Catalog,
        replace: bool,
    ) -> Result<(), String> {
        if replace {
            authorize(s, &[b"FLUSHALL"])?;
        }
        if !libraries.is_empty() || replace && !self.old_libraries.is_empty() {
            authorize(s, &[b"FUNCTION", b"RESTORE", b""])?;
            let policy = if replace { Policy::Flush } else { Policy::Replace };
            s.restore_libraries(libraries, policy).map_err(|error| error.cause())?;
            let payload = payload::dump_libraries(&mut libraries.iter().map(Vec::as_slice));
            s.propagate(&[b"FUNCTION", b"RESTORE", &payload, if replace { b"FLUSH" } else { b"REPLACE" }]);
            s.changes += 1;
        }
        if replace {
            s.flush(0..s.keys.databases().len(), true);
            s.propagate(&[b"FLUSHALL", b"ASYNC"]);
        }
        for (name, value) in catalog.under(b"") {
            authorize(s, &[b"MINIUM", b"CATALOG"])?;
            s.write_catalog(name, Some(value));
        }
        Ok(())
    }

    /// Returns whether all has been applied.
    fn apply_slice(&mut self, s: &mut Server) -> Result<bool, String> {
        let report = &mut *self.report.borrow_mut();
        let mut steps = 0;
        for (database, entry) in self.entries.by_ref().take(SLICE) {
            authorize(s, &[b"RESTORE", entry.key(), b"0", b""])?;
            report.keys += usize::from(s.within(database, |s| put(s, entry)));
            s.saving.unsaved += 1;
            steps += 1;
        }
        let (mut bytes, mut out) = (0, Reply::default());
        while let Some((line, stored)) = self.commands.pop_front_if(|_| steps < SLICE && bytes < SLICE_BYTES)
        {
            let freed = self.set_aside.min(stored.size() as i64);
            self.set_aside -= freed;
            s.imports.set_aside -= freed;
            run(s, stored.command, &stored.words(), &mut out)
                .map_err(|cause| format!("line {line}: {cause}"))?;
            report.commands += 1;
            steps += 1;
            bytes += stored.size();
        }
        report.left -= steps;
        if report.left == 1 && self.needs_a_key && s.keys.total_len() == 0 {
            return Err("it gives no key, and would only empty the store".into());
        }
        Ok(report.left == 1)
    }

    fn fail(&mut self, s: &mut Server, cause: String) {
        self.report.borrow_mut().failure = Some(cause);
        self.rollback = s.keys.end_undo();
    }

    /// Returns whether it has ended.
    fn advance(&mut self, s: &mut Server) -> bool {
        if self.report.borrow().failure.is_none() {
            s.keys.replaying = self.is_log;
            let outcome = self.apply_slice(s);
            s.keys.replaying = false;
            match outcome {
                Ok(is_applied) => return is_applied,
                Err(cause) => self.fail(s, cause),
            }
        }
        self.rollback.as_mut().is_none_or(|undo| s.keys.roll_back(undo, SLICE, &s.config.limits))
    }

    fn end(self, s: &mut Server) {
        let has_failed = self.report.borrow().failure.is_some();
        let (effects, messages) = (s.effects.stop_withholding(), s.pubsub.withheld.take());
        if let Some(undo) = self.rollback.or_else(|| s.keys.end_undo()) {
            s.keys.discard_undo(undo);
        }
        if has_failed {
            let entries = self.entries.flat_map(|(_, entry)| entry.into_pieces());
            s.keys.garbage.add(0, Pieces::of(entries.chain(self.commands.into_iter().map(drop))));
            put_back_libraries(s, &self.old_libraries);
            s.replace_catalog(self.old_catalog);
        } else {
            match effects {
                Some(effects) => s.effects.release(effects),
                None => s.start_over_from_data(),
            }
            if self.replaces {
                s.notify_protocols(ServerEvent::Restored);
            }
            for (topic, channel, message) in messages.unwrap_or_default() {
                s.publish(topic, &channel, &message);
            }
        }
        self.report.borrow_mut().left = 0;
        s.imports.set_aside -= self.set_aside;

        s.disconnect(self.runner);
        s.end_import();
        s.evict_if_over_limit();
    }
}

/// Returns `false` for an entry whose time has passed.
fn put(s: &mut Server, mut entry: Entry) -> bool {
    let is_emptied = !s.keys.replaying && entry.has_lost_all_fields(s.keys.now());
    if is_emptied || entry.deadline().is_some_and(|deadline| s.keys.has_come(deadline)) {
        s.keys.garbage.take_from(&mut entry, false);
        return false;
    }
    entry.set_access(s.keys.access.initial(s.keys.clock.coarse()));
    s.put_entry(entry);
    true
}

fn run(s: &mut Server, command: &'static Command, words: Args, out: &mut Reply) -> Result<(), String> {
    authorize(s, words)?;
    // The whole file is one transaction already.
    if command.group == Group::Transactions {
        return Ok(());
    }
    s.keys.garbage.keep_pace();
    let adds = command.flags.contains(Flags::DENYOOM) || command.group == Group::Scripting;
    if adds && (is_past_limit(s, 0) || s.room() < 0) {
        return Err(Error::OUT_OF_MEMORY.cause());
    }
    out.bytes.clear();
    s.call_on_behalf(command, words, out);
    match &out.bytes[..] {
        [b'-', message @ .., _, _] => Err(Error::join(&[message]).cause()),
        _ => Ok(()),
    }
}

fn put_back_libraries(s: &mut Server, sources: &[Rc<[u8]>]) {
    if s.scripts.library_sources() != sources {
        // They were accepted before, and in a replay no limit refuses them now.
        s.keys.replaying = true;
        _ = s.restore_libraries(sources, Policy::Flush);
        s.keys.replaying = false;
    }
}

/// Starts on a file that the current connection has brought, and that has `steps` keys and commands.
/// [`Server::make_way_for_snapshot`] must have allowed it.
pub(super) fn start(s: &mut Server, file: File, steps: usize, replace: bool) -> Import {
    let owner = s.current;
    let runner = s.duplicate(owner);
    let has_commands = !file.commands.commands.is_empty();
    let is_log = file.commands.is_log && has_commands;
    if is_log {
        s.clients[runner].database = 0;
        s.keys.expire_due(usize::MAX);
    }
    s.report_notices();
    let old_data = if replace { s.counted_memory() - s.startup_memory } else { 0 };
    let needs_a_key = replace && !file.has_snapshot;
    let can_fail = has_commands || needs_a_key || s.client().mode.contains(Mode::RESTRICTED);
    let report = Rc::new(RefCell::new(ImportReport { left: steps + 1, ..ImportReport::default() }));
    let mut application = Application {
        runner,
        entries: Box::new(file.keys.into_entries()),
        commands: file.commands.commands,
        is_log,
        needs_a_key,
        replaces: replace,
        set_aside: file.bytes - file.key_bytes + old_data,
        old_libraries: s.scripts.library_sources(),
        old_catalog: s.catalog.clone(),
        rollback: None,
        report: report.clone(),
    };
    s.imports.set_aside += old_data - file.key_bytes;
    s.effects.withhold(file.key_bytes as usize);
    if can_fail {
        s.keys.start_undo();
        s.pubsub.withheld = Some(Vec::new());
    }
    s.current = runner;
    if let Err(cause) = application.begin(s, &file.libraries, &file.catalog, replace) {
        application.fail(s, cause);
    }
    s.current = owner;
    s.begin_import(Rc::new(Applying(RefCell::new(Some(application)))));
    Import::Applying(report)
}

/// It is empty once it has ended. No command that a file may hold advances an import.
struct Applying(RefCell<Option<Application>>);

impl Job for Applying {
    fn advance(&self, s: &mut Server, pace: Pace) {
        let mut unfinished = self.0.borrow_mut();
        while let Some(application) = &mut *unfinished {
            let current = std::mem::replace(&mut s.current, application.runner);
            let database = s.client().database;
            let has_ended = s.within(database, |s| application.advance(s));
            s.current = current;
            if let Some(application) = unfinished.take_if(|_| has_ended) {
                application.end(s);
            } else if pace == Pace::InSlices {
                return;
            }
        }
    }
}
